"""Softmax regression tracked by an extended Kalman filter.

The classes share one covariance over the dense inputs. Each cell (a category, or a missing value)
adds an offset with a variance of its own. Weights are taken to wander, and how fast they do sets
how long the member remembers.
"""

from typing import NamedTuple

import numpy as np

from driftline import lanes
from driftline.arrays import F32, I32, Flags, single
from driftline.kernels import subkernel
from driftline.lanes import WIDTH
from driftline.learning import vectors

OFFSET_PRIOR = 0.5
_LEAST_CURVATURE = single(0.02)


class Traits(NamedTuple):
    wander: float
    """The variance that each weight gains with every label."""
    label_noise: float
    prior: float
    """The variance of a weight about which nothing is known."""


SLOW = Traits(wander=3e-5, label_noise=0.1, prior=8.0)
FAST = Traits(wander=2e-3, label_noise=0.02, prior=8.0)
TREND = Traits(wander=1e-4, label_noise=0.05, prior=1.0)


class Linear(NamedTuple):
    weights: F32
    """(classes, inputs)"""
    covariance: F32
    offsets: F32
    """(cells, classes)"""
    offset_variances: F32
    """0 for a cell that has no offset."""
    gain: F32
    traits: Traits


def create(inputs: int, has_offset: Flags, class_room: int, traits: Traits) -> Linear:
    return Linear(
        np.zeros((class_room, inputs), np.float32),
        np.eye(inputs, dtype=np.float32) * single(traits.prior),
        np.zeros((len(has_offset), class_room), np.float32),
        has_offset * single(OFFSET_PRIOR),
        np.zeros(inputs, np.float32),
        traits,
    )


def loosen(model: Linear) -> None:
    """Keep the weights, but doubt them again."""
    model.covariance[:] = np.eye(len(model.covariance)) * model.traits.prior / 4
    model.offset_variances[model.offset_variances > 0] = OFFSET_PRIOR


@subkernel
def predict(model: Linear, dense: F32, cells: I32, known: F32, probabilities: F32) -> None:
    for label in range(len(known)):
        probabilities[label] = vectors.dot(model.weights[label], dense) if known[label] else 0
    for cell in cells:
        if model.offset_variances[cell] > 0:
            vectors.add_scaled(probabilities, model.offsets[cell], single(1))
    vectors.softmax(probabilities, known)


@subkernel
def learn(model: Linear, dense: F32, cells: I32, known: F32, probabilities: F32, label: int) -> None:
    """Uses `probabilities` up."""
    one, gain = single(1), model.gain
    for at in range(0, len(dense), WIDTH):
        sums = lanes.repeated(0)
        for column in range(len(dense)):
            sums += lanes.load(model.covariance, (column, at)) * dense[column]
        lanes.store(gain, at, sums)
    variance = max(vectors.dot(gain, dense), single(0))
    for cell in cells:
        variance += model.offset_variances[cell]

    # A label that the model finds very unlikely is more probably noise, and moves it less.
    classes = max(vectors.dot(known, known), one)
    trust = probabilities[label] / (probabilities[label] + single(model.traits.label_noise) / classes)
    curvature = max(one - vectors.dot(probabilities, probabilities), _LEAST_CURVATURE)
    step = trust / (one + curvature * variance)
    for other in range(len(known)):
        move = step * (single(other == label) - probabilities[other])
        if abs(move) > 1e-5:
            vectors.add_scaled(model.weights[other], gain, move)
        probabilities[other] = move

    information = curvature / max(classes - one, one)
    shrink = information / (one + information * variance)
    for cell in cells:
        own = model.offset_variances[cell]
        if own > 0:
            vectors.add_scaled(model.offsets[cell], probabilities, own)
            model.offset_variances[cell] = min(own - shrink * own * own + model.traits.wander, one)
    # Scaling both factors alike keeps the covariance exactly symmetric in float32.
    vectors.scale(gain, np.sqrt(shrink))
    for column in range(len(dense)):
        vectors.add_scaled(model.covariance[column], gain, -gain[column])
        if model.covariance[column, column] < model.traits.prior:
            model.covariance[column, column] += model.traits.wander
