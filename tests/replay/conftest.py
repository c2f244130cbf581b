import csv
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from driftline_cli.main import main


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def driftline(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["driftline", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Ran(ending.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def csv_file(tmp_path):
    def write(records, name="data.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(records[0]))
            writer.writeheader()
            writer.writerows(records)
        return name

    return write


@pytest.fixture
def inverting():
    """2,000 records labelled by u > 0.5, and from record 1,000 on by the opposite."""
    values = np.random.default_rng(0).random((2000, 2)).round(4).tolist()
    return [
        {"u": u, "v": v, "label": "hi" if (u > 0.5) == (row < 1000) else "lo"}
        for row, (u, v) in enumerate(values)
    ]


@pytest.fixture
def json_lines():
    return lambda name: [json.loads(line) for line in Path(name).read_bytes().splitlines()]
