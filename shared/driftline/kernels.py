"""How hot loops are compiled.

Python validates and allocates; a kernel only fills the arrays that it is given. Without numba's
allocator there is no reference counting, which would otherwise cost more than the arithmetic.

Fast-math stays off. With it, the last bits depend on how LLVM happened to inline, and so differ between
the process that compiled a kernel and one that loaded it; a recovering worker must repeat them exactly.
"""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Optimises once. numba's two earlier rounds serve to prune reference counts, and kernels have none."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


_OPTIONS = {
    "error_model": "numpy",
    "nogil": True,
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "pipeline_class": _Compiler,
}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    # With nowhere to write, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
        cache = compiled._cache
        # numba would watch only the kernel's own file, and miss a change in a subkernel that it imports.
        cache._cache_file._source_stamp = _fingerprint(function.__module__)
        # Its public loader first imports the whole compiler, 0.4 s that these kernels can do without.
        cache.load_overload = cache._load_overload
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """Compile a loop that only kernels call; it has no Python wrapper, which shortens compilation."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def fixed_kernel(function: Function) -> Function:
    """A kernel whose every call has the types of its first, down to the arrays' layout. Nothing checks that.

    Working out the types of a few dozen arrays takes numba longer than one record takes to process.
    """
    compiled, entry = cast(Any, kernel(function)), None

    @functools.wraps(compiled, updated=())
    def call(*arguments: object) -> object:
        nonlocal entry
        entry = entry or compiled.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


@functools.cache
def _fingerprint(name: str) -> bytes:
    """A hash of a module's source and of every Driftline module that it draws on."""
    module = sys.modules[name]
    digest = hashlib.sha256(Path(inspect.getfile(module)).read_bytes())
    origins = {
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", name)
        for value in vars(module).values()
    }
    for origin in sorted(origins - {name}):
        if origin.startswith("driftline.") and not hasattr(sys.modules[origin], "__path__"):
            digest.update(_fingerprint(origin))
    return digest.digest()
