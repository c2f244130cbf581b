"""The array types used throughout, declared once."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

F32: TypeAlias = NDArray[np.float32]
F64: TypeAlias = NDArray[np.float64]
I16: TypeAlias = NDArray[np.int16]
I32: TypeAlias = NDArray[np.int32]
I64: TypeAlias = NDArray[np.int64]
U8: TypeAlias = NDArray[np.uint8]
U64: TypeAlias = NDArray[np.uint64]
Flags: TypeAlias = NDArray[np.bool_]

Scalar = TypeVar("Scalar", bound=np.generic)

# Casts for kernels, typed as the Python numbers that they stand for.
single: Callable[[Any], float] = cast(Any, np.float32)
signed: Callable[[Any], int] = cast(Any, np.int64)
unsigned: Callable[[Any], int] = cast(Any, np.uint64)
"""An unsigned index spares numba its check for a negative one."""


def enlarged(array: NDArray[Scalar], shape: tuple[int, ...], fill: float = 0) -> NDArray[Scalar]:
    """A copy with room added at the end of each axis."""
    larger = np.full(shape, fill, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
