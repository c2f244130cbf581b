"""What records and late labels look like, and the limits on them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RecordSettings:
    label: str = "label"
    """The field that holds the class."""
    id: str = "id"
    """The field that a late label is joined on."""
    prediction: str = "prediction"
    """The field that holds the answer of the user's own model."""


@dataclass(frozen=True)
class LabelSettings:
    max_pending: int = 1_000_000
    """How many records of one stream may wait for their labels."""


@dataclass(frozen=True)
class LimitSettings:
    classes: int = 256
    """The most classes that a stream may have."""
