"""Divides the false-alarm budget among the tests, and turns a share of it into a threshold.

Evidence is always a log-likelihood ratio in nats. A test that is run on record after record passes a
threshold h about once in exp(h) / rate records. The rates are set by simulation (benchmarks/alarms.py).
"""

import math
from statistics import NormalDist

import numpy as np

from driftline.arrays import F64

SHARES = {"error_rate": 0.15, "drift_degree": 0.15, "entropy": 0.35, "input": 0.35}

_REGION_RATE = 0.25
_DIRECTION_RATE = 0.05
_CHANNEL_RATE = 0.04


def region_threshold(interval: int, share: float) -> float:
    """For a scan over change points in every region of one partition."""
    return math.log(interval * _REGION_RATE / share)


def channel_threshold(interval: int, shares: F64) -> F64:
    """For a two-sided scan of each input channel."""
    return np.log(interval * _CHANNEL_RATE / shares)


def direction_threshold(interval: int, share: float, freedom: int) -> float:
    """For a scan that also chooses a direction: half a χ² quantile, by Wilson and Hilferty's formula."""
    deviate, spread = -NormalDist().inv_cdf(share / (interval * _DIRECTION_RATE)), 2 / (9 * freedom)
    return freedom * (1 - spread + deviate * math.sqrt(spread)) ** 3 / 2
