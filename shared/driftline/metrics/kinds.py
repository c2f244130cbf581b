"""The kinds of metric that the catalogue declares."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    help: str
    labels: tuple[str, ...] = ()
    """Besides `prefix` and `stage`, which every series has."""

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


class Counter(Metric):
    pass


class Gauge(Metric):
    pass


@dataclass(frozen=True, eq=False, kw_only=True)
class Histogram(Metric):
    buckets: tuple[float, ...]
    """Upper bounds, rising. A last bucket takes everything above them."""


@dataclass(frozen=True, slots=True)
class Distribution:
    """The value of a histogram's series."""

    counts: tuple[int, ...]
    """How many observations fell in each bucket, the unbounded one included."""
    total: float


Value = float | Distribution
Sample = tuple[Metric, tuple[str, ...], Value]
"""A metric, the values of its labels, and its value."""
