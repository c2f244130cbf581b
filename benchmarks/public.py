"""The ten public streams, read from the folder that DRIFTLINE_DATA names."""

import os
import sys
from pathlib import Path

import pandas as pd

LABEL = "class"
STREAMS = (
    "agrawal",
    "electricity",
    "hyperplane",
    "interchanging_rbf",
    "led",
    "moving_rbf",
    "outdoor",
    "sea",
    "shuttle",
    "weather",
)


def path_of(name: str) -> Path:
    path = Path(os.environ.get("DRIFTLINE_DATA", ""), f"{name}.csv.gz")
    if not path.exists():
        sys.exit(f"Set DRIFTLINE_DATA to the folder that holds {path.name}.")
    return path


def load(name: str) -> pd.DataFrame:
    return pd.read_csv(path_of(name))
