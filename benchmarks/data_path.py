"""python -m benchmarks.data_path: CPU a record to read, encode, join and write, with no broker."""

import argparse
import gc
import time
from collections import Counter

import numpy as np
import orjson
from aiokafka.structs import ConsumerRecord

from driftline import Pipeline, Settings, state
from driftline.blocks.block import Block
from driftline.ingest.stage import Ingest
from driftline.settings.records import RecordSettings
from driftline.stages.assessed import Assessed
from driftline.stages.warm_up import warm_up

FEATURES = 8
FETCH = 20_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=200_000)
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--pending", type=int, default=1_000_000)
    options = parser.parse_args()
    warm_up()
    records = generate(options.records)
    print(f"CPU µs a record, {FEATURES} features")
    report("one stream", through_the_stages(records, 1))
    report(f"{options.streams} streams", through_the_stages(records, options.streams))
    nested = [{"label": each["label"], "features": without_label(each)} for each in records]
    report("nested JSON", through_the_stages(nested, 1))
    one_at_a_time(records[: options.records // 5])
    for pending in (100, options.pending):
        with_pending(records, pending)


def generate(count):
    values = np.random.default_rng(0).random((count, FEATURES)).round(6)
    labels = np.where(values[:, :2].sum(axis=1) > 1, "UP", "DOWN").tolist()
    names = [f"feature{number}" for number in range(FEATURES)]
    return [
        dict(zip(names, row, strict=True), label=y) for row, y in zip(values.tolist(), labels, strict=True)
    ]


def without_label(record):
    return {name: value for name, value in record.items() if name != "label"}


def report(title, costs):
    print(f"{title:24}{sum(costs.values()):6.1f}  " + ", ".join(f"{k} {v:.2f}" for k, v in costs.items()))


class Stopwatch:
    def __init__(self, records):
        self.costs, self._records = Counter(), records
        # The benchmark's own millions of objects would slow every collection.
        gc.collect()
        gc.freeze()

    def __call__(self, name, function, *arguments):
        start = time.process_time()
        result = function(*arguments)
        self.costs[name] += (time.process_time() - start) * 1e6 / self._records
        return result


def settled(records):
    """A pipeline past its first records, during which models are rebuilt often."""
    pipeline = Pipeline()
    pipeline.process(records[-5000:])
    return pipeline


def through_the_stages(records, streams):
    messages = [
        ConsumerRecord("records", 0, n, n, 0, b"%d" % (n % streams), orjson.dumps(each), None, 0, 0, ())
        for n, each in enumerate(records)
    ]
    ingest = Ingest(Settings(records=RecordSettings(stream_from="key")))
    pipelines, timed = {str(n): settled(records) for n in range(streams)}, Stopwatch(len(records))
    for start in range(0, len(messages), FETCH):
        for payload in timed("ingest", ingest.process, messages[start : start + FETCH]).payloads:
            block = timed("wire", Block.from_bytes, payload)
            pipeline = pipelines[block.stream]
            for message in timed("wire", timed("drift", pipeline.drift.process, block).to_messages):
                assessed = timed("wire", Assessed.from_bytes, message)
                timed("JSON out", timed("learner", pipeline.learner.process, assessed).messages)
    return timed.costs


def one_at_a_time(records):
    pipeline, timed = settled(records), Stopwatch(len(records))
    timed("labelled", lambda: all(map(pipeline.process, records)))
    report("single records", timed.costs)
    pipeline, timed = settled(records), Stopwatch(len(records))
    for number, record in enumerate(records):
        timed("process", pipeline.process, without_label(record) | {"id": number})
        timed("add_label", pipeline.add_label, number, record["label"])
    report("single, label later", timed.costs)


def with_pending(records, pending):
    """Each new record is followed by the label of a waiting one, drawn at random."""
    pipeline, rng = Pipeline(), np.random.default_rng(1)
    pipeline.process(without_label(records[n % len(records)]) | {"id": n} for n in range(pending - 1))
    waiting, rows = list(range(pending - 1)), []
    for number, place in enumerate(rng.integers(len(waiting), size=len(records)).tolist(), len(waiting)):
        rows.append(without_label(records[number % len(records)]) | {"id": number})
        rows.append({"id": waiting[place], "label": records[waiting[place] % len(records)]["label"]})
        waiting[place] = number
    timed = Stopwatch(len(records))
    timed("pipeline", pipeline.process, rows)
    report(f"{pending:,} pending", timed.costs)
    print(f"{'':32}state {len(state.dump(pipeline.drift)) / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
