"""The cost of `driftline replay`: start-up, and reading and replaying each file format.

Usage: python -m benchmarks.replay [--records N] [--features N]
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from driftline.blocks.records import RecordReader
from driftline.settings.records import FieldSettings, LimitSettings
from driftline.sources.opening import Reading, open_file

# Linux counts the parent's memory in a child's ru_maxrss, so the child reads its own peak.
_MEASURED = """
import atexit, sys
atexit.register(lambda: sys.stderr.writelines(line for line in open("/proc/self/status") if "VmHWM" in line))
from driftline_cli.main import main
main()
"""


def run(*arguments, **variables):
    """The command's output, its seconds, and its peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | variables)
    return ran.stdout, time.perf_counter() - start, int(ran.stderr.split()[-2]) / 1024


def write_files(folder, records, features):
    values = np.random.default_rng(0).random((features, records)).round(6)
    columns = {f"x{number}": column for number, column in enumerate(values)}
    table = pa.table(columns | {"label": np.where(values[0] + values[1] > 1, "hi", "lo")})
    pyarrow.parquet.write_table(table, folder / "data.parquet")
    pyarrow.csv.write_csv(table, folder / "data.csv", pyarrow.csv.WriteOptions(quoting_style="none"))
    text = (folder / "data.csv").read_bytes()
    (folder / "data.csv.gz").write_bytes(gzip.compress(text, 1))
    (folder / "data.tsv").write_bytes(text.replace(b",", b"\t"))
    (folder / "decimal-commas.csv").write_bytes(text.replace(b",", b";").replace(b".", b","))
    (folder / "some-broken-rows.csv").write_bytes(text.replace(b"\n0.99", b"\nbroken\n0.99"))
    header = "".join(f"@attribute {name} real\n" for name in columns) + "@attribute label {hi,lo}\n@data\n"
    (folder / "data.arff").write_bytes(header.encode() + text.partition(b"\n")[2])
    with (folder / "data.jsonl").open("wb") as file:
        for batch in table.to_batches(10_000):
            file.writelines(orjson.dumps(record) + b"\n" for record in batch.to_pylist())
    return sorted(folder.iterdir())


def reading_seconds(path):
    start = time.process_time()
    with closing(open_file(path, Reading())) as source:
        for _ in source.read(RecordReader("stream", FieldSettings(), LimitSettings())):
            pass
    return time.process_time() - start


def print_start_up(compiling):
    run("replay", "sea")
    for arguments in (["--help"], ["replay", "sea"]):
        seconds = statistics.median(run(*arguments)[1] for _ in range(5))
        print(f"driftline {' '.join(arguments)}: {seconds:.2f} s (median of 5)")
    if compiling:
        with tempfile.TemporaryDirectory() as empty:
            print(f"driftline replay sea, compiling: {run('replay', 'sea', NUMBA_CACHE_DIR=empty)[1]:.0f} s")


def print_formats(records, features):
    print("\n| File | Reading, µs of CPU a record | Replay, records/s | Peak memory, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for path in write_files(Path(folder), records, features):
            reading = min(reading_seconds(path) for _ in range(3)) / records * 1e6
            output, _, memory = run("replay", path, "--json")
            speed = json.loads(output)["records_per_second"]
            print(f"| {path.name} | {reading:.2f} | {speed:,.0f} | {memory:.0f} |", flush=True)


def print_kddcup99(path):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        _, seconds, memory = run("replay", path, "--report", report)
        size = report.stat().st_size / 1e6
    print(f"\nkddcup99 with --report: {seconds:.0f} s, {memory:.0f} MB of memory, a report of {size:.2f} MB")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replay", description=__doc__.split("\n")[0])
    parser.add_argument("--records", type=int, default=200_000)
    parser.add_argument("--features", type=int, default=10)
    parser.add_argument("--skip-compiling", action="store_true", help="do not time a first use")
    options = parser.parse_args()
    print_start_up(not options.skip_compiling)
    print_formats(options.records, options.features)
    if (kddcup99 := Path(os.environ.get("DRIFTLINE_DATA", ""), "kddcup99.csv.gz")).exists():
        print_kddcup99(kddcup99)


if __name__ == "__main__":
    main()
