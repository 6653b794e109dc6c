"""A material as glTF's metallic-roughness model and those of its extensions that the material needs."""

from collections.abc import Iterable

from lookdevpt.scene.gltf.materials import CHANNELS
from lookdevpt.scene.gltf.writing.glb import Json
from lookdevpt.scene.gltf.writing.textures import TextureWriter
from lookdevpt.scene.model import COLOR_SLOTS, AnySlot, LobeSlot, Slot, SourceMaterial
from lookdevpt.scene.reading import clamped

_VECTOR_SLOTS = frozenset({Slot.NORMAL, LobeSlot.CLEARCOAT_NORMAL, LobeSlot.ANISOTROPY})


def needs_tangents(material: SourceMaterial) -> bool:
    return material.anisotropy > 0 or bool(material.textures.keys() & _VECTOR_SLOTS)


def material_json(material: SourceMaterial, textures: TextureWriter) -> Json:
    def maps(**slots: AnySlot | tuple[AnySlot, Json]) -> Json:
        """Those that have a texture, each with any further members."""
        found = {}
        for key, entry in slots.items():
            slot, more = entry if isinstance(entry, tuple) else (entry, {})
            if (texture := material.textures.get(slot)) is None:
                continue
            if slot in COLOR_SLOTS | _VECTOR_SLOTS:
                found[key] = textures.whole(texture, color=slot in COLOR_SLOTS) | more
            else:
                found[key] = textures.channels({CHANNELS.get(slot, 0): texture}) | more
        return found

    m = material
    pbr = {"baseColorFactor": _fractions(m.base_color), "metallicFactor": m.metallic, "roughnessFactor": m.roughness}
    pbr |= maps(baseColorTexture=Slot.BASE_COLOR)
    is_solid = m.transmission > 0 and m.thickness > 0 and not m.unlit
    result: Json = {"name": m.name, "pbrMetallicRoughness": pbr, "doubleSided": not is_solid}
    if m.alpha_masked:
        result |= {"alphaMode": "MASK", "alphaCutoff": m.alpha_cutoff}
    elif m.alpha_blend:
        result["alphaMode"] = "BLEND"
    if m.unlit:
        return result | {"extensions": {"KHR_materials_unlit": {}}}

    factors = {Slot.ROUGHNESS: m.roughness, Slot.METALLIC: m.metallic}
    wanted = {CHANNELS[slot]: m.textures.get(slot) for slot in factors if factors[slot] or slot in m.textures}
    if any(wanted.values()):
        pbr["metallicRoughnessTexture"] = textures.channels(wanted)
    result |= maps(
        normalTexture=(Slot.NORMAL, {"scale": m.normal_strength}),
        occlusionTexture=(Slot.OCCLUSION, {"strength": clamped(m.occlusion_strength)}),
    )

    more: dict[str, Json] = {}
    emission = [max(value, 0.0) * max(m.emissive[3], 0.0) for value in m.emissive[:3]]
    if peak := max(emission):
        result |= {
            "emissiveFactor": [value / max(peak, 1) for value in emission],
            **maps(emissiveTexture=Slot.EMISSIVE),
        }
    if peak > 1:
        more["emissive_strength"] = {"emissiveStrength": peak}
    if m.ior != 1.5:
        more["ior"] = {"ior": m.ior}
    tints = maps(specularTexture=LobeSlot.SPECULAR, specularColorTexture=LobeSlot.SPECULAR_COLOR)
    if tints or m.specular != 1 or m.specular_color != (1, 1, 1):
        color = [max(value, 0.0) for value in m.specular_color]
        more["specular"] = {"specularFactor": m.specular, "specularColorFactor": color, **tints}
    if m.transmission > 0:
        more["transmission"] = {"transmissionFactor": m.transmission, **maps(transmissionTexture=LobeSlot.TRANSMISSION)}
    if is_solid:
        more["volume"] = {"thicknessFactor": m.thickness, **maps(thicknessTexture=LobeSlot.THICKNESS)}
    if is_solid and m.attenuation_distance:
        more["volume"] |= {
            "attenuationColor": _fractions(m.attenuation_color),
            "attenuationDistance": m.attenuation_distance,
        }
    if m.clearcoat > 0:
        more["clearcoat"] = {"clearcoatFactor": m.clearcoat, "clearcoatRoughnessFactor": m.clearcoat_roughness} | maps(
            clearcoatTexture=LobeSlot.CLEARCOAT,
            clearcoatRoughnessTexture=LobeSlot.CLEARCOAT_ROUGHNESS,
            clearcoatNormalTexture=(LobeSlot.CLEARCOAT_NORMAL, {"scale": m.clearcoat_normal_strength}),
        )
    if max(m.sheen_color) > 0:
        more["sheen"] = {"sheenColorFactor": _fractions(m.sheen_color), "sheenRoughnessFactor": m.sheen_roughness}
        more["sheen"] |= maps(sheenColorTexture=LobeSlot.SHEEN_COLOR, sheenRoughnessTexture=LobeSlot.SHEEN_ROUGHNESS)
    if m.anisotropy > 0:
        more["anisotropy"] = {"anisotropyStrength": m.anisotropy, "anisotropyRotation": m.anisotropy_rotation}
        more["anisotropy"] |= maps(anisotropyTexture=LobeSlot.ANISOTROPY)
    if m.iridescence > 0:
        film = more["iridescence"] = {"iridescenceFactor": m.iridescence, "iridescenceIor": m.iridescence_ior}
        film |= maps(
            iridescenceTexture=LobeSlot.IRIDESCENCE, iridescenceThicknessTexture=LobeSlot.IRIDESCENCE_THICKNESS
        )
        film["iridescenceThicknessMaximum"] = m.iridescence_thickness_max
        if "iridescenceThicknessTexture" in film:
            film["iridescenceThicknessMinimum"] = m.iridescence_thickness_min
    return result | ({"extensions": {f"KHR_materials_{name}": each for name, each in more.items()}} if more else {})


def _fractions(values: Iterable[float]) -> list[float]:
    return [clamped(value) for value in values]
