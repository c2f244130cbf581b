"""Compiles every kernel, or loads it from the cache, before the first real record comes."""

import contextlib
import os
import subprocess
import sys

import numpy as np
from numba.core import event

from driftline.batch import Batch, Schema
from driftline.blocks.block import Block
from driftline.blocks.columns import Column, from_columns
from driftline.blocks.delay import delay_labels
from driftline.learning.learner import Learner
from driftline.settings import Settings
from driftline.settings.records import FieldSettings, LabelSettings
from driftline.stages.assessed import Assessed
from driftline.stages.drift import DriftStage
from driftline.stages.learner import LearnerStage

_CONCEPT_RECORDS = 700
_WIDE_FIELDS = 40


def warm_up(learner: bool = True) -> None:
    """Run two small streams through throwaway stages. The drift service has no need of the `learner`."""
    assistant = _Assistant()
    with event.install_listener("numba:compile", assistant) if learner else contextlib.nullcontext():
        streams = [_assess(block) for block in (_drifting_block(), _wide_block())]
    assistant.wait()
    for stream in streams if learner else ():
        learning = LearnerStage.new("", Settings())
        for assessed in stream:
            learning.process(assessed)
            learning.status()


class _Assistant(event.Listener):  # type: ignore[misc]
    """Once anything needs compiling, fills the cache with the learner's kernels from a second process."""

    process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: object) -> None:
        if self.process is None and (os.cpu_count() or 1) > 1:
            # Should it fail, this process compiles them itself.
            self.process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL)

    def on_end(self, _: object) -> None:
        pass

    def wait(self) -> None:
        if self.process:
            self.process.wait()


def _assess(block: Block) -> list[Assessed]:
    drift, parts = DriftStage.new("", Settings()), []
    for part in delay_labels([block], 10):
        parts.append(drift.process(part))
        drift.status()
        # Lowering this bound while records wait has a kernel of its own.
        drift.reconfigure(Settings(labels=LabelSettings(max_pending=1)))
    return parts


def _run_learner_alone() -> None:
    rows = 8
    schema, labels = Schema(("x",), (False,), ((),), (0, 1)), np.arange(rows, dtype=np.int32) % 2
    values, asks = np.linspace(0, 1, rows).reshape(rows, 1), np.ones(rows, np.bool_)
    Learner().process(Batch(schema, values, np.arange(rows), asks, labels, labels, labels))


def _drifting_block() -> Block:
    """Numbers and a category, under a rule that inverts and then returns."""
    rows = 3 * _CONCEPT_RECORDS - _CONCEPT_RECORDS // 2
    first, second, third = np.random.default_rng(0).random((3, rows))
    labels = ((first > 0.3) & (third > 1 / 3)) ^ (np.arange(rows) // _CONCEPT_RECORDS == 1)
    columns = {
        "first": Column(first),
        "second": Column(second),
        "third": Column(codes=(3 * third).astype(np.int32), values="abc"),
        "label": Column(labels.astype(np.float64)),
    }
    return from_columns(columns, rows, FieldSettings(), "")


def _wide_block() -> Block:
    """More features than the learner's members take in, so that it has to choose."""
    values = np.random.default_rng(0).random((_WIDE_FIELDS, 30))
    columns = {f"x{place}": Column(column) for place, column in enumerate(values)}
    return from_columns(columns | {"label": Column(values[0].round())}, values.shape[1], FieldSettings(), "")


if __name__ == "__main__":
    _run_learner_alone()
