"""What a detector reports to the monitor."""

from dataclasses import dataclass

from driftline.arrays import Flags
from driftline.detectors.window import LabelledRows


@dataclass(frozen=True, slots=True)
class ConceptChange:
    row: int
    """Among the labelled rows given to the detector."""
    started: int
    detectors: tuple[str, ...]
    before: LabelledRows
    after: LabelledRows
    errors: Flags
    """Which of the rows after the change the watched model got wrong."""
    fresh_labels: int
    error_before: float | None
    error_after: float | None
    by_user: bool
    """Whether those errors are of the user's model."""


@dataclass(frozen=True, slots=True)
class InputChange:
    record: int
    started: int
    features: tuple[int, ...]
    aspect: str
    """What changed most: mean, spread, missing share, and so on."""
