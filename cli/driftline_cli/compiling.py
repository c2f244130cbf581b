"""Tells the user why the first run is slow."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from driftline_cli.terminal import say


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Says so, once, if a kernel has to be compiled rather than loaded from the cache."""
    with event.install_listener("numba:compile", _Announcer()):
        yield


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, _: object) -> None:
        if not _Announcer.announced:
            _Announcer.announced = True
            say("Compiling the models for this machine. This takes up to a minute, on first use only.")

    def on_end(self, _: object) -> None:
        pass
