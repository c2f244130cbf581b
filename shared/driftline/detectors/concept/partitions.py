"""The ways of dividing records into regions, and which detector each belongs to."""

from typing import NamedTuple

from driftline.detectors.budget import SHARES
from driftline.detectors.probe.model import BANDS, NEIGHBOUR, PROBE, USER

DIRECTION_SHARE = 0.55 * SHARES["entropy"]
"""The entropy detector's test for a turned boundary, which needs no partition."""


class Partition(NamedTuple):
    detector: str
    judge: int
    share: float


def partitions(features: int, user_watched: bool) -> list[Partition]:
    """One for each column of `Outcomes.regions`."""
    error_rate, degree, entropy = (SHARES[name] for name in ("error_rate", "drift_degree", "entropy"))
    # Beside a user's model the probe's errors still show a change of concept, as a rise in entropy.
    overall = Partition(
        "entropy" if user_watched else "error_rate", PROBE, error_rate / (2 + 2 * user_watched)
    )
    user = Partition("error_rate", USER, error_rate / 4)
    return [
        overall,  # all rows
        overall,  # by predicted class
        user,  # all rows
        user,  # by the class that the user's model predicted
        *[Partition("drift_degree", NEIGHBOUR, degree / 3)] * 3,  # all rows, wide and narrow neighbourhoods
        # The bands are nested, so they raise the same false alarms; a feature has many thin regions.
        *[Partition("entropy", PROBE, 0.25 * entropy / 2)] * len(BANDS),
        *[Partition("entropy", PROBE, 0.2 * entropy / max(2 * features, 1))] * features,
    ]
