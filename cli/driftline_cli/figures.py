"""How figures are written for people. An undefined figure is never shown as a number."""

import math
from collections.abc import Mapping
from typing import Any

UNDEFINED = "n/a"


def percent(share: float | None, decimals: int = 1) -> str:
    return UNDEFINED if share is None or math.isnan(share) else f"{share:.{decimals}%}"


def decimal(value: float) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:.3f}"


def error_change(event: Mapping[str, Any]) -> str:
    before, after = event["error_before"], event["error_after"]
    return UNDEFINED if before is None and after is None else f"{percent(before)} → {percent(after)}"
