"""Chooses and scales the columns that the members see, and says when to choose again."""

from dataclasses import dataclass, field

import numpy as np

from driftline.arrays import F32, F64, I32, I64, Flags, signed
from driftline.kernels import kernel
from driftline.lanes import padded
from driftline.learning import relevance
from driftline.learning import view as viewing
from driftline.learning.members import bayes, trend
from driftline.learning.view import Point, View
from driftline.tables.rows import Rows

MOST_COLUMNS = 128
RECENT = 256
"""How many of the latest labelled rows show whether a column's scale still holds."""

_MOST_TABLE_ENTRIES = 500_000
_SCALING_SAMPLE = 256
_YOUTH = 256
_FIRST_PATIENCE = 512
_LONGEST_PATIENCE = 32_768


@dataclass(slots=True)
class Focus:
    """When the view is made anew. Each time costs a replay of the history, so it must stay rare."""

    age: int = 0
    due: int = 4
    """While the stream is young, the view is renewed whenever it has eight times the labels."""
    waits: I64 = field(default_factory=lambda: np.zeros(0, np.int64))
    """By feature, labels until it may again be called stale; a counter would otherwise be so all the time."""
    patience: I64 = field(default_factory=lambda: np.zeros(0, np.int64))
    stale: list[int] = field(default_factory=list)
    """Features to be scaled by the recent rows alone."""

    def review(self, labels: int, view: View, levels: F32, width: int, reduct: list[int]) -> bool:
        """Whether to renew `view` now that `labels` more have come; `levels` are the RECENT rows'."""
        self.age += labels
        grown = width > len(self.waits)
        if grown:
            self.waits = np.pad(self.waits, (0, width - len(self.waits)))
            self.patience = np.pad(
                self.patience, (0, width - len(self.patience)), constant_values=_FIRST_PATIENCE
            )
        self.waits -= labels
        self.stale = []
        if self.due <= _YOUTH and self.age >= self.due:
            self.due = 8 * self.age
            return True
        if levels.shape[1] == RECENT:
            self.stale = view.columns[_out_of_scale(view, levels) & (self.waits[view.columns] <= 0)].tolist()
        for feature in self.stale:
            self.waits[feature] = self.patience[feature]
            self.patience[feature] = min(4 * self.patience[feature], _LONGEST_PATIENCE)
        return (
            grown or bool(self.stale) or (width > len(view.columns) and not set(reduct) <= set(view.columns))
        )

    def start_over(self) -> None:
        """Choose again soon and often, as after a change that may have moved what matters."""
        self.age, self.due = 0, _YOUTH // 2

    def choose(
        self, rows: Rows, fresh: int, categorical: Flags, classes: int, reduct: list[int]
    ) -> tuple[View, I32]:
        """A view of the columns that say most about the latest `fresh` labels, and the trend's among them."""
        sample = rows.values[:: -(-len(rows) // _SCALING_SAMPLE)].copy()
        sample[:, self.stale] = rows.values[-len(sample) :, self.stale]
        view = viewing.create(np.arange(len(categorical), dtype=np.int32), categorical, sample)
        merit = np.zeros(len(categorical), np.float32)
        if len(merit) > trend.MOST_COLUMNS:
            merit = _information(view, rows.last(fresh), classes)
            merit[reduct] += classes
        best = np.argsort(-merit, kind="stable")[:MOST_COLUMNS]
        entries = np.cumsum(np.diff(view.first_cells)[best]) * padded(classes)
        kept = np.sort(best[entries <= _MOST_TABLE_ENTRIES]).astype(np.int32)
        if len(kept) < len(categorical):
            view = viewing.create(kept, categorical, sample)
        numbers = np.flatnonzero(~view.categorical)
        followed = numbers[np.argsort(-merit[kept[numbers]], kind="stable")[: trend.MOST_COLUMNS]]
        return view, np.sort(followed).astype(np.int32)


def _out_of_scale(view: View, levels: F32) -> Flags:
    """Numbers that have moved, spread or shrunk past what the view resolves; categories that overflow it."""
    means = levels.mean(axis=1)
    squares = (levels * levels).mean(axis=1)
    variances = squares - means * means
    numbers = (squares > 9) | ((variances < 0.002) & (variances > 1e-7))
    categories = levels.max(axis=1) > np.diff(view.first_cells) - 2
    return np.asarray(np.where(view.categorical, categories, numbers))


def _information(view: View, rows: Rows, classes: int) -> F32:
    counts = bayes.create(view, padded(classes))
    _count(counts, view, viewing.empty_point(view, padded(classes)), rows.values, rows.labels)
    relevance.review(view, counts)
    return view.information.copy()


@kernel
def _count(counts: bayes.Bayes, view: View, point: Point, values: F64, labels: I32) -> None:
    for row in range(len(labels)):
        viewing.read(view, values[row], point)
        bayes.learn(counts, view, point, signed(labels[row]))
