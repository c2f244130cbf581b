"""The monitor of one stream: rows in, verdicts out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from driftline.arrays import F64, I32
from driftline.batch import NO_CLASS, Batch, Schema
from driftline.settings.drift import DriftSettings
from driftline.verdict import Event, MonitorStatus, Signal, Verdict

_WINDOW = 100
_THRESHOLD = 5.0


class LabelledRows(NamedTuple):
    """Labelled records, oldest first, in the form of `Batch.values` and `Batch.labels`."""

    values: F64
    labels: I32


Describe: TypeAlias = Callable[[Schema, LabelledRows, LabelledRows], dict[str, Any]]
"""Gives a concept event's `details` from the rows before the change and those after it."""


@dataclass
class DriftMonitor:
    """Compares the error of a nearest-neighbour probe on consecutive windows."""

    settings: DriftSettings = field(default_factory=DriftSettings)
    values: F64 = field(default_factory=lambda: np.zeros((2 * _WINDOW, 0)))
    labels: I32 = field(default_factory=lambda: np.zeros(2 * _WINDOW, np.int32))
    held: int = 0
    error: float = math.nan
    statistic: float = math.nan

    def process(self, batch: Batch, describe: Describe | None = None) -> list[Verdict]:
        added = batch.values.shape[1] - self.values.shape[1]
        if added:
            self.values = np.pad(self.values, ((0, 0), (0, added)), constant_values=np.nan)
        verdicts = []
        for row in np.flatnonzero(batch.labels != NO_CLASS):
            self.values[self.held], self.labels[self.held] = batch.values[row], batch.labels[row]
            self.held += 1
            if self.held == 2 * _WINDOW:
                verdicts += self._compare(batch, int(row), describe)
                self.values[:_WINDOW], self.labels[:_WINDOW] = self.values[_WINDOW:], self.labels[_WINDOW:]
                self.held = _WINDOW
        return verdicts

    def status(self) -> MonitorStatus:
        signals = {"error_rate": Signal(self.statistic, _THRESHOLD)}
        return MonitorStatus(signals, self.error, "probe", math.nan, math.nan, {}, {})

    def _compare(self, batch: Batch, row: int, describe: Describe | None) -> list[Verdict]:
        values = np.nan_to_num(self.values).clip(-1e100, 1e100)
        values /= np.ptp(values, axis=0) + 1e-300
        nearest = ((values[_WINDOW:, None] - values[:_WINDOW]) ** 2).sum(axis=2).argmin(axis=1)
        before, self.error = self.error, float(np.mean(self.labels[nearest] != self.labels[_WINDOW:]))
        self.statistic = (self.error - before) / math.sqrt((before * (1 - before) + 0.05) / _WINDOW)
        if not self.statistic > _THRESHOLD:
            return []
        old = LabelledRows(self.values[:_WINDOW], self.labels[:_WINDOW])
        new = LabelledRows(self.values[_WINDOW:], self.labels[_WINDOW:])
        details = describe(batch.schema, old, new) if describe else {}
        record = int(batch.records[row])
        started = max(record - _WINDOW, 0)
        event = Event(record, started, "concept", ("error_rate",), (), before, self.error, "probe", details)
        return [Verdict(row, _WINDOW, event)]
