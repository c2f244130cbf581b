"""Names the features behind a change of concept."""

import math
from typing import NamedTuple

import numpy as np

from driftline.arrays import F64, U8, Flags
from driftline.detectors import rough
from driftline.detectors.probe.relevance import is_clock, relevance, significant
from driftline.detectors.scaling import CODES, Scaling
from driftline.detectors.window import LabelledRows

_MAX_NAMED = 5
# With more attributes most cells would hold a single record, and every window would look pure.
_MAX_ATTRIBUTES = 3
_TOLERANCE = 0.02


class Attribution(NamedTuple):
    features: list[int]
    """Most responsible first."""
    significance: dict[int, tuple[float, float]]
    """For the parallel reduct of both periods: the bits that each attribute saves, before and after."""


def coarse(codes: U8, categorical: Flags) -> U8:
    """The codes with neighbouring bins merged, so that small windows still fill their cells."""
    return np.where(categorical, codes, (codes + 1) // 2)


def leading(scores: F64, count: int = _MAX_ATTRIBUTES) -> list[int]:
    """The features with the highest positive scores."""
    ranked = np.argsort(-scores, kind="stable")[:count]
    return ranked[scores[ranked] > 0].tolist()  # type: ignore[no-any-return]


def attribute(before: LabelledRows, after: LabelledRows, categorical: Flags) -> Attribution:
    """Features count if their bearing on the class changed; failing that, if they bear on it at all."""
    values, labels = (np.concatenate(pair) for pair in zip(before, after, strict=True))
    split, classes = len(before.labels), int(labels.max()) + 1
    scaled, codes = Scaling.fit(values, categorical).apply(values)
    codes[:, is_clock(scaled)] = 0
    periods = slice(split), slice(split, None)
    was, now = (relevance(codes[period], labels[period], classes) for period in periods)
    tables = [rough.Table(coarse(codes[period], categorical), labels[period]) for period in periods]
    shifts = _shifts(*tables)
    # Significance is biased upwards in a small window, so both windows get the same size.
    tables[0] = rough.Table(*(each[-len(after.labels) :] for each in tables[0]))  # type: ignore[arg-type]
    candidates = leading(np.maximum(was, now) + shifts)
    reduct = rough.parallel_reduct(tables, rough.conditional_entropy, candidates, _TOLERANCE)
    old, new = (rough.significance(table, reduct, rough.conditional_entropy) for table in tables)
    scores = shifts + 0.1 * np.maximum(was, now)
    scores[reduct] += np.abs(np.subtract(new, old)) * 0.25
    return Attribution(
        leading(scores, _MAX_NAMED), dict(zip(reduct, zip(old, new, strict=True), strict=True))
    )


def _shifts(before: rough.Table, after: rough.Table) -> F64:
    """Per feature, how much the classes within its bins changed, beyond their change overall (φ²)."""
    features, classes = before.codes.shape[1], int(max(before.labels.max(), after.labels.max())) + 1
    shape = features, CODES, classes
    old, new = (
        np.bincount(
            ((np.arange(features) * CODES + codes) * classes + labels[:, None]).ravel(),
            minlength=math.prod(shape),
        ).reshape(shape)
        for codes, labels in (before, after)
    )
    sizes = new.sum(axis=2, keepdims=True)
    overall = (new[:1].sum(axis=1) + 0.5) / (old[:1].sum(axis=1) + 0.5)
    expected = (old + 0.5 / classes) * overall
    expected *= sizes / expected.sum(axis=2, keepdims=True)
    variances = (expected + 0.5) * (1 + sizes / (old.sum(axis=2, keepdims=True) + 1))
    freedom = np.maximum((np.count_nonzero(sizes, axis=(1, 2)) - 1) * (len(np.unique(after.labels)) - 1), 1)
    chi_square = ((new - expected) ** 2 / variances).sum(axis=(1, 2))
    return significant(chi_square, freedom, features) / len(after.labels)
