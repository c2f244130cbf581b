"""Shared ways of timing."""

import json
import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

# Linux counts the parent's memory in a child's ru_maxrss, so the child reads its own peak.
_MEASURED = """
import atexit, sys
atexit.register(lambda: sys.stderr.writelines(line for line in open("/proc/self/status") if "VmHWM" in line))
from driftline_cli.main import main
main()
"""


class Finished(NamedTuple):
    output: str
    seconds: float
    peak_megabytes: float

    @property
    def records_per_second(self) -> float:
        return json.loads(self.output)["records_per_second"]


def run_command(*arguments, **variables) -> Finished:
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | variables)
    return Finished(ran.stdout, time.perf_counter() - start, int(ran.stderr.split()[-2]) / 1024)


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
