"""From linear light to display colours: exposure, a tone mapper, then a plain power curve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookdevpt.look.viewing import ColorManagement
from lookdevpt.render.arrays import Bool, Color, Float, UInt32, dr, uniform, upload
from lookdevpt.render.world.textures import pack_rgba8

_BRIGHTEST = 1e9  # white under every curve, and safe to square


@dataclass
class Grade:
    gain: Float
    inverse_gamma: Float
    reinhard: Bool
    aces: Bool

    def apply(self, linear: Color) -> Color:
        x = dr.fmin(dr.fmax(linear * self.gain, 0.0), _BRIGHTEST)
        filmic = x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)  # Narkowicz 2016, a fit to ACES
        mapped = dr.select(self.aces, filmic, dr.select(self.reinhard, x / (1.0 + x), x))
        return dr.exp2(dr.log2(dr.clip(mapped, 1e-20, 1.0)) * self.inverse_gamma)


def build_grade(color: ColorManagement) -> Grade:
    return Grade(
        uniform(Float, 2.0**color.exposure),
        uniform(Float, 1 / color.gamma),
        uniform(Bool, color.tone_mapper == "reinhard"),
        uniform(Bool, color.tone_mapper == "aces"),
    )


def to_rgba8(color: Color) -> UInt32:
    return pack_rgba8([*color, Float(1)])


def read_pixels(words: UInt32, size: tuple[int, int]) -> NDArray[np.uint8]:
    return np.array(words.numpy()[: size[0] * size[1]]).view(np.uint8).reshape(size[1], size[0], 4)


def tone_map_image(linear: NDArray[np.floating], color: ColorManagement) -> NDArray[np.uint8]:
    """(height, width, 3) linear radiance to (height, width, 4) opaque RGBA."""
    height, width = linear.shape[:2]
    pixels = Color([upload(Float, linear[..., channel]) for channel in range(3)])
    return read_pixels(to_rgba8(build_grade(color).apply(pixels)), (width, height))
