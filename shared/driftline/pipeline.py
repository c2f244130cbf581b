"""The whole pipeline for one stream, in one process and with no broker."""

import os
from pathlib import Path
from typing import NamedTuple

from driftline import state
from driftline.blocks.block import Block
from driftline.blocks.rejection import Rejection
from driftline.learning.status import Explanation
from driftline.settings import Settings
from driftline.stages.drift import DriftStage, DriftStatus
from driftline.stages.learner import LearnerStage, LearnerStageStatus
from driftline.stages.predictions import Predictions
from driftline.stages.saved import pack_model, unpack_model
from driftline.verdict import Event


class Results(NamedTuple):
    predictions: Predictions
    events: list[Event]
    rejections: list[Rejection]


class Status(NamedTuple):
    drift: DriftStatus
    learner: LearnerStageStatus


class Pipeline:
    def __init__(self, settings: Settings | None = None, stream: str = "default") -> None:
        settings = settings or Settings()
        self.drift, self.learner = DriftStage.new(stream, settings), LearnerStage.new(stream, settings)

    @classmethod
    def from_stages(cls, drift: DriftStage, learner: LearnerStage) -> "Pipeline":
        pipeline = cls.__new__(cls)
        pipeline.drift, pipeline.learner = drift, learner
        return pipeline

    def process_block(self, block: Block) -> Results:
        assessed = self.drift.process(block)
        return Results(self.learner.process(assessed), assessed.events, assessed.rejections)

    def status(self) -> Status:
        return Status(self.drift.status(), self.learner.status())

    def explain(self) -> Explanation:
        return self.learner.explain()

    def to_bytes(self) -> bytes:
        return pack_model(state.dump(self.drift), state.dump(self.learner))

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The saved model") -> "Pipeline":
        drift, learner = unpack_model(data, name)
        return cls.from_stages(state.load(DriftStage, drift, name), state.load(LearnerStage, learner, name))

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Pipeline":
        return cls.from_bytes(Path(path).read_bytes(), str(path))
