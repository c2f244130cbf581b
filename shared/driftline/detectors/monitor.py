"""The monitor of one stream: rows in, verdicts out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from driftline.batch import NO_CLASS, Batch, Schema
from driftline.detectors import rough
from driftline.detectors.attribution import attribute, coarse, leading
from driftline.detectors.block_rules import BlockDetector
from driftline.detectors.change import ConceptChange, InputChange
from driftline.detectors.concept.detector import SequentialDetector
from driftline.detectors.incidents import Incidents
from driftline.detectors.inputs.detector import InputDetector
from driftline.detectors.probe.relevance import relevance
from driftline.detectors.scaling import Scaling
from driftline.detectors.window import LabelledRows, select
from driftline.settings.drift import DriftSettings
from driftline.verdict import Event, MonitorStatus, Verdict

__all__ = ["Describe", "DriftMonitor", "LabelledRows"]

Describe: TypeAlias = Callable[[Schema, LabelledRows, LabelledRows], dict[str, Any]]
"""Gives further `details` of a concept event, from the rows before the change and those after it."""

# While the error is rising too, an input event waits this many records, so that one event can tell both.
_GRACE = 120
_SUSPECT_RISE = 0.07
_IMPROVEMENT = 0.05


@dataclass
class DriftMonitor:
    """Runs the input detector on records and the concept detector on labels, and joins their findings."""

    settings: DriftSettings = field(default_factory=DriftSettings)
    inputs: InputDetector = field(default_factory=InputDetector)
    sequential: SequentialDetector | None = None
    blocks: BlockDetector | None = None
    incidents: Incidents = field(default_factory=Incidents)
    features: tuple[str, ...] = ()
    latest_record: int = 0
    waiting: InputChange | None = None
    schema: Schema | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        self.inputs.interval = self.settings.false_alarm_interval
        if self.settings.policy == "sequential":
            self.sequential = self.sequential or SequentialDetector(self.settings.false_alarm_interval)
        else:
            self.blocks = self.blocks or BlockDetector.start(self.settings)

    def reconfigure(self, settings: DriftSettings) -> None:
        """Take up new settings. The detectors start afresh if these differ; incidents stay open."""
        if settings != self.settings:
            self.settings, self.inputs, self.sequential, self.blocks = settings, InputDetector(), None, None
            self.schema = self.waiting = None
            self.features = ()
            self.__post_init__()

    @property
    def concepts(self) -> SequentialDetector | BlockDetector:
        return self.sequential or self.blocks  # type: ignore[return-value]

    def process(self, batch: Batch, describe: Describe | None = None) -> list[Verdict]:
        if batch.schema is not self.schema:
            self.schema, self.features = batch.schema, batch.schema.features
            self.inputs.follow(batch.schema)
            self.concepts.follow(batch.schema)
        shifts = self.inputs.process(select(batch, batch.asks.nonzero()[0]))
        if not shifts and self.waiting is None:
            return self._learn(batch, 0, describe)
        verdicts, start = [], 0
        # The two detectors bear on each other, so the labels are taken up to each input change in turn.
        while start < len(batch):
            stops = [shift.record for shift in shifts[:1]] + (
                [self.waiting.record + _GRACE] if self.waiting else []
            )
            reached = np.flatnonzero(batch.asks & (batch.records >= min(stops, default=math.inf)))
            stop = int(reached[0]) + 1 if len(reached) else len(batch)
            verdicts += self._learn(batch.rows(start, stop), start, describe)
            start = stop
            if self.waiting and self.latest_record >= self.waiting.record + _GRACE:
                verdicts += self._report_input(self.waiting, stop - 1)
            if shifts and self.latest_record >= shifts[0].record:
                verdicts += self._notice_input(shifts.pop(0), stop - 1)
        return verdicts

    def status(self) -> MonitorStatus:
        error, by_user = self.concepts.recent_error(self.settings.window)
        return MonitorStatus(
            self.concepts.signals() | {"input": self.inputs.signal()},
            error,
            _model(by_user),
            *self._rough_measures(),
            dict(zip(self.features, self.inputs.feature_drift(), strict=True)),
            dict(zip(self.features, self.inputs.missing_shares(), strict=True)),
        )

    def _learn(self, batch: Batch, offset: int, describe: Describe | None) -> list[Verdict]:
        labelled, verdicts = (batch.labels != NO_CLASS).nonzero()[0], []
        for change in self.concepts.process(select(batch, labelled)):
            row = int(labelled[change.row])
            record = max(self.latest_record, int(batch.records[: row + 1].max()))
            event = self._concept_event(change, record, batch.schema, describe)
            if event or change.fresh_labels:
                verdicts.append(Verdict(offset + row, change.fresh_labels, event))
        if len(batch):
            self.latest_record = max(self.latest_record, int(batch.records[batch.records.argmax()]))
        return verdicts

    def _concept_event(
        self, change: ConceptChange, record: int, schema: Schema, describe: Describe | None
    ) -> Event | None:
        before, after = change.error_before, change.error_after
        if self.sequential:
            improved = change.by_user and (after or 0.0) < (before or 0.0) - _IMPROVEMENT
            if improved or not self.incidents.admits_concept(change, record):
                return None
        shift, self.waiting = self.waiting, None
        found = attribute(change, self.inputs.columns.categorical)
        named = dict.fromkeys([*(shift.features if shift else ()), *found.features])
        details = {
            "significance": {self.features[each]: list(pair) for each, pair in found.significance.items()}
        }
        return Event(
            record,
            change.started,
            "concept",
            change.detectors + (("input",) if shift else ()),
            tuple(self.features[each] for each in named),
            before,
            after,
            _model(change.by_user),
            details | (describe(schema, change.before, change.after) if describe else {}),
        )

    def _notice_input(self, shift: InputChange, row: int) -> list[Verdict]:
        before, after, _ = self._errors_since(shift.started)
        if before is not None and after is not None and after > before + _SUSPECT_RISE:
            self.waiting = shift
            return []
        return self._report_input(shift, row)

    def _report_input(self, shift: InputChange, row: int) -> list[Verdict]:
        self.waiting = None
        before, after, by_user = self._errors_since(shift.started)
        if self.sequential:
            self.sequential.refit_soon()
        if not self.incidents.admits_input(shift, with_errors=after is not None):
            return []
        features = tuple(self.features[each] for each in shift.features)
        errors = before, after, _model(by_user)
        event = Event(
            self.latest_record,
            shift.started,
            "input",
            ("input",),
            features,
            *errors,
            {"aspect": shift.aspect},
        )
        return [Verdict(row, 0, event)]

    def _errors_since(self, record: int) -> tuple[float | None, float | None, bool]:
        return self.sequential.errors_since(record) if self.sequential else (None, None, False)

    def _rough_measures(self) -> tuple[float, float]:
        """Conditional entropy and dependency of the latest window, on its most relevant features."""
        window, size = self.concepts.window, min(self.settings.window, len(self.concepts.window.labels))
        if window.count < size:
            return math.nan, math.nan
        values, labels = window.rows(window.places(window.count, min(max(size, 500), len(window.labels))))
        categorical = window.columns.categorical
        codes = Scaling.fit(values, categorical).apply(values)[1]
        attributes = leading(relevance(codes, labels, int(labels.max()) + 1))
        table = rough.Table(coarse(codes[-size:], categorical), labels[-size:])
        return rough.conditional_entropy(table, attributes), rough.dependency(table, attributes)


def _model(by_user: bool) -> Literal["probe", "user"]:
    return "user" if by_user else "probe"
