"""The papers' methods at work in the pipeline: how often there is a rule, and what noise columns cost."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.papers.measuring import print_table
from driftline import Pipeline

STREAMS = "agrawal electricity hyperplane interchanging_rbf led moving_rbf outdoor sea shuttle weather"
_NOISE_COLUMNS = 100


def _load(name: str) -> pd.DataFrame:
    path = Path(os.environ.get("DRIFTLINE_DATA", ""), f"{name}.csv.gz")
    if not path.exists():
        sys.exit(f"Set DRIFTLINE_DATA to the folder that holds {path.name}.")
    return pd.read_csv(path)


def _replayed(frame: pd.DataFrame) -> tuple[Pipeline, np.ndarray, np.ndarray]:
    """The pipeline afterwards, and for each record whether it was predicted rightly and had a rule."""
    pipeline = Pipeline(label="class")
    predictions = list(pipeline.process(frame).predictions)
    right = [each.prediction == label for each, label in zip(predictions, frame["class"], strict=True)]
    return pipeline, np.array(right), np.array([each.rule is not None for each in predictions])


def rule_share(name: str) -> list[object]:
    pipeline, right, has_rule = _replayed(_load(name))
    accuracies = 100 * right[has_rule].mean(), 100 * right[~has_rule].mean()
    return [name, 100 * has_rule.mean(), *accuracies, len(pipeline.explain().rules)]


def with_noise(columns: int) -> list[object]:
    frame = _load("sea")
    noise = pd.DataFrame(10 * np.random.default_rng(0).random((len(frame), columns))).add_prefix("noise")
    pipeline, right, _ = _replayed(pd.concat([noise, frame], axis=1))
    return [columns, 100 * right.mean(), ", ".join(pipeline.explain().reduct)]


def main() -> None:
    header = ("Stream", "With a rule %", "Accuracy with %", "Accuracy without %", "Rules at the end")
    print_table("Predictions that have a rule", header, map(rule_share, STREAMS.split()))
    header = ("Noise columns", "Accuracy %", "Reduct at the end")
    print_table("SEA with added noise columns", header, map(with_noise, (0, _NOISE_COLUMNS)))
