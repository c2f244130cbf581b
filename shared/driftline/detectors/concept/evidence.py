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
from driftline.detectors.concept.screen import damped, stratum_rates, whitening
from driftline.detectors.dependence import discounted
from driftline.detectors.probe.model import UNJUDGED
from driftline.kernels import kernel, subkernel

_LEAST_REFERENCE = 100
_BLOCK = 4
_BLUR = 0.7
_PAD = 0.3
_SLOPES = np.array([[0.3], [0.6], [1.2], [2.5]], np.float32)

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
        return self._test(weights, _likeliest_split(weights, self.observed, self.expected, _earliest_split(len(weights))))

    def fall(self) -> Finding:
        """The evidence that errors have become less likely, judged by the steadiness of the later rows."""
        backwards = Errors(self.judged[::-1], self.observed[::-1].copy(), self.expected[::-1].copy())
        found = backwards.rise_in(backwards.judged)
        return found._replace(split=len(self.judged) - found.split)

    def turn(self, leverage: F32, margins: F32) -> Finding:
        """The evidence that errors have grown in the wedge that a turn of the boundary would sweep."""
        rows, (distances, nearness) = len(leverage), margins.T
        lengths = _TURN_LENGTHS[: np.searchsorted(_TURN_LENGTHS, rows - _earliest_split(rows))]
        if not len(lengths):
            return NOTHING
        residuals = (self.observed - self.expected).astype(np.float32)
        white = whitening(leverage, nearness, self.expected.astype(np.float32))
        scores = (leverage * (residuals * nearness)[:, None])[::-1]
        sums = np.add.reduceat(scores, [0, *lengths]).cumsum(axis=0)
        contrasts = (sums[:-1] - lengths[:, None] / rows * sums[-1]) @ white.T
        normal = (contrasts**2).sum(axis=1) * rows**2 / (lengths * (rows - lengths)) / 2
        best = int(damped(normal, lengths / 2).argmax())
        along, split = leverage @ (contrasts[best] @ white).astype(np.float32), rows - int(lengths[best])
        along /= np.sqrt(along @ along / rows) + 1e-12
        wedges = (0.5 + (_SLOPES * along - distances) / (_BLUR * _SLOPES + 0.15)).clip(0, 1) * self.judged
        late = wedges[:, split:]
        fits = late @ residuals[split:] / np.sqrt((late * late) @ (self.expected[split:] + _PAD) + 1e-6)
        return self._test(wedges[fits.argmax()].astype(np.float64), split)

    def _test(self, weights: F64, split: int) -> Finding:
        if not split:
            return NOTHING
        split = _refined_split(weights, self.observed, self.expected, split, _earliest_split(len(weights)))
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
        rows = slice(split % _BLOCK, split)
        weights, expected = weights[rows], self.expected[rows]
        sums = (weights * (self.observed[rows] - expected)).reshape(-1, _BLOCK).sum(axis=1)
        variances = (weights * weights * expected * (1 - expected)).reshape(-1, _BLOCK).sum(axis=1)
        return discounted(evidence, sums, variances, -(-(len(self.judged) - split) // _BLOCK))


def _earliest_split(rows: int) -> int:
    """The reference must be long enough to show how errors vary over a stretch like the suspect one."""
    return max(rows // 2, _LEAST_REFERENCE)


@subkernel
def _divergence(errors: float, rows: float, rate: float) -> float:
    """The log-likelihood ratio of the observed error rate against `rate`."""
    wrong, right = errors + 1e-9, rows - errors + 1e-9
    return wrong * math.log(wrong / (rows * rate)) + right * math.log(right / (rows * (1 - rate)))


@kernel
def _likeliest_split(members: F64, observed: F64, expected: F64, earliest: int) -> int:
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
def _refined_split(weights: F64, observed: F64, expected: F64, split: int, earliest: int) -> int:
    """The likeliest change point near `split`, given the tilts on either side of it."""
    rows = len(weights)
    before = _best_tilt(weights, observed, expected, 0, split)
    after = _best_tilt(weights, observed, expected, split, rows)
    total, best = 0.0, 0.0
    for row in range(rows - 1, max(3 * split - 2 * rows, earliest) - 1, -1):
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
        evidence += sign * max(_gain(weights, observed, expected, start, stop, tilt), 0.0)
        rise += order * tilt
    return evidence if rise > 0 else 0.0
