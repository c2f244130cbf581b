"""Predicts and learns one stream's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from driftline.arrays import F32, F64, I32
from driftline.batch import NO_CLASS, Batch, Schema
from driftline.kernels import kernel
from driftline.learning.answers import NO_RULE, Answers
from driftline.learning.status import Explanation, LearnerStatus
from driftline.settings.learner import LearnerSettings
from driftline.verdict import Verdict


@dataclass
class Learner:
    """A fading naive Bayes."""

    settings: LearnerSettings = field(default_factory=LearnerSettings)
    moments: F64 = field(default_factory=lambda: np.zeros((0, 0, 3)))

    def process(self, batch: Batch, verdicts: Sequence[Verdict] = ()) -> Answers:
        """Predict each row that asks, then learn its label if it has one."""
        classes, features = len(batch.schema.classes), len(batch.schema.features) + 1
        if self.moments.shape[:2] != (classes, features):
            growth = [(0, classes - self.moments.shape[0]), (0, features - self.moments.shape[1]), (0, 0)]
            self.moments = np.pad(self.moments, growth)
        probabilities = np.zeros((len(batch), classes), np.float32)
        predictions = np.full(len(batch), NO_CLASS, np.int32)
        _run(self.moments, batch.values, batch.labels, probabilities, predictions)
        return Answers(predictions, probabilities, np.full(len(batch), NO_RULE, np.int32), [])

    def probabilities(self, schema: Schema, values: F64) -> F32:
        """Class probabilities for rows, changing no state."""
        probabilities = np.zeros((len(values), len(schema.classes)), np.float32)
        unlabelled = np.full(len(values), NO_CLASS, np.int32)
        _run(self.moments, values, unlabelled, probabilities, unlabelled.copy())
        return probabilities

    def status(self) -> LearnerStatus:
        return LearnerStatus({"bayes": 1.0}, 0, 0, 0, 0, 0)

    def explain(self) -> Explanation:
        return Explanation({"bayes": 1.0}, [], [], {})


@kernel
def _run(moments: F64, values: F64, labels: I32, probabilities: F32, predictions: I32) -> None:
    for row in range(len(values)):
        total, best = 0.0, 0.0
        for label in range(len(moments)):
            likelihood = moments[label, 0, 0]
            for column in range(values.shape[1]):
                count, mean, spread = moments[label, column + 1]
                if count > 2 and spread > 0 and abs(values[row, column]) < 1e100:
                    variance = spread / count
                    gap = (values[row, column] - mean) ** 2 / variance
                    likelihood *= max(np.exp(-0.5 * gap) / np.sqrt(variance), 1e-6)
            likelihood = min(max(likelihood, 1e-30), 1e30) if moments[label, 0, 0] > 0 else 0.0
            probabilities[row, label] = likelihood
            total += likelihood
            if likelihood > best:
                best, predictions[row] = likelihood, label
        for label in range(len(moments) if total > 0 else 0):
            probabilities[row, label] /= total
        if labels[row] != NO_CLASS:
            own = moments[labels[row]]
            own[0, 0] += 1
            for column in range(values.shape[1]):
                value, cell = values[row, column], own[column + 1]
                if abs(value) < 1e100:
                    cell[0] = 0.995 * cell[0] + 1
                    gap = value - cell[1]
                    cell[1] += gap / cell[0]
                    cell[2] = 0.995 * cell[2] + gap * (value - cell[1])
