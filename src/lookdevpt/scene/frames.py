"""Normals and tangents for meshes that lack them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Indices = NDArray[np.integer]

UP = np.array([0.0, 1.0, 0.0], np.float32)


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def unit(vectors: Floats) -> Floats:
    """Unit vectors in single precision; zero where the input is zero or not finite."""
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=np.float64))
        units = (vectors / lengths[..., None]).astype(np.float32)
    units[~(np.isfinite(lengths) & (lengths > 0))] = 0
    return units


def is_zero(units: Floats) -> NDArray[np.bool_]:
    return dot(units, units) == 0


def face_normals(positions: Floats, triangles: Indices) -> Floats:
    """Unit normals by the right-hand rule; zero for a triangle with no area."""
    return unit(np.cross(*_edges(positions, triangles)))


def smooth_normals(positions: Floats, triangles: Indices) -> Floats:
    """At each vertex, the area-weighted mean of its triangles' normals."""
    normals = unit(_sum_at_vertices(np.cross(*_edges(positions, triangles)), triangles, len(positions)))
    normals[is_zero(normals)] = UP
    return normals


def face_tangents(positions: Floats, normals: Floats, uvs: Floats, triangles: Indices) -> tuple[Floats, Floats]:
    """Each triangle's direction of rising u, as long as its area, and its tangent sign. Both are 0 if undefined."""
    e1, e2 = _edges(positions, triangles)
    (du1, dv1), (du2, dv2) = (edge.T[..., None] for edge in _edges(uvs, triangles))
    orientation = np.sign(du1 * dv2 - du2 * dv1)
    area_normals = np.cross(e1, e2)
    directions = unit((e1 * dv2 - e2 * dv1) * orientation) * np.sqrt(dot(area_normals, area_normals))[:, None]
    # cross(dP/du, dP/dv) is the area normal over the UV determinant, and the bitangent points against dP/dv.
    shading_normals = normals[triangles[:, 0]] + normals[triangles[:, 1]] + normals[triangles[:, 2]]
    return directions, -orientation[:, 0] * np.sign(dot(area_normals, shading_normals))


def smooth_tangents(normals: Floats, triangles: Indices, directions: Floats, signs: Floats) -> Floats:
    """Vertex tangents from the result of `face_tangents`."""
    sums = _sum_at_vertices(np.column_stack([directions, signs]), triangles, len(normals))
    return np.column_stack([perpendicular(sums[:, :3], normals), np.where(sums[:, 3] < 0, -1, 1).astype(np.float32)])


def perpendicular(vectors: Floats, normals: Floats) -> Floats:
    """Unit vectors at right angles to the normals: nearest to `vectors`, or any where those give no direction."""
    units = unit(vectors)
    across = units - normals * dot(units, normals)[..., None]
    lost = dot(across, across) < 1e-6
    if lost.any():
        least_aligned_axes = np.eye(3, dtype=np.float32)[np.abs(normals[lost]).argmin(axis=-1)]
        across[lost] = np.cross(normals[lost], least_aligned_axes)
    return unit(across)


def _edges(values: Floats, triangles: Indices) -> tuple[Floats, Floats]:
    # Double precision, so that products of very small or very large edges neither vanish nor overflow.
    origin = values[triangles[:, 0]].astype(np.float64)
    return values[triangles[:, 1]] - origin, values[triangles[:, 2]] - origin


def _sum_at_vertices(face_values: Floats, triangles: Indices, vertex_count: int) -> Floats:
    corners = triangles.ravel().astype(np.intp)
    return np.column_stack([np.bincount(corners, np.repeat(column, 3), vertex_count) for column in face_values.T])
