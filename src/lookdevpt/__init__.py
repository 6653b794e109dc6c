"""A look-development path tracer for people and AI agents. The names here are its whole public Python API."""

from typing import TYPE_CHECKING, Any

from lookdevpt.errors import LookDevError
from lookdevpt.version import __version__

if TYPE_CHECKING:
    from lookdevpt.api import LookDev

__all__ = ["LookDev", "LookDevError", "__version__"]


def __getattr__(name: str) -> Any:
    # On first use, so that commands which never render start at once.
    if name == "LookDev":
        from lookdevpt.api import LookDev

        return LookDev
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
