"""The pipeline in one process, beside the ten-tree adaptive random forests."""

import statistics

import driftline
from benchmarks import peers, public
from benchmarks.public import LABEL
from benchmarks.reporting import print_table
from benchmarks.speed.timing import rate, run_command, whole
from driftline import Pipeline

_ESTIMATORS = ("ChoquetEnsemble", "FuzzyAssociativeClassifier", "PrimaryValueClassifier", "FuzzyRoughReducer")


def _against_forests():
    for peer in peers.FORESTS.values():
        peer(public.load("weather"), 0)  # The JVM is slow until it has compiled its hot paths.
    ratios = []
    for name in public.STREAMS:
        frame = public.load(name)
        theirs = [peer(frame, 0).records_per_second for peer in peers.FORESTS.values()]
        replay = statistics.median(
            run_command("replay", public.path_of(name), "--json").records_per_second for _ in range(3)
        )
        batch = rate(lambda frame=frame: Pipeline(label=LABEL).process(frame), len(frame))
        ratios.append((replay / max(theirs), batch / max(theirs)))
        yield [name, *map(whole, [*theirs, replay, batch]), *ratios[-1]]
    means = map(statistics.geometric_mean, zip(*ratios, strict=True))
    yield ["geometric mean", *[""] * (len(peers.FORESTS) + 2), *means]


def in_process():
    header = ["Stream", *peers.FORESTS, "`replay`", "`Pipeline`", "`replay` × faster forest", "`Pipeline` ×"]
    print_table("Records a second, in one process", header, _against_forests())


def _one_at_a_time(records):
    pipeline = Pipeline(label=LABEL)
    for record in records:
        pipeline.process(record)


def _label_afterwards(records, labels):
    pipeline = Pipeline(label=LABEL)
    for record, label in zip(records, labels, strict=True):
        pipeline.process(record)
        pipeline.add_label(record["id"], label)


def _interfaces(frame):
    records, features = frame.to_dict("records"), frame.drop(columns=LABEL)
    unlabelled, labels = features.assign(id=range(len(frame))).to_dict("records"), frame[LABEL].tolist()
    ways = {
        "`Pipeline`, a data frame": lambda: Pipeline(label=LABEL).process(frame),
        "`Pipeline`, a list of dictionaries": lambda: Pipeline(label=LABEL).process(records),
        "`Pipeline`, one record at a time": lambda: _one_at_a_time(records),
        "`Pipeline`, a record and then its label": lambda: _label_afterwards(unlabelled, labels),
    }
    for name in _ESTIMATORS:
        ways[f"`{name}.fit`"] = lambda name=name: getattr(driftline, name)().fit(features, labels)
    river = peers.FORESTS["River ARF-10"](frame, 0).records_per_second
    yield ["River ARF-10, one record at a time", whole(river), 1.0]
    for name, work in ways.items():
        speed = rate(work, len(frame))
        yield [name, whole(speed), speed / river]


def interfaces():
    print_table(
        "Electricity from Python",
        ["Interface", "Records/s", "× River"],
        _interfaces(public.load("electricity")),
    )
