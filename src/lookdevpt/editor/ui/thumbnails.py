"""Small pictures of textures, captures and environment maps, kept for as long as their source is."""

from typing import Protocol
from weakref import WeakKeyDictionary, finalize

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from lookdevpt.editor.ui.background import Background
from lookdevpt.editor.ui.textures import Texture
from lookdevpt.scene.model import EnvironmentMap

_SIDE = 256


class _HasPixels(Protocol):
    @property
    def pixels(self) -> NDArray[np.uint8]: ...


Source = _HasPixels | EnvironmentMap


class Thumbnails:
    def __init__(self, background: Background) -> None:
        self._background = background
        self._textures: WeakKeyDictionary[Source, Texture | None] = WeakKeyDictionary()
        self._unused: list[Texture] = []  # a source may die on any thread, but only this one has the context

    def of(self, source: Source) -> Texture | None:
        """None until it is ready: a large scene's images are decoded again for this."""
        while self._unused:
            self._unused.pop().release()
        if source not in self._textures:
            self._textures[source] = None
            self._background.run(lambda: _shrunk(source), lambda pixels: self._keep(source, pixels))
        return self._textures[source]

    def _keep(self, source: Source, pixels: NDArray[np.uint8]) -> None:
        texture = self._textures[source] = Texture(pixels)
        finalize(source, self._unused.append, texture)


def _shrunk(source: Source) -> NDArray[np.uint8]:
    pixels = source.radiance if isinstance(source, EnvironmentMap) else source.pixels
    # Skipping texels first keeps the cost the same for a map of any size.
    step = max(1, max(pixels.shape[:2]) // (2 * _SIDE))
    rgb = pixels[::step, ::step, :3]
    if isinstance(source, EnvironmentMap):
        rgb = (255 * (rgb / (rgb + 0.5)) ** (1 / 2.2)).astype(np.uint8)
    picture = PIL.Image.fromarray(np.ascontiguousarray(rgb))
    picture.thumbnail((_SIDE, _SIDE))
    return np.asarray(picture.convert("RGBA"))
