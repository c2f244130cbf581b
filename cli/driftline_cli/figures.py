"""How figures and labels are written for people. An undefined figure is never shown as a number."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

UNDEFINED = "n/a"


def percent(share: float | None, decimals: int = 1) -> str:
    return UNDEFINED if share is None or math.isnan(share) else f"{share:.{decimals}%}"


def decimal(value: float) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:.3f}"


def error_change(event: Mapping[str, Any]) -> str:
    before, after = event["error_before"], event["error_after"]
    return UNDEFINED if before is None and after is None else f"{percent(before)} → {percent(after)}"


def label_names(labels: Sequence[object]) -> list[str]:
    """As the user wrote them; in JSON if that is the only way to tell 7 from "7"."""
    written = [orjson.dumps(label).decode() for label in labels]
    names = [label if isinstance(label, str) else text for label, text in zip(labels, written, strict=True)]
    return names if len(set(names)) == len(names) else written
