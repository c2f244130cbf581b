"""Looks for a linear boundary that has turned: errors then gather in a wedge on either side of it."""

from typing import Any

import numpy as np

from driftline import lanes
from driftline.arrays import F32, F64
from driftline.kernels import subkernel

MAX_DIRECTIONS = 24
MEMORIES = (40.0, 110.0, 350.0)
"""Labels over which the screen's sums of error × leverage fade."""

_LENGTHS = np.unique(np.geomspace(24, 1200, 24).astype(int))
_SLOPES = np.array([0.3, 0.6, 1.2, 2.5], np.float32)


def whitening(leverage: F32, nearness: F32, expected: F32) -> F32:
    """A matrix that gives leverage × nearness × (error - expected) unit variance in every direction."""
    vectors = leverage * (nearness * np.sqrt(expected * (1 - expected)))[:, None]
    scatter = (vectors.T @ vectors).astype(np.float64) / len(vectors)
    ridge = (1e-3 * scatter.trace() / len(scatter) + 1e-9) * np.eye(len(scatter))
    return np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(scatter + ridge)), np.float32)


def likeliest_wedge(
    leverage: F32, margins: F32, white: F32, residuals: F32, error_rate: float, longest: int
) -> tuple[F64, int]:
    """Each row's membership of the wedge, from 0 to 1, and for how many rows it has held more errors."""
    rows, (distances, nearness) = len(leverage), margins.T
    lengths = _LENGTHS[: np.searchsorted(_LENGTHS, longest, "right")]
    pulls, latest = residuals * nearness, slice(None, -lengths[-1] - 1, -1)
    sums = np.add.reduceat(leverage[latest] * pulls[latest, None], [0, *lengths[:-1]]).cumsum(axis=0)
    contrasts = (sums - lengths[:, None] / rows * (pulls @ leverage)) @ white.T
    normal = (contrasts**2).sum(axis=1) * rows / (lengths * (rows - lengths)) / 2
    best = int(_damp(normal, lengths / 2 * error_rate).argmax())
    along, late = leverage @ (contrasts[best] @ white).astype(np.float32), slice(-lengths[best], None)
    along /= np.sqrt(along @ along / rows) + 1e-12
    wedges = _wedge(_SLOPES[:, None], along[late], distances[late])
    fits = wedges @ residuals[late] / np.sqrt((wedges * wedges).sum(axis=1) + 1e-6)
    return _wedge(_SLOPES[fits.argmax()], along, distances).astype(np.float64), int(lengths[best])


def _wedge(slope: F32, along: F32, distances: F32) -> F32:
    """How surely a row changes sides when the boundary turns by this slope."""
    return np.minimum(np.maximum(0.5 + (slope * along - distances) / (0.7 * slope + 0.15), 0), 1)


def _damp(normal: Any, errors: Any) -> Any:
    """Roughly the true evidence, which the normal approximation overstates when a few errors make the sum."""
    return normal / (0.55 + 0.33 * np.sqrt(normal / errors))


_damp_number = subkernel(_damp)


@subkernel
def turn_level(white: F32, turns: F32, error_rate: float) -> float:
    """About the evidence that the test of a turn would find, from the screen's fading sums."""
    level = 0.0
    for speed in range(len(MEMORIES)):
        squares = 0.0
        for axis in range(len(white)):
            products = lanes.repeated(0)
            for term in range(0, len(white), lanes.WIDTH):
                products += lanes.load(white, (axis, term)) * lanes.load(turns, (speed, term))
            squares += lanes.total(products) ** 2
        level = max(level, _damp_number(squares / MEMORIES[speed], MEMORIES[speed] * error_rate))
    return level
