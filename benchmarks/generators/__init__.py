"""Seeded streams whose changes are known.

A scenario is a function of a random generator and a length. Drifting ones pass through four concepts of
equal length, and a tenth of their labels are replaced by another class.
"""

from benchmarks.generators.concepts import (
    FURTHER_DRIFTS,
    HELD_OUT_DRIFTS,
    TARGET_DRIFTS,
    checkerboard,
    circles,
    class_swap,
    hyperplane,
    moving_xor,
    one_category,
    rare_class,
    rotation,
    sea,
    sine,
)
from benchmarks.generators.inputs import INPUT_DRIFTS
from benchmarks.generators.parts import NOISE, autoregressive, noisy
from benchmarks.generators.steady import STEADY, steady_normal
from benchmarks.generators.stream import UNTUNED_SEED, Stream, from_frame, streams

__all__ = [
    "FURTHER_DRIFTS",
    "HELD_OUT_DRIFTS",
    "INPUT_DRIFTS",
    "NOISE",
    "STEADY",
    "TARGET_DRIFTS",
    "UNTUNED_SEED",
    "Stream",
    "autoregressive",
    "checkerboard",
    "circles",
    "class_swap",
    "from_frame",
    "hyperplane",
    "moving_xor",
    "noisy",
    "one_category",
    "rare_class",
    "rotation",
    "sea",
    "sine",
    "steady_normal",
    "streams",
]
