"""Fuzzy-rough attribute reduction, after Ni, Liu, Zhao, Chen and Li."""

from driftline.reduction.classical import IncrementalReduct, car, non_iar
from driftline.reduction.significance import Effort, significant_reduct
from driftline.reduction.stream import StreamReduct
from driftline.reduction.table import Table

__all__ = ["Effort", "IncrementalReduct", "StreamReduct", "Table", "car", "non_iar", "significant_reduct"]
