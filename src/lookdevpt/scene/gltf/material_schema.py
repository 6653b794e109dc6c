"""A glTF material and its extensions, with the specifications' types and defaults."""

from typing import Literal

from pydantic import Field, FiniteFloat

from lookdevpt.scene.gltf.fields import Index, Name, Object, Pair, Rgb, Rgba, absent


class TextureTransform(Object):
    offset: Pair = (0.0, 0.0)
    rotation: FiniteFloat = 0.0
    scale: Pair = (1.0, 1.0)
    tex_coord: Index | None = None


class TextureInfoExtensions(Object):
    transform: TextureTransform = absent(TextureTransform, "KHR_texture_transform")


class TextureInfo(Object):
    index: Index
    tex_coord: Index = 0
    scale: FiniteFloat = 1.0  # of a normal map
    strength: FiniteFloat = 1.0  # of an occlusion map
    extensions: TextureInfoExtensions = absent(TextureInfoExtensions)

    @property
    def uv_set(self) -> int:
        override = self.extensions.transform.tex_coord
        return self.tex_coord if override is None else override


class MetallicRoughness(Object):
    base_color_factor: Rgba = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: TextureInfo | None = None
    metallic_factor: FiniteFloat = 1.0
    roughness_factor: FiniteFloat = 1.0
    metallic_roughness_texture: TextureInfo | None = None


class SpecularGlossiness(Object):
    diffuse_factor: Rgba = (1.0, 1.0, 1.0, 1.0)
    diffuse_texture: TextureInfo | None = None
    specular_factor: Rgb = (1.0, 1.0, 1.0)
    glossiness_factor: FiniteFloat = 1.0
    specular_glossiness_texture: TextureInfo | None = None


class EmissiveStrength(Object):
    emissive_strength: FiniteFloat = 1.0


class Ior(Object):
    ior: FiniteFloat = 1.5


class Specular(Object):
    specular_factor: FiniteFloat = 1.0
    specular_texture: TextureInfo | None = None
    specular_color_factor: Rgb = (1.0, 1.0, 1.0)
    specular_color_texture: TextureInfo | None = None


class Transmission(Object):
    transmission_factor: FiniteFloat = 0.0
    transmission_texture: TextureInfo | None = None


class Volume(Object):
    thickness_factor: FiniteFloat = 0.0
    thickness_texture: TextureInfo | None = None
    attenuation_distance: float = float("inf")
    attenuation_color: Rgb = (1.0, 1.0, 1.0)


class Clearcoat(Object):
    clearcoat_factor: FiniteFloat = 0.0
    clearcoat_texture: TextureInfo | None = None
    clearcoat_roughness_factor: FiniteFloat = 0.0
    clearcoat_roughness_texture: TextureInfo | None = None
    clearcoat_normal_texture: TextureInfo | None = None


class Sheen(Object):
    sheen_color_factor: Rgb = (0.0, 0.0, 0.0)
    sheen_color_texture: TextureInfo | None = None
    sheen_roughness_factor: FiniteFloat = 0.0
    sheen_roughness_texture: TextureInfo | None = None


class Anisotropy(Object):
    anisotropy_strength: FiniteFloat = 0.0
    anisotropy_rotation: FiniteFloat = 0.0
    anisotropy_texture: TextureInfo | None = None


class Iridescence(Object):
    iridescence_factor: FiniteFloat = 0.0
    iridescence_texture: TextureInfo | None = None
    iridescence_ior: FiniteFloat = 1.3
    iridescence_thickness_minimum: FiniteFloat = 100.0
    iridescence_thickness_maximum: FiniteFloat = 400.0
    iridescence_thickness_texture: TextureInfo | None = None


class MaterialExtensions(Object):
    anisotropy: Anisotropy = absent(Anisotropy, "KHR_materials_anisotropy")
    clearcoat: Clearcoat = absent(Clearcoat, "KHR_materials_clearcoat")
    emission: EmissiveStrength = absent(EmissiveStrength, "KHR_materials_emissive_strength")
    ior: Ior = absent(Ior, "KHR_materials_ior")
    iridescence: Iridescence = absent(Iridescence, "KHR_materials_iridescence")
    sheen: Sheen = absent(Sheen, "KHR_materials_sheen")
    specular: Specular = absent(Specular, "KHR_materials_specular")
    specular_glossiness: SpecularGlossiness | None = Field(None, alias="KHR_materials_pbrSpecularGlossiness")
    transmission: Transmission = absent(Transmission, "KHR_materials_transmission")
    unlit: Object | None = Field(None, alias="KHR_materials_unlit")
    volume: Volume = absent(Volume, "KHR_materials_volume")


class Material(Object):
    name: Name = None
    pbr_metallic_roughness: MetallicRoughness = absent(MetallicRoughness)
    normal_texture: TextureInfo | None = None
    occlusion_texture: TextureInfo | None = None
    emissive_texture: TextureInfo | None = None
    emissive_factor: Rgb = (0.0, 0.0, 0.0)
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: FiniteFloat = 0.5
    extensions: MaterialExtensions = absent(MaterialExtensions)
