"""Passes that are traced once and replayed after that, so that a steady frame runs next to no Python."""

from collections.abc import Callable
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
    return cast(F, frozen)


def recording_count() -> int:
    """How often any pass has been traced."""
    return sum(frozen.n_recordings for frozen in _frozen)
