"""Discounts evidence on streams whose records are not independent.

Serial dependence and seasons make sums over a stretch of records vary more than independence allows.
How much more is measured on the reference period, at the time scale of the suspected change.
"""

import math

from driftline.arrays import F64
from driftline.kernels import kernel, subkernel

BLOCK = 20
"""Records whose values are summed into one."""

_LEAST_STRETCHES = 4
_DEPENDENT_DEVIATE = 2.8
_UNNOTICED_INFLATION = 0.1


@subkernel
def _inflation(sums: F64, variances: F64, scale: int) -> float:
    """How much more than expected the sums over `scale` consecutive blocks vary."""
    total, weight = 0.0, 1e-12
    for block in range(len(sums)):
        total += sums[block]
        weight += variances[block]
    running, variance, squares, expected = 0.0, 0.0, 0.0, 1e-12
    for block in range(len(sums)):
        running += sums[block]
        variance += variances[block]
        if block >= scale - 1:
            squares += (running - variance * total / weight) ** 2
            expected += variance * (1 - variance / weight)
            running -= sums[block - scale + 1]
            variance -= variances[block - scale + 1]
    return squares / max(expected, 1e-9)


@subkernel
def _freedom(blocks: int, scale: int) -> float:
    """Degrees of freedom of a variance estimated from overlapping stretches."""
    return max(min(1.5 * (blocks / scale - 1), blocks - 1.0), 1.0)


@kernel
def discounted(evidence: float, sums: F64, variances: F64, span: int) -> float:
    """What `evidence` from `span` blocks is worth, given the reference's block sums.

    `variances` are those that the sums would have if records were independent.
    """
    blocks = len(sums)
    longest, scale, dependent = max(blocks // _LEAST_STRETCHES, 1), 1, False
    while scale <= longest:
        spread = 2 / (9 * _freedom(blocks, scale))
        bound = 1 - spread + _DEPENDENT_DEVIATE * math.sqrt(spread)
        dependent |= _inflation(sums, variances, scale) > bound * bound * bound
        scale *= 2
    scale = min(span, longest) if dependent else 1
    inflation = _inflation(sums, variances, scale)
    if not dependent:
        return evidence / max(inflation - _UNNOTICED_INFLATION, 1.0)
    # Beyond the scales that the reference shows, the inflation is taken to keep growing as it has.
    growth = inflation / max(_inflation(sums, variances, (scale + 1) // 2), 1e-9)
    inflation *= (span / scale) ** math.log2(min(max(growth, 1.0), 2.0))
    # Student's tail in place of the normal one, since the inflation is only an estimate.
    freedom = _freedom(blocks, scale)
    return freedom / 2 * math.log1p(2 * evidence / (max(inflation, 1.0) * freedom))
