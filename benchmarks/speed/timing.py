"""Shared ways of timing."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "driftline_cli"]


class Finished(NamedTuple):
    output: bytes
    seconds: float
    peak_megabytes: float

    @property
    def records_per_second(self) -> float:
        return json.loads(self.output)["records_per_second"]


def run_command(*arguments, **variables) -> Finished:
    start = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | variables,
    ) as child:
        # The kernel's high-water mark for a child starts at its parent's size, so the child's own is polled.
        peak = 0
        while child.poll() is None:
            peak = max(peak, _peak_kilobytes(child.pid))
            time.sleep(0.01)
        if child.returncode:
            raise RuntimeError(f"driftline {' '.join(map(str, arguments))} failed")
        return Finished(child.stdout.read(), time.perf_counter() - start, peak / 1024)


def _peak_kilobytes(pid):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return max((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), default=0)


def rate(work, count, repeats=3) -> float:
    """The median of `count` per second of `work()`."""
    rates = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        rates.append(count / (time.perf_counter() - start))
    return statistics.median(rates)


def whole(number) -> str:
    return f"{number:,.0f}"
