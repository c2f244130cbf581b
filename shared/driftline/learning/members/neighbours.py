"""Nearest neighbours over a short, a middling and a long span of the window, from one pass of distances.

Of each 32 consecutive points, the nearest in each of eight lanes is a candidate, and each lane puts forward
its two best. Points that came together lie in different lanes, so this rarely misses a near one.
"""

from typing import Any, NamedTuple

import numpy as np

from driftline import lanes, vectors
from driftline.arrays import F32, I32, single, unsigned
from driftline.kernels import subkernel
from driftline.lanes import TAG_LIMIT, WIDTH
from driftline.learning.view import Point, View
from driftline.learning.window import NEWEST, SIZE, Window

_BLOCK = 4 * WIDTH
_FAR = single(1e30)
_FLOOR = np.repeat(np.array([1e-9, _FAR], np.float32), _BLOCK)
"""Read so that places beyond the oldest point start out far away."""
_LEAST_SHARE = 0.05
_NEGLIGIBLE = 0.04

SPANS = (64, 512, TAG_LIMIT)
_VOTERS = (3, 6, 10)
_NUMBERS, _ALL, _COLUMNS = range(3)


class Neighbours(NamedTuple):
    weights: F32
    """By column, the factor on its differences."""
    used: I32
    """How many numbers have any weight, how many columns in all, and then those columns, numbers first."""
    shifts: F32
    candidates: F32
    """By block and lane, the least distance to the point last measured, tagged with its age."""


def create(view: View) -> Neighbours:
    width = len(view.columns)
    used = [width - view.categorical.sum(), width, *np.argsort(view.categorical, kind="stable")]
    return Neighbours(
        np.ones(width, np.float32),
        np.array([*used, 0], np.int32),
        np.zeros(width, np.float32),
        np.zeros((TAG_LIMIT // _BLOCK, WIDTH), np.float32),
    )


@subkernel
def weigh(model: Neighbours, view: View) -> None:
    """Weigh the columns by what they say about the label; those that say next to nothing cost nothing."""
    most, count = single(1e-9), 0
    for information in view.information:
        most = max(most, information)
    for categorical in range(2):
        for column in range(len(model.weights)):
            if view.categorical[column] == categorical:
                weight = view.relevance[column] * (_LEAST_SHARE + np.sqrt(view.information[column] / most))
                model.weights[column] = np.sqrt(weight * (1 + categorical)) if weight > _NEGLIGIBLE else 0
                model.used[_COLUMNS + count] = column
                count += weight > _NEGLIGIBLE
        model.used[categorical] = count


@subkernel
def measure(model: Neighbours, window: Window, point: Point, span: int) -> None:
    """Find the candidates among the latest `span` points."""
    span, numbers, columns = min(span, window.marks[SIZE]), model.used[_NUMBERS], model.used[_ALL]
    for column in range(len(model.weights)):
        model.shifts[column] = -model.weights[column] * point.levels[column]
    for age in range(0, span, _BLOCK):
        place, floor = window.marks[NEWEST] + age, max(age + _BLOCK - span, 0)
        first, second = lanes.load(_FLOOR, floor), lanes.load(_FLOOR, floor + WIDTH)
        third, fourth = lanes.load(_FLOOR, floor + 2 * WIDTH), lanes.load(_FLOOR, floor + 3 * WIDTH)
        for index in range(unsigned(_COLUMNS), unsigned(_COLUMNS + numbers)):
            one, two, three, four = _gaps(model, window, unsigned(model.used[index]), place)
            first, second = lanes.multiply_add(one, one, first), lanes.multiply_add(two, two, second)
            third, fourth = lanes.multiply_add(three, three, third), lanes.multiply_add(four, four, fourth)
        for index in range(unsigned(_COLUMNS + numbers), unsigned(_COLUMNS + columns)):
            column = unsigned(model.used[index])
            one, two, three, four = _gaps(model, window, column, place)
            mismatch = model.weights[column] * model.weights[column]
            first += lanes.minimum(one * one, mismatch)
            second += lanes.minimum(two * two, mismatch)
            third += lanes.minimum(three * three, mismatch)
            fourth += lanes.minimum(four * four, mismatch)
        newer = lanes.minimum(lanes.tagged(first, age), lanes.tagged(second, age + WIDTH))
        older = lanes.minimum(lanes.tagged(third, age + 2 * WIDTH), lanes.tagged(fourth, age + 3 * WIDTH))
        lanes.store(model.candidates, (age // _BLOCK, 0), lanes.minimum(newer, older))


@subkernel
def _gaps(model: Neighbours, window: Window, column: int, place: int) -> tuple[Any, Any, Any, Any]:
    """A block's weighted differences from the point in one column."""
    levels, weight, shift = window.levels, model.weights[column], model.shifts[column]
    return (
        lanes.multiply_add(lanes.load(levels, (column, place)), weight, shift),
        lanes.multiply_add(lanes.load(levels, (column, place + WIDTH)), weight, shift),
        lanes.multiply_add(lanes.load(levels, (column, place + 2 * WIDTH)), weight, shift),
        lanes.multiply_add(lanes.load(levels, (column, place + 3 * WIDTH)), weight, shift),
    )


@subkernel
def predict(model: Neighbours, window: Window, reach: int, span: int, probabilities: F32) -> None:
    """Let the nearest of the latest `span` points vote; `span` is rounded up to whole blocks.

    `reach` is a place in SPANS. The farther it is, the more points vote and the more evenly.
    """
    span = min(span, window.marks[SIZE])
    best = next_best = lanes.repeated(_FAR)
    for block in range(-(-span // _BLOCK)):
        candidates = lanes.load(model.candidates, (block, 0))
        next_best = lanes.minimum(next_best, lanes.maximum(best, candidates))
        best = lanes.minimum(best, candidates)
    vectors.fill(probabilities, 0)
    nearest, labels = lanes.least(best), window.labels[window.marks[NEWEST] :]
    for _ in range(_VOTERS[reach]):
        distance = lanes.least(best)
        if distance > _FAR / 2:
            break
        closeness = (nearest / distance) * (nearest / distance)
        vote = closeness if reach == 2 else closeness * closeness
        probabilities[unsigned(labels[unsigned(lanes.tag(distance))])] += vote
        next_best, best = (
            lanes.where_above(best, distance, next_best, _FAR),
            lanes.where_above(best, distance, best, next_best),
        )
    vectors.normalise(probabilities)
