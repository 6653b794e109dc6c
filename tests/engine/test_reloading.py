import threading

import numpy as np

from lookdevpt.actions.files import Files
from lookdevpt.actions.registry import perform
from lookdevpt.actions.reloading import reload_files
from lookdevpt.actions.workspace import Workspace
from lookdevpt.engine import reloader
from lookdevpt.scene.image_output import write_exr, write_png
from lookdevpt.scene.load import load_scene
from lookdevpt.scene.model import Slot
from lookdevpt.scene.watch import FileWatch
from tests.support.engines import fake_engine
from tests.support.gltf import Gltf, flat, write_quads


def opened(path, *edits):
    workspace = Workspace.of(load_scene(path), gpu=False)
    for name, arguments in edits:
        workspace = perform(workspace, name, arguments).workspace
    return workspace


def test_a_change_is_reported_once_and_only_after_writing_stops(tmp_path):
    watch, file = FileWatch(), tmp_path / "a"
    seen = []
    for content in (None, "1", "12", "12", "12"):
        if content and not (file.exists() and file.read_text() == content):
            file.write_text(content)
        seen.append(watch.changes([str(file)]))
    assert seen == [set(), set(), set(), {str(file)}, set()]


def test_edits_follow_their_material_and_the_rest_follows_the_file(tmp_path):
    path = write_quads(tmp_path / "a.glb", ("Body", "Trim", "Gone"))
    before = opened(
        path,
        ("set_material", {"index": 0, "roughness": 0.1}),
        ("set_material", {"index": 2, "metallic": 1}),
        ("save_material_variant", {"index": 0, "variant": "Gloss"}),
        ("set_camera", {"position": [1, 2, 3]}),
    )
    file = Gltf()
    file.quad(file.material("Trim"))
    file.quad(file.material("Body", color=(1, 0, 0, 1), roughness=0.9))
    outcome = reload_files(before, {str(file.save(path))}, Files())
    look = outcome.workspace.look
    assert [(m.name, m.roughness) for m in look.materials[:2]] == [("Trim", 0.5), ("Body", 0.1)]
    assert look.materials[1].base_color == (1, 0, 0, 1)
    assert [(variant.name, variant.material_index) for variant in look.variants] == [("Gloss", 1)]
    assert look.camera == before.look.camera
    assert "Gone" in outcome.message


def test_a_reload_is_not_unsaved_work(tmp_path):
    before = opened(write_quads(tmp_path / "a.glb"))
    after = reload_files(before, {str(write_quads(tmp_path / "a.glb", ("A", "B")))}, Files()).workspace
    assert (len(after.look.materials), after.dirty) == (3, False)


def test_a_broken_file_leaves_the_scene_in_use(tmp_path):
    path = write_quads(tmp_path / "a.glb")
    before = opened(path)
    path.write_bytes(path.read_bytes()[:50])
    outcome = reload_files(before, {str(path)}, Files())
    assert outcome.workspace.assets is before.assets
    assert "truncated" in outcome.message


def test_environments_and_replacement_textures_reload(tmp_path):
    sky, paint = str(tmp_path / "sky.exr"), str(tmp_path / "paint.png")
    write_exr(sky, np.ones((2, 4, 3)))
    write_png(paint, flat((1, 1, 1)))
    before = opened(
        write_quads(tmp_path / "a.glb"),
        ("set_lighting", {"environmentPath": sky}),
        ("set_material_texture", {"index": 0, "slot": "baseColor", "path": paint}),
    )
    write_exr(sky, np.full((2, 4, 3), 7))
    write_png(paint, flat((9, 9, 9)))
    assets = reload_files(before, {sky, paint}, Files()).workspace.assets
    assert (assets.environment.radiance.max(), assets.override_images[paint].pixels[0, 0, 0]) == (7, 9)
    assert assets.scene is before.assets.scene


def test_a_running_engine_picks_up_a_texture_that_was_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(reloader, "POLL_SECONDS", 0.01)
    file = Gltf()
    file.quad(file.material(pbr={"baseColorTexture": file.texture("late.png")}))
    reloaded = threading.Event()
    with fake_engine(workspace=opened(file.save(tmp_path / "a.glb"))) as engine:
        (finding,) = engine.snapshot.document("diagnostics")["sceneAudit"]["findings"]
        assert finding["kind"] == "missing_texture"
        engine.listen(lambda _: "late.png" in engine.snapshot.notes.get("scene", "") and reloaded.set())
        write_png(tmp_path / "late.png", flat((5, 5, 5)))
        assert reloaded.wait(30)
        assert Slot.BASE_COLOR in engine.snapshot.workspace.assets.scene.materials[0].textures
        assert engine.snapshot.document("diagnostics")["sceneAudit"]["findings"] == []
        assert engine.snapshot.history.can_undo
