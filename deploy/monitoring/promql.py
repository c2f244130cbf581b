"""Pieces of the dashboards' queries.

A stream that moves is reported by two workers in turn, so every query drops the `instance` label.
"""

from driftline.metrics.kinds import Metric

DEPLOYMENT = 'prefix="$prefix"'
STREAM = f'{DEPLOYMENT}, stream="$stream"'


def series(metric: Metric, *matchers: str, suffix: str = "") -> str:
    return f"{metric.name}{suffix}{{{', '.join(matchers)}}}"


def level(metric: Metric, *matchers: str, by: str = "") -> str:
    return f"max by ({by}) ({series(metric, *matchers)})"


def per_second(metric: Metric, *matchers: str, by: str = "", suffix: str = "") -> str:
    return f"sum by ({by}) (rate({series(metric, *matchers, suffix=suffix)}[$__rate_interval]))"


def quantile(share: float, metric: Metric, *matchers: str) -> str:
    return f"histogram_quantile({share}, {per_second(metric, *matchers, by='le', suffix='_bucket')})"
