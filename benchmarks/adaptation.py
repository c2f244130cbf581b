"""python -m benchmarks.adaptation: what verdicts and stored concepts are worth after an abrupt drift."""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import generators, prequential
from benchmarks.generators import UNTUNED_SEED
from benchmarks.reporting import print_table
from driftline.settings import Settings
from driftline.settings.learner import LearnerSettings

SPAN = 500
ABRUPT = generators.TARGET_DRIFTS | {
    name: scenario for name, scenario in generators.FURTHER_DRIFTS.items() if "gradual" not in name
}
_WITHOUT_VERDICTS = Settings(learner=LearnerSettings(use_verdicts=False))


def excess_error(stream, changes, noise, settings=None):
    """The error over the SPAN records after each of `changes`, less the label noise, in points."""
    right = prequential.run(prequential.as_frame(stream), settings=settings).right
    return np.mean([100 * (1 - right[change : change + SPAN].mean() - noise) for change in changes])


def ablation(seeds):
    rows = []
    for name, scenario in ABRUPT.items():
        noise = 0.01 if scenario is generators.rare_class else generators.NOISE
        errors = [
            [excess_error(stream, stream.changes, noise, settings) for settings in (_WITHOUT_VERDICTS, None)]
            for stream in generators.streams(scenario, seeds, first_seed=UNTUNED_SEED)
        ]
        rows.append(np.mean(errors, axis=0))
        yield _cut(name, *rows[-1])
    yield _cut("mean", *np.mean(rows, axis=0))


def recurrence(seeds):
    """The same last change twice: once its concept has been seen before, and once it has not."""
    scenarios = {
        "SEA": generators.sea,
        "hyperplane": generators.hyperplane,
        "circles": generators.circles,
        "rotation": partial(generators.rotation, angles=(0, 90, 180, 270)),
        "sine boundary": generators.sine,
        "XOR among 10 features": generators.moving_xor,
    }
    rows = []
    for name, scenario in scenarios.items():
        errors = []
        for stream in generators.streams(scenario, seeds, length=20_000, first_seed=UNTUNED_SEED):
            # Each concept lasts 5,000 records, so that its two halves can serve as two visits.
            halves = np.arange(20_000).reshape(8, 2500)
            orders = [halves[[0, 2, 4, 7]].ravel(), halves[[6, 2, 4, 7]].ravel()]
            visits = [replace(stream, features=stream.features[o], labels=stream.labels[o]) for o in orders]
            errors.append([excess_error(each, [7500], generators.NOISE) for each in visits])
        rows.append(np.mean(errors, axis=0))
        yield _cut(name, *rows[-1])
    yield _cut("mean", *np.mean(rows, axis=0))


def _cut(name, before, after):
    return [name, float(before), float(after), f"{1 - after / before:.0%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = parser.parse_args().seeds
    title = f"Error in excess of the noise over the {SPAN} records after a change, in points"
    print_table(title, ["Drift", "Without verdicts", "With verdicts", "Cut"], ablation(seeds))
    print_table(title, ["Drift", "New concept", "Returning concept", "Cut"], recurrence(seeds))


if __name__ == "__main__":
    main()
