"""Compiles every kernel, or loads it from the cache, before the first real record comes."""

import numpy as np

from driftline.blocks.columns import Column, from_columns
from driftline.blocks.delay import delay_labels
from driftline.settings import Settings
from driftline.stages.drift import DriftStage
from driftline.stages.learner import LearnerStage

_RECORDS = 3000


def warm_up(learner: bool = True) -> None:
    """Run a small stream, with categories, late labels and a drift, through throwaway stages."""
    settings = Settings()
    first, second, third = np.random.default_rng(0).random((3, _RECORDS))
    columns = {
        "first": Column(first),
        "second": Column(second),
        "third": Column(codes=(3 * third).astype(np.int32), values="abc"),
        "label": Column(((first > 0.5) ^ (np.arange(_RECORDS) > _RECORDS // 2)).astype(np.float64)),
    }
    block = from_columns(columns, _RECORDS, settings.records, "")
    drift, learning = DriftStage.new("", settings), LearnerStage.new("", settings)
    for part in delay_labels([block], 10):
        assessed = drift.process(part)
        if learner:
            learning.process(assessed)
    drift.status()
    if learner:
        learning.status()
