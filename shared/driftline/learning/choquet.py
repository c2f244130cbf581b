"""The Choquet integral over a learned 2-additive fuzzy measure.

Such an integral is a convex mix of each member's opinion and of each pair's minimum and maximum, so
any weights on that simplex give a valid measure. They move by exponentiated gradient on squared error.
"""

from typing import NamedTuple

import numpy as np

from driftline import lanes
from driftline.arrays import F32, Flags, single
from driftline.kernels import subkernel
from driftline.lanes import WIDTH
from driftline.learning.roster import MEMBER_ROOM, MEMBERS

_PAIR_SHARE = 0.3
_STEP = single(0.4)
_RETURN = single(0.0007)
"""The share of weight that goes back to the start with each step, so that no member is lost for good."""
_NEGLIGIBLE_ERROR = 0.02
# sign * max(sign * a, sign * b) is the maximum below the diagonal and the minimum above it.
_SIGNS = np.where(np.tri(MEMBERS, MEMBER_ROOM), 1, -1).astype(np.float32)


class Measure(NamedTuple):
    weights: F32
    """(members, members): single members on the diagonal, maxima below it, minima above."""
    start: F32
    """Where the weights begin and are drawn back to; 0 in the terms of a resting member."""
    gradient: F32
    leverage: F32
    """By member, its Shapley value over the others' together, as of the last `appraise`."""
    worth: F32
    """By member, how much more squared error there would have been without it. Its reader clears it."""


def create() -> Measure:
    """A measure that `admit` has yet to give any members."""
    weights, start, gradient = np.zeros((3, MEMBERS, MEMBER_ROOM), np.float32)
    leverage, worth = np.zeros((2, MEMBER_ROOM), np.float32)
    return Measure(weights, start, gradient, leverage, worth)


def admit(measure: Measure, awake: Flags, reopened: float = 0.0) -> None:
    """Leave out the resting members and give those that have woken a little weight.

    A share `reopened` of all the weight goes back to the start.
    """
    count = awake.sum()
    start = np.outer(awake, awake) * (_PAIR_SHARE / (count * (count - 1)))
    np.fill_diagonal(start, awake * (1 - _PAIR_SHARE) / count)
    stayed = (start > 0) & (measure.start[:, :MEMBERS] > 0)
    weights = np.where(stayed, measure.weights[:, :MEMBERS], start / 10)
    measure.weights[:, :MEMBERS] = weights / weights.sum() * (1 - reopened) + start * reopened
    measure.start[:, :MEMBERS] = start


def importances(measure: Measure) -> F32:
    """Shapley values: each member's own weight and half that of each pair it is in."""
    weights = measure.weights[:, :MEMBERS]
    return np.asarray((weights.sum(axis=0) + weights.sum(axis=1)) / 2)


@subkernel
def appraise(measure: Measure) -> None:
    for member in range(MEMBERS):
        share = single(0)
        for other in range(MEMBERS):
            share += (measure.weights[member, other] + measure.weights[other, member]) * single(0.5)
        measure.leverage[member] = share / (1.05 - share)


@subkernel
def integrate(measure: Measure, opinions: F32) -> float:
    """The integral of the members' probabilities for one class."""
    total = lanes.repeated(0)
    for at in range(0, MEMBER_ROOM, WIDTH):
        others, sums = lanes.load(opinions, at), lanes.repeated(0)
        for member in range(MEMBERS):
            signs = lanes.load(_SIGNS, (member, at))
            terms = signs * lanes.maximum(signs * others, signs * opinions[member])
            sums += terms * lanes.load(measure.weights, (member, at))
        total += sums
    return lanes.total(total)


@subkernel
def learn(measure: Measure, opinions: F32, integrals: F32, label: int) -> None:
    """`opinions` is (classes, members) and `integrals` holds `integrate` of each of its rows."""
    gradient, moved = measure.gradient, False
    for other in range(len(opinions)):
        error = single(other == label) - integrals[other]
        for at in range(0, MEMBER_ROOM, WIDTH):
            shift = (integrals[other] - lanes.load(opinions, (other, at))) * lanes.load(measure.leverage, at)
            lanes.store(measure.worth, at, lanes.load(measure.worth, at) + shift * (shift - 2 * error))
        if abs(error) < _NEGLIGIBLE_ERROR:
            continue
        keep, moved = single(moved), True
        for at in range(0, MEMBER_ROOM, WIDTH):
            others = lanes.load(opinions, (other, at))
            for member in range(MEMBERS):
                signs = lanes.load(_SIGNS, (member, at))
                terms = signs * lanes.maximum(signs * others, signs * opinions[other, member])
                step = (terms - integrals[other]) * (error * _STEP)
                lanes.store(gradient, (member, at), lanes.load(gradient, (member, at)) * keep + step)
    if not moved:
        return
    sums = lanes.repeated(0)
    for member in range(MEMBERS):
        for at in range(0, MEMBER_ROOM, WIDTH):
            half = 1 + lanes.load(gradient, (member, at)) * 0.5  # (1 + x/2)² stands in for exp(x).
            weights = lanes.load(measure.weights, (member, at)) * half * half
            lanes.store(measure.weights, (member, at), weights)
            sums += weights
    keep = (single(1) - _RETURN) / lanes.total(sums)
    for member in range(MEMBERS):
        for at in range(0, MEMBER_ROOM, WIDTH):
            weights = lanes.load(measure.weights, (member, at)) * keep
            lanes.store(
                measure.weights, (member, at), weights + lanes.load(measure.start, (member, at)) * _RETURN
            )
