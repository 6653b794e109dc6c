"""Pearson's test that sampled directions follow a density on the sphere."""

import numpy as np
from scipy import stats

ROWS, COLUMNS = 16, 32
SAMPLES = 1 << 17
_FINE = 24  # quadrature points along each side of a cell


def random_points(seed=0):
    return np.random.default_rng(seed).random((2, SAMPLES), np.float32)


def _quadrature():
    """Directions and their solid angles, about the Y axis."""
    polar, azimuth = (np.mgrid[: ROWS * _FINE, : COLUMNS * _FINE] + 0.5) * (np.pi / (ROWS * _FINE))
    directions = np.array([np.sin(polar) * np.sin(azimuth), np.cos(polar), np.sin(polar) * np.cos(azimuth)])
    return directions.reshape(3, -1).astype(np.float32), (np.sin(polar) * (np.pi / (ROWS * _FINE)) ** 2).ravel()


DIRECTIONS, SOLID_ANGLES = _quadrature()


def p_value(directions, densities):
    """`directions` (3, n) are those of the SAMPLES draws that succeeded; `densities` are at DIRECTIONS."""
    x, y, z = directions
    angles = np.arccos(y.clip(-1, 1)), np.arctan2(x, z) % (2 * np.pi)
    observed = np.histogram2d(*angles, (ROWS, COLUMNS), ((0, np.pi), (0, 2 * np.pi)))[0].ravel()
    expected = SAMPLES * (densities * SOLID_ANGLES).reshape(ROWS, _FINE, COLUMNS, _FINE).sum(axis=(1, 3)).ravel()
    ample = expected >= 10
    pooled = (observed[~ample].sum() - expected[~ample].sum()) ** 2 / max(expected[~ample].sum(), 10)
    statistic = ((observed[ample] - expected[ample]) ** 2 / expected[ample]).sum() + pooled
    return stats.chi2.sf(statistic, ample.sum() + 1)
