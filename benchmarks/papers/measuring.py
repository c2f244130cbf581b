"""The CPU time of fitting and updating an estimator."""

import copy
import time
from typing import Any, NamedTuple

from sklearn.base import clone

from benchmarks.papers.uci import Dataset

_REPEATS = 3


class Timed(NamedTuple):
    model: Any
    seconds: float


def timed_fit(model: Any, data: Dataset) -> Timed:
    return _fastest(lambda: clone(model), "fit", data)


def timed_update(model: Any, data: Dataset, new_share: float) -> Timed:
    """Fit on the first rows, and time only the `partial_fit` on the last `new_share` of them."""
    split = round(len(data.labels) * (1 - new_share))
    fitted = clone(model).fit(*data.take(slice(split)))
    return _fastest(lambda: copy.deepcopy(fitted), "partial_fit", data.take(slice(split, None)))


def _fastest(make_model: Any, method: str, data: Dataset) -> Timed:
    """The least CPU time of a few runs, which leaves out compilation."""
    runs = []
    for _ in range(_REPEATS):
        model = make_model()
        start = time.process_time()
        getattr(model, method)(*data)
        runs.append(Timed(model, time.process_time() - start))
    return min(runs, key=lambda run: run.seconds)
