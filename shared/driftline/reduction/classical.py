"""The paper's three algorithms. Each keeps the dependency of the full attribute set exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from driftline.arrays import I16, I64
from driftline.reduction.table import Table


def car(table: Table) -> list[int]:
    """Classical reduction: add the best attribute until dependency is complete, then drop redundant ones."""
    return non_iar(table, [])


def non_iar(table: Table, start: Sequence[int]) -> list[int]:
    """CAR from an earlier reduct, with every positive region computed anew."""
    full = table.positive_region(_all_attributes(table))
    reduct, region = list(start), table.positive_region(start)
    while (region < full).any():
        attribute, region = _best_addition(table, table, reduct)
        reduct.append(attribute)
    return _without_redundant(table, reduct, full)


@dataclass(slots=True)
class IncrementalReduct:
    """IAR: a reduct that is brought up to date from the new rows and the few old rows that they affect."""

    table: Table
    reduct: list[int]
    region: I16
    """Each row's positive region: under all attributes and, between updates, under the reduct too."""

    @classmethod
    def of(cls, table: Table, reduct: list[int]) -> "IncrementalReduct":
        """Start from a reduct of `table`, such as CAR's."""
        return cls(table, list(reduct), table.positive_region(reduct))

    def update(self, added: Table, window: int) -> None:
        """Take in new rows, and let all but the last `window` rows expire."""
        joined = self.table.followed_by(added)
        places = np.arange(len(joined.labels))
        expired, current = joined.take(places[:-window]), joined.take(places[-window:])
        full = self._moved_region(_all_attributes(joined), added, expired, current)
        region = self._moved_region(self.reduct, added, expired, current)
        key_rows = np.flatnonzero(region < full)
        while len(key_rows):
            attribute, region = _best_addition(current.take(key_rows), current, self.reduct)
            self.reduct.append(attribute)
            key_rows = key_rows[region < full[key_rows]]
        self.table, self.region = current, full
        self.reduct = _without_redundant(current, self.reduct, full)

    def _moved_region(self, attributes: Sequence[int], added: Table, expired: Table, current: Table) -> I16:
        """Theorem 1: an old row's region can only shrink to its distance from the new rows.

        It is computed anew only for new rows, and for rows whose nearest rival may have expired.
        """
        staying = self.table.take(np.arange(len(expired.labels), len(self.region)))
        old = self.region[len(expired.labels) :]
        region = np.empty(len(current.labels), np.int16)
        region[: len(old)] = np.minimum(old, staying.positive_region(attributes, added))
        unknown: I64 = np.arange(len(old), len(region))
        if len(expired.labels):
            unknown = np.append(np.flatnonzero(staying.positive_region(attributes, expired) == old), unknown)
        region[unknown] = current.take(unknown).positive_region(attributes, current)
        return region


def _all_attributes(table: Table) -> range:
    return range(len(table.levels))


def _best_addition(scored: Table, table: Table, reduct: list[int]) -> tuple[int, I16]:
    """The attribute that most raises the positive regions of the `scored` rows, and those regions."""
    candidates = [attribute for attribute in _all_attributes(table) if attribute not in reduct]
    regions = scored.regions_with(reduct, candidates, table)
    best = int(regions.sum(axis=1).argmax())
    return candidates[best], regions[best]


def _without_redundant(table: Table, reduct: list[int], full: I16) -> list[int]:
    # One row that loses shows that an attribute is needed, so the rows are tried in growing parts.
    cuts = [4**power for power in range(2, 12) if 4**power < len(full)]
    parts = [(table.take(rows), full[rows]) for rows in np.split(np.arange(len(full)), cuts)]
    for attribute in list(reduct):
        others = [other for other in reduct if other != attribute]
        if all(np.array_equal(part.positive_region(others, table), region) for part, region in parts):
            reduct = others
    return reduct
