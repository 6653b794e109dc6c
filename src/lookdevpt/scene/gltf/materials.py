"""Reads glTF's metallic-roughness materials."""

from collections.abc import Callable, Mapping

from lookdevpt.scene.gltf import schema
from lookdevpt.scene.gltf.container import Container
from lookdevpt.scene.gltf.schema import Document, lookup
from lookdevpt.scene.gltf.textures import MissingImage, decode_images
from lookdevpt.scene.model import Image, Slot, SourceMaterial, Texture, Wrap
from lookdevpt.scene.reading import quoted

_CHANNELS = {Slot.ROUGHNESS: 1, Slot.METALLIC: 2}
_WRAPS: dict[int | None, Wrap] = {33071: Wrap.CLAMP, 33648: Wrap.MIRROR}
_NEAREST = 9728
_MAX_EMISSION = 1e12
_IDENTITY_TRANSFORM = {"offset": [0, 0], "rotation": 0, "scale": [1, 1], "texCoord": 0}


def read_materials(
    container: Container, mesh_counts: Mapping[int, int], warn: Callable[[str], None]
) -> tuple[SourceMaterial, ...]:
    """The file's materials, then glTF's default one. Those that no mesh uses are read without their images."""
    document = container.document
    materials = [*document.materials, schema.Material()]
    slots = [_slots(material) if index in mesh_counts else {} for index, material in enumerate(materials)]
    sources = (lookup(document.textures, info.index, "texture").source for used in slots for info in used.values())
    images = decode_images(container, (source for source in sources if source is not None), warn)

    converted = []
    for index, material in enumerate(materials):
        name = material.name or f"Material {index}"
        specular = material.extensions.specular
        if specular.specular_texture or specular.specular_color_texture or specular.specular_color_factor != (1, 1, 1):
            warn("Of KHR_materials_specular only the factor is used: its colour and textures are ignored.")
        textures, missing = _bind(document, slots[index], images, name, warn)
        converted.append(_convert(material, name, textures, missing, mesh_counts.get(index, 0)))
    return tuple(converted)


def _slots(material: schema.Material) -> dict[Slot, schema.TextureInfo]:
    pbr = material.pbr_metallic_roughness
    slots = {
        Slot.BASE_COLOR: pbr.base_color_texture,
        Slot.NORMAL: material.normal_texture,
        Slot.ROUGHNESS: pbr.metallic_roughness_texture,
        Slot.METALLIC: pbr.metallic_roughness_texture,
        Slot.OCCLUSION: material.occlusion_texture,
        Slot.EMISSIVE: material.emissive_texture,
    }
    return {slot: info for slot, info in slots.items() if info is not None}


def _bind(
    document: Document,
    slots: Mapping[Slot, schema.TextureInfo],
    images: Mapping[int, Image | MissingImage],
    material_name: str,
    warn: Callable[[str], None],
) -> tuple[dict[Slot, Texture], dict[Slot, str]]:
    textures, missing = {}, {}
    for slot, info in slots.items():
        subject = f"The {slot.name.lower().replace('_', ' ')} texture of {quoted(material_name)}"
        texture = document.textures[info.index]
        if texture.source is None:
            warn(f"{subject} is left out: it has no PNG or JPEG image.")
            missing[slot] = f"texture {info.index}"
            continue
        image = images[texture.source]
        if isinstance(image, MissingImage):
            missing[slot] = image.reference
            continue
        if info.tex_coord != 0:
            warn(f"{subject} asks for UV set {info.tex_coord}, but is read with set 0.")
        if _is_transformed(info):
            warn(f"{subject} has a texture transform, which is ignored.")
        sampler = schema.Sampler() if texture.sampler is None else lookup(document.samplers, texture.sampler, "sampler")
        wrap_u, wrap_v = (_WRAPS.get(mode, Wrap.REPEAT) for mode in (sampler.wrap_s, sampler.wrap_t))
        textures[slot] = Texture(image, _CHANNELS.get(slot, 0), wrap_u, wrap_v, sampler.mag_filter == _NEAREST)
    return textures, missing


def _is_transformed(info: schema.TextureInfo) -> bool:
    transform = (info.extensions or {}).get("KHR_texture_transform")
    return isinstance(transform, dict) and any(
        transform.get(key, identity) != identity for key, identity in _IDENTITY_TRANSFORM.items()
    )


def _convert(
    material: schema.Material, name: str, textures: dict[Slot, Texture], missing: dict[Slot, str], mesh_count: int
) -> SourceMaterial:
    pbr = material.pbr_metallic_roughness
    red, green, blue, alpha = map(_clamp, pbr.base_color_factor)
    strength = material.extensions.emission.emissive_strength
    emissive = [_clamp(value * strength, _MAX_EMISSION) for value in material.emissive_factor]
    return SourceMaterial(
        name=name,
        base_color=(red, green, blue, alpha),
        emissive=(emissive[0], emissive[1], emissive[2], 1.0),
        roughness=_clamp(pbr.roughness_factor),
        metallic=_clamp(pbr.metallic_factor),
        specular=_clamp(material.extensions.specular.specular_factor),
        occlusion_strength=_clamp(material.occlusion_texture.strength) if material.occlusion_texture else 1.0,
        normal_strength=material.normal_texture.scale if material.normal_texture else 1.0,
        alpha_cutoff=_clamp(material.alpha_cutoff),
        alpha_masked=material.alpha_mode == "MASK",
        alpha_blend=material.alpha_mode == "BLEND",
        textures=textures,
        missing_textures=missing,
        mesh_count=mesh_count,
    )


def _clamp(value: float, highest: float = 1.0) -> float:
    return min(max(value, 0.0), highest)
