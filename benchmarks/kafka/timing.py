"""How long a record waits for its prediction: in steady running, and when a worker is killed."""

import itertools
import threading
import time

import numpy as np
import orjson

from benchmarks.live.bench import driftline
from benchmarks.live.workers import Endpoints

_SETTLING_SECONDS = 5


def latencies(cluster, records, rate, seconds):
    """Seconds from `produce` to a read_committed consumer, for each record after the first few seconds."""
    count = int(rate * (seconds + _SETTLING_SECONDS))
    sent, received = np.zeros(count), np.zeros(count)
    with driftline(cluster) as (ends, _):

        def produce():
            producer, began = ends.producer(enable_idempotence=True), time.monotonic()
            for number, value in zip(range(count), itertools.cycle(records)):
                time.sleep(max(0, began + number / rate - time.monotonic()))
                sent[number] = time.monotonic()
                producer.produce(ends.names.records, value, b"paced")
            producer.flush()

        threading.Thread(target=produce, daemon=True).start()
        for _ in range(count):
            if (message := ends.consumer.poll(60)) is None:
                raise TimeoutError("Predictions have stopped coming")
            received[orjson.loads(message.value())["record"]] = time.monotonic()
    return (received - sent)[int(rate * _SETTLING_SECONDS) :]


def time_to_resume(cluster, messages, service):
    """Seconds from kill -9, halfway through a backlog, until the new worker is ready and commits work."""
    with driftline(cluster) as (ends, workers):
        worker = workers[service]
        count = ends.release(messages)
        while _records_out(worker) < count // 2:
            time.sleep(0.05)
        worker.child.kill()
        killed = time.monotonic()
        worker.revive()
        worker.wait_until_ready()
        while not _records_out(worker):
            time.sleep(0.05)
        return time.monotonic() - killed


def _records_out(worker):
    return Endpoints(worker.port).metric("driftline_records_out_total")
