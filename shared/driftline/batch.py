"""Encoded rows: what the encoder gives to the detectors and the learner."""

from dataclasses import dataclass
from typing import TypeAlias

from driftline.arrays import F64, I32, I64, Flags

Label: TypeAlias = str | int | float | bool

NO_CLASS = -1
NO_SLOT = -1
MAX_CATEGORIES = 256
"""Category codes stay below this; the last code is the bucket that excess categories share."""


@dataclass(frozen=True, slots=True)
class Schema:
    """What a stream's columns and codes mean. It only grows, so a column or code keeps its meaning.

    The one exception is `categorical`, which can change when a field's type is settled; that
    column's earlier values then count as missing.
    """

    features: tuple[str, ...] = ()
    categorical: tuple[bool, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()
    """Per feature, the text of each code; empty for a number."""
    classes: tuple[Label, ...] = ()


@dataclass(slots=True)
class Batch:
    """Consecutive rows of one stream. A row is a record to predict, a label to learn, or both.

    Every row of a batch has the same features, types and classes: the encoder starts a new batch
    at the row that changes them. A label that brings a new class gets a row of its own, after its
    record's row, so that no prediction can see that class early. `schema.categories` may run ahead
    of the rows: use it for wording only, never for arithmetic.
    """

    schema: Schema
    values: F64
    """(rows, features), C order: finite numbers in the user's units, category codes, NaN if missing."""
    records: I64
    """The record's position in the stream; for a late label, that of the record it belongs to."""
    asks: Flags
    """Whether the row is a record, which needs a prediction, rather than a late label."""
    labels: I32
    """The class to learn once the row has been predicted, or NO_CLASS."""
    user_predictions: I32
    """On labelled rows, the class that the user's model gave: NO_CLASS if none, -2 if an unseen one."""
    slots: I32
    """The place that a waiting record holds in the pending store, on its row and its label's; or NO_SLOT."""

    def __len__(self) -> int:
        return len(self.records)

    def rows(self, start: int, stop: int) -> "Batch":
        """A view of the rows from `start` up to `stop`."""
        span = slice(start, stop)
        return Batch(
            self.schema,
            self.values[span],
            self.records[span],
            self.asks[span],
            self.labels[span],
            self.user_predictions[span],
            self.slots[span],
        )
