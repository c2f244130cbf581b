"""Settings of the drift detectors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DriftSettings:
    false_alarm_interval: int = 2_000_000
    """The expected number of records between false alarms, over all detectors and features."""
