"""Puts raw values on a common scale, whatever their offset, spread and outliers."""

from typing import NamedTuple

import numpy as np

from driftline.arrays import F32, F64, U8, Flags
from driftline.kernels import kernel

LIMIT = 3.0
"""Scaled values are clipped to this many standard deviations."""
BINS = 6
MISSING = 0
CODES = 32
"""A code is MISSING, a number's bin from 1 to BINS, or a category folded into 1 to CODES - 1."""

_SAMPLE = 400
_TRIMMED_SHARE = 0.02
# Squares of values within this range, and their sums, stay finite.
_LARGEST = 1e150


class Scaling(NamedTuple):
    """Per feature: a robust centre, the inverse of a robust spread, and the scaled edges of the bins."""

    categorical: Flags
    centres: F64
    inverses: F64
    edges: F32

    @classmethod
    def fit(cls, values: F64, categorical: Flags) -> "Scaling":
        sample = values[:: -(-len(values) // _SAMPLE)].clip(-_LARGEST, _LARGEST)
        sample.sort(axis=0)
        sample[0, np.isnan(sample[0])] = 0
        present = ~np.isnan(sample)
        counts, columns = present.sum(axis=0), np.arange(sample.shape[1])
        trimmed = (counts * _TRIMMED_SHARE).astype(int)
        low, high = sample[trimmed, columns], sample[counts - 1 - trimmed, columns]
        # Trimming would leave nothing of a feature that rarely departs from one value.
        flat = low == high
        low, high = np.where(flat, sample[0], low), np.where(flat, sample[counts - 1, columns], high)
        offsets = np.where(present, sample.clip(low, high) - low, 0)
        means = offsets.sum(axis=0) / counts
        spreads = np.sqrt((((offsets - means) * present) ** 2).sum(axis=0) / counts)
        centres = low + means
        inverses = 1 / np.maximum(spreads, np.abs(centres) * 1e-15 + 1 / _LARGEST)
        quantiles = sample[np.arange(1, BINS)[:, None] * counts // BINS, columns].clip(low, high)
        # An edge at the highest value would put every row on one side, as with a flag that is mostly set.
        edges = (np.where(quantiles == high, centres, quantiles) - centres) * inverses + 1e-4
        return cls(categorical, centres, inverses, np.ascontiguousarray(edges.T, np.float32))

    def apply(self, values: F64) -> tuple[F32, U8]:
        """Scaled values (0 if missing or a category) and codes, for the features that were fitted."""
        shape = len(values), len(self.centres)
        scaled, codes = np.empty(shape, np.float32), np.empty(shape, np.uint8)
        _scale(values, *self, scaled, codes)
        return scaled, codes


@kernel
def _scale(
    values: F64, categorical: Flags, centres: F64, inverses: F64, edges: F32, scaled: F32, codes: U8
) -> None:
    for row in range(len(values)):
        for feature in range(len(centres)):
            value, score, code = values[row, feature], 0.0, MISSING
            if value == value and categorical[feature]:
                code = 1 + int(value) % (CODES - 1)
            elif value == value:
                score = min(max((value - centres[feature]) * inverses[feature], -LIMIT), LIMIT)
                code = 1
                for edge in range(BINS - 1):
                    code += score > edges[feature, edge]
            scaled[row, feature], codes[row, feature] = score, code
