"""The material table: one row a material, so that an edit changes data and never a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lookdevpt.look.materials import Material
from lookdevpt.render.arrays import Bool, Color, Float, UInt32, dr, read_record, upload
from lookdevpt.render.world.textures import Encoded, TextureSet
from lookdevpt.scene.model import Assets, Slot, SourceMaterial, Texture, Vec3

SRGB_SLOTS = (Slot.BASE_COLOR, Slot.EMISSIVE)
MAX_EMISSION = 1e12  # leaves room to square and sum radiance in 32 bits

_OPAQUE, _MASK, _BLEND = 0.0, 1.0, 2.0

Bindings = dict[Slot, Texture]


@dataclass
class MaterialRow:
    base_color: Color
    alpha: Float
    emission: Color
    roughness: Float
    metallic: Float
    specular: Float
    occlusion_strength: Float
    normal_strength: Float
    alpha_cutoff: Float
    alpha_mode: Float
    handles: list[UInt32]  # by Slot

    def is_opaque(self) -> Bool:
        return self.alpha_mode == _OPAQUE

    def coverage(self, texel_alpha: Float) -> Float:
        """The chance that a ray stops at the surface."""
        alpha = texel_alpha * self.alpha
        masked = dr.select(alpha >= self.alpha_cutoff, Float(1), Float(0))
        return dr.select(self.is_opaque(), 1.0, dr.select(self.alpha_mode == _MASK, masked, dr.clip(alpha, 0.0, 1.0)))


@dataclass
class MaterialTable:
    factors: Float
    handles: UInt32

    def row(self, index: UInt32, active: Bool = True) -> MaterialRow:
        f = read_record(self.factors, index, 16, active)
        return MaterialRow(
            Color(f[0:3]), f[3], Color(f[4:7]), f[7], f[8], f[9], f[10], f[11], f[12], f[13],
            read_record(self.handles, index, 8, active)[: len(Slot)],
        )  # fmt: skip


def bind_textures(material: Material, source: SourceMaterial, assets: Assets) -> Bindings:
    """The texture that each slot really reads, after overrides and ORM packing."""
    bound = dict(source.textures)
    for slot, path in zip(Slot, material.texture_overrides, strict=True):
        if path in assets.override_images:
            bound[slot] = Texture(assets.override_images[path])
        elif path is not None:
            bound.pop(slot, None)
    if material.packed_orm:
        for slot, channel in ((Slot.OCCLUSION, 0), (Slot.METALLIC, 2), (Slot.ROUGHNESS, 1)):
            if Slot.ROUGHNESS in bound:
                bound[slot] = replace(bound[Slot.ROUGHNESS], channel=channel)
            else:
                bound.pop(slot, None)
    return bound


def images_of(bindings: Sequence[Bindings]) -> list[Encoded]:
    used = (Encoded(texture.image, slot in SRGB_SLOTS) for bound in bindings for slot, texture in bound.items())
    return list(dict.fromkeys(used))


def emission_of(material: Material, intensity: float) -> Vec3:
    *color, strength = material.emissive
    red, green, blue = (min(max(value, 0.0) * max(strength, 0.0) * intensity, MAX_EMISSION) for value in color)
    return red, green, blue


def is_cutout(material: Material) -> bool:
    return material.alpha_masked or material.alpha_blend


def build_material_table(
    materials: Sequence[Material],
    sources: Sequence[SourceMaterial],
    bindings: Sequence[Bindings],
    textures: TextureSet,
    emissive_intensity: float,
) -> MaterialTable:
    factors, handles = [], []
    for material, source, bound in zip(materials, sources, bindings, strict=True):
        mode = _MASK if material.alpha_masked else _BLEND if material.alpha_blend else _OPAQUE
        factors.append((
            *material.base_color, *emission_of(material, emissive_intensity), material.roughness, material.metallic,
            material.specular, material.occlusion_strength, material.normal_strength, material.alpha_cutoff, mode, 0, 0,
        ))  # fmt: skip
        handles.append([textures.handle(bound[s], s in SRGB_SLOTS) if s in bound else 0 for s in Slot] + [0, 0])
    return MaterialTable(upload(Float, factors), upload(UInt32, handles))
