"""A picture's running totals, which add up across sample ranges and machines. Needs no device."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LAYERS = ("beauty", "alpha", "cutout", "albedo", "normal", "depth", "material_id", "diffuse", "specular")

_COLUMNS = {
    "beauty": slice(0, 3),
    "diffuse": slice(3, 6),
    "specular": slice(6, 9),
    "albedo": slice(9, 12),
    "normal": slice(12, 15),
    "backdrop": slice(15, 18),  # the part of beauty that the background and the shadow catcher gave
    "alpha": slice(18, 19),
    "dropped": slice(19, 20),
    "depth": slice(20, 21),
    "material_id": slice(21, 22),
}
SUMMED = 20  # the later columns are read at each pixel's centre, since a mean of two depths or ids is neither
CHANNELS = 22


@dataclass(frozen=True, eq=False)
class Sums:
    values: NDArray[np.float32]  # (height, width, CHANNELS)
    samples: int  # a pixel

    def __add__(self, other: "Sums") -> "Sums":
        """For disjoint sample ranges of the same Look."""
        values = self.values.copy()
        values[..., :SUMMED] += other.values[..., :SUMMED]
        return Sums(values, self.samples + other.samples)

    def layer(self, name: str) -> NDArray[np.float32]:
        """One of LAYERS, as (height, width, channels).

        `cutout` is RGBA without the background, premultiplied. `depth` runs along the view direction and is 0 on the
        background, where `material_id` is -1. Beauty less diffuse and specular is emission and the background.
        """
        if name == "cutout":
            return np.dstack([np.maximum(self.layer("beauty") - self.layer("backdrop"), 0), self.layer("alpha")])
        columns = _COLUMNS[name]
        layer = self.values[..., columns] / np.float32(max(self.samples, 1) if columns.start < SUMMED else 1)
        return layer.clip(0, 1) if name == "alpha" else layer

    @property
    def dropped_samples(self) -> int:
        """How many were not finite, and were counted as black."""
        return int(self.values[..., _COLUMNS["dropped"]].sum())
