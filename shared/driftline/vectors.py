"""Small steps on vectors padded to whole lanes."""

from typing import Any

import numpy as np

from driftline import lanes
from driftline.arrays import F32, U64, signed, single
from driftline.kernels import subkernel
from driftline.lanes import WIDTH

_LOWEST_LOGIT = -16.0
_SPIKE = (np.arange(2 * WIDTH + 1) == WIDTH).astype(np.float32)


@subkernel
def dot(left: F32, right: F32) -> float:
    sums = lanes.repeated(0)
    for at in range(0, len(left), WIDTH):
        sums = lanes.multiply_add(lanes.load(left, at), lanes.load(right, at), sums)
    return lanes.total(sums)


@subkernel
def add_scaled(target: F32, source: F32, factor: float) -> None:
    for at in range(0, len(target), WIDTH):
        lanes.store(target, at, lanes.multiply_add(lanes.load(source, at), factor, lanes.load(target, at)))


@subkernel
def scale(target: F32, factor: float) -> None:
    for at in range(0, len(target), WIDTH):
        lanes.store(target, at, lanes.load(target, at) * factor)


@subkernel
def fill(target: F32, value: float) -> None:
    for at in range(0, len(target), WIDTH):
        lanes.store(target, at, value)


@subkernel
def copy(target: F32, source: F32) -> None:
    for at in range(0, len(target), WIDTH):
        lanes.store(target, at, lanes.load(source, at))


@subkernel
def total(values: F32) -> float:
    sums = lanes.repeated(0)
    for at in range(0, len(values), WIDTH):
        sums += lanes.load(values, at)
    return lanes.total(sums)


@subkernel
def highest(values: F32) -> int:
    """The place of a value that is within 0.1% of the highest."""
    best = lanes.repeated(-1e30)
    for at in range(0, len(values), WIDTH):
        best = lanes.maximum(best, lanes.tagged(lanes.load(values, at), at))
    return int(lanes.tag(lanes.greatest(best)))


@subkernel
def errors(probabilities: F32, at: int, label: int) -> Any:
    """The lanes from `at` of the truth, which is 1 for `label` and otherwise 0, less the probabilities."""
    return lanes.load(_SPIKE, min(max(WIDTH + at - label, 0), WIDTH + 1)) - lanes.load(probabilities, at)


@subkernel
def mix_rows(matrix: F32, factors: F32, target: F32) -> None:
    """Fill `target` with the sum of the matrix's rows, each times its factor."""
    for at in range(0, len(target), WIDTH):
        # Two sums in turn, so that neither waits for its previous addition.
        sums = others = lanes.repeated(0)
        for row in range(len(matrix)):
            sums, others = others, lanes.multiply_add(lanes.load(matrix, (row, at)), factors[row], sums)
        lanes.store(target, at, sums + others)


@subkernel
def add_outer(matrix: F32, factors: F32, source: F32, sign: float) -> None:
    """Add `source`, times its factor and `sign`, to each of the matrix's rows."""
    for at in range(0, len(source), WIDTH):
        added = lanes.load(source, at) * sign
        for row in range(len(matrix)):
            lanes.store(
                matrix, (row, at), lanes.multiply_add(added, factors[row], lanes.load(matrix, (row, at)))
            )


@subkernel
def normalise(target: F32) -> None:
    """Scale to a sum of 1; all zeros stay zeros."""
    scale(target, single(1) / max(total(target), single(1e-30)))


@subkernel
def softmax(logits: F32, known: F32) -> None:
    """Turn logits into probabilities over the classes where `known` is 1."""
    peaks = lanes.repeated(-1e30)
    for at in range(0, len(logits), WIDTH):
        peaks = lanes.maximum(peaks, lanes.load(logits, at) + (lanes.load(known, at) - 1) * 1e30)
    peak = lanes.greatest(peaks)
    for at in range(0, len(logits), WIDTH):
        # exp(x) as (1 + x/256)^256: within 2% wherever the probability matters, at a tenth of the cost.
        power = 1 + lanes.minimum(lanes.maximum(lanes.load(logits, at) - peak, _LOWEST_LOGIT), 0) * (1 / 256)
        for _ in range(8):
            power *= power
        lanes.store(logits, at, power * lanes.load(known, at))
    normalise(logits)


@subkernel
def random_below(seed: U64, bound: int) -> int:
    """The next number of a linear congruential generator whose state is `seed[0]`."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return signed(((seed[0] >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))
