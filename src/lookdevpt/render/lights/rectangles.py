"""The three automatic area lights that D3D12LookDevPT puts in every scene. They light it but are not seen."""

import numpy as np
from numpy.typing import NDArray

from lookdevpt.scene.model import Vec3


def automatic_rectangles(bounds: tuple[Vec3, Vec3]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Corners (6, 3, 3) and colours (6, 3) of their triangles."""
    low, high = np.array(bounds)
    size = np.maximum(high - low, 1.0)
    x, _, z = (low + high) / 2
    width, height = max(0.055 * size[0], 3.0), max(0.05 * size[1], 2.0)
    near = low[2] + 0.16 * size[2]
    left, right = x - 0.17 * size[0], x + 0.12 * size[0]
    rectangles = [  # centre, two sides, colour
        ((left, low[1] + 0.34 * size[1], near), (width, 0, 0), (0, height, 0), (1, 0.74, 0.42)),
        ((right, low[1] + 0.36 * size[1], near), (1.2 * width, 0, 0), (0, 0.9 * height, 0), (0.55, 0.78, 1)),
        ((x, low[1] + 0.48 * size[1], z), (0.08 * size[0], 0, 0), (0, 0, 0.08 * size[2]), (1, 0.82, 0.55)),
    ]  # fmt: skip
    corners, colors = [], []
    for centre, side_a, side_b, color in np.array(rectangles):
        for sign in (1, -1):
            start = centre - sign * (side_a + side_b) / 2
            corners.append([start, start + sign * side_a, start + sign * side_b])
            colors.append(color)
    return np.array(corners), np.array(colors)
