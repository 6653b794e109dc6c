"""The shading inputs of glTF's material extensions at a hit. A layer that no material of the scene has is None."""

from dataclasses import dataclass

from lookdevpt.render.arrays import Bool, Color, Float, Vector2f, Vector3f, Vector4f, dr, only_where
from lookdevpt.render.shading.patch import Patch
from lookdevpt.render.world.materials import Feature
from lookdevpt.scene.model import LobeSlot


@dataclass
class Glass:
    transmission: Float
    ior: Float
    solid: Bool
    outside: Bool  # the ray came from the side that the vertex normals point to
    clear: Bool  # shadow rays go straight through
    absorption: Color  # per unit of distance inside


@dataclass
class Coat:
    weight: Float
    roughness: Float
    normal: Vector3f


@dataclass
class Fuzz:
    color: Color
    roughness: Float


@dataclass
class Stretch:
    strength: Float
    tangent: Vector3f


@dataclass
class Film:
    weight: Float
    ior: Float
    thickness: Float  # nanometres


@dataclass
class Layers:
    f0: Color | None = None  # a dielectric's head-on reflectance
    glass: Glass | None = None
    coat: Coat | None = None
    fuzz: Fuzz | None = None
    stretch: Stretch | None = None
    film: Film | None = None


def read_layers(patch: Patch, roughness: Float) -> Layers:
    features, layers = patch.stage.materials.features, Layers()
    if Feature.TINT in features:
        layers.f0 = dr.minimum(Color(patch.factors(Feature.TINT)[:3]) * patch.read(LobeSlot.SPECULAR_COLOR).xyz, 1.0)
    if Feature.GLASS in features:
        row = patch.stage.materials.glass(patch.triangle.material, patch.active)
        transmission = row.transmission * patch.read_channel(LobeSlot.TRANSMISSION)
        solid = row.solid & (transmission > 0)
        layers.glass = Glass(transmission, row.ior, solid, patch.outside, row.is_clear(roughness), row.absorption)
    if Feature.COAT in features:
        layers.coat = _coat(patch)
    if Feature.SHEEN in features:
        *color, spread = patch.factors(Feature.SHEEN)[:4]
        tint = patch.read(LobeSlot.SHEEN_COLOR).xyz
        layers.fuzz = Fuzz(Color(color) * tint, spread * patch.read_channel(LobeSlot.SHEEN_ROUGHNESS))
    if Feature.ANISOTROPY in features:
        layers.stretch = _stretch(patch)
    if Feature.FILM in features:
        weight, ior, least, most = patch.factors(Feature.FILM)[:4]
        thickness = dr.lerp(least, most, patch.read_channel(LobeSlot.IRIDESCENCE_THICKNESS))
        weight = dr.select(thickness > 0, weight * patch.read_channel(LobeSlot.IRIDESCENCE), 0.0)
        layers.film = Film(weight, ior, thickness)
    return layers


def _coat(patch: Patch) -> Coat:
    weight, roughness, strength = patch.factors(Feature.COAT)[:3]
    return Coat(
        weight * patch.read_channel(LobeSlot.CLEARCOAT),
        roughness * patch.read_channel(LobeSlot.CLEARCOAT_ROUGHNESS),
        patch.shading_normal(LobeSlot.CLEARCOAT_NORMAL, strength)[0],
    )


def _stretch(patch: Patch) -> Stretch:
    strength, cosine, sine = patch.factors(Feature.ANISOTROPY)[:3]
    texel = patch.read(LobeSlot.ANISOTROPY, otherwise=Vector4f(1, 0.5, 1, 1))

    def tangent() -> Vector3f:
        across, up = patch.tangents()
        given = Vector2f(2.0 * texel.xy - 1.0)
        return across * (cosine * given.x - sine * given.y) + up * (sine * given.x + cosine * given.y)

    return Stretch(strength * texel.z, only_where(strength > 0, tangent, Vector3f(0)))
