"""One fitted probe with its screen, and the step from a raised statistic to an alarm."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from driftline.arrays import F32, F64, I16, I64, U8, Flags
from driftline.detectors.budget import direction_threshold, region_threshold
from driftline.detectors.concept.evidence import Errors
from driftline.detectors.concept.partitions import DIRECTION_SHARE, partitions
from driftline.detectors.concept.screen import ANY_SIDE, MAX_DIRECTIONS, TICK, Screen, region_counts
from driftline.detectors.probe.model import NEIGHBOUR, OWN_PARTITIONS, PROBE, UNJUDGED, USER, Outcomes, Probe
from driftline.detectors.scaling import BINS
from driftline.detectors.window import LabelledRows
from driftline.verdict import Signal

# A sum for a fixed factor runs a little below the evidence for the best factor, so it starts a test early.
_HEAD_START = 1.5
_RELIEF_BAR = 12.0
_REPLAYED = 256
_SUPPORTING = 0.6
_BAR_GROWTH = 1.25
_PATIENCE = 0.6
_FREE_FAILURES = 16
# So few rows cannot show that errors come in runs, and the thresholds double.
_SHORT = 400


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
    caution: float
    failures: int = 0

    @classmethod
    def fit(
        cls, rows: LabelledRows, user: I16, categorical: Flags, interval: int
    ) -> tuple["Watch", U8, Outcomes]:
        probe, folds, outcomes = Probe.fit(rows, user, categorical)
        tests = partitions(len(categorical), bool((outcomes.strata[:, USER] != UNJUDGED).any()))
        judges = np.array([test.judge for test in tests])
        screen = Screen.fit(outcomes, judges, region_counts(categorical.tolist(), OWN_PARTITIONS, BINS))
        directions = min(1 + len(probe.terms.kinds), MAX_DIRECTIONS)
        thresholds = [region_threshold(interval, test.share) for test in tests]
        thresholds.append(direction_threshold(interval, DIRECTION_SHARE, directions))
        caution = _caution(probe.persistence, len(folds))
        bars = (np.array([*thresholds, _RELIEF_BAR]) * caution - _HEAD_START).astype(np.float32)
        # A change may have begun just before this fit.
        stop = len(folds) // TICK * TICK
        screen.advance(outcomes, max(stop - _REPLAYED, 0), stop, np.full_like(bars, np.inf))
        detectors = [test.detector for test in tests]
        return (
            cls(probe, screen, [*detectors, "entropy"], np.array(thresholds) * caution, bars, caution),
            folds,
            outcomes,
        )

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
        judge, threshold = self._judges()[test], self.thresholds[test] * (1 + (_SHORT / len(places)) ** 3)
        strata = outcomes.strata[places, judge]
        if judge == USER:
            strata[~user_counts] = UNJUDGED
        errors = Errors.of(outcomes.errors[places, judge], strata)
        if test == len(self.screen.judges):
            leverage = outcomes.leverage[:, :MAX_DIRECTIONS]
            margins = outcomes.margins.take(places, axis=0)
            found = errors.turn(leverage.take(places, axis=0), margins, self.screen.whitening, threshold)
        else:
            code, side = self.screen.hottest(test)
            region = (outcomes.regions[places, test] == code) & ((side == ANY_SIDE) | (strata & 1 == side))
            found = errors.rise_in(region, threshold)
            if judge == NEIGHBOUR and found.evidence > threshold:
                # Neighbours also disagree more when records drift to where they are a poor guide.
                probe = Errors.of(outcomes.errors[places, PROBE], outcomes.strata[places, PROBE])
                found = found._replace(evidence=min(found.evidence, 1.5 * probe.rise_in(region, 0).evidence))
        if found.evidence > threshold:
            near = [self.detectors[each] for each in np.flatnonzero(peaks > _SUPPORTING * self.bars[:-1])]
            return Alarm(found.split, judge, tuple(dict.fromkeys([self.detectors[test], *near])))
        self._postpone(test, peaks[test], threshold - found.evidence)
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

    def _judges(self) -> list[int]:
        """Of each test."""
        return [*self.screen.judges.tolist(), PROBE]

    def _postpone(self, test: int, level: float, shortfall: float) -> None:
        """Put off the next run of a test that failed until it has a chance to pass."""
        judges = np.array(self._judges())
        self.failures += 1
        if self.failures > _FREE_FAILURES / self.caution**2 and shortfall > 0.4 * self.thresholds[test]:
            # Serial dependence inflates all of a judge's statistics, and testing each would take too long.
            self.bars[:-1][judges == judges[test]] *= _BAR_GROWTH
        lowered = max(min(level, self.bars[test]) - _PATIENCE * shortfall, 0)
        if test == len(self.screen.judges):
            self.screen.turns *= np.float32((lowered / level) ** 0.6)
            self.screen.levels[0] = lowered
        else:
            self.screen.lower(test, self.screen.hottest(test)[0], lowered)


def _caution(persistence: float, rows: int) -> float:
    """The factor on thresholds for inputs that move slowly.

    They can linger where the probe happens to be wrong, which is too rare for the reference to show,
    and the more likely the fewer independent rows the probe was fitted on.
    """
    return 1 + 0.25 * math.log(max(persistence / 1.3, 1)) + 15 * max(persistence - 1.3, 0) / rows
