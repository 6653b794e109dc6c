import base64
import math

import numpy as np
import pytest

from lookdevpt.errors import LookDevError
from lookdevpt.scene.load import load_scene
from lookdevpt.scene.model import LobeSlot, Slot, Wrap
from tests.support.gltf import Gltf, flat, image_bytes


@pytest.fixture
def load(tmp_path):
    return lambda file: load_scene(file.save(tmp_path / "scene.glb"))


def test_materials_keep_their_order_and_the_default_comes_last(load):
    file = Gltf()
    file.material("Unused")
    file.quad(file.add("materials"))
    file.quad()
    materials = load(file).materials
    assert [(m.name, m.mesh_count) for m in materials] == [("Unused", 0), ("Material 1", 1), ("Material 2", 1)]
    assert (materials[2].metallic, materials[2].roughness, materials[2].base_color) == (1, 1, (1, 1, 1, 1))


def test_core_slots_samplers_and_factors(load):
    file = Gltf()
    packed = file.texture(flat((10, 20, 30)), wrapS=33071, wrapT=33648, magFilter=9728)
    file.quad(
        file.material(
            pbr={"metallicRoughnessTexture": packed},
            occlusionTexture=packed | {"strength": 0.5},
            normalTexture=file.texture(flat((128, 128, 255))) | {"scale": -2},
            emissiveFactor=[1, 0.5, 0],
            alphaMode="MASK",
            alphaCutoff=0.25,
            extensions={"KHR_materials_emissive_strength": {"emissiveStrength": 8}},
        )
    )
    material = load(file).materials[0]
    textures = [material.textures[slot] for slot in (Slot.OCCLUSION, Slot.ROUGHNESS, Slot.METALLIC)]
    assert [texture.image.pixels[0, 0, texture.channel] for texture in textures] == [10, 20, 30]
    assert len({texture.image for texture in textures}) == 1
    assert (textures[0].wrap_u, textures[0].wrap_v, textures[0].nearest) == (Wrap.CLAMP, Wrap.MIRROR, True)
    assert (material.occlusion_strength, material.normal_strength, material.emissive) == (0.5, -2, (8, 4, 0, 1))
    assert (material.alpha_masked, material.alpha_blend, material.alpha_cutoff) == (True, False, 0.25)


@pytest.mark.parametrize(
    ("extension", "key", "field", "value"),
    [
        ("ior", "ior", "ior", 2.4),
        ("specular", "specularFactor", "specular", 0.3),
        ("specular", "specularColorFactor", "specular_color", (2, 0.5, 0.1)),
        ("transmission", "transmissionFactor", "transmission", 0.9),
        ("volume", "thicknessFactor", "thickness", 3),
        ("volume", "attenuationDistance", "attenuation_distance", 7),
        ("volume", "attenuationColor", "attenuation_color", (0.1, 0.2, 0.3)),
        ("clearcoat", "clearcoatFactor", "clearcoat", 0.6),
        ("clearcoat", "clearcoatRoughnessFactor", "clearcoat_roughness", 0.2),
        ("sheen", "sheenColorFactor", "sheen_color", (0.3, 0.2, 0.1)),
        ("sheen", "sheenRoughnessFactor", "sheen_roughness", 0.4),
        ("anisotropy", "anisotropyStrength", "anisotropy", 0.7),
        ("anisotropy", "anisotropyRotation", "anisotropy_rotation", -2),
        ("iridescence", "iridescenceFactor", "iridescence", 0.8),
        ("iridescence", "iridescenceIor", "iridescence_ior", 1.8),
        ("iridescence", "iridescenceThicknessMinimum", "iridescence_thickness_min", 50),
        ("iridescence", "iridescenceThicknessMaximum", "iridescence_thickness_max", 900),
        ("unlit", "extras", "unlit", True),
    ],
)
def test_extension_factors(load, extension, key, field, value):
    file = Gltf()
    file.quad(file.material(extensions={f"KHR_materials_{extension}": {key: value}}))
    file.document["extensionsRequired"] = [f"KHR_materials_{extension}"]
    assert getattr(load(file).materials[0], field) == value


@pytest.mark.parametrize(
    ("extension", "key", "slot", "channel"),
    [
        ("specular", "specularTexture", LobeSlot.SPECULAR, 3),
        ("specular", "specularColorTexture", LobeSlot.SPECULAR_COLOR, 0),
        ("transmission", "transmissionTexture", LobeSlot.TRANSMISSION, 0),
        ("volume", "thicknessTexture", LobeSlot.THICKNESS, 1),
        ("clearcoat", "clearcoatTexture", LobeSlot.CLEARCOAT, 0),
        ("clearcoat", "clearcoatRoughnessTexture", LobeSlot.CLEARCOAT_ROUGHNESS, 1),
        ("clearcoat", "clearcoatNormalTexture", LobeSlot.CLEARCOAT_NORMAL, 0),
        ("sheen", "sheenColorTexture", LobeSlot.SHEEN_COLOR, 0),
        ("sheen", "sheenRoughnessTexture", LobeSlot.SHEEN_ROUGHNESS, 3),
        ("anisotropy", "anisotropyTexture", LobeSlot.ANISOTROPY, 0),
        ("iridescence", "iridescenceTexture", LobeSlot.IRIDESCENCE, 0),
        ("iridescence", "iridescenceThicknessTexture", LobeSlot.IRIDESCENCE_THICKNESS, 1),
    ],
)
def test_extension_textures(load, extension, key, slot, channel):
    file = Gltf()
    file.quad(file.material(extensions={f"KHR_materials_{extension}": {key: file.texture(flat((1, 2, 200, 4)))}}))
    assert {slot: texture.channel for slot, texture in load(file).materials[0].textures.items()} == {slot: channel}


def test_specular_glossiness_keeps_its_reflectance(load):
    file = Gltf()
    legacy = {
        "diffuseFactor": [0.2, 0.3, 0.4, 1],
        "specularFactor": [1, 0.5, 0.04],
        "glossinessFactor": 0.5,
        "specularGlossinessTexture": file.texture(flat((255, 200, 100, 204))),
    }
    file.quad(file.material(metallic=1, extensions={"KHR_materials_pbrSpecularGlossiness": legacy}))
    material = load(file).materials[0]
    roughness = material.textures[Slot.ROUGHNESS]
    assert (material.base_color, material.metallic) == ((0.2, 0.3, 0.4, 1), 0)
    assert ((material.ior - 1) / (material.ior + 1)) ** 2 * np.array(material.specular_color) == pytest.approx(
        [1, 0.5, 0.04]
    )
    assert material.roughness * roughness.image.pixels[0, 0, roughness.channel] / 255 == pytest.approx(1 - 0.5 * 0.8)
    assert material.textures[LobeSlot.SPECULAR_COLOR].image.pixels[0, 0, :3].tolist() == [255, 200, 100]


def test_a_texture_transform_scales_then_turns_then_moves(load):
    file = Gltf()
    transform = {"offset": [0, 1], "rotation": math.pi / 2, "scale": [0.5, 2], "texCoord": 1}
    color = file.texture(flat((1, 2, 3))) | {"extensions": {"KHR_texture_transform": transform}}
    file.quad(file.material(pbr={"baseColorTexture": color}))
    texture = load(file).materials[0].textures[Slot.BASE_COLOR]
    # Counter-clockwise in an image whose v runs down takes +u to -v.
    assert texture.transform == pytest.approx((0, 2, 0, -0.5, 0, 1))
    assert texture.uv_set == 1


def test_a_webp_source_wins_over_the_fallback(load):
    file = Gltf()
    webp = image_bytes(flat((0, 200, 0)), "WEBP", lossless=True)
    source = file.add("images", uri="data:image/webp;base64," + base64.b64encode(webp).decode())
    color = file.texture(flat((200, 0, 0)))
    file.document["textures"][0]["extensions"] = {"EXT_texture_webp": {"source": source}}
    file.quad(file.material(pbr={"baseColorTexture": color}))
    assert load(file).materials[0].textures[Slot.BASE_COLOR].image.pixels[0, 0].tolist() == [0, 200, 0, 255]


def test_primitives_that_share_a_material_can_vary_apart(load):
    file = Gltf()
    plain, red = file.material("Plain"), file.material("Red", pbr={"baseColorTexture": file.texture(flat((255, 0, 0)))})
    file.document["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "Sport"}, {"name": "Stock"}]}}
    mappings = [{"material": red, "variants": [0]}, {"material": plain, "variants": [1]}]
    varying = file.primitive(material=plain, extensions={"KHR_materials_variants": {"mappings": mappings}})
    file.node(mesh=file.mesh(file.primitive(material=plain), varying))
    scene = load(file)
    assert scene.geometry.material_indices.tolist() == [0, 0, 3, 3]
    assert [(variant.name, variant.replacements) for variant in scene.variants] == [
        ("Sport", {3: 1}),
        ("Stock", {3: 3}),
    ]
    assert scene.materials[3].name == "Plain"
    assert Slot.BASE_COLOR in scene.materials[red].textures


def test_an_unknown_extension_is_reported_or_refused_by_name(load):
    file = Gltf()
    file.quad()
    file.document["extensionsUsed"] = ["ACME_fur"]
    assert load(file).warnings == ("The glTF extension 'ACME_fur' is not supported and is ignored.",)
    file.document["extensionsRequired"] = ["ACME_fur"]
    with pytest.raises(LookDevError, match=r"requires.*ACME_fur"):
        load(file)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"color": (1, 1, 1, 1)}, "snow"),
        ({"color": (0.05, 0.05, 0.05, 1), "metallic": 1}, "darker"),
        ({"metallic": 0.5}, "metallic value of 0.5"),
        ({"extensions": {"KHR_materials_ior": {"ior": 9}}}, "diamond"),
        ({"color": (0.5, 0.5, 0.5, 0), "alphaMode": "BLEND"}, "invisible"),
    ],
)
def test_implausible_values_are_found_but_are_not_warnings(load, fields, words):
    file = Gltf()
    file.quad(file.material("Fine"))
    file.quad(file.material("Odd", **fields))
    scene = load(file)
    (finding,) = scene.findings
    assert (finding.kind, finding.material, scene.warnings) == ("material", 1, ())
    assert words in finding.message
