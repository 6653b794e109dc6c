"""Material edits, texture overrides, variants and presets."""

import json
from dataclasses import replace

import pytest

from lookdevpt.actions.presets import list_presets, presets_folder, save_preset
from lookdevpt.actions.workspace import Workspace
from lookdevpt.errors import LookDevError
from lookdevpt.look.materials import Material
from lookdevpt.scene.model import Slot, SourceVariant
from tests.support.workspaces import after, run, write_image


def test_a_material_is_chosen_by_index_before_name(table):
    assert run(table, "set_material", index=0, name="Brass").applied["index"] == 0
    assert run(table, "set_material", index=-1, name="Brass").applied["index"] == 2
    with pytest.raises(LookDevError, match='Did you mean "Lamp Shade"'):
        run(table, "set_material", name="lampshade")
    with pytest.raises(LookDevError, match="by index"):
        run(table, "set_material", roughness=1)


def test_values_left_out_are_not_clamped(table):
    assert after(table, "set_material", index=0, metallic=0.5).look.materials[0].roughness == 0


def test_set_material_applies_its_parts_in_order(table, folder):
    edited = after(table, "set_material", index=0, normalStrength=2, textures={"emissive": "sky.png"})
    textures = {"base color": "wood.png", "normal": "wood.png", "metallic": ""}
    parts = {"clearTextures": [1], "textures": textures, "roughness": 0.9, "preset": "brushed dark metal"}
    final = after(edited, "set_material", index=0, **parts, resetToSource=True)
    material = final.look.materials[0]
    assert (material.name, material.roughness, material.metallic, material.normal_strength) == ("Glaze", 0.9, 1, 1)
    assert material.texture_overrides == (str(folder / "wood.png"), "", None, None, None, None)
    assert list(final.assets.override_images) == [str(folder / "wood.png")]
    assert after(final, "reset_material", index=0).look == table.look


def test_one_texture_is_replaced_hidden_and_restored(table, folder):
    def override(**arguments):
        workspace = after(table, "set_material_texture", index=1, slot="Normal", **arguments)
        return workspace.look.materials[1].texture_overrides[Slot.NORMAL]

    assert override(path="WOOD.PNG") == str(folder / "wood.png")
    assert override(path="wood.png", clear=True) == ""
    assert override(clear=True, resetToSource=True) is None
    (folder / "broken.png").write_text("not a picture")
    for arguments, words in (({}, "one of path"), ({"path": "broken.png"}, "broken.png")):
        with pytest.raises(LookDevError, match=words):
            override(**arguments)


def test_a_texture_is_read_again_only_when_it_is_set_again(table, folder):
    first = after(table, "set_material_texture", index=0, slot=0, path="wood.png")
    path = write_image(folder / "wood.png", (1, 2, 3))
    assert after(first, "set_material", index=0, roughness=0.5).assets is first.assets
    second = after(first, "set_material_texture", index=0, slot=0, path="wood.png")
    assert second.assets.override_images[path].pixels[0, 0].tolist() == [1, 2, 3, 255]


def test_a_variant_brings_back_factors_and_textures(table):
    wooden = after(table, "set_material", index=1, roughness=0.7, textures={"baseColor": "wood.png"})
    saved = after(after(wooden, "save_material_variant", index=1, variantName="wood"), "reset_material", index=1)
    restored = after(saved, "apply_material_variant", variant="wood")
    assert restored.look.materials == wooden.look.materials
    assert list(restored.assets.override_images) == list(wooden.assets.override_images)
    copied = after(saved, "apply_material_variant", index=2, variantIndex=0).look.materials[2]
    assert (copied.name, copied.roughness, copied.textures_from) == ("Brass", 0.7, 1)
    with pytest.raises(LookDevError, match="Material 2 has no variant"):
        run(saved, "apply_material_variant", index=2, variant="wood")


def test_variants_are_replaced_in_place_and_deleted(table):
    for index, name in ((0, "a"), (1, "a"), (0, "b"), (0, "a")):
        table = after(table, "save_material_variant", index=index, variant=name)
    assert [(each.material_index, each.name) for each in table.look.variants] == [(0, "a"), (1, "a"), (0, "b")]
    assert after(table, "delete_material_variant", index=1, variant="a").look.variants == table.look.variants[::2]
    assert after(table, "set_scene", path="table.gltf").look.variants == ()


def test_a_scenes_own_variant_changes_all_of_its_materials(launched):
    scene = replace(launched.assets.scene, variants=(SourceVariant("Night", {0: 2, 1: 3}),))
    materials = after(Workspace.of(scene, gpu=False), "apply_material_variant", variant="Night").look.materials
    assert [each.textures_from for each in materials] == [2, 3, None, None]
    assert [each.name for each in materials] == [each.name for each in scene.materials]
    assert materials[1].roughness == scene.materials[3].roughness


def test_a_saved_preset_is_applied_with_its_textures(table, folder):
    source = after(table, "set_material", index=0, roughness=0.3, textures={"normal": "木 目.png"}).look.materials[0]
    save_preset("Oak", source)
    target = after(table, "set_material", index=1, clearTextures=["emissive"])
    result = after(target, "set_material", index=1, preset="oak")
    assert result.look.materials[1] == source.changed(name="Lamp Shade").with_override(Slot.EMISSIVE, "")
    assert list(result.assets.override_images) == [str(folder / "木 目.png")]


def test_presets_with_like_names_do_not_replace_each_other():
    names = ["a/b", "a b", "../up", "真鍮", "木目"]
    files = [save_preset(name, Material()) for name in [*names, "a b"]]
    assert {file.parent for file in files} == {presets_folder()}
    assert sorted(preset.name for preset in list_presets()[4:]) == sorted(names)


def test_the_originals_presets_are_imported_once(tmp_path, monkeypatch):
    theirs = tmp_path / "D3D12LookDevPT" / "materials"
    texture = write_image(theirs / "maps" / "rust.png")
    (theirs / "rust.json").write_text(json.dumps({"metallic": 7, "textures": {"baseColor": "maps\\rust.png"}}))
    (theirs / "broken.json").write_text("{")
    monkeypatch.setenv("APPDATA", str(tmp_path))
    (preset,) = list_presets()[4:]
    assert (preset.name, preset.category, preset.material.metallic) == ("rust", "User", 1)
    assert preset.material.texture_overrides[Slot.BASE_COLOR] == texture
    (presets_folder() / "rust.json").unlink()
    assert len(list_presets()) == 4
