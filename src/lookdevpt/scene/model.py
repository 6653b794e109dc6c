"""What importers produce and the renderer consumes: plain arrays in the left-handed, Y-up world."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Vec3 = tuple[float, float, float]
Vec4 = tuple[float, float, float, float]


class Slot(IntEnum):
    """A material's texture slots."""

    BASE_COLOR = 0
    NORMAL = 1
    ROUGHNESS = 2
    METALLIC = 3
    OCCLUSION = 4
    EMISSIVE = 5


class Wrap(IntEnum):
    REPEAT = 0
    CLAMP = 1
    MIRROR = 2


@dataclass(frozen=True, eq=False)
class Image:
    """A decoded texture. The slot that uses it decides whether its colours are sRGB."""

    source: str  # a file's path, or "<scene file>#<name>" for an embedded image
    pixels: NDArray[np.uint8]  # (height, width, 4) straight-alpha RGBA, top row first
    linear: bool = False  # made from floating-point values, so never sRGB, whatever the slot


@dataclass(frozen=True, eq=False)
class EnvironmentMap:
    source: str
    radiance: NDArray[np.float32]  # (height, width, 3) lat-long, linear, finite, non-negative, top row first


@dataclass(frozen=True)
class Texture:
    """An image and the way a slot samples it."""

    image: Image
    channel: int = 0  # which of RGBA the roughness, metallic and occlusion slots read
    wrap_u: Wrap = Wrap.REPEAT
    wrap_v: Wrap = Wrap.REPEAT
    nearest: bool = False  # magnify without interpolation


@dataclass(frozen=True)
class SourceMaterial:
    """A material as its file describes it. Colours are linear."""

    name: str
    base_color: Vec4 = (1.0, 1.0, 1.0, 1.0)
    emissive: Vec4 = (0.0, 0.0, 0.0, 1.0)  # colour and strength
    roughness: float = 1.0
    metallic: float = 0.0
    specular: float = 1.0  # scales the dielectric reflection; 0 with no metal is a pure Lambert surface
    occlusion_strength: float = 1.0
    normal_strength: float = 1.0
    alpha_cutoff: float = 0.5
    alpha_masked: bool = False
    alpha_blend: bool = False
    packed_orm: bool = False
    textures: Mapping[Slot, Texture] = field(default_factory=dict)
    missing_textures: Mapping[Slot, str] = field(default_factory=dict)  # named by the file, but not readable
    mesh_count: int = 0


@dataclass(frozen=True)
class SourceCamera:
    """A perspective camera from a file, with angles in radians as in the Look's camera."""

    name: str
    position: Vec3
    yaw: float
    pitch: float
    roll: float = 0.0
    fov_degrees: float = 60.0  # vertical


@dataclass(frozen=True, eq=False)
class Geometry:
    """Every instance flattened into one indexed triangle list in world space. All values are finite."""

    positions: NDArray[np.float32]  # (vertices, 3)
    normals: NDArray[np.float32]  # (vertices, 3), unit length
    # (vertices, 4): unit direction of rising u, and a sign w. With the usual formula for the cross product,
    # w * cross(normal, tangent) points toward falling v, which is up in the image and +Y in a glTF normal map.
    tangents: NDArray[np.float32]
    uvs: NDArray[np.float32]  # (vertices, 2), (0, 0) at the image's top left
    colors: NDArray[np.float32] | None  # (vertices, 4) linear RGBA, or None where all would be 1
    triangles: NDArray[np.uint32]  # (triangles, 3), at least one
    material_indices: NDArray[np.uint32]  # (triangles,)

    @cached_property
    def bounds(self) -> tuple[Vec3, Vec3]:
        (x0, y0, z0), (x1, y1, z1) = self.positions.min(axis=0).tolist(), self.positions.max(axis=0).tolist()
        return (x0, y0, z0), (x1, y1, z1)


@dataclass(frozen=True, eq=False)
class Scene:
    source: str  # the file's path, or "" for the generated launch scene
    geometry: Geometry
    materials: tuple[SourceMaterial, ...]
    cameras: tuple[SourceCamera, ...] = ()
    meters_per_unit: float = 1.0
    warnings: tuple[str, ...] = ()  # what the importer skipped or mended, as sentences for the user


@dataclass(frozen=True)
class Assets:
    """The decoded files that a Look names. The renderer uploads again only those whose identity changed."""

    scene: Scene
    environment: EnvironmentMap | None = None
    override_images: Mapping[str, Image] = field(default_factory=dict)  # by the path in the Look; absent if missing
