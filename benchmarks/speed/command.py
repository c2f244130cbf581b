"""The `driftline` command: file formats, start-up, and long streams."""

import statistics
import tempfile
from pathlib import Path

from benchmarks import peers, public
from benchmarks.reporting import print_table
from benchmarks.speed.timing import run_command, whole

_WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "arff": peers.write_arff,
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


def _replay(name, *arguments):
    finished = run_command("replay", *arguments, "--json")
    return [name, whole(finished.records_per_second), finished.seconds, whole(finished.peak_megabytes)]


def _formats(folder):
    frame = public.load("electricity")
    for extension, write in _WRITERS.items():
        write(frame, path := Path(folder, f"electricity.{extension}"))
        yield _replay(extension, path)
    yield _replay("csv, labels 100 late", Path(folder, "electricity.csv"), "--label-delay", 100)


def formats():
    with tempfile.TemporaryDirectory() as folder:
        print_table("Replay of Electricity", ["Format", "Records/s", "Seconds", "Peak MB"], _formats(folder))


def start_up():
    def seconds(*arguments):
        return f"{statistics.median(run_command(*arguments).seconds for _ in range(5)):.2f}"

    with tempfile.TemporaryDirectory() as empty:
        first = run_command("replay", "sea", NUMBA_CACHE_DIR=empty).seconds
    rows = [
        ["`--help`", seconds("--help")],
        ["`replay sea`", seconds("replay", "sea")],
        ["The same, compiling", first],
    ]
    print_table("Start-up", ["Command", "Seconds"], rows)


def _lengths():
    for length in (1000, 50_000, 500_000, 5_000_000):
        yield _replay(f"SEA, {length:,} records", "sea", "--records", length)
    for delay in (100, 1_000_000):
        yield _replay(
            f"SEA, 3,000,000, labels {delay:,} late", "sea", "--records", 3_000_000, "--label-delay", delay
        )
    yield _replay("kddcup99", public.path_of("kddcup99"))


def scale():
    print_table("Long streams", ["Stream", "Records/s", "Seconds", "Peak MB"], _lengths())
