"""Where a picture is on the screen."""

from dataclasses import dataclass

import numpy as np
from imgui_bundle import ImVec2, imgui
from numpy.typing import NDArray

from lookdevpt.editor.ui.textures import Texture


@dataclass(frozen=True)
class Placement:
    corner: ImVec2
    size: ImVec2

    def under(self, point: ImVec2) -> tuple[float, float] | None:
        """The point of the picture, from (0, 0) at its top left to (1, 1), if it is on it."""
        u, v = (point.x - self.corner.x) / self.size.x, (point.y - self.corner.y) / self.size.y
        return (u, v) if 0 <= u < 1 and 0 <= v < 1 else None

    def at(self, u: float, v: float) -> ImVec2:
        return ImVec2(self.corner.x + u * self.size.x, self.corner.y + v * self.size.y)

    def paint(self, texture: Texture, pixels: NDArray[np.uint8]) -> None:
        texture.show(pixels, self.size.x * imgui.get_io().display_framebuffer_scale.x)
        imgui.get_window_draw_list().add_image(texture.ref, self.corner, self.corner + self.size)


def fitted(corner: ImVec2, room: ImVec2, aspect: float) -> Placement:
    """As large as fits, centred, on whole pixels."""
    width = max(1, round(min(room.x, room.y * aspect)))
    height = max(1, round(width / aspect))
    margins = ImVec2((room.x - width) // 2, (room.y - height) // 2)
    return Placement(corner + margins, ImVec2(width, height))
