"""River's and MOA's learners with their default settings. MOA needs the `moa` extra and Java."""

import importlib.util
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from river import forest, tree

from benchmarks.public import LABEL


class Result(NamedTuple):
    accuracy: float
    records_per_second: float


Peer = Callable[[pd.DataFrame, int], Result]


def _text_columns(frame):
    return [name for name in frame if name != LABEL and not pd.api.types.is_numeric_dtype(frame[name])]


def _in_python(predict, learn, records, labels, delay):
    right, start = 0, time.perf_counter()
    for index, record in enumerate(records):
        right += predict(record) == labels[index]
        if index >= delay:
            learn(records[index - delay], labels[index - delay])
    return Result(100 * right / len(records), len(records) / (time.perf_counter() - start))


def _river(kind, frame, delay):
    model = kind(seed=1, nominal_attributes=_text_columns(frame) or None)
    records = frame.drop(columns=LABEL).to_dict("records")
    return _in_python(model.predict_one, model.learn_one, records, frame[LABEL].tolist(), delay)


def _write_arff(frame, path):
    frame, lines = frame[[*frame.columns.drop(LABEL), LABEL]].copy(), ["@relation stream"]
    nominal = {LABEL, *_text_columns(frame)}
    for name in frame:
        kind = "numeric"
        if name in nominal:
            frame[name], values = pd.factorize(frame[name], sort=True)
            kind = "{" + ",".join(map(str, range(len(values)))) + "}"
        lines.append(f"@attribute {name} {kind}")
    path.write_text("\n".join([*lines, "@data", frame.to_csv(header=False, index=False)]))


def _moa(name, frame, delay, **options):
    from capymoa import classifier, evaluation, stream

    with tempfile.TemporaryDirectory() as folder:
        _write_arff(frame, path := Path(folder, "stream.arff"))
        source = stream.ARFFStream(str(path))
        model = getattr(classifier, name)(source.get_schema(), **options)
        if delay:
            records = list(source)
            labels = [record.y_index for record in records]
            return _in_python(model.predict, lambda record, _: model.train(record), records, labels, delay)
        # With labels at once the whole loop runs in Java, which is MOA at its fastest.
        start = time.perf_counter()
        scores = evaluation.prequential_evaluation(source, model, store_predictions=False, store_y=False)
        return Result(scores.cumulative.accuracy(), len(frame) / (time.perf_counter() - start))


def _moa_peers(peers):
    return peers if importlib.util.find_spec("capymoa") else {}


FORESTS: dict[str, Peer] = {
    "River ARF-10": partial(_river, forest.ARFClassifier),
    **_moa_peers({"MOA ARF-10": partial(_moa, "AdaptiveRandomForestClassifier", ensemble_size=10)}),
}
QUICK: dict[str, Peer] = FORESTS | _moa_peers(
    {
        "MOA SRP-10": partial(_moa, "StreamingRandomPatches", ensemble_size=10),
        "MOA HAT": partial(_moa, "HoeffdingAdaptiveTree"),
        "MOA naive Bayes": partial(_moa, "NaiveBayes"),
        "MOA SAM-kNN": partial(_moa, "SAMkNN"),
    }
)
ALL: dict[str, Peer] = (
    QUICK
    | {"River HAT": partial(_river, tree.HoeffdingAdaptiveTreeClassifier)}
    | _moa_peers(
        {
            "MOA leveraging bag": partial(_moa, "LeveragingBagging", ensemble_size=10),
            "MOA ARF-100": partial(_moa, "AdaptiveRandomForestClassifier", ensemble_size=100),
            "MOA SRP-100": partial(_moa, "StreamingRandomPatches", ensemble_size=100),
        }
    )
)
