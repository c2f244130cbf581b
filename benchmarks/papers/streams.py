"""The papers' methods at work in the pipeline: how often there is a rule, and what noise columns cost."""

import numpy as np
import pandas as pd

from benchmarks import public
from benchmarks.reporting import print_table
from driftline import Pipeline

_NOISE_COLUMNS = 100


def _replayed(frame: pd.DataFrame) -> tuple[Pipeline, np.ndarray, np.ndarray]:
    """The pipeline afterwards, and for each record whether it was predicted rightly and had a rule."""
    pipeline = Pipeline(label=public.LABEL)
    predictions = list(pipeline.process(frame).predictions)
    right = [each.prediction == label for each, label in zip(predictions, frame[public.LABEL], strict=True)]
    return pipeline, np.array(right), np.array([each.rule is not None for each in predictions])


def rule_share(name: str) -> list[object]:
    pipeline, right, has_rule = _replayed(public.load(name))
    accuracies = 100 * right[has_rule].mean(), 100 * right[~has_rule].mean()
    return [name, 100 * has_rule.mean(), *accuracies, len(pipeline.explain().rules)]


def with_noise(columns: int) -> list[object]:
    frame = public.load("sea")
    noise = pd.DataFrame(10 * np.random.default_rng(0).random((len(frame), columns))).add_prefix("noise")
    pipeline, right, _ = _replayed(pd.concat([noise, frame], axis=1))
    return [columns, 100 * right.mean(), ", ".join(pipeline.explain().reduct)]


def main() -> None:
    header = ("Stream", "With a rule %", "Accuracy with %", "Accuracy without %", "Rules at the end")
    print_table("Predictions that have a rule", header, map(rule_share, public.STREAMS))
    header = ("Noise columns", "Accuracy %", "Reduct at the end")
    print_table("SEA with added noise columns", header, map(with_noise, (0, _NOISE_COLUMNS)))
