"""What the scenarios are built from."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.generators.stream import Stream

CONCEPTS = 4
NOISE = 0.1


def noisy(rng, labels, noise=NOISE):
    """Replace a share of the labels, which may vary by record, with another class."""
    classes = max(labels.max() + 1, 2)
    shifts = rng.integers(1, classes, len(labels)) * (rng.random(len(labels)) < noise)
    return (labels + shifts) % classes


def autoregressive(rng, shape, memory):
    """Standard normal columns, each correlated by `memory` with its previous value."""
    shocks = rng.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks, axis=0)


def drifting(rng, features, answers, *, width=0, categorical=(), noise=NOISE):
    """Follow each concept's `answers` in turn; the next one takes over linearly across `width` records."""
    length = len(features)
    changes = np.arange(1, len(answers)) * length // len(answers)
    position = np.arange(length) - width * rng.random(length)
    labels = np.array(answers, int)[np.searchsorted(changes, position, "right"), np.arange(length)]
    return Stream(features, noisy(rng, labels, noise), tuple(changes.tolist()), categorical)
