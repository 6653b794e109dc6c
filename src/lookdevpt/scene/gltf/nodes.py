"""Walks the node tree of a glTF scene and places its meshes and cameras in the left-handed world."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from lookdevpt.scene import frames
from lookdevpt.scene.frames import Floats
from lookdevpt.scene.gltf.schema import Document, Node, lookup
from lookdevpt.scene.mesh import in_range
from lookdevpt.scene.model import SourceCamera
from lookdevpt.scene.reading import UnreadableError, quoted

MAX_NODE_DEPTH = 1000

_TO_LEFT_HANDED = np.diag([1.0, 1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class PlacedNode:
    node: Node
    to_world: Floats


def place_nodes(document: Document) -> list[PlacedNode]:
    """The default scene's nodes, depth first."""
    placed = []
    seen = set()
    pending = [(index, _TO_LEFT_HANDED, 1) for index in reversed(_roots(document))]
    with np.errstate(all="ignore"):  # a transform that is not finite drops its triangles later
        while pending:
            index, parent_to_world, depth = pending.pop()
            if index in seen:
                raise UnreadableError(f"node {index} is in a cycle or has two parents, but nodes must form a tree")
            if depth > MAX_NODE_DEPTH:
                raise UnreadableError(f"its nodes are nested more than {MAX_NODE_DEPTH:,} deep")
            seen.add(index)
            node = lookup(document.nodes, index, "node")
            to_world = parent_to_world @ _to_parent(node)
            placed.append(PlacedNode(node, to_world))
            pending.extend((child, to_world, depth + 1) for child in reversed(node.children))
    return placed


def _roots(document: Document) -> list[int]:
    if document.scenes:
        return list(dict.fromkeys(lookup(document.scenes, document.scene or 0, "scene").nodes))
    children = {child for node in document.nodes for child in node.children}
    roots = [index for index in range(len(document.nodes)) if index not in children]
    if document.nodes and not roots:
        raise UnreadableError("its nodes are in a cycle, but must form a tree")
    return roots


def _to_parent(node: Node) -> Floats:
    if node.matrix is not None:
        matrix = np.array(node.matrix).reshape(4, 4).T
        matrix[3] = (0, 0, 0, 1)
        return matrix
    x, y, z, w = node.rotation
    norm = x * x + y * y + z * z + w * w
    s = 2 / norm if norm else 0.0  # files round their quaternions, so they are not quite of unit length
    tx, ty, tz = node.translation
    rigid = [
        [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
        [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
        [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
        [0, 0, 0, 1],
    ]
    return np.array(rigid) * (*node.scale, 1)


def read_cameras(
    document: Document, nodes: Iterable[PlacedNode], warn: Callable[[str], None]
) -> tuple[SourceCamera, ...]:
    """The perspective cameras, in the order of the file's camera list."""
    cameras = []
    with_cameras = [(placed.node.camera, placed) for placed in nodes if placed.node.camera is not None]
    for index, placed in sorted(with_cameras, key=lambda pair: pair[0]):
        camera = lookup(document.cameras, index, "camera")
        name = camera.name or placed.node.name or f"Camera {index}"
        if camera.perspective is None:
            warn(f"Skipped the camera {quoted(name)}: only perspective cameras are supported.")
        elif (aimed := _aim(name, placed.to_world, camera.perspective.yfov)) is None:
            warn(f"Skipped the camera {quoted(name)}: its transform or field of view is not usable.")
        else:
            cameras.append(aimed)
    return tuple(cameras)


def _aim(name: str, to_world: Floats, fov: float) -> SourceCamera | None:
    # A glTF camera looks along its own -Z, with +Y up.
    forward, up = frames.unit(np.array([-to_world[:3, 2], to_world[:3, 1]])).astype(np.float64)
    if not (forward.any() and up.any() and in_range(to_world[:3, 3]) and 0 < fov < math.pi):
        return None
    level = math.hypot(forward[0], forward[2])
    pitch = math.atan2(forward[1], level)
    # Looking straight up or down, only the camera's up vector says which way it is turned.
    heading = forward if level > 1e-5 else -up * np.sign(forward[1])
    yaw = math.atan2(heading[0], heading[2])
    level_right = np.array([math.cos(yaw), 0, -math.sin(yaw)])
    roll = math.atan2(up @ level_right, up @ np.cross(forward, level_right))
    x, y, z = to_world[:3, 3].tolist()
    return SourceCamera(name, (x, y, z), yaw, pitch, roll if abs(roll) > 1e-6 else 0.0, math.degrees(fov))
