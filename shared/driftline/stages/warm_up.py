"""Compiles every kernel, or loads it from the cache, before the first real record comes."""

import dataclasses

import numpy as np

from driftline.blocks.block import Block
from driftline.blocks.columns import Column, from_columns
from driftline.blocks.delay import delay_labels
from driftline.settings import Settings
from driftline.settings.records import FieldSettings, LabelSettings
from driftline.stages.drift import DriftStage
from driftline.stages.learner import LearnerStage

_CONCEPT_RECORDS = 700
_WIDE_FIELDS = 40


def warm_up(learner: bool = True) -> None:
    """Run two small streams through throwaway stages. The drift service has no need of the `learner`."""
    for block in (_drifting_block(), _wide_block()):
        settings = Settings()
        drift, learning = DriftStage.new("", settings), LearnerStage.new("", settings)
        for part in delay_labels([block], 10):
            assessed = drift.process(part)
            drift.status()
            if learner:
                learning.process(assessed)
                learning.status()
            # Lowering this bound while records wait has a kernel of its own.
            drift.reconfigure(dataclasses.replace(settings, labels=LabelSettings(max_pending=1)))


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
