"""Extraction of primary values (PVOCLCE), and classification by them (PVOCLCC)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from driftline.arrays import F64, I32, I64, Flags
from driftline.profiles.intervals import cut_points, value_codes
from driftline.tables.rows import Rows
from driftline.tables.scale import UnitScale, fit_scale

MAX_INTERVALS = 6


class Thresholds(NamedTuple):
    coverage: float = 0.3
    specificity: float = 0.75


class Tally(NamedTuple):
    """How often each value of one feature occurs in each class."""

    counts: I64
    """(classes, values)"""
    sizes: I64
    """(classes, 1): the rows of each class, with or without a value."""

    @property
    def coverage(self) -> F64:
        """P(value | class)"""
        return self.counts / np.maximum(self.sizes, 1)

    @property
    def specificity(self) -> F64:
        """1 − P(value | any other class)"""
        return np.asarray(
            1 - (self.counts.sum(axis=0) - self.counts) / np.maximum(self.sizes.sum() - self.sizes, 1)
        )

    @property
    def belonging(self) -> F64:
        """P(class | value)"""
        return np.asarray(self.counts / np.maximum(self.counts.sum(axis=0), 1))

    def primary(self, thresholds: Thresholds) -> Flags:
        """Nothing is primary for a class that has no other to differ from."""
        passed = (self.coverage >= thresholds.coverage) & (self.specificity >= thresholds.specificity)
        return np.asarray(passed & (self.sizes < self.sizes.sum()))


def tally_values(codes: I64, labels: I32, classes: int, widths: I64) -> list[Tally]:
    """A tally for each feature, whose codes are below its width."""
    sizes = np.bincount(labels, minlength=classes)[:, None]
    return [
        Tally(
            np.bincount((labels * width + column)[column >= 0], minlength=classes * width).reshape(
                classes, width
            ),
            sizes,
        )
        for column, width in zip(codes.T, widths, strict=True)
    ]


def code_widths(codes: I64) -> I64:
    return np.asarray(codes.max(axis=0, initial=0) + 1)


@dataclass(frozen=True, slots=True)
class PrimaryValues:
    thresholds: Thresholds
    categorical: Flags
    cuts: list[F64]
    tallies: list[Tally]
    scale: UnitScale
    centres: F64
    """(classes, features): each class's mean of the scaled numbers."""

    @classmethod
    def extract(cls, rows: Rows, categorical: Flags, classes: int, thresholds: Thresholds) -> "PrimaryValues":
        cuts = cut_points(rows, categorical, MAX_INTERVALS)
        codes = value_codes(rows.values, categorical, cuts)
        scale = fit_scale(rows.values)
        scaled = scale.apply(rows.values)
        members = [scaled[rows.labels == label] for label in range(classes)]
        centres = [np.nansum(each, axis=0) / np.maximum((~np.isnan(each)).sum(axis=0), 1) for each in members]
        tallies = tally_values(codes, rows.labels, classes, code_widths(codes))
        return cls(thresholds, categorical, cuts, tallies, scale, np.array(centres))

    def classify(self, values: F64) -> tuple[I64, I64]:
        """Each row's class, and (rows, classes) how many of each class's primary values it has.

        The most matches win; then the largest P(class | value) among them; then the nearest class.
        """
        shape = (len(values), len(self.centres))
        matches, belonging, distances = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape)
        codes, scaled = value_codes(values, self.categorical, self.cuts), self.scale.apply(values)
        for feature, tally in enumerate(self.tallies):
            known = (codes[:, feature] >= 0) & (codes[:, feature] < tally.counts.shape[1])
            column = codes[known, feature]
            primary = tally.primary(self.thresholds)
            matches[known] += primary.T[column]
            belonging[known] = np.maximum(belonging[known], (tally.belonging * primary).T[column])
            if self.categorical[feature]:
                # Half the squared distance from the category's indicator to the class's mean of those.
                shares = tally.coverage.T
                distances[known] += (1 - 2 * shares[column] + (shares**2).sum(axis=0)) / 2
            else:
                distances += np.nan_to_num(scaled[:, feature, None] - self.centres[:, feature]) ** 2
        distances[:, self.tallies[0].sizes[:, 0] == 0] = np.inf
        return np.lexsort((distances, -belonging, -matches))[:, 0], matches
