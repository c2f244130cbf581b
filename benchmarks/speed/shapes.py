"""Streams of other shapes than the public ones, beside River's forest."""

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.public import LABEL
from benchmarks.reporting import print_table
from benchmarks.speed.timing import rate, whole
from driftline import Pipeline

_LENGTH = 20_000
_RIVER_LENGTH = 2000


def table(features=10, classes=2, categorical=0, concept_length=_LENGTH, length=_LENGTH):
    """Overlapping clusters that differ in ten features; each concept deals out the classes anew."""
    rng = np.random.default_rng(0)
    clusters, values = rng.integers(4 * classes, size=length), rng.normal(size=(length, features))
    values[:, :10] += 1.2 * rng.normal(size=(4 * classes, min(features, 10)))[clusters]
    deals = np.array([rng.permutation(4 * classes) % classes for _ in range(length // concept_length + 1)])
    frame = pd.DataFrame(values).add_prefix("x")
    for name in frame.columns[:categorical]:
        frame[name] = "c" + (frame[name] * 30).astype(int).astype(str)
    return frame.assign(**{LABEL: deals[np.arange(length) // concept_length, clusters]})


SHAPES = {
    **{f"{count:,} features": {"features": count} for count in (3, 10, 100, 1000)},
    **{f"{count} classes": {"classes": count} for count in (10, 100)},
    "10 features of about 250 categories": {"categorical": 10},
    "a new concept every 500 records": {"concept_length": 500},
}


def _shapes():
    for name, shape in SHAPES.items():
        frame, pipeline = table(**shape), Pipeline(label=LABEL)
        speed = rate(lambda frame=frame, pipeline=pipeline: pipeline.process(frame), len(frame), repeats=1)
        river = peers.FORESTS["River ARF-10"](frame.head(_RIVER_LENGTH), 0).records_per_second
        yield [name, whole(speed), whole(river), speed / river, f"{len(pipeline.to_bytes()) / 1e6:.2f}"]


def main():
    header = ["Shape", "Records/s", "River ARF-10", "× River", "State MB"]
    print_table(f"{_LENGTH:,} records of 10 features and 2 classes, unless said", header, _shapes())
