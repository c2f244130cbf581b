"""Seeded streams whose changes are known.

A scenario is a function of a random generator and a length. Drifting ones pass through four concepts of
equal length, and a tenth of their labels are replaced by another class.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.signal import lfilter

from driftline.batch import NO_CLASS, NO_SLOT, Batch, Schema

CONCEPTS = 4
NOISE = 0.1


@dataclass(frozen=True)
class Stream:
    features: np.ndarray
    """(records, features): numbers, category codes, NaN if missing."""
    labels: np.ndarray
    """Classes from 0, or NO_CLASS."""
    changes: tuple[int, ...] = ()
    """The first record of each change."""
    categorical: tuple[int, ...] = ()
    changed_features: tuple[int, ...] = ()
    """For an input change, the features that an event should name first."""

    def batch(self) -> Batch:
        """The stream as the encoder would pass it on, with features called x0, x1, …"""
        count, width = self.features.shape
        schema = Schema(
            tuple(f"x{index}" for index in range(width)),
            tuple(index in self.categorical for index in range(width)),
            ((),) * width,
            tuple(range(self.labels.max() + 1)),
        )
        return Batch(
            schema,
            values=np.ascontiguousarray(self.features, np.float64),
            records=np.arange(count),
            asks=np.ones(count, bool),
            labels=self.labels.astype(np.int32),
            user_predictions=np.full(count, NO_CLASS, np.int32),
            slots=np.full(count, NO_SLOT, np.int32),
        )


Scenario = Callable[[np.random.Generator, int], Stream]


def streams(scenario: Scenario, count: int, length: int = 10_000, first_seed: int = 0) -> Iterator[Stream]:
    for seed in range(first_seed, first_seed + count):
        yield scenario(np.random.default_rng(seed), length)


def from_frame(frame) -> Stream:
    """A public stream's data frame, with its text columns coded in order of appearance."""
    columns = frame.drop(columns="class")
    text = [name for name in columns if columns[name].dtype.kind not in "if"]
    coded = columns.assign(**{name: columns[name].factorize()[0] for name in text})
    categorical = tuple(map(columns.columns.get_loc, text))
    return Stream(np.ascontiguousarray(coded, float), frame["class"].factorize()[0], (), categorical)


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


def _drifting(rng, features, answers, *, width=0, categorical=(), noise=NOISE):
    """Follow each concept's `answers` in turn; the next one takes over linearly across `width` records."""
    length = len(features)
    changes = np.arange(1, len(answers)) * length // len(answers)
    position = np.arange(length) - width * rng.random(length)
    labels = np.array(answers, int)[np.searchsorted(changes, position, "right"), np.arange(length)]
    return Stream(features, noisy(rng, labels, noise), tuple(changes.tolist()), categorical)


def sea(rng, length, thresholds=(9, 8, 7, 9.5), noise_columns=0):
    x = rng.random((length, 3 + noise_columns)) * 10
    return _drifting(rng, x, [x[:, 0] + x[:, 1] <= threshold for threshold in thresholds])


def hyperplane(rng, length):
    x = rng.random((length, 10))
    return _drifting(rng, x, [(x - 0.5) @ rng.random(10) > 0 for _ in range(CONCEPTS)])


def circles(rng, length):
    x = rng.random((length, 2))
    discs = zip(np.linspace(0.2, 0.8, CONCEPTS), np.linspace(0.15, 0.3, CONCEPTS), strict=True)
    return _drifting(rng, x, [np.hypot(x[:, 0] - centre, x[:, 1] - 0.5) < radius for centre, radius in discs])


def rotation(rng, length, angles=(0, 40, 80, 120), width=0, memory=0.0):
    x = autoregressive(rng, (length, 5), memory)
    sides = [x[:, 0] * np.cos(angle) + x[:, 1] * np.sin(angle) > 0 for angle in np.radians(angles)]
    return _drifting(rng, x, sides, width=width)


def sine(rng, length):
    x = rng.random((length, 4))
    waves = [0.5 + 0.3 * np.sin(3 * np.pi * x[:, 0] + phase) for phase in range(CONCEPTS)]
    return _drifting(rng, x, [x[:, 1] < wave for wave in waves])


def moving_xor(rng, length):
    x = rng.random((length, 10))
    return _drifting(rng, x, [(x[:, first] > 0.5) ^ (x[:, first + 1] > 0.5) for first in range(CONCEPTS)])


def checkerboard(rng, length):
    """One more tile of nine changes its class at each step."""
    x = rng.random((length, 3))
    tiles = (x[:, :2] * 3).astype(int) @ [3, 1]
    order = rng.permutation(9)
    return _drifting(rng, x, [tiles % 2 ^ np.isin(tiles, order[:step]) for step in range(CONCEPTS)])


def one_category(rng, length, categories=8):
    """The rule inverts within one more category at each step."""
    x = np.column_stack([rng.integers(categories, size=length), rng.random((length, 4))])
    rule = x[:, 1] + x[:, 2] > 1
    return _drifting(rng, x, [rule ^ (x[:, 0] < step) for step in range(CONCEPTS)], categorical=(0,))


def class_swap(rng, length, classes=10):
    """Two clusters exchange their classes at each step."""
    clusters = rng.integers(classes, size=length)
    x = rng.normal(size=(classes, 6))[clusters] * 2 + rng.normal(size=(length, 6)) * 0.7
    names, answers = np.arange(classes), []
    for _ in range(CONCEPTS):
        answers.append(names[clusters])
        pair = rng.choice(classes, 2, replace=False)
        names[pair] = names[pair[::-1]]
    return _drifting(rng, x, answers)


def rare_class(rng, length, concepts=CONCEPTS):
    """A class of 5% moves to another feature's tail; 1% of the labels are wrong."""
    x = rng.normal(size=(length, 6))
    return _drifting(rng, x, [x[:, feature] > 1.645 for feature in range(concepts)], noise=0.01)


def stagger(rng, length):
    x = rng.integers(3, size=(length, 3))
    size, colour, shape = x.T
    rules = [(size == 0) & (colour == 0), (colour == 1) | (shape == 0), size > 0]
    return _drifting(rng, x, [*rules, rules[0]], categorical=(0, 1, 2))


def growing_sphere(rng, length):
    x = rng.normal(size=(length, 8))
    return _drifting(rng, x, [np.linalg.norm(x[:, :3], axis=1) < radius for radius in (1.2, 1.5, 1.8, 1.4)])


def shifting_bands(rng, length):
    """Five ordered classes along one direction, whose cut points all move."""
    x = rng.random((length, 6))
    return _drifting(
        rng, x, [np.digitize(x[:, 0] + x[:, 1] + by, [0.6, 0.9, 1.1, 1.4]) for by in (0, 0.1, 0, -0.1)]
    )


def random_trees(rng, length):
    """Each concept is a table of four classes over three features that are cut in two."""
    x = rng.random((length, 8))
    leaves = [
        (x[:, rng.choice(8, 3, replace=False)] > rng.uniform(0.3, 0.7, 3)) @ [1, 2, 4]
        for _ in range(CONCEPTS)
    ]
    return _drifting(rng, x, [rng.permutation(8)[each] % 4 for each in leaves])


def mixed_rules(rng, length):
    """Skewed numbers with gaps, and one category of five whose threshold moves."""
    kind, amount = rng.integers(5, size=length), rng.lognormal(3, 1, length)
    x = np.column_stack([kind, amount, np.where(rng.random(length) < 0.3, np.nan, rng.normal(size=length))])
    return _drifting(
        rng, x, [amount > np.where(kind < step, 80, 15) for step in range(CONCEPTS)], categorical=(0,)
    )


def _unlabelled(features, changed, categorical=()):
    labels = np.full(len(features), NO_CLASS)
    return Stream(features, labels, (len(features) // 2,), categorical, changed)


def altered_feature(rng, length, alter, memory=0.0):
    """No labels; halfway through, `alter(rng, values)` starts to act on one of ten normal features."""
    x, feature = autoregressive(rng, (length, 10), memory), int(rng.integers(10))
    x[length // 2 :, feature] = alter(rng, x[length // 2 :, feature])
    return _unlabelled(x, (feature,))


def category_shift(rng, length, shares):
    x = rng.normal(size=(length, 10))
    x[:, 0] = rng.integers(4, size=length)
    x[length // 2 :, 0] = rng.choice(len(shares), length - length // 2, p=shares)
    return _unlabelled(x, (0,), categorical=(0,))


def correlation_shift(rng, length):
    x = rng.normal(size=(length, 10))
    first, second = rng.choice(10, 2, replace=False).tolist()
    x[length // 2 :, second] = 0.6 * x[length // 2 :, first] + 0.8 * x[length // 2 :, second]
    return _unlabelled(x, (first, second))


def covariate_shift(rng, length):
    """A feature moves by a standard deviation under a curved boundary that stays where it is."""
    x = rng.normal(size=(length, 5))
    x[length // 2 :, 0] += 1
    stream = _drifting(rng, x, [x[:, 1] < np.sin(2 * x[:, 0])])
    return replace(stream, changes=(length // 2,), changed_features=(0,))


def _steady(rng, x, noise=NOISE, categorical=()):
    return _drifting(rng, x, [x[:, 0] + x[:, 1] > 0], noise=noise, categorical=categorical)


def steady_normal(rng, length, features=10, memory=0.0):
    return _steady(rng, autoregressive(rng, (length, features), memory))


def steady_curve(rng, length):
    x = autoregressive(rng, (length, 4), 0.95)
    return _drifting(rng, x, [x[:, 1] < np.sin(2 * x[:, 0])])


def steady_seasons(rng, length, period):
    phases = 2 * np.pi * (np.arange(length)[:, None] / period + rng.random(5))
    return _steady(rng, np.sin(phases) + rng.normal(size=(length, 5)))


def steady_heavy_tails(rng, length):
    columns = [rng.standard_t(2, (length, 3)), rng.standard_cauchy(length), rng.lognormal(0, 2, length)]
    return _steady(rng, np.column_stack([*columns, rng.random(length) < 0.01]))


def steady_classes(rng, length, classes=30):
    """Class frequencies fall off as 1/rank."""
    shares = 1 / np.arange(1, classes + 1)
    labels = rng.choice(classes, length, p=shares / shares.sum())
    return _drifting(rng, rng.normal(size=(classes, 8))[labels] * 2 + rng.normal(size=(length, 8)), [labels])


def steady_label_runs(rng, length):
    """The class stays the same for 20 records on average, and the features follow it."""
    labels = np.cumsum(rng.random(length) < 0.05) % 2
    return Stream(rng.normal(size=(length, 5)) + labels[:, None] * [1.5, 1, 0, 0, 0], labels)


def steady_hidden_cause(rng, length):
    """Errors come in runs, since the label also depends on something slow that no feature shows."""
    x = rng.normal(size=(length, 5))
    return _drifting(rng, x, [x[:, 0] + x[:, 1] + autoregressive(rng, length, 0.95) > 0], noise=0.02)


def steady_clocks(rng, length):
    """Beside the features: a row number, a timestamp, an hour, an id and a skewed category."""
    rows = np.arange(length)
    time = 1.7e12 + np.cumsum(rng.exponential(1000, length))
    codes = [np.minimum(rows, 255), np.minimum(rng.zipf(1.5, length) - 1, 255)]
    x = np.column_stack([rng.normal(size=(length, 3)), rows, time, rows // 60 % 24, *codes])
    return _steady(rng, x, categorical=(6, 7))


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
"""Written once the detectors' constants had been set."""

INPUT_DRIFTS: dict[str, Scenario] = {
    "mean +0.5 sd": partial(altered_feature, alter=lambda rng, x: x + 0.5),
    "mean +2 sd, AR(0.9)": partial(altered_feature, alter=lambda rng, x: x + 2, memory=0.9),
    "sd × 1.5": partial(altered_feature, alter=lambda rng, x: x * 1.5),
    "sd × 0.5": partial(altered_feature, alter=lambda rng, x: x * 0.5),
    "two modes, same mean and sd": partial(
        altered_feature, alter=lambda rng, x: 0.92 * np.sign(x) + rng.normal(0, 0.39, len(x))
    ),
    "20% go missing": partial(
        altered_feature, alter=lambda rng, x: np.where(rng.random(len(x)) < 0.2, np.nan, x)
    ),
    "a category goes from 25% to 50%": partial(category_shift, shares=[0.5, 0.2, 0.15, 0.15]),
    "a new category of 10%": partial(category_shift, shares=[0.225] * 4 + [0.1]),
    "correlation 0 to 0.6": correlation_shift,
    "mean +1 sd, with labels": covariate_shift,
}

STEADY: dict[str, Scenario] = {
    "SEA": partial(sea, thresholds=(8,)),
    "10 normal features": steady_normal,
    "50 normal features": partial(steady_normal, features=50),
    "AR(0.95)": partial(steady_normal, memory=0.95),
    "AR(0.3)": partial(steady_normal, memory=0.3),
    "AR(0.995)": partial(steady_normal, memory=0.995),
    "AR(0.95), curved boundary": steady_curve,
    "seasons of 24": partial(steady_seasons, period=24),
    "seasons of 500": partial(steady_seasons, period=500),
    "seasons of 5,000": partial(steady_seasons, period=5000),
    "heavy tails": steady_heavy_tails,
    "a class of 5%": partial(rare_class, concepts=1),
    "30 classes": steady_classes,
    "labels in runs": steady_label_runs,
    "errors in runs": steady_hidden_cause,
    "counters, clocks and ids": steady_clocks,
}
