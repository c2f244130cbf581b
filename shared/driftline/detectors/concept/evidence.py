"""The two-sample tests behind every concept alarm.

Each asks how much better a judge's errors are explained by knowing whether a row came before or after
a change point. That log-likelihood ratio is the row count times the fall in conditional entropy.
The expected error rates are fitted to both periods together, so they know nothing of time.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from driftline.arrays import F32, F64, U8, Flags
from driftline.detectors.concept.screen import stratum_rates, whitening
from driftline.detectors.dependence import BLOCK, discounted
from driftline.detectors.probe.model import UNJUDGED
from driftline.kernels import kernel, subkernel

LEAST_REFERENCE = 100

_TURN_LENGTHS = np.unique(np.geomspace(24, 1200, 24).astype(int))
# A rise matters if it adds this many errors per record, or half as many again as were expected.
_MATERIAL_RISE, _MATERIAL_FACTOR, _LEAST_RISE = 0.02, 0.5, 0.003


class Finding(NamedTuple):
    evidence: float
    """In nats, after the discount for serial dependence."""
    undiscounted: float
    split: int
    """The first row after the change."""


NOTHING = Finding(0.0, 0.0, 0)


@dataclass(slots=True)
class Errors:
    """One judge's errors on consecutive rows; a row that it did not judge has 0 in all three."""

    judged: Flags
    observed: F64
    expected: F64

    @classmethod
    def of(cls, errors: U8, strata: U8) -> "Errors":
        judged, rates = strata != UNJUDGED, stratum_rates(errors, strata)
        rates[UNJUDGED] = 0
        return cls(judged, (errors * judged).astype(np.float64), rates.take(strata))

    def rise_in(self, region: Flags) -> Finding:
        """The evidence that errors within a region have become more likely."""
        weights = (region & self.judged).astype(np.float64)
        return self._test(weights, _likeliest_split(weights, self.observed, self.expected))

    def fall(self) -> Finding:
        """The evidence that errors have become less likely, judged by the steadiness of the later rows."""
        backwards = Errors(self.judged[::-1], self.observed[::-1].copy(), self.expected[::-1].copy())
        found = backwards.rise_in(backwards.judged)
        return found._replace(split=len(self.judged) - found.split)

    def turn(self, leverage: F32) -> Finding:
        """The evidence that errors have grown along the best direction, as when a boundary turns."""
        rows = len(leverage)
        lengths = _TURN_LENGTHS[: np.searchsorted(_TURN_LENGTHS, rows - LEAST_REFERENCE)]
        if not len(lengths):
            return NOTHING
        scores = leverage * (self.observed - self.expected).astype(np.float32)[:, None]
        white, sums = whitening(scores), np.add.reduceat(scores[::-1], [0, *lengths]).cumsum(axis=0)
        contrasts = (sums[:-1] - lengths[:, None] / rows * sums[-1]) @ white.T
        best = ((contrasts**2).sum(axis=1) / (lengths * (rows - lengths))).argmax()
        weights = leverage @ (contrasts[best] @ white).astype(np.float32) * self.judged
        return self._test((weights / (weights.std() + 1e-12)).astype(np.float64), rows - int(lengths[best]))

    def _test(self, weights: F64, split: int) -> Finding:
        if not split:
            return NOTHING
        split = _refined_split(weights, self.observed, self.expected, split)
        evidence = _split_evidence(weights, self.observed, self.expected, split)
        if evidence <= 0 or not self._matters(split):
            return NOTHING
        # A thin region shows too little of its own dependence, so that of all rows counts as well.
        worth = min(self._discounted(evidence, each, split) for each in (weights, np.ones(len(weights))))
        return Finding(worth, evidence, split)

    def _matters(self, split: int) -> bool:
        residuals = self.observed - self.expected
        before, after = max(self.judged[:split].sum(), 1), max(self.judged[split:].sum(), 1)
        rise = residuals[split:].sum() / after - residuals[:split].sum() / before
        usual = self.observed[:split].sum() / before
        return bool(rise > max(min(_MATERIAL_RISE, _MATERIAL_FACTOR * usual), _LEAST_RISE))

    def _discounted(self, evidence: float, weights: F64, split: int) -> float:
        rows = slice(split % BLOCK, split)
        weights, expected = weights[rows], self.expected[rows]
        sums = (weights * (self.observed[rows] - expected)).reshape(-1, BLOCK).sum(axis=1)
        variances = (weights * weights * expected * (1 - expected)).reshape(-1, BLOCK).sum(axis=1)
        return discounted(evidence, sums, variances, -(-(len(self.judged) - split) // BLOCK))


@subkernel
def _divergence(errors: float, rows: float, rate: float) -> float:
    """The log-likelihood ratio of the observed error rate against `rate`."""
    wrong, right = errors + 1e-9, rows - errors + 1e-9
    return wrong * math.log(wrong / (rows * rate)) + right * math.log(right / (rows * (1 - rate)))


@kernel
def _likeliest_split(members: F64, observed: F64, expected: F64) -> int:
    """Where a region's excess of errors most likely begins, by the binomial approximation; 0 if nowhere."""
    all_rows, all_excess = 0.0, 0.0
    for row in range(len(members)):
        all_rows += members[row]
        all_excess += members[row] * (observed[row] - expected[row])
    rows, errors, usual, best, split = 0.0, 0.0, 0.0, 0.0, 0
    for row in range(len(members) - 1, LEAST_REFERENCE - 1, -1):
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
    return plain if weight == 1 else math.exp(min(max(tilt * weight, -30.0), 30.0))


@subkernel
def _best_tilt(weights: F64, observed: F64, expected: F64, start: int, stop: int) -> float:
    """The t for which errors are likeliest if each row's odds are multiplied by exp(t × weight)."""
    tilt = 0.0
    for _ in range(10):
        slope, curvature, plain = 0.0, 1e-3, math.exp(tilt)
        for row in range(start, stop):
            if weights[row] != 0:
                odds = expected[row] * (_odds_factor(tilt, weights[row], plain) if tilt else 1.0)
                rate = odds / (odds + 1 - expected[row])
                slope += weights[row] * (observed[row] - rate)
                curvature += weights[row] ** 2 * rate * (1 - rate)
        tilt += min(max(slope / curvature, -1.5), 1.5)
        if slope * slope < 0.5 * curvature:
            break
    return tilt


@subkernel
def _gain(weights: F64, observed: F64, expected: F64, start: int, stop: int, tilt: float) -> float:
    """The log-likelihood that a tilt adds."""
    gain, product, plain = 0.0, 1.0, math.exp(tilt)
    for row in range(start, stop):
        if weights[row] != 0:
            gain += tilt * weights[row] * observed[row]
            product *= 1 + expected[row] * (_odds_factor(tilt, weights[row], plain) - 1)
            if not 1e-100 < product < 1e100:
                gain, product = gain - math.log(product), 1.0
    return gain - math.log(product)


@kernel
def _refined_split(weights: F64, observed: F64, expected: F64, split: int) -> int:
    """The likeliest change point near `split`, given the tilts on either side of it."""
    rows = len(weights)
    before = _best_tilt(weights, observed, expected, 0, split)
    after = _best_tilt(weights, observed, expected, split, rows)
    total, best = 0.0, 0.0
    for row in range(rows - 1, max(3 * split - 2 * rows, LEAST_REFERENCE) - 1, -1):
        total += _gain(weights, observed, expected, row, row + 1, after)
        total -= _gain(weights, observed, expected, row, row + 1, before)
        if total > best:
            best, split = total, row
    return split


@kernel
def _split_evidence(weights: F64, observed: F64, expected: F64, split: int) -> float:
    """What a tilt for each period adds over one for both; 0 unless the later tilt is the higher."""
    evidence, rise, rows = 0.0, 0.0, len(weights)
    for start, stop, sign, order in ((0, split, 1, -1), (split, rows, 1, 1), (0, rows, -1, 0)):
        tilt = _best_tilt(weights, observed, expected, start, stop)
        evidence += sign * _gain(weights, observed, expected, start, stop, tilt)
        rise += order * tilt
    return evidence if rise > 0 else 0.0
