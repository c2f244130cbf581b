"""Cheap running statistics that say when a proper test is worth its cost.

Every region has cumulative sums (Page's CUSUM) of the evidence that the odds of an error have grown
by each of a few factors. Fading sums of error × leverage look for a turned boundary.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline import lanes
from driftline.arrays import F32, F64, I64, U8
from driftline.detectors.probe.model import JUDGES, PROBE, STRATA, UNJUDGED, Outcomes
from driftline.detectors.scaling import CODES
from driftline.kernels import kernel, subkernel

TICK = 4
"""Labels between looks at the statistics."""
ANY_SIDE = 2
"""A region is tested whole, and for each side: the lowest bit of the predicted class."""
MAX_DIRECTIONS = 16

_ODDS = np.array([1.7, 3.5, 10, 40])
_MEMORIES = (40.0, 110.0, 350.0)
_RELIEF_ODDS = 0.4


def stratum_rates(errors: U8, strata: U8) -> F64:
    """The error rate of each stratum, drawn a little towards the overall rate; indexed by any code."""
    right, wrong = np.bincount(errors * np.intp(256) + strata, minlength=512).reshape(2, 256)
    overall = (wrong[:STRATA].sum() + 0.5) / (right[:STRATA].sum() + wrong[:STRATA].sum() + 1)
    return (wrong + 2 * overall) / (right + wrong + 2)  # type: ignore[no-any-return]


@dataclass
class Screen:
    judges: I64
    """Of each partition."""
    starts: I64
    """Where each partition's regions begin among all regions, and where the last one ends."""
    rates: F32
    """(judges, strata)"""
    steps: F32
    """(judges, strata, error, lanes): what a row adds to the sums, repeated for its side's two lanes."""
    sums: F32
    """(regions, 3, odds): one side, the whole region, the other side."""
    drags: F32
    """(regions, 3, odds): taken off each step where the reference already has more errors than expected."""
    error_rate: float
    whitening: F32
    turns: F32
    """(memories, directions)"""
    levels: F64
    """The evidence of a turn, and that of a fall in the probe's error."""

    @classmethod
    def fit(cls, outcomes: Outcomes, judges: I64, widths: I64) -> "Screen":
        """An empty screen that expects the error rates of `outcomes`."""
        each = [
            stratum_rates(outcomes.errors[:, judge], outcomes.strata[:, judge]) for judge in range(JUDGES)
        ]
        rates, starts = np.array(each, np.float32), np.concatenate([[0], np.cumsum(widths)])
        cost = np.log1p(rates[:, :STRATA, None] * (_ODDS - 1))
        steps = np.tile(np.stack([-cost, np.log(_ODDS) - cost], axis=2), 2).astype(np.float32)
        tallies = np.zeros((starts[-1], 2, 2))
        _tally(outcomes, judges, starts, rates, tallies)
        tallies = np.stack([tallies[:, 0], tallies.sum(axis=1), tallies[:, 1]], axis=1)
        drags = (tallies[..., :1].clip(0) / (tallies[..., 1:] + 20) * np.log(_ODDS)).astype(np.float32)
        leverage, expected = outcomes.leverage[:, :MAX_DIRECTIONS], rates[PROBE, outcomes.strata[:, PROBE]]
        spread = (
            _whitening(leverage, outcomes.margins[:, 1], expected).astype(np.float32) * len(leverage) ** 0.5
        )
        turns = np.zeros((len(_MEMORIES), leverage.shape[1]), np.float32)
        rates = rates[:, :STRATA].copy()
        return cls(
            judges,
            starts,
            rates,
            steps,
            np.zeros_like(drags),
            drags,
            float(expected.mean()),
            spread,
            turns,
            np.zeros(2),
        )

    def advance(self, outcomes: Outcomes, start: int, stop: int, bars: F32) -> int:
        """Take in rows, a tick at a time, until a statistic passes its bar; returns the row reached.

        `bars` has an entry for each partition, then one for each of `levels`.
        """
        tables = self.judges, self.starts, self.rates, self.steps, self.drags, self.error_rate, self.whitening
        return _advance(outcomes, start, stop, bars, *tables, self.sums, self.turns, self.levels)

    def peaks(self) -> F64:
        """The current level of everything that has a bar."""
        partitions = np.maximum.reduceat(self.sums.ravel(), self.starts[:-1] * self.sums[0].size)
        return np.concatenate([partitions, self.levels])

    def hottest(self, partition: int) -> tuple[int, int]:
        """The code and side of the partition's region with the highest sum."""
        sums = self.sums[self.starts[partition] : self.starts[partition + 1]]
        code, place = divmod(int(sums.argmax()) // len(_ODDS), 3)
        return code, (0, ANY_SIDE, 1)[place]

    def lower(self, partition: int, code: int, level: float) -> None:
        sums = self.sums[self.starts[partition] + code]
        np.minimum(sums, max(level, 0), out=sums)


def _whitening(leverage: F32, weights: F32, expected: F32) -> F64:
    """A matrix that turns the sum of leverage × weight × (error - expected) into unit normals."""
    vectors = leverage * (weights * np.sqrt(expected * (1 - expected)))[:, None]
    scatter = (vectors.T @ vectors).astype(np.float64)
    ridge = (1e-3 * scatter.trace() / len(scatter) + 1e-6) * np.eye(len(scatter))
    return np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(scatter + ridge)))


def region_counts(categorical: list[bool], own: int, bins: int) -> I64:
    return np.array([CODES] * own + [CODES if each else bins + 1 for each in categorical])


@kernel
def _tally(outcomes: Outcomes, judges: I64, starts: I64, rates: F32, tallies: F64) -> None:
    """Per region and side: the errors beyond those expected, and the rows."""
    for row in range(len(outcomes.errors)):
        for partition in range(len(judges)):
            judge, code = np.uint64(judges[partition]), outcomes.regions[row, partition]
            stratum, region = outcomes.strata[row, judge], np.uint64(starts[partition] + code)
            if stratum != UNJUDGED and code != UNJUDGED:
                tallies[region, stratum & 1, 0] += outcomes.errors[row, judge] - rates[judge, stratum]
                tallies[region, stratum & 1, 1] += 1


def damped(normal: Any, errors: Any) -> Any:
    """Roughly the true evidence, which the normal approximation overstates when a few errors make the sum."""
    return normal / (0.55 + 0.33 * np.sqrt(normal / errors))


_damped = subkernel(damped)


@subkernel
def _turn_level(whitening: F32, turns: F32, rate: float) -> float:
    level = 0.0
    for speed in range(len(_MEMORIES)):
        squares = 0.0
        for axis in range(len(whitening)):
            products = lanes.repeated(0)
            for term in range(0, len(whitening), lanes.WIDTH):
                products += lanes.load(whitening, (axis, term)) * lanes.load(turns, (speed, term))
            squares += lanes.total(products) ** 2
        level = max(level, _damped(squares / _MEMORIES[speed], _MEMORIES[speed] * rate))
    return level


@kernel
def _advance(
    outcomes: Outcomes,
    start: int,
    stop: int,
    bars: F32,
    judges: I64,
    starts: I64,
    rates: F32,
    steps: F32,
    drags: F32,
    error_rate: float,
    whitening: F32,
    sums: F32,
    turns: F32,
    levels: F64,
) -> int:
    errors, strata, regions, leverage, margins = outcomes
    excess, erred = lanes.repeated(-1), False
    for row in range(np.uint64(start), np.uint64(stop)):
        for partition in range(np.uint64(len(judges))):
            judge, code = np.uint64(judges[partition]), regions[row, partition]
            stratum = strata[row, judge]
            if stratum != UNJUDGED and code != UNJUDGED:
                # Eight lanes from here cover the row's side and the whole region.
                place = np.uint64(starts[partition] + code), stratum & 1, 0
                step = lanes.load(steps, (judge, stratum, errors[row, judge], 0)) - lanes.load(drags, place)
                level = lanes.maximum(lanes.load(sums, place) + step, 0)
                lanes.store(sums, place, level)
                excess = lanes.maximum(excess, level - bars[partition])
        if strata[row, PROBE] != UNJUDGED:
            error, rate = errors[row, PROBE], rates[PROBE, strata[row, PROBE]]
            erred |= error == 1
            relief = np.log(_RELIEF_ODDS) * error + (1 - _RELIEF_ODDS) * rate
            levels[1] = max(levels[1] + relief, 0.0)
            pull = (error - rate) * margins[row, 1]
            for speed in range(len(_MEMORIES)):
                for term in range(0, turns.shape[1], lanes.WIDTH):
                    faded = lanes.load(turns, (speed, term)) * (1 - 1 / _MEMORIES[speed])
                    lanes.store(turns, (speed, term), faded + lanes.load(leverage, (row, term)) * pull)
        if (row + 1) % TICK == 0:
            levels[0] = _turn_level(whitening, turns, error_rate) if erred else 0.0
            if lanes.greatest(excess) > 0 or levels[0] > bars[-2] or levels[1] > bars[-1]:
                return np.int64(row) + 1  # type: ignore[return-value]
            erred = False
    return -1
