import numpy as np
import pytest

from lookdevpt.scene.load import load_scene
from lookdevpt.scene.model import LobeSlot, Slot, Wrap
from tests.support.gltf import flat, image_bytes
from tests.support.meshes import area, faces_its_normals

SQUARE = "v 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
FACE = "f 1/1 2/2 3/3 4/4\n"

RAMP = np.repeat(np.tile(np.arange(0, 256, 4)[None, :, None], (64, 1, 1)), 3, axis=2)
HOLES = np.where(RAMP > 128, 255, 0)
IMAGES = {"red brick.png": flat((200, 0, 0)), "ramp.png": RAMP, "holes.png": HOLES, "normal.png": flat((140, 128, 250))}
LIBRARY = r"""
newmtl Plain
Kd 0.1 0.2 0.3 # a comment
Ke 4
Ns 250
d 0.5
newmtl Leaf
Kd 0 0 0
map_Kd -s 2 3 1 -o 0.25 0 -clamp on .\Red Brick.PNG
map_d -s 2 3 1 -o 0.25 0 holes.png
newmtl Bumpy
bump -bm 0.5 ramp.png
map_Ks ramp.png
map_Ns ramp.png
newmtl Normal mapped
map_Bump normal.png
newmtl Pbr
Pr 0.25
Pm 1
Pc 0.5
Ni 1.7
newmtl Glass
illum 7
Tf 0.5 1 1
newmtl Lost
Kd 0.5 0 0
map_Kd gone.png
"""


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("obj")
    (folder / "looks").mkdir()
    for name, pixels in IMAGES.items():
        (folder / "looks" / name).write_bytes(image_bytes(pixels))
    (folder / "looks" / "my looks.mtl").write_text(LIBRARY, "utf-8-sig", newline="\r\n")
    names = ["Lost", "Glass", "Pbr", "Normal mapped", "Bumpy", "Leaf", "Plain", "Undefined"]
    text = "mtllib looks\\My Looks.mtl\n" + SQUARE + FACE + "".join(f"usemtl {name}\n{FACE}" for name in names)
    (folder / "a.obj").write_text(text)
    return load_scene(folder / "a.obj")


@pytest.fixture
def materials(scene):
    return {material.name: material for material in scene.materials}


def test_the_default_material_comes_first_and_then_the_library(scene):
    names = ["DefaultMaterial", "Plain", "Leaf", "Bumpy", "Normal mapped", "Pbr", "Glass", "Lost", "Undefined"]
    assert [material.name for material in scene.materials] == names
    assert scene.geometry.material_indices[::2].tolist() == [0, 7, 6, 5, 4, 3, 2, 1, 8]
    assert ["Undefined" in scene.warnings[0], "gone.png" in scene.warnings[1]] == [True, True]


def test_z_and_v_are_flipped(scene):
    geometry = scene.geometry
    assert geometry.bounds == ((0, 0, -1), (1, 1, -1))
    np.testing.assert_array_equal(geometry.uvs, geometry.positions[:, :2] * (1, -1) + (0, 1))
    np.testing.assert_array_equal(geometry.normals[0], (0, 0, -1))


def test_values(materials):
    plain, pbr, glass = materials["Plain"], materials["Pbr"], materials["Glass"]
    assert (plain.base_color, plain.emissive, plain.roughness) == ((0.1, 0.2, 0.3, 0.5), (4, 4, 4, 1), 0.5)
    assert plain.alpha_blend
    assert (pbr.roughness, pbr.metallic, pbr.clearcoat, pbr.ior) == (0.25, 1, 0.5, 1.7)
    assert (glass.transmission, glass.base_color, glass.thickness) == (1, (0.5, 1, 1, 1), 1)
    assert materials["Lost"].base_color == (0.5, 0, 0, 1)


def test_an_opacity_map_joins_the_colour_map(materials):
    leaf = materials["Leaf"]
    texture = leaf.textures[Slot.BASE_COLOR]
    assert (leaf.base_color, leaf.alpha_masked, texture.wrap_u) == ((1, 1, 1, 1), True, Wrap.CLAMP)
    assert texture.image.pixels[0, [0, -1]].tolist() == [[200, 0, 0, 0], [200, 0, 0, 255]]
    assert texture.transform == (2, 0, 0.25, 0, 3, -2)


def test_a_bump_map_is_heights_unless_it_holds_normals(materials):
    bumpy = materials["Bumpy"]
    x, y, z, _ = bumpy.textures[Slot.NORMAL].image.pixels[8, -1]  # where the ramp tiles, it falls to the right
    assert (x > 135, abs(y - 127.5) < 1, z > 240, bumpy.normal_strength) == (True, True, True, 0.5)
    assert bumpy.textures[Slot.ROUGHNESS].image.pixels[0, 0, 0] == 255
    assert LobeSlot.SPECULAR in bumpy.textures and not bumpy.packed_orm
    assert materials["Normal mapped"].textures[Slot.NORMAL].image.pixels[0, 0].tolist() == [140, 128, 250, 255]


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_with_every_quirk(tmp_path, newline):
    dart = "v 0 0 0 1 0 0\nv 4 0 0 1 0 0\nv 1 1 0 1 0 0\nv 0 4 0 1 0 0\n"
    text = dart + "vt 0.5\nmtllib\ng\no\ns\n\tusemtl  façade\nf -4/1/1 -3/1/1 \\\n-2/1/1 -1/1/1\nf 1 2 99\nl 1 2"
    (tmp_path / "a.obj").write_text(text, "utf-8-sig", newline=newline)
    (tmp_path / "A.MTL").write_text("newmtl façade\nKd 0 1 0\n", "utf-8")
    scene = load_scene(tmp_path / "a.obj")
    assert area(scene.geometry) == 4 and faces_its_normals(scene.geometry)
    assert scene.geometry.colors[0].tolist() == [1, 0, 0, 1]
    assert (scene.materials[1].name, scene.materials[1].base_color) == ("façade", (0, 1, 0, 1))
    assert [finding.kind for finding in scene.findings] == ["ignored_feature", "geometry"]
