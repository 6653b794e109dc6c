"""How two pictures of one size differ."""

import math

import numpy as np
from numpy.typing import NDArray

from lookdevpt.engine.pictures.metering import brief, luminance
from lookdevpt.look.settings import Json

_VISIBLE_FLIP = 0.1


def display_figures(reference: NDArray[np.uint8], test: NDArray[np.uint8], flip: NDArray[np.float32]) -> Json:
    difference = (test[..., :3].astype(np.float32) - reference[..., :3]) / 255
    rmse = math.sqrt(np.square(difference).mean(dtype=np.float64))
    visible = flip > _VISIBLE_FLIP
    figures = {"mean": flip.mean(), "median": np.median(flip), "p95": np.percentile(flip, 95), "max": flip.max()}
    return {
        "flip": {name: brief(value) for name, value in figures.items()},
        "rmse": brief(rmse),
        "psnr": brief(-20 * math.log10(rmse)) if rmse else None,
        "changedShare": brief(visible.mean()),
        "changedRegion": _bounds(visible),
    }


def linear_figures(reference: NDArray[np.float32], test: NDArray[np.float32]) -> Json:
    a, b = reference.astype(np.float64), test.astype(np.float64)
    before, after = luminance(a).mean(), luminance(b).mean()
    return {
        "rmse": brief(math.sqrt(np.square(b - a).mean())),
        "relativeMse": brief((np.square(b - a) / (np.square(a) + 0.01)).mean()),  # Rousselle et al. 2011
        "stopsBrighter": brief(math.log2(after / before)) if before > 0 and after > 0 else None,
    }


def heat_map(errors: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Black at 0, through red and yellow, to white at 1."""
    rgb = np.clip(3 * errors[..., None] - np.arange(3, dtype=np.float32), 0, 1)
    return np.rint(255 * np.dstack([rgb, np.ones_like(errors)])).astype(np.uint8)


def _bounds(mask: NDArray[np.bool_]) -> list[int] | None:
    """Without the outermost hundredth on each side, or specks of noise would make it the whole picture."""
    if not mask.any():
        return None
    ys, xs = np.nonzero(mask)
    (left, top), (right, bottom) = np.percentile([xs, ys], (1, 99), axis=1, method="nearest").tolist()
    return [left, top, right - left + 1, bottom - top + 1]
