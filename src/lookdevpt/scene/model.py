"""What importers produce and the renderer consumes: plain arrays in the left-handed, Y-up world."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # (height, width, 4) straight-alpha RGBA, top row first
Vec3 = tuple[float, float, float]
Vec4 = tuple[float, float, float, float]
UvTransform = tuple[float, float, float, float, float, float]  # (a, b, c, d, e, f): u' = au + bv + c, v' = du + ev + f
FindingKind = Literal[
    "missing_texture", "reduced_textures", "ignored_feature", "geometry", "degenerate_geometry", "material"
]

MAX_EMISSION = 1e12  # leaves room to square and sum radiance in 32 bits
MOST_LIGHTS = 10_000
UNMOVED: UvTransform = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Slot(IntEnum):
    """A material's texture slots."""

    BASE_COLOR = 0
    NORMAL = 1
    ROUGHNESS = 2
    METALLIC = 3
    OCCLUSION = 4
    EMISSIVE = 5


class LobeSlot(IntEnum):
    """The further slots of glTF's material extensions, numbered after Slot's. Each multiplies its factor."""

    SPECULAR = 6
    SPECULAR_COLOR = 7  # sRGB
    TRANSMISSION = 8
    THICKNESS = 9
    CLEARCOAT = 10
    CLEARCOAT_ROUGHNESS = 11
    CLEARCOAT_NORMAL = 12
    SHEEN_COLOR = 13  # sRGB
    SHEEN_ROUGHNESS = 14
    ANISOTROPY = 15  # R and G are a direction in the tangent frame, from [0, 1] to [-1, 1]; B is the strength
    IRIDESCENCE = 16
    IRIDESCENCE_THICKNESS = 17  # blends from the least thickness to the greatest


AnySlot = Slot | LobeSlot

COLOR_SLOTS: frozenset[AnySlot] = frozenset(
    {Slot.BASE_COLOR, Slot.EMISSIVE, LobeSlot.SPECULAR_COLOR, LobeSlot.SHEEN_COLOR}
)


class Wrap(IntEnum):
    REPEAT = 0
    CLAMP = 1
    MIRROR = 2


class Image:
    """A decoded texture. The slot that uses it decides whether its colours are sRGB."""

    def __init__(
        self, source: str, pixels: Pixels, linear: bool = False, *, remake: Callable[[], Pixels] | None = None
    ) -> None:
        self.source = source  # a file's path, or "<scene file>#<name>" for an embedded image
        self.linear = linear  # made from floating-point values, so never sRGB, whatever the slot
        self.height, self.width = pixels.shape[:2]
        self.remake = remake
        self._pixels: Pixels | Callable[[], Pixels] = pixels

    @property
    def pixels(self) -> Pixels:
        """After `release`, each reading decodes the image again."""
        held = self._pixels
        return held() if callable(held) else held

    def release(self) -> None:
        """Says that the device has its copy. A very large scene's images then give up theirs."""
        if self.remake is not None:
            self._pixels = self.remake


@dataclass(frozen=True, eq=False)
class EnvironmentMap:
    source: str
    radiance: NDArray[np.float32]  # (height, width, 3) lat-long, linear, finite, non-negative, top row first


@dataclass(frozen=True)
class Texture:
    """An image and the way a slot samples it."""

    image: Image
    channel: int = 0  # which of RGBA a slot of one value reads
    wrap_u: Wrap = Wrap.REPEAT
    wrap_v: Wrap = Wrap.REPEAT
    nearest: bool = False  # magnify without interpolation
    uv_set: int = 0  # 0 reads Geometry.uvs and 1 Geometry.second_uvs
    transform: UvTransform = UNMOVED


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
    unlit: bool = False
    ior: float = 1.5  # at least 1
    specular_color: Vec3 = (1.0, 1.0, 1.0)
    transmission: float = 0.0
    thickness: float = 0.0  # 0 is a thin wall; anything more makes the mesh the boundary of a volume
    attenuation_color: Vec3 = (1.0, 1.0, 1.0)  # what is left of white light after attenuation_distance
    attenuation_distance: float = 0.0  # in scene units; 0 stands for no absorption
    clearcoat: float = 0.0
    clearcoat_roughness: float = 0.0
    clearcoat_normal_strength: float = 1.0
    sheen_color: Vec3 = (0.0, 0.0, 0.0)
    sheen_roughness: float = 0.0
    anisotropy: float = 0.0
    anisotropy_rotation: float = 0.0  # radians, from the tangent toward the bitangent
    iridescence: float = 0.0
    iridescence_ior: float = 1.3
    iridescence_thickness_min: float = 100.0  # nanometres
    iridescence_thickness_max: float = 400.0  # the film's thickness where it has no texture
    textures: Mapping[AnySlot, Texture] = field(default_factory=dict)
    missing_textures: Mapping[AnySlot, str] = field(default_factory=dict)  # named by the file, but not readable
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


@dataclass(frozen=True)
class SourceLight:
    """A light with no size, as KHR_lights_punctual defines it. An emission of 1 is one candela a square unit."""

    name: str
    kind: Literal["point", "spot", "directional"]
    position: Vec3 = (0.0, 0.0, 0.0)
    direction: Vec3 = (0.0, -1.0, 0.0)  # the way the light travels, of unit length
    color: Vec3 = (1.0, 1.0, 1.0)
    intensity: float = 1.0  # irradiance at one unit's distance, or at any distance from a directional light
    range: float = 0.0  # where the light has faded out; 0 for never
    inner_cone: float = 0.0  # radians from the axis
    outer_cone: float = 0.7853981633974483


@dataclass(frozen=True)
class SourceVariant:
    """A named set of material replacements, from KHR_materials_variants."""

    name: str
    replacements: Mapping[int, int]  # from a material that triangles use to the one shown in its place


@dataclass(frozen=True)
class Finding:
    """One line of the scene audit."""

    kind: FindingKind
    message: str  # a sentence for the user
    material: int | None = None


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
    second_uvs: NDArray[np.float32] | None = None  # like uvs; None unless a texture reads them

    @cached_property
    def bounds(self) -> tuple[Vec3, Vec3]:
        (x0, x1), (y0, y1), (z0, z1) = ((float(axis.min()), float(axis.max())) for axis in self.positions.T)
        return (x0, y0, z0), (x1, y1, z1)


@dataclass(frozen=True, eq=False)
class Scene:
    source: str  # the file's path, or "" for the generated launch scene
    geometry: Geometry
    materials: tuple[SourceMaterial, ...]
    cameras: tuple[SourceCamera, ...] = ()
    meters_per_unit: float = 1.0
    lights: tuple[SourceLight, ...] = ()
    variants: tuple[SourceVariant, ...] = ()
    findings: tuple[Finding, ...] = ()  # what the importer skipped or mended, and what looks like a mistake
    files: tuple[str, ...] = ()  # its own file, then those that it names, whether they were found or not

    @property
    def warnings(self) -> tuple[str, ...]:
        """The findings that say that the picture differs from the file."""
        harmless = ("degenerate_geometry", "material")
        return tuple(finding.message for finding in self.findings if finding.kind not in harmless)


@dataclass(frozen=True)
class Assets:
    """The decoded files that a Look names. The renderer uploads again only those whose identity changed."""

    scene: Scene
    environment: EnvironmentMap | None = None
    override_images: Mapping[str, Image] = field(default_factory=dict)  # by the path in the Look; absent if missing
