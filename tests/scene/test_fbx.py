import base64

import numpy as np
import pytest

from lookdevpt.scene.load import load_scene
from lookdevpt.scene.model import Slot
from tests.support.dds import dds
from tests.support.gltf import flat, image_bytes
from tests.support.meshes import area, corners, faces_its_normals

# A Z-up file in inches. Its mesh is an L of area 3 in the XY plane, facing up.
FBX = r"""; FBX 7.5.0 project file
FBXHeaderExtension: {
  FBXVersion: 7500
}
GlobalSettings: {
  Properties70: {
    P: "UpAxis", "int", "Integer", "",2
    P: "UpAxisSign", "int", "Integer", "",1
    P: "FrontAxis", "int", "Integer", "",1
    P: "FrontAxisSign", "int", "Integer", "",-1
    P: "CoordAxis", "int", "Integer", "",0
    P: "CoordAxisSign", "int", "Integer", "",1
    P: "UnitScaleFactor", "double", "Number", "",2.54
  }
}
Objects: {
  Geometry: 1, "Geometry::L", "Mesh" {
    Vertices: *18 { a: 2,1,0, 1,1,0, 1,2,0, 0,2,0, 0,0,0, 2,0,0 }
    PolygonVertexIndex: *6 { a: 0,1,2,3,4,-6 }
    LayerElementMaterial: 0 {
      MappingInformationType: "AllSame"
      ReferenceInformationType: "IndexToDirect"
      Materials: *1 { a: 0 }
    }
  }
  Model: 2, "Model::Raised", "Mesh" {
    Properties70: {
      P: "Lcl Translation", "Lcl Translation", "", "A",0,0,5
      P: "GeometricTranslation", "Vector3D", "Vector", "",10,0,0
    }
  }
  Model: 3, "Model::Mirrored", "Mesh" {
    Properties70: {
      P: "ScalingPivot", "Vector3D", "Vector", "",-1,0,0
      P: "Lcl Scaling", "Lcl Scaling", "", "A",-1,1,1
    }
  }
  Model: 4, "Model::Hidden", "Mesh" {
    Properties70: {
      P: "Visibility", "Visibility", "", "A",0
    }
  }
  Material: 5, "Material::Plastic", "" {
    ShadingModel: "phong"
    Properties70: {
      P: "DiffuseColor", "Color", "", "A",1,0.5,0
      P: "DiffuseFactor", "Number", "", "A",0.5
      P: "ShininessExponent", "Number", "", "A",25
      P: "TransparentColor", "Color", "", "A",0.25,0.25,0.25
      P: "TransparencyFactor", "Number", "", "A",1
    }
  }
  Material: 6, "Material::Street", "" {
    ShadingModel: "phong"
  }
  Texture: 7, "Texture::Colour", "" {
    RelativeFilename: "D:\old\colour.png"
    Properties70: {
      P: "Scaling", "Vector", "", "A",2,4,1
    }
  }
  Video: 8, "Video::Colour", "Clip" {
    RelativeFilename: "D:\old\colour.png"
    Content: , "EMBEDDED"
  }
  Texture: 9, "Texture::Packed", "" {
    RelativeFilename: "Textures\Street_Specular.dds"
  }
  Texture: 10, "Texture::Normal", "" {
    RelativeFilename: "Textures\Street_Normal.dds"
  }
}
Connections: {
  C: "OO",2,0
  C: "OO",3,0
  C: "OO",4,0
  C: "OO",1,2
  C: "OO",1,3
  C: "OO",1,4
  C: "OO",6,2
  C: "OO",5,3
  C: "OP",7,6, "DiffuseColor"
  C: "OO",8,7
  C: "OP",9,6, "SpecularColor"
  C: "OP",10,6, "NormalMap"
}
"""


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fbx")
    (folder / "textures").mkdir()
    (folder / "textures/street_specular.dds").write_bytes(image_bytes(flat((0, 100, 255)), "DDS"))
    (folder / "textures/street_normal.dds").write_bytes(dds(83, bytes([128, *[0] * 7, 200, *[0] * 7])))
    cutout = flat((10, 20, 30, 255))
    cutout[0, :, 3] = 0
    text = FBX.replace("EMBEDDED", base64.b64encode(image_bytes(cutout)).decode())
    (folder / "ストリート.fbx").write_text(text, "utf-8-sig", newline="\r\n")
    return load_scene(folder / "ストリート.fbx")


def test_axes_pivots_instances_and_concave_faces(scene):
    geometry = scene.geometry
    raised, mirrored = (corners(geometry)[geometry.material_indices == index].reshape(-1, 3) for index in (0, 1))
    np.testing.assert_allclose([raised.min(axis=0), raised.max(axis=0)], [(10, 5, 0), (12, 5, 2)], atol=1e-6)
    np.testing.assert_allclose([mirrored.min(axis=0), mirrored.max(axis=0)], [(-4, 0, 0), (-2, 0, 2)], atol=1e-6)
    np.testing.assert_allclose(geometry.normals[:, 1], 1)
    assert area(geometry) == pytest.approx(6) and faces_its_normals(geometry)
    assert scene.meters_per_unit == pytest.approx(0.0254)


def test_phong_values(scene):
    plastic = scene.materials[1]
    assert (plastic.name, plastic.base_color, plastic.alpha_blend) == ("Plastic", (0.5, 0.25, 0, 0.75), True)
    assert plastic.roughness == pytest.approx(0.5)


def test_an_embedded_texture_with_alpha_cuts_out(scene):
    street = scene.materials[0]
    texture = street.textures[Slot.BASE_COLOR]
    assert (texture.image.pixels[1, 0].tolist(), street.alpha_masked) == ([10, 20, 30, 255], True)
    assert texture.transform == (2, 0, 0, 0, 4, -3)


def test_bistros_packed_specular_map_and_two_channel_normals(scene):
    street = scene.materials[0]
    roughness, metallic = street.textures[Slot.ROUGHNESS], street.textures[Slot.METALLIC]
    assert [texture.image.pixels[0, 0, texture.channel] for texture in (roughness, metallic)] == [100, 255]
    assert (street.packed_orm, street.roughness, street.metallic, street.occlusion_strength) == (True, 1, 1, 0)
    normal = street.textures[Slot.NORMAL].image.pixels[0, 0, :3] / 127.5 - 1
    np.testing.assert_allclose(normal, (0, -0.57, 0.82), atol=0.02)


def test_blender_writes_the_reciprocal_of_a_textures_scale(tmp_path):
    text = FBX.replace("EMBEDDED", base64.b64encode(image_bytes(flat((1, 2, 3)))).decode())
    (tmp_path / "a.fbx").write_text(text.replace("7500\n", '7500\n  Creator: "Blender (stable FBX IO)"\n'))
    assert load_scene(tmp_path / "a.fbx").materials[0].textures[Slot.BASE_COLOR].transform == (0.5, 0, 0, 0, 0.25, 0.75)
