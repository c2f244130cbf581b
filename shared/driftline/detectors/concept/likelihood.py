"""Likelihood ratios for a change point in a series of errors.

The model multiplies each row's expected odds of an error by exp(tilt × weight), with one tilt before
the change and another after it.
"""

import math

import numpy as np

from driftline.arrays import F64
from driftline.kernels import kernel, subkernel


@subkernel
def _divergence(errors: float, rows: float, rate: float) -> float:
    """The log-likelihood ratio of the observed error rate against `rate`."""
    wrong, right = errors + 1e-9, rows - errors + 1e-9
    return wrong * math.log(wrong / (rows * rate)) + right * math.log(right / (rows * (1 - rate)))


@kernel
def likeliest_split(members: F64, observed: F64, expected: F64, earliest: int) -> int:
    """Where a region's excess of errors most likely begins, by the binomial approximation; 0 if nowhere."""
    all_rows, all_excess = 0.0, 0.0
    for row in range(len(members)):
        all_rows += members[row]
        all_excess += members[row] * (observed[row] - expected[row])
    rows, errors, usual, best, split = 0.0, 0.0, 0.0, 0.0, 0
    for row in range(len(members) - 1, earliest - 1, -1):
        rows += members[row]
        errors += members[row] * observed[row]
        usual += members[row] * expected[row]
        if members[row] * observed[row] > 0:
            rate = min(max(usual / rows + all_excess / all_rows, 1e-4), 1 - 1e-4)
            if errors > rate * rows:
                gain = _divergence(errors, rows, rate) * all_rows / (all_rows - rows + 1)
                if gain > best:
                    best, split = gain, row
    return split


@subkernel
def _odds_factor(tilt: float, weight: float, plain: float) -> float:
    """exp(tilt × weight), given `plain` = exp(tilt)."""
    return plain if weight == 1 or tilt == 0 else math.exp(tilt * weight)


@subkernel
def _fit(weights: F64, observed: F64, expected: F64, start: int, stop: int) -> tuple[float, float]:
    """The likeliest tilt for these rows, by Newton's method, and the log-likelihood that it adds."""
    tilt, slope, curvature, gain = 0.0, 0.0, 1.0, 0.0
    for _ in range(12):
        tilt += min(max(slope / curvature, -1.5), 1.5)
        slope, curvature, gain, product, plain = 0.0, 1e-3, 0.0, 1.0, math.exp(tilt)
        for row in range(np.uint64(start), np.uint64(stop)):
            if weights[row] != 0:
                odds = expected[row] * _odds_factor(tilt, weights[row], plain)
                total = odds + 1 - expected[row]
                rate = odds / total
                slope += weights[row] * (observed[row] - rate)
                curvature += weights[row] ** 2 * rate * (1 - rate)
                gain += tilt * weights[row] * observed[row]
                product *= total
                if not 1e-100 < product < 1e100:
                    gain, product = gain - math.log(product), 1.0
        gain -= math.log(product)
        # Near the top the log-likelihood is a parabola.
        if abs(slope) < 0.25 * curvature:
            return tilt + slope / curvature, gain + slope * slope / curvature / 2
    return tilt, max(gain, 0.0)


@kernel
def split_evidence(
    weights: F64, observed: F64, expected: F64, split: int, earliest: int
) -> tuple[float, int]:
    """What a tilt for each period adds over one for both, and the likeliest change point near `split`.

    The evidence is 0 unless the later tilt is the higher.
    """
    rows = len(weights)
    first: int = np.int64(0)  # type: ignore[assignment]  # A literal would compile `_fit` twice.
    before = _fit(weights, observed, expected, first, split)[0]
    after = _fit(weights, observed, expected, split, rows)[0]
    total, best, plain_before, plain_after = 0.0, 0.0, math.exp(before), math.exp(after)
    for row in range(rows - 1, max(3 * split - 2 * rows, earliest) - 1, -1):
        if weights[row] != 0:
            old = 1 + expected[row] * (_odds_factor(before, weights[row], plain_before) - 1)
            new = 1 + expected[row] * (_odds_factor(after, weights[row], plain_after) - 1)
            total += (after - before) * weights[row] * observed[row] - math.log(new / old)
            if total > best:
                best, split = total, row
    before, early = _fit(weights, observed, expected, first, split)
    after, late = _fit(weights, observed, expected, split, rows)
    return (
        early + late - _fit(weights, observed, expected, first, rows)[1] if after > before else 0.0
    ), split
