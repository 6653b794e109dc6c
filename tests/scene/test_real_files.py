import re

import numpy as np
import pytest

from lookdevpt.scene.images import load_environment, load_image
from lookdevpt.scene.load import load_scene
from lookdevpt.scene.model import Slot
from tests.support.gltf import Gltf


def test_every_scene_has_its_published_triangle_count(shared):
    table = (shared / "assets/README.md").read_text("utf-8")
    counts = {
        name: int(count.replace(",", ""))
        for name, count in re.findall(r"(?m)^\| `(\S+)`[^|]*\|[^|]*\| ([\d,]+) \|", table)
    }
    assert len(counts) >= 20
    for name, count in counts.items():
        scene = load_scene(shared / "assets" / name)
        assert (len(scene.geometry.triangles), scene.warnings) == (count, ()), name


def test_every_texture_and_environment_decodes(shared):
    images = {path.name: load_image(path).pixels for path in (shared / "assets/textures").iterdir()}
    assert all(pixels[..., :3].std() > 5 for pixels in images.values())
    assert images["rgb32_rle.tga"][..., 3].min() == 255
    np.testing.assert_allclose(
        np.median(np.linalg.norm(images["bc5_dx10.dds"][..., :3] / 127.5 - 1, axis=2)), 1, atol=0.02
    )
    peaks = [load_environment(path).radiance.max() for path in sorted((shared / "assets/hdri").iterdir())]
    assert peaks == pytest.approx([64256, 100], rel=0.02)


def test_a_basis_texture_inside_a_glb(shared, tmp_path):
    ktx2 = shared / "assets/textures/thorn_uastc.ktx2"
    file = Gltf()
    file.quad(file.material(pbr={"baseColorTexture": file.texture(ktx2.read_bytes())}))
    file.document["textures"] = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]
    file.document["extensionsRequired"] = ["KHR_texture_basisu"]
    image = load_scene(file.save(tmp_path / "a.glb")).materials[0].textures[Slot.BASE_COLOR].image
    np.testing.assert_array_equal(image.pixels, load_image(ktx2).pixels)
