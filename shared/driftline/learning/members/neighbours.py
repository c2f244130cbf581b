"""Nearest neighbours over a short, a middling and a long span of the window, from one pass of distances."""

from typing import NamedTuple

import numpy as np

from driftline import lanes
from driftline.arrays import F32, single
from driftline.kernels import subkernel
from driftline.lanes import TAG_LIMIT, WIDTH
from driftline.learning import vectors
from driftline.learning.view import Point, View
from driftline.learning.window import NEWEST, SIZE, Window

_BLOCK = 4 * WIDTH
_FAR = single(1e30)
_LEAST_SHARE = 0.05
_NEGLIGIBLE = 0.04

SPANS = (64, 512, TAG_LIMIT)
_VOTERS = (3, 6, 10)


class Neighbours(NamedTuple):
    weights: F32
    """By column, the factor on its differences."""
    keys: F32
    """By age, the distance to the point last measured, tagged with that age."""
    block_minima: F32
    nearest: F32


def create(width: int) -> Neighbours:
    return Neighbours(
        np.full(width, 1, np.float32),
        np.zeros(TAG_LIMIT, np.float32),
        np.zeros(TAG_LIMIT // _BLOCK, np.float32),
        np.zeros(max(_VOTERS), np.float32),
    )


def weigh(model: Neighbours, view: View) -> None:
    """Weigh the columns by what they say about the label; those that say next to nothing cost nothing."""
    weights = view.relevance * (_LEAST_SHARE + np.sqrt(view.information / view.information.max(initial=1e-9)))
    model.weights[:] = np.sqrt(weights * (1 + view.categorical)) * (weights > _NEGLIGIBLE)


@subkernel
def measure(model: Neighbours, view: View, window: Window, point: Point, span: int) -> None:
    """Find the distance from `point` to each of the latest `span` points."""
    span, keys, levels = min(span, window.marks[SIZE]), model.keys, window.levels
    for age in range(0, span, _BLOCK):
        place = window.marks[NEWEST] + age
        first = second = third = fourth = lanes.repeated(1e-9)
        for column in range(len(model.weights)):
            weight, shift = model.weights[column], -model.weights[column] * point.levels[column]
            if weight == 0:
                continue
            one = lanes.multiply_add(lanes.load(levels, (column, place)), weight, shift)
            two = lanes.multiply_add(lanes.load(levels, (column, place + WIDTH)), weight, shift)
            three = lanes.multiply_add(lanes.load(levels, (column, place + 2 * WIDTH)), weight, shift)
            four = lanes.multiply_add(lanes.load(levels, (column, place + 3 * WIDTH)), weight, shift)
            if view.categorical[column]:
                mismatch = weight * weight
                first += lanes.minimum(one * one, mismatch)
                second += lanes.minimum(two * two, mismatch)
                third += lanes.minimum(three * three, mismatch)
                fourth += lanes.minimum(four * four, mismatch)
            else:
                first = lanes.multiply_add(one, one, first)
                second = lanes.multiply_add(two, two, second)
                third = lanes.multiply_add(three, three, third)
                fourth = lanes.multiply_add(four, four, fourth)
        lanes.store(keys, age, lanes.tagged(first, age))
        lanes.store(keys, age + WIDTH, lanes.tagged(second, age + WIDTH))
        lanes.store(keys, age + 2 * WIDTH, lanes.tagged(third, age + 2 * WIDTH))
        lanes.store(keys, age + 3 * WIDTH, lanes.tagged(fourth, age + 3 * WIDTH))
    for age in range(span, -(-span // _BLOCK) * _BLOCK):
        keys[age] = _FAR


@subkernel
def _block_minimum(keys: F32, block: int) -> float:
    minima = lanes.repeated(_FAR)
    for offset in range(0, _BLOCK, WIDTH):
        minima = lanes.minimum(minima, lanes.load(keys, block * _BLOCK + offset))
    return lanes.least(minima)


@subkernel
def predict(model: Neighbours, window: Window, reach: int, span: int, probabilities: F32) -> None:
    """Let the nearest of the latest `span` points vote; `span` is rounded up to whole blocks.

    `reach` is a place in SPANS. The farther it is, the more points vote and the more evenly.
    """
    keys, minima, nearest = model.keys, model.block_minima, model.nearest
    span = min(span, window.marks[SIZE])
    blocks, count = -(-span // _BLOCK), min(_VOTERS[reach], span)
    vectors.fill(minima, _FAR)
    for block in range(blocks):
        minima[block] = _block_minimum(keys, block)
    for rank in range(count):
        closest = lanes.repeated(_FAR)
        for block in range(0, blocks, WIDTH):
            closest = lanes.minimum(closest, lanes.load(minima, block))
        nearest[rank] = lanes.least(closest)
        age = lanes.tag(nearest[rank])
        keys[age] = _FAR
        minima[age // _BLOCK] = _block_minimum(keys, age // _BLOCK)
    vectors.fill(probabilities, 0)
    for rank in range(count):
        age = lanes.tag(nearest[rank])
        keys[age] = nearest[rank]
        closeness = (nearest[0] / nearest[rank]) ** 2
        probabilities[window.labels[window.marks[NEWEST] + age]] += closeness if reach == 2 else closeness**2
    vectors.normalise(probabilities)
