"""Measurements of a loaded scene's geometry."""

import numpy as np


def corners(geometry):
    return geometry.positions[geometry.triangles].astype(np.float64)


def area_normals(geometry):
    """Each triangle's normal by its winding, twice as long as its area."""
    a, b, c = corners(geometry).transpose(1, 0, 2)
    return np.cross(b - a, c - a)


def area(geometry):
    return np.linalg.norm(area_normals(geometry), axis=1).sum() / 2


def faces_its_normals(geometry):
    return bool(((area_normals(geometry) * geometry.normals[geometry.triangles[:, 0]]).sum(axis=1) > 0).all())
