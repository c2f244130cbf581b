"""How hot loops are compiled.

Python validates and allocates; a kernel only fills the arrays that it is given. Without numba's
allocator there is no reference counting, which would otherwise cost more than the arithmetic.

Fast-math stays off, so that the last bits never depend on LLVM's choices: a recovering worker must repeat
them exactly.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import re
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, codegen, compiler, event

Function = TypeVar("Function", bound=Callable[..., Any])


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """numba's early rounds serve to prune reference counts, and kernels have none."""
        module.data_layout = self._codegen._data_layout


class _SubkernelLibrary(_Library):
    """Stays as LLVM source. numba would make machine code of it, and then again within each caller."""

    @property
    def codegen(self) -> Any:
        """With no machine code, there is nowhere for numba to put the function's environment."""
        return types.SimpleNamespace(set_env=lambda *_: None)

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    """A kernel with all its subkernels, optimised once."""

    _linking_libraries: list[Any]

    def finalize(self) -> None:
        self._own = {each.name for each in self._final_module.functions if not each.is_declaration}
        self._linking_libraries = _callers_first(self._linking_libraries)
        super().finalize()

    def _optimize_final_module(self) -> None:
        # LLVM may then inline a subkernel, or pass it only those of its dozens of arrays that it uses.
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in self._own:
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _callers_first(libraries: list[Any]) -> list[Any]:
    """These libraries and all that they call, in an order that links each one after those that need it."""
    order: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in order:
            for called in library._linking_libraries:
                visit(called)
            order[library] = None

    for library in libraries:
        visit(library)
    return list(reversed(order))


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        kind = _SubkernelLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _CacheFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """One file for each signature and CPU, which starts with a stamp of the source that it was made from.

    numba writes an index first and the code after it. A process that looks in between, or after an
    interruption, is given the previous release's code.
    """

    def save(self, key: Any, data: Any) -> None:
        with contextlib.suppress(OSError), self._open_for_write(self._path(key)) as file:
            file.write(self._stamp() + self._dump(data))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(OSError):
            content, stamp = self._path(key).read_bytes(), self._stamp()
            # Another release's file may name classes that are gone, so it must not be unpickled.
            if content.startswith(stamp):
                return pickle.loads(content[len(stamp) :])
        return None

    def _stamp(self) -> bytes:
        return hashlib.sha256(self._version.encode() + self._source_stamp).digest()

    def _path(self, key: Any) -> Path:
        signature, machine, _ = key
        digest = hashlib.sha256(repr((signature, machine)).encode()).hexdigest()
        return Path(self._data_path(self._data_name(int(digest[:12], 16))))


_OPTIONS = {
    "error_model": "numpy",
    "nogil": True,
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "pipeline_class": _Compiler,
}


def uncached_kernel(function: Function) -> Function:
    """Compile a loop that Python calls, for this process only. `numba.njit` cannot call subkernels."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls, and keep the result on disk."""
    compiled = cast(Any, uncached_kernel(function))
    # With nowhere to write, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
        cache = compiled._cache
        # numba would watch only the kernel's own file, and miss a change in a subkernel that it imports.
        stamp = _fingerprint(function.__module__)
        cache._cache_file = _CacheFiles(cache.cache_path, cache._impl.filename_base, stamp)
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


@contextlib.contextmanager
def on_compiling(action: Callable[[], object]) -> Iterator[None]:
    """Do something once, if a kernel in this block has to be compiled rather than loaded."""
    once = functools.cache(action)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            once()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


@functools.cache
def _fingerprint(name: str) -> bytes:
    """A hash of a module's source and of every Driftline module that it draws on."""
    module = sys.modules[name]
    source = Path(inspect.getfile(module)).read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    origins = {
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", name)
        for value in vars(module).values()
    }
    # Constants are compiled in too, and do not know where they came from.
    origins.update(re.findall(r"^from (\S+) import", source, re.MULTILINE))
    for origin in sorted(origins - {name}):
        if origin.startswith("driftline.") and not hasattr(sys.modules[origin], "__path__"):
            digest.update(_fingerprint(origin))
    return digest.digest()
