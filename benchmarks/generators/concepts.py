"""Scenarios in which the same features come to mean other labels."""

from functools import partial

import numpy as np

from benchmarks.generators.parts import CONCEPTS, autoregressive, drifting
from benchmarks.generators.stream import Scenario


def sea(rng, length, thresholds=(9, 8, 7, 9.5), noise_columns=0):
    x = rng.random((length, 3 + noise_columns)) * 10
    return drifting(rng, x, [x[:, 0] + x[:, 1] <= threshold for threshold in thresholds])


def hyperplane(rng, length):
    x = rng.random((length, 10))
    return drifting(rng, x, [(x - 0.5) @ rng.random(10) > 0 for _ in range(CONCEPTS)])


def circles(rng, length):
    x = rng.random((length, 2))
    discs = zip(np.linspace(0.2, 0.8, CONCEPTS), np.linspace(0.15, 0.3, CONCEPTS), strict=True)
    return drifting(rng, x, [np.hypot(x[:, 0] - centre, x[:, 1] - 0.5) < radius for centre, radius in discs])


def rotation(rng, length, angles=(0, 40, 80, 120), width=0, memory=0.0):
    x = autoregressive(rng, (length, 5), memory)
    sides = [x[:, 0] * np.cos(angle) + x[:, 1] * np.sin(angle) > 0 for angle in np.radians(angles)]
    return drifting(rng, x, sides, width=width)


def sine(rng, length):
    x = rng.random((length, 4))
    waves = [0.5 + 0.3 * np.sin(3 * np.pi * x[:, 0] + phase) for phase in range(CONCEPTS)]
    return drifting(rng, x, [x[:, 1] < wave for wave in waves])


def moving_xor(rng, length):
    x = rng.random((length, 10))
    return drifting(rng, x, [(x[:, first] > 0.5) ^ (x[:, first + 1] > 0.5) for first in range(CONCEPTS)])


def checkerboard(rng, length):
    """One more tile of nine changes its class at each step."""
    x = rng.random((length, 3))
    tiles = (x[:, :2] * 3).astype(int) @ [3, 1]
    order = rng.permutation(9)
    return drifting(rng, x, [tiles % 2 ^ np.isin(tiles, order[:step]) for step in range(CONCEPTS)])


def one_category(rng, length, categories=8):
    """The rule inverts within one more category at each step."""
    x = np.column_stack([rng.integers(categories, size=length), rng.random((length, 4))])
    rule = x[:, 1] + x[:, 2] > 1
    return drifting(rng, x, [rule ^ (x[:, 0] < step) for step in range(CONCEPTS)], categorical=(0,))


def class_swap(rng, length, classes=10):
    """Two clusters exchange their classes at each step."""
    clusters = rng.integers(classes, size=length)
    x = rng.normal(size=(classes, 6))[clusters] * 2 + rng.normal(size=(length, 6)) * 0.7
    names, answers = np.arange(classes), []
    for _ in range(CONCEPTS):
        answers.append(names[clusters])
        pair = rng.choice(classes, 2, replace=False)
        names[pair] = names[pair[::-1]]
    return drifting(rng, x, answers)


def rare_class(rng, length, concepts=CONCEPTS):
    """A class of 5% moves to another feature's tail; 1% of the labels are wrong."""
    x = rng.normal(size=(length, 6))
    return drifting(rng, x, [x[:, feature] > 1.645 for feature in range(concepts)], noise=0.01)


def stagger(rng, length):
    x = rng.integers(3, size=(length, 3))
    size, colour, shape = x.T
    rules = [(size == 0) & (colour == 0), (colour == 1) | (shape == 0), size > 0]
    return drifting(rng, x, [*rules, rules[0]], categorical=(0, 1, 2))


def growing_sphere(rng, length):
    x = rng.normal(size=(length, 8))
    return drifting(rng, x, [np.linalg.norm(x[:, :3], axis=1) < radius for radius in (1.2, 1.5, 1.8, 1.4)])


def shifting_bands(rng, length):
    """Five ordered classes along one direction, whose cut points all move."""
    x = rng.random((length, 6))
    return drifting(
        rng, x, [np.digitize(x[:, 0] + x[:, 1] + by, [0.6, 0.9, 1.1, 1.4]) for by in (0, 0.1, 0, -0.1)]
    )


def random_trees(rng, length):
    """Each concept is a table of four classes over three features that are cut in two."""
    x = rng.random((length, 8))
    leaves = [
        (x[:, rng.choice(8, 3, replace=False)] > rng.uniform(0.3, 0.7, 3)) @ [1, 2, 4]
        for _ in range(CONCEPTS)
    ]
    return drifting(rng, x, [rng.permutation(8)[each] % 4 for each in leaves])


def mixed_rules(rng, length):
    """Skewed numbers with gaps, and one category of five whose threshold moves."""
    kind, amount = rng.integers(5, size=length), rng.lognormal(3, 1, length)
    x = np.column_stack([kind, amount, np.where(rng.random(length) < 0.3, np.nan, rng.normal(size=length))])
    return drifting(
        rng, x, [amount > np.where(kind < step, 80, 15) for step in range(CONCEPTS)], categorical=(0,)
    )


TARGET_DRIFTS: dict[str, Scenario] = {"SEA": sea, "hyperplane": hyperplane, "circles": circles}

FURTHER_DRIFTS: dict[str, Scenario] = {
    "rotation by 40°": rotation,
    "rotation, AR(0.9) inputs": partial(rotation, memory=0.9),
    "inversion": partial(rotation, angles=(0, 180, 0, 180)),
    "recurring": partial(rotation, angles=(0, 60, 0, 60)),
    "gradual over 500": partial(rotation, angles=(0, 90, 180, 270), width=500),
    "gradual inversion over 1,000": partial(rotation, angles=(0, 180, 0, 180), width=1000),
    "sine boundary": sine,
    "XOR among 10 features": moving_xor,
    "one tile of a checkerboard": checkerboard,
    "one category of 8": one_category,
    "2 of 10 classes swap": class_swap,
    "a class of 5% moves": rare_class,
    "STAGGER": stagger,
    "SEA with 50 noise columns": partial(sea, noise_columns=50),
}

HELD_OUT_DRIFTS: dict[str, Scenario] = {
    "a sphere grows (held out)": growing_sphere,
    "5 ordered classes shift (held out)": shifting_bands,
    "random trees (held out)": random_trees,
    "skewed, mixed, with gaps (held out)": mixed_rules,
    "2 of 25 classes swap (held out)": partial(class_swap, classes=25),
    "gradual over 1,500 (held out)": partial(rotation, angles=(0, 120, 240, 0), width=1500),
}
"""Never used to set a constant of the detectors."""
