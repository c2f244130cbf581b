"""How hot loops are compiled.

Python validates and allocates; a kernel only fills the arrays that it is given. Without numba's
allocator there is no reference counting, which would otherwise cost more than the arithmetic.

numba invalidates a cached kernel only when the kernel's own file changes, so a kernel calls only
kernels, and reads only constants, of its own module.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in fast-math except the promise of no NaN or infinity: NaN marks a missing value.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls."""
    return cast(Function, numba.njit(fastmath=_FAST_MATH, **_OPTIONS)(function))


def subkernel(function: Function) -> Function:
    """Compile a loop that only kernels call; it has no Python wrapper, which shortens compilation."""
    options = _OPTIONS | {"cache": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(fastmath=_FAST_MATH, **options)(function))
