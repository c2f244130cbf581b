"""Every metric, declared once. The exporter, the dashboards and the reference page all read it from here."""

from types import ModuleType

from driftline.metrics.kinds import Metric


def declared_in(section: ModuleType) -> list[Metric]:
    return [metric for metric in vars(section).values() if isinstance(metric, Metric)]
