"""The parts of a glTF 2.0 document that are read, with the specification's types and defaults."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat
from pydantic.alias_generators import to_camel

from lookdevpt.scene.reading import UnreadableError

T = TypeVar("T")

Index = Annotated[int, Field(ge=0, lt=2**53)]
# JSON can spell half a surrogate pair, which nothing downstream could encode.
Name = Annotated[str | None, AfterValidator(lambda name: name and name.encode(errors="replace").decode())]
IndexType = Literal[5121, 5123, 5125]


def lookup(items: Sequence[T], index: int, kind: str) -> T:
    if index >= len(items):
        raise UnreadableError(f"it refers to {kind} {index}, which it does not define")
    return items[index]


class Object(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Buffer(Object):
    uri: str | None = None
    byte_length: Index


class BufferView(Object):
    buffer: Index
    byte_offset: Index = 0
    byte_length: Index
    byte_stride: Index | None = None


class SparseValues(Object):
    buffer_view: Index
    byte_offset: Index = 0


class SparseIndices(SparseValues):
    component_type: IndexType


class Sparse(Object):
    count: Index
    indices: SparseIndices
    values: SparseValues


class Accessor(Object):
    buffer_view: Index | None = None
    byte_offset: Index = 0
    component_type: int
    normalized: bool = False
    count: Index
    type: str
    sparse: Sparse | None = None


class Image(Object):
    name: Name = None
    uri: str | None = None
    buffer_view: Index | None = None


class Sampler(Object):
    mag_filter: int | None = None
    wrap_s: int | None = None
    wrap_t: int | None = None


class Texture(Object):
    sampler: Index | None = None
    source: Index | None = None


class TextureInfo(Object):
    index: Index
    tex_coord: Index = 0
    scale: FiniteFloat = 1.0  # of a normal map
    strength: FiniteFloat = 1.0  # of an occlusion map
    extensions: dict[str, Any] | None = None


class MetallicRoughness(Object):
    base_color_factor: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: TextureInfo | None = None
    metallic_factor: FiniteFloat = 1.0
    roughness_factor: FiniteFloat = 1.0
    metallic_roughness_texture: TextureInfo | None = None


class EmissiveStrength(Object):
    emissive_strength: FiniteFloat = 1.0


class Specular(Object):
    specular_factor: FiniteFloat = 1.0
    specular_texture: TextureInfo | None = None
    specular_color_factor: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = (1.0, 1.0, 1.0)
    specular_color_texture: TextureInfo | None = None


class MaterialExtensions(Object):
    specular: Specular = Field(default_factory=Specular, alias="KHR_materials_specular")
    emission: EmissiveStrength = Field(default_factory=EmissiveStrength, alias="KHR_materials_emissive_strength")


class Material(Object):
    name: Name = None
    pbr_metallic_roughness: MetallicRoughness = Field(default_factory=MetallicRoughness)
    normal_texture: TextureInfo | None = None
    occlusion_texture: TextureInfo | None = None
    emissive_texture: TextureInfo | None = None
    emissive_factor: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = (0.0, 0.0, 0.0)
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: FiniteFloat = 0.5
    extensions: MaterialExtensions = Field(default_factory=MaterialExtensions)


class Primitive(Object):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Annotated[int, Field(ge=0, le=6)] = 4
    targets: list[Any] | None = None


class Mesh(Object):
    primitives: list[Primitive]


class Perspective(Object):
    yfov: FiniteFloat


class Camera(Object):
    name: Name = None
    perspective: Perspective | None = None


class Node(Object):
    name: Name = None
    children: tuple[Index, ...] = ()
    mesh: Index | None = None
    camera: Index | None = None
    skin: Index | None = None
    matrix: Annotated[list[float], Field(min_length=16, max_length=16)] | None = None
    translation: tuple[float, float, float] = (0.0, 0.0, 0.0)
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)


class Scene(Object):
    nodes: tuple[Index, ...] = ()


# Stopping at a list's first error keeps a file of a million bad entries from costing a million messages.
Items = Annotated[list[T], Field(default_factory=list, fail_fast=True)]


class Document(Object):
    extensions_used: Items[str]
    scene: Index | None = None
    scenes: Items[Scene]
    nodes: Items[Node]
    meshes: Items[Mesh]
    cameras: Items[Camera]
    materials: Items[Material]
    textures: Items[Texture]
    samplers: Items[Sampler]
    images: Items[Image]
    accessors: Items[Accessor]
    buffer_views: Items[BufferView]
    buffers: Items[Buffer]
    animations: Items[Any]
