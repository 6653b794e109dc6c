"""Pictures read back from the renderer."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

KEPT_CAPTURES = 8
LATEST_URI = "lookdevpt://captures/latest.png"


@dataclass(frozen=True, eq=False)
class Picture:
    """A finished frame as displayed. A new frame is a new object, so a window can compare by identity."""

    pixels: NDArray[np.uint8] = field(repr=False)  # (height, width, 4), read-only
    samples: int  # a pixel
    note: str = ""  # why the debug view that was asked for is not the one shown, if so


@dataclass(frozen=True, eq=False)
class Capture:
    """A picture kept for clients to fetch by id."""

    id: int
    debug_view: int
    label: str
    key: str
    png: bytes = field(repr=False)
    pixels: NDArray[np.uint8] = field(repr=False)

    @property
    def uri(self) -> str:
        return f"lookdevpt://captures/{self.id}.png"
