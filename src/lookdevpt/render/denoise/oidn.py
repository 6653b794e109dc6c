"""Intel Open Image Denoise. It takes host images and has its own lock, so any thread may call it, with no device."""

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]


def denoise_image(color: Image, albedo: Image, normal: Image, quick: bool = False) -> Image:
    """All are (height, width, 3). `quick` takes the smaller network, in half the time."""
    import mitsuba_oidn

    quality = mitsuba_oidn.Quality.Fast if quick else mitsuba_oidn.Quality.High
    return np.asarray(mitsuba_oidn.denoise(np.ascontiguousarray(color), albedo, normal, hdr=True, quality=quality))
