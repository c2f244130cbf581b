"""python -m benchmarks.memory: the workers' memory over a long stream, many streams, and pending records."""

import argparse
import itertools
import time

import orjson

from benchmarks.live.bench import driftline, measure, megabytes, pids_of, temporary_broker
from benchmarks.live.traffic import generated
from benchmarks.live.workers import Endpoints, wait_for

PARTS = ("growth", "streams", "pending")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--records", type=int, default=10_000_000, help="of the long stream")
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--stream-length", type=int, default=3000)
    parser.add_argument("--pending", type=int, default=1_000_000)
    options = parser.parse_args()
    with temporary_broker() as cluster:
        if "growth" in options.only:
            growth(cluster, options.records)
        if "streams" in options.only:
            many_streams(cluster, options.streams, options.stream_length)
        if "pending" in options.only:
            pending(cluster, options.pending)


def _records(count, records):
    return ((b"long", orjson.dumps(record)) for record in itertools.islice(records, count))


def growth(cluster, count):
    """Ten features, with a drift every 25,000 records."""
    records, peaks = generated("hyperplane", 100_000), []
    with driftline(cluster) as (ends, workers):
        for tenth in range(1, 11):
            measured = measure(ends, _records(count // 10, records), pids_of(cluster, workers))
            peaks.append(measured.peak_megabytes)
            print(f"After {tenth * count // 10:>10,} records: {measured}", flush=True)
    changes = ", ".join(f"{name} {peaks[-1][name] / peaks[0][name] - 1:+.1%}" for name in workers)
    print(f"Growth of peak memory after the first tenth: {changes}", flush=True)


def many_streams(cluster, streams, length):
    keys = [b"stream-%d" % number for number in range(streams)]
    values = map(orjson.dumps, itertools.islice(generated("hyperplane", length), length))
    with driftline(cluster) as (ends, workers):
        messages = ((key, value) for value in values for key in keys)
        print(
            f"{streams:,} streams of 10 features: {measure(ends, messages, pids_of(cluster, workers))}",
            flush=True,
        )
        for service in ("drift", "learner"):
            print(f"  {service}, {_restart(workers[service])}", flush=True)


def pending(cluster, waiting):
    """Records whose labels come a thousand later, first alone and then beside many that get none."""
    records = generated("hyperplane", 100_000)
    count = waiting // 2

    def with_late_labels():
        for _ in range(count // 1000):
            some = list(itertools.islice(records, 1000))
            labels = [{"id": record["id"], "label": record.pop("label")} for record in some]
            yield from _records(2000, itertools.chain(some, labels))
        # The run ends with a prediction, so that the last labels are within it.
        yield from _records(1, records)

    def unlabelled():
        for record in records:
            del record["label"]
            yield record

    with driftline(cluster) as (ends, workers):
        pids = pids_of(cluster, workers)
        print(f"Few records pending:   {measure(ends, with_late_labels(), pids, count + 1)}", flush=True)
        measure(ends, _records(waiting, unlabelled()), pids)
        print(f"{waiting:,} pending: {measure(ends, with_late_labels(), pids, count + 1)}", flush=True)
        print(f"  drift, {_restart(workers['drift'])}")
        metrics = Endpoints(workers["drift"].port)
        print(
            f"  {wait_for(lambda: metrics.metric('driftline_pending_records'), 'metrics'):,.0f} still pending"
        )


def _restart(worker):
    began = time.monotonic()
    worker.child.stop(patience=300)
    stopped = time.monotonic()
    worker.revive()
    worker.wait_until_ready()
    seconds = time.monotonic() - stopped
    endpoints = Endpoints(worker.port)
    saved = wait_for(lambda: endpoints.metric("driftline_snapshot_size_bytes"), "metrics") / 1e6
    return (
        f"stopped in {stopped - began:.1f} s and ready again in {seconds:.1f} s, with {saved:,.0f} MB of "
        f"snapshots and a peak of {megabytes(worker.child.process.pid):,.0f} MB"
    )


if __name__ == "__main__":
    main()
