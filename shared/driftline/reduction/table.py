"""A fuzzy decision table and its positive regions.

A row's positive region under some attributes is its Chebyshev distance to the nearest row of
another class. Distances are whole numbers up to FAR, so equal regions compare equal.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftline.arrays import I16, I32, I64, Flags
from driftline.kernels import kernel, subkernel
from driftline.tables.rows import Rows
from driftline.tables.scale import UnitScale

FAR = 16_000
"""The distance between the ends of a number's range, between two categories, and from a gap to a value."""
_GAP = 2 * FAR


class Table(NamedTuple):
    levels: I16
    """(attributes, rows): numbers from 0 to FAR, or category codes."""
    categorical: Flags
    labels: I32

    @classmethod
    def scaled(cls, rows: Rows, categorical: Flags, scale: UnitScale) -> "Table":
        levels = np.where(categorical, rows.values, np.rint(scale.apply(rows.values) * FAR))
        return cls(
            np.nan_to_num(levels.T, nan=_GAP).astype(np.int16, order="C"), categorical, rows.labels.copy()
        )

    def take(self, rows: I64) -> "Table":
        return Table(self.levels.take(rows, axis=1), self.categorical, self.labels[rows])

    def followed_by(self, later: "Table") -> "Table":
        return Table(
            np.hstack([self.levels, later.levels]), self.categorical, np.append(self.labels, later.labels)
        )

    def positive_region(self, attributes: Sequence[int], against: "Table | None" = None) -> I16:
        """Each row's positive region; the other classes are sought in `against`, by default this table."""
        rivals = against or self
        if not attributes:
            alone = np.bincount(rivals.labels, minlength=self.labels.max(initial=0) + 1) == len(rivals.labels)
            return np.asarray(alone[self.labels] * FAR, np.int16)
        return np.asarray(self.regions_with(attributes[1:], attributes[:1], rivals)[0])

    def regions_with(
        self, base: Sequence[int], candidates: Sequence[int], against: "Table | None" = None
    ) -> I16:
        """(candidates, rows): the positive regions under `base` and each one of the `candidates`."""
        rivals = against or self
        regions = np.empty((len(candidates), len(self.labels)), np.int16)
        distances = np.empty(len(rivals.labels), np.int16)
        _fill_regions(
            self, rivals, np.array(base, np.int64), np.array(candidates, np.int64), distances, regions
        )
        return regions


def dependency(region: I16) -> float:
    """How far the class depends on some attributes, from 0 to 1: the mean of their positive region."""
    return float(region.mean()) / FAR


@subkernel
def _distance(first: np.int16, second: np.int16, limit: np.int16, step: np.int16) -> np.int16:
    # Each result is narrowed again, or the loops around it would run on 64-bit lanes.
    gap = np.int16(max(first, second) - min(first, second))
    return np.int16(min(gap, limit) * step)


@kernel
def _fill_regions(
    table: Table, rivals: Table, base: I64, candidates: I64, distances: I16, regions: I16
) -> None:
    levels, categorical, labels = table
    rival_levels, _, rival_labels = rivals
    for row in range(len(labels)):
        label = labels[row]
        for rival in range(len(distances)):
            distances[rival] = FAR if rival_labels[rival] == label else 0
        for attribute in base:
            own, line = levels[attribute, row], rival_levels[attribute]
            step = np.int16(FAR if categorical[attribute] else 1)
            limit = np.int16(1 if categorical[attribute] else FAR)
            for rival in range(len(distances)):
                distances[rival] = max(distances[rival], _distance(own, line[rival], limit, step))
        for index in range(len(candidates)):
            attribute = candidates[index]
            own, line = levels[attribute, row], rival_levels[attribute]
            step = np.int16(FAR if categorical[attribute] else 1)
            limit = np.int16(1 if categorical[attribute] else FAR)
            nearest = np.int16(FAR)
            for rival in range(len(distances)):
                nearest = min(nearest, max(distances[rival], _distance(own, line[rival], limit, step)))
            regions[index, row] = nearest
