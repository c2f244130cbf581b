"""One fitted probe with its screen, and the step from a raised statistic to an alarm."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from driftline.arrays import F32, F64, I16, I64, U8, Flags
from driftline.detectors.budget import direction_threshold, region_threshold
from driftline.detectors.concept.evidence import Errors, Finding
from driftline.detectors.concept.partitions import DIRECTION_SHARE, partitions
from driftline.detectors.concept.screen import ANY_SIDE, MAX_DIRECTIONS, TICK, Screen, region_counts
from driftline.detectors.probe.model import OWN_PARTITIONS, PROBE, UNJUDGED, USER, Outcomes, Probe
from driftline.detectors.scaling import BINS
from driftline.detectors.window import LabelledRows
from driftline.verdict import Signal

# A sum for a fixed factor runs a little below the evidence for the best factor, so it starts a test early.
_HEAD_START = 1.5
_RELIEF_BAR = 12.0
_REPLAYED = 256
_SUPPORTING = 0.6
_BAR_GROWTH = 1.5


class Alarm(NamedTuple):
    split: int
    judge: int
    detectors: tuple[str, ...]


@dataclass
class Watch:
    DETECTORS: ClassVar = ("error_rate", "drift_degree", "entropy")

    probe: Probe
    screen: Screen
    detectors: list[str]
    """Of each test: one per partition, then the turn."""
    thresholds: F64
    bars: F32
    """The screen's level at which each test is run; the last is for a fall in error."""

    @classmethod
    def fit(
        cls, rows: LabelledRows, user: I16, folds: U8, categorical: Flags, interval: int
    ) -> tuple["Watch", Outcomes]:
        probe, outcomes = Probe.fit(rows, user, folds, categorical)
        tests = partitions(len(categorical), bool((outcomes.strata[:, USER] != UNJUDGED).any()))
        judges = np.array([test.judge for test in tests])
        screen = Screen.fit(outcomes, judges, region_counts(categorical.tolist(), OWN_PARTITIONS, BINS))
        freedom = min(1 + len(probe.terms.kinds), MAX_DIRECTIONS)
        thresholds = [region_threshold(interval, test.share) for test in tests]
        thresholds.append(direction_threshold(interval, DIRECTION_SHARE, freedom))
        bars = np.array([*(np.array(thresholds) - _HEAD_START), _RELIEF_BAR], np.float32)
        # A change may have begun just before this fit.
        stop = len(folds) // TICK * TICK
        screen.advance(outcomes, max(stop - _REPLAYED, 0), stop, np.full_like(bars, np.inf))
        detectors = [test.detector for test in tests]
        return cls(probe, screen, [*detectors, "entropy"], np.array(thresholds), bars), outcomes

    def relieved(self) -> bool:
        """Whether the probe's error has fallen; asking starts that statistic afresh."""
        fallen = bool(self.screen.levels[-1] > self.bars[-1])
        if fallen:
            self.screen.levels[-1] = 0
        return fallen

    def examine(self, outcomes: Outcomes, places: I64, user_counts: Flags) -> Alarm | None:
        """Run the test whose statistic is furthest past its bar, on the rows at `places`."""
        peaks = self.screen.peaks()[:-1]
        test = int((peaks - self.bars[:-1]).argmax())
        if peaks[test] <= self.bars[test]:
            return None
        is_turn = test == len(self.screen.judges)
        judge = PROBE if is_turn else int(self.screen.judges[test])
        strata = outcomes.strata[places, judge]
        if judge == USER:
            strata[~user_counts] = UNJUDGED
        errors = Errors.of(outcomes.errors[places, judge], strata)
        if is_turn:
            found = errors.turn(outcomes.leverage[:, :MAX_DIRECTIONS].take(places, axis=0))
        else:
            code, side = self.screen.hottest(test)
            region = outcomes.regions[places, test] == code
            found = errors.rise_in(region if side == ANY_SIDE else region & (strata & 1 == side))
        if found.evidence > self.thresholds[test]:
            near = [self.detectors[each] for each in np.flatnonzero(peaks > _SUPPORTING * self.bars[:-1])]
            return Alarm(found.split, judge, tuple(dict.fromkeys([self.detectors[test], *near])))
        self._postpone(test, judge, found, peaks[test])
        return None

    def forget_user(self) -> None:
        for partition in np.flatnonzero(self.screen.judges == USER):
            self.screen.sums[self.screen.starts[partition] : self.screen.starts[partition + 1]] = 0

    def signals(self) -> dict[str, Signal]:
        """Each detector's most advanced statistic, on the scale of its threshold."""
        progress = self.screen.peaks()[:-1] / self.bars[:-1]
        best = {self.detectors[test]: test for test in np.argsort(progress, kind="stable")}
        return {
            name: Signal(float(progress[test] * self.thresholds[test]), float(self.thresholds[test]))
            for name, test in sorted(best.items())
        }

    def _postpone(self, test: int, judge: int, found: Finding, level: float) -> None:
        """Put off the next run of a test that failed until it has a chance to pass."""
        shortfall = self.thresholds[test] - found.evidence
        if found.evidence < 0.6 * found.undiscounted or not found.evidence:
            # The stream is serially dependent, which inflates all of this judge's statistics.
            inflated = np.flatnonzero(np.append(self.screen.judges, PROBE) == judge)
            self.bars[inflated] *= (
                min(found.undiscounted / found.evidence, _BAR_GROWTH) if found.evidence else 1.1
            )
        if test == len(self.screen.judges):
            self.screen.turns *= np.float32(max(1 - 0.5 * shortfall / self.thresholds[test], 0.5))
            self.screen.levels[0] = 0
        else:
            self.screen.lower(
                test, self.screen.hottest(test)[0], min(level, self.bars[test]) - 0.7 * shortfall
            )
