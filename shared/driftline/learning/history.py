"""The latest labelled rows as they came, from which any model can be built again."""

from typing import NamedTuple

import numpy as np

from driftline.arrays import F64, I32, I64, enlarged
from driftline.kernels import subkernel
from driftline.tables.rows import Rows

KEPT = 1024
ROOM = 512
"""The most rows that may be appended between two calls of `make_room`."""


class History(NamedTuple):
    values: F64
    """Oldest first."""
    labels: I32
    size: I64

    def latest(self, count: int = KEPT + ROOM) -> Rows:
        """A view that is good until the next `make_room`."""
        span = slice(max(self.size.item() - count, 0), self.size.item())
        return Rows(self.values[span], self.labels[span])

    def make_room(self) -> None:
        if self.size[0] > KEPT:
            kept = self.latest(KEPT)
            self.values[:KEPT], self.labels[:KEPT], self.size[0] = kept.values, kept.labels, KEPT

    def replace_latest(self, count: int, rows: Rows) -> None:
        kept = self.latest()[: max(self.size[0] - count, 0)].followed_by(rows).last(KEPT)
        self.values[: len(kept)], self.labels[: len(kept)], self.size[0] = kept.values, kept.labels, len(kept)

    def widened(self, width: int) -> "History":
        """With further features, which are missing so far."""
        return self._replace(values=enlarged(self.values, (len(self.values), width), np.nan))


def create() -> History:
    return History(np.zeros((KEPT + ROOM, 0)), np.zeros(KEPT + ROOM, np.int32), np.zeros(1, np.int64))


@subkernel
def append(history: History, row: F64, label: int) -> None:
    size = history.size[0]
    for column in range(len(row)):
        history.values[size, column] = row[column]
    history.labels[size] = label
    history.size[0] += 1
