"""Turns the meshes that a glTF scene uses into mesh parts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from lookdevpt.scene.assemble import MAX_TRIANGLES
from lookdevpt.scene.frames import Floats, Indices
from lookdevpt.scene.gltf.accessors import Accessors
from lookdevpt.scene.gltf.nodes import PlacedNode
from lookdevpt.scene.gltf.schema import Document, Primitive, lookup
from lookdevpt.scene.mesh import MeshPart, used_vertices
from lookdevpt.scene.reading import UnreadableError

_TRIANGLES, _STRIP = 4, 5  # modes below these are points and lines, and the one above is a fan


@dataclass(frozen=True, eq=False)
class PlacedPrimitive:
    primitive: Primitive
    material: int
    transforms: Floats


def place_primitives(
    document: Document, accessors: Accessors, nodes: Iterable[PlacedNode], warn: Callable[[str], None]
) -> list[PlacedPrimitive]:
    """The primitives that have triangles, with their instances. Decodes nothing, so that too many are refused early."""
    instances = defaultdict(list)
    for placed in nodes:
        if placed.node.mesh is not None:
            instances[placed.node.mesh].append(placed.to_world)
            if placed.node.skin is not None:
                warn("Skins are ignored: skinned meshes are shown unposed.")
    primitives = []
    total = 0
    for mesh, matrices in instances.items():
        transforms = np.array(matrices)
        for primitive in lookup(document.meshes, mesh, "mesh").primitives:
            if primitive.targets:
                warn("Morph targets are ignored: meshes are shown in their base shape.")
            if primitive.mode < _TRIANGLES:
                warn("Points and lines are skipped.")
            elif "POSITION" not in primitive.attributes:
                warn("Primitives without positions are skipped.")
            elif count := _count_triangles(primitive, accessors):
                total += count * len(transforms)
                primitives.append(PlacedPrimitive(primitive, _material_index(document, primitive), transforms))
    if total > MAX_TRIANGLES:
        raise UnreadableError(f"it claims {total:,} triangles after instancing, and the limit is {MAX_TRIANGLES:,}")
    return primitives


def _material_index(document: Document, primitive: Primitive) -> int:
    if primitive.material is None:
        return len(document.materials)  # the default material is appended to the file's own
    lookup(document.materials, primitive.material, "material")
    return primitive.material


def _count_triangles(primitive: Primitive, accessors: Accessors) -> int:
    corners = accessors.count(primitive.attributes["POSITION"] if primitive.indices is None else primitive.indices)
    return corners // 3 if primitive.mode == _TRIANGLES else max(corners - 2, 0)


def read_part(placed: PlacedPrimitive, accessors: Accessors) -> MeshPart:
    primitive = placed.primitive
    vertex_count = accessors.checked_count(primitive.attributes["POSITION"], ("VEC3",))
    if primitive.indices is None:
        corners: Indices = np.arange(vertex_count, dtype=np.uint32)
    else:
        corners = accessors.indices(primitive.indices)
        if (highest := int(corners.max())) >= vertex_count:
            raise UnreadableError(f"accessor {primitive.indices} names vertex {highest:,} of only {vertex_count:,}")
    # Primitives often share one pool of vertices, so each takes only those that it uses.
    rows, triangles = used_vertices(_triangulate(corners, primitive.mode), vertex_count)

    def attribute(name: str, *types: str) -> Floats | None:
        return accessors.floats(primitive.attributes[name], types, rows) if name in primitive.attributes else None

    return MeshPart(
        positions=accessors.floats(primitive.attributes["POSITION"], ("VEC3",), rows),
        triangles=triangles,
        material=placed.material,
        normals=attribute("NORMAL", "VEC3"),
        uvs=attribute("TEXCOORD_0", "VEC2"),
        tangents=attribute("TANGENT", "VEC4"),
        colors=attribute("COLOR_0", "VEC3", "VEC4"),
        transforms=placed.transforms,
    )


def _triangulate(corners: Indices, mode: int) -> Indices:
    if mode == _TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    if mode == _STRIP:
        triangles = np.column_stack([corners[:-2], corners[1:-1], corners[2:]])
        triangles[1::2] = triangles[1::2, [0, 2, 1]]
        return triangles
    return np.column_stack([corners[1:-1], corners[2:], np.full(len(corners) - 2, corners[0])])
