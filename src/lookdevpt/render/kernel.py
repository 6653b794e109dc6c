"""Passes that are traced once and replayed after that, so that a steady frame runs next to no Python."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from lookdevpt.render.arrays import dr

F = TypeVar("F", bound=Callable)

_RECORDINGS_KEPT = 12  # a pass: enough for every render scale and its last, shorter slice
_frozen: list[Any] = []


def kernel(function: F) -> F:
    """Python values among the arguments select a recording; Dr.Jit arrays are data.

    A replay launches as many lanes as were recorded, so a pass takes a `Grid`, whose lane count is a Python value.
    Recording again for another count compiles nothing, and buffers that are only gathered from may change size freely.
    """
    frozen = dr.freeze(function, auto_opaque=False, limit=_RECORDINGS_KEPT, warn_after=1 << 30)
    _frozen.append(frozen)

    def launch(*arguments: Any, **named: Any) -> Any:
        with collector_paused():
            return frozen(*arguments, **named)

    return cast(F, launch)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a frozen call, in which Dr.Jit runs Python while it holds its lock.

    Another thread that freed an array then, as the cycle collector may on any thread, would spin on that lock while
    holding the GIL, and the process would hang for good.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def recording_count() -> int:
    """How often any pass has been traced."""
    return sum(frozen.n_recordings for frozen in _frozen)
