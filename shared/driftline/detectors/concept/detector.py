"""The sequential concept detector: refits the probe, runs the screen, and tests what it turns up."""

import math
from dataclasses import dataclass, field

import numpy as np

from driftline.arrays import I64, U8
from driftline.batch import NO_CLASS, Batch, Schema
from driftline.detectors.change import ConceptChange
from driftline.detectors.concept.evidence import Errors
from driftline.detectors.concept.screen import TICK
from driftline.detectors.concept.watch import Alarm, Watch
from driftline.detectors.probe.linear import FOLDS
from driftline.detectors.probe.model import PROBE, UNJUDGED, USER, Outcomes
from driftline.detectors.window import Window
from driftline.verdict import Signal

SPAN = 2304
"""Labels that the tests look back over."""

# Rows are stored and judged a chunk at a time, ahead of the tests, so the ring has a chunk to spare.
_CHUNK = 256
_CAPACITY = SPAN + _CHUNK
_FIRST_FIT = 200
_FIT_AGES = (450, 1800, 5000)
_LONGEST_WAIT = 8000
_DESCRIBED_ROWS = 800
_FALL_EVIDENCE = 9.0
_IN_TURN = (np.arange(_CAPACITY) % FOLDS).astype(np.uint8)


@dataclass
class SequentialDetector:
    interval: int
    window: Window = field(default_factory=lambda: Window.empty(_CAPACITY))
    folds: U8 = field(default_factory=_IN_TURN.copy)
    watch: Watch | None = None
    classes: int = 0
    tested: int = 0
    """Labels that the tests have seen; the window can be ahead."""
    since: int = 0
    """The first record of the current concept."""
    user_since: int = 0
    """The first record after the last rise in the error of the user's model."""
    born: int = 0
    """About how many labels came before the current concept."""
    fitted: int = 0
    due: int = _FIRST_FIT
    """The label count at which the probe is fitted next."""
    outcomes: Outcomes = field(init=False, repr=False)
    """Of the rows in the window, by place; valid while there is a watch."""

    def __post_init__(self) -> None:
        if self.watch is not None:
            self.outcomes = self._judge(self.watch, slice(None))

    def follow(self, schema: Schema) -> None:
        shape = self.window.values.shape[1], self.classes
        self.classes = len(schema.classes)
        if self.window.follow(schema) and self.watch is not None:
            self.watch, self.due = None, min(self.due, self.tested + _ticks(_FIRST_FIT // 8))
        elif self.watch is not None and shape != (len(schema.features), self.classes):
            self.refit_soon()

    def refit_soon(self) -> None:
        """Bring the next fit forward, to when the window holds enough of something new."""
        self.due = min(self.due, self.tested + _FIRST_FIT)

    def process(self, batch: Batch) -> list[ConceptChange]:
        """Take in rows that all have labels."""
        window, changes, start, first = self.window, [], 0, self.window.count
        while start < len(batch):
            place = window.count % _CAPACITY
            taken = min(len(batch) - start, _CHUNK - place % _CHUNK)
            window.append(batch, start, start + taken)
            self.folds[place : place + taken] = _IN_TURN[place : place + taken]
            start += taken
            if window.count - self.tested >= TICK:
                changes += self._catch_up(first)
        return changes

    def errors_since(self, record: int) -> tuple[float | None, float | None, bool]:
        """The watched error before and from a record, and whether it is that of the user's model."""
        if self.watch is None:
            return None, None, False
        places = self._concept_places()
        return self._error_rates(places, int(np.searchsorted(self.window.records[places], record)))

    def suspicion(self) -> float:
        """How near the most advanced statistic is to its threshold, from 0 to about 1."""
        signals = self.watch.signals().values() if self.watch else ()
        return max((signal.statistic / signal.threshold for signal in signals), default=0.0)

    def signals(self) -> dict[str, Signal]:
        undefined = Signal(math.nan, math.nan)
        return self.watch.signals() if self.watch else dict.fromkeys(Watch.DETECTORS, undefined)

    def recent_error(self, length: int) -> tuple[float, bool]:
        """The watched error on the latest labels, and whether it is that of the user's model."""
        places = self.window.places(self.tested, min(length, SPAN))
        user = self.window.user_predictions[places]
        if (given := user != NO_CLASS).any():
            return float(np.mean((user != self.window.labels[places])[given])), True
        places = places[self.window.records[places] >= self.since]
        if self.watch is None or not len(places):
            return math.nan, False
        return float(self.outcomes.errors[places, PROBE].mean()), False

    def _catch_up(self, first: int) -> list[ConceptChange]:
        changes, last, judged = [], self.window.count // TICK * TICK, False
        while self.tested < last:
            stop, start = min(last, self.due), self.tested % _CAPACITY
            watch = self.watch
            if watch is None:
                self.tested = stop
            else:
                if not judged:
                    ahead = slice(start, start + last - self.tested)
                    self.outcomes.put(ahead, self._judge(watch, ahead))
                    judged = True
                reached = watch.screen.advance(self.outcomes, start, start + stop - self.tested, watch.bars)
                self.tested = stop if reached < 0 else self.tested + reached - start
                if reached >= 0 and (change := self._examine(watch, self.tested - 1 - first)):
                    changes.append(change)
            if self.tested >= self.due:
                self._refit()
                judged = False
        return changes

    def _judge(self, watch: Watch, places: slice) -> Outcomes:
        window = self.window
        rows = window.values[places], window.labels[places], window.user_predictions[places]
        return watch.probe.judge(*rows, self.folds[places])

    def _concept_places(self) -> I64:
        """The current concept's rows in the order of their records, whatever order their labels came in."""
        places = self.window.places(self.tested, SPAN)
        records = self.window.records[places]
        if not np.all(records[1:] >= records[:-1]):
            order = np.argsort(records, kind="stable")
            places, records = places[order], records[order]
        return places[np.searchsorted(records, self.since) :]

    def _refit(self) -> None:
        places = self._concept_places()
        self.watch, self.fitted = None, self.tested
        if len(places) < _FIRST_FIT - TICK:
            self.due = self.tested + _ticks(_FIRST_FIT - len(places))
            return
        self._fit(places)
        errors = Errors.of(self.outcomes.errors[places, PROBE], np.zeros(len(places), np.uint8))
        fall = errors.fall(_FIRST_FIT, _FALL_EVIDENCE)
        # Rows from before an improvement would hide a later rise, and look like serial dependence.
        if fall.evidence > _FALL_EVIDENCE:
            self.since = int(self.window.records[places[fall.split]])
            self.born = self.tested - (len(places) - fall.split)
            self._fit(places[fall.split :])
        age = self.tested - self.born
        later = [each for each in _FIT_AGES if each > 1.4 * age]
        self.due = self.tested + _ticks(later[0] - age if later else _LONGEST_WAIT)

    def _fit(self, places: I64) -> None:
        window = self.window
        rows, user = window.rows(places), window.user_predictions[places]
        self.watch, self.folds[places], outcomes = Watch.fit(
            rows, user, window.columns.categorical, self.interval
        )
        self.outcomes = outcomes.blank(_CAPACITY)
        self.outcomes.put(places, outcomes)

    def _examine(self, watch: Watch, row: int) -> ConceptChange | None:
        if watch.relieved():
            # A fall in error calls for a fit on the better rows, but fits are costly.
            pause = _ticks(min(max(self.fitted - self.born, _FIT_AGES[0]), _FIT_AGES[1]))
            self.due = min(self.due, max(self.tested, self.fitted + pause))
        places = self._concept_places()
        alarm = watch.examine(self.outcomes, places, self.window.records[places] >= self.user_since)
        return self._conclude(watch, alarm, places, row) if alarm else None

    def _conclude(self, watch: Watch, alarm: Alarm, places: I64, row: int) -> ConceptChange:
        split, window = alarm.split, self.window
        started, fresh = int(window.records[places[split]]), len(places) - split
        before, after = window.rows(places[:split][-_DESCRIBED_ROWS:]), window.rows(places[split:])
        errors = self._error_rates(places, split)
        judge = USER if alarm.judge == USER else PROBE
        judged = self.outcomes.strata[places[split:], judge] != UNJUDGED
        wrong = judged & (self.outcomes.errors[places[split:], judge] == 1)
        if alarm.judge == USER:
            # The concept may be as it was, so the probe carries on and the learner keeps its models.
            self.user_since, fresh = started, 0
            watch.forget_user()
        else:
            self.since, self.born, self.watch = started, self.tested - fresh, None
            self.due = self.tested + _ticks(max(_FIT_AGES[0] - fresh, _FIRST_FIT // 2))
        return ConceptChange(row, started, alarm.detectors, before, after, wrong, fresh, *errors)

    def _error_rates(self, places: I64, split: int) -> tuple[float | None, float | None, bool]:
        given = self.window.user_predictions[places] != NO_CLASS
        by_user = bool(given[:split].any() and (given[split:].any() or split == len(places)))
        errors = self.outcomes.errors[places, USER if by_user else PROBE]
        counted = given & (self.window.records[places] >= self.user_since) if by_user else given | True
        parts = errors[:split][counted[:split]], errors[split:][counted[split:]]
        before, after = (float(part.mean()) if len(part) else None for part in parts)
        return before, after, by_user


def _ticks(labels: int) -> int:
    """`labels`, rounded up to a positive number of whole ticks."""
    return max(-(-labels // TICK), 1) * TICK
