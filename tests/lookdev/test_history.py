"""One history for the person and the agents."""

import gc
import weakref

import pytest

from lookdevpt.engine import history
from lookdevpt.engine.requests import Actor
from lookdevpt.engine.settings import AccessMode
from tests.support.engines import call
from tests.support.mcp_wire import eventually
from tests.support.quad import write_quad


def by_person(engine, tool, gesture=None, **arguments):
    reply = engine.submit(tool, arguments, by=Actor.PERSON, gesture=gesture).result(60)
    assert reply.ok, reply.message
    return reply


def edit_history(engine, operation, **arguments):
    return call(engine, "edit_history", operation=operation, **arguments)


def refusal(engine, **arguments):
    reply = engine.submit("edit_history", arguments).result(60)
    assert not reply.ok
    return reply.message


def test_entries_say_who_changed_what(engine):
    by_person(engine, "set_color_management", exposure=1)
    call(engine, "set_camera", fovDegrees=30, roll=0.5)
    assert edit_history(engine, "undo").message == "Undid an edit by the agent: camera.roll: 0 -> 0.5, and 1 more."
    start, first, second = edit_history(engine, "list").data["entries"]
    assert (start["by"], start["summary"]) == (None, "Start")
    assert (first["by"], first["changes"], first["undone"]) == ("person", ["color.exposure: 0 -> 1"], False)
    assert (second["by"], second["tool"], second["changeCount"], second["undone"]) == ("agent", "set_camera", 2, True)


def test_a_drag_is_one_entry_and_so_is_a_batch(engine):
    first_drag, second_drag = object(), object()
    for drag, exposure in [(first_drag, 1), (first_drag, 2), (first_drag, 3), (second_drag, 4), (second_drag, 5)]:
        by_person(engine, "set_color_management", drag, exposure=exposure)
    call(engine, "run_actions", actions=[{"method": "set_camera", "params": {key: 1}} for key in ("yaw", "roll")])
    _, first, second, batch = engine.snapshot.history.entries
    assert (first.summary, second.summary) == ("color.exposure: 0 -> 3", "color.exposure: 3 -> 5")
    assert batch.change_count == 2


def test_what_changes_nothing_is_no_entry_and_keeps_the_redo(engine, tmp_path):
    call(engine, "set_color_management", exposure=1)
    edit_history(engine, "undo")
    call(engine, "reset_accumulation")
    call(engine, "set_color_management", exposure=0)
    call(engine, "save_project_as", path=str(tmp_path / "a.lookdevpt.json"))
    edit_history(engine, "redo")
    drag = object()
    for exposure in (2, 1):
        by_person(engine, "set_color_management", drag, exposure=exposure)
    assert (len(engine.snapshot.history.entries), engine.snapshot.look.color.exposure) == (2, 1)


def test_an_undo_is_drawn(engine):
    call(engine, "set_material", index=0, roughness=1)
    call(engine, "set_material", index=0, roughness=0)
    edit_history(engine, "undo")
    assert call(engine, "capture_viewport").captures[0].pixels[0, 0, 0] == 255


def test_undo_does_not_unsave_and_goes_back_to_the_right_project(engine, tmp_path):
    a, b = (str(tmp_path / f"{name}.lookdevpt.json") for name in "ab")
    call(engine, "save_project_as", path=b)
    call(engine, "set_color_management", exposure=1)
    call(engine, "save_project_as", path=a)
    call(engine, "load_project", path=b)
    states = []
    for operation in ("undo", "undo", "redo", "redo"):
        edit_history(engine, operation)
        states.append((engine.snapshot.project_path, engine.snapshot.dirty))
    assert states == [(a, False), (a, True), (a, False), (b, False)]


def test_a_checkpoint_outlives_its_entry_and_restoring_it_can_be_undone(engine, monkeypatch):
    monkeypatch.setattr(history, "MOST_ENTRIES", 3)
    call(engine, "set_color_management", exposure=-1)
    edit_history(engine, "checkpoint", name="暗い")
    for exposure in range(5):
        call(engine, "set_color_management", exposure=exposure)
    assert len(engine.snapshot.history.entries) == 3
    edit_history(engine, "restore", name="暗い")
    assert engine.snapshot.look.color.exposure == -1
    last_edit = edit_history(engine, "undo").data["currentEntry"]
    assert engine.snapshot.look.color.exposure == 4
    edit_history(engine, "restore", entry=last_edit - 1)
    assert (engine.snapshot.look.color.exposure, engine.snapshot.history.can_redo) == (3, False)


def test_an_agent_cannot_push_out_the_persons_checkpoints(engine):
    by_person(engine, "edit_history", operation="checkpoint", name="mine")
    assert "The person has" in refusal(engine, operation="checkpoint", name="mine")
    for number in range(history.MOST_CHECKPOINTS + 1):
        reply = edit_history(engine, "checkpoint", name=f"try {number}")
    assert '"try 0" was let go' in reply.message
    assert [each.name for each in engine.snapshot.history.checkpoints][:2] == ["mine", "try 1"]


def test_scenes_that_do_not_fit_are_let_go(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MOST_UNUSED_BYTES", 800)  # two of these squares
    scenes = []
    for _ in range(5):
        call(engine, "set_scene", scenePath=str(write_quad(tmp_path / "quad.gltf")))
        scenes.append(weakref.ref(engine.snapshot.workspace.assets.scene))
    assert edit_history(engine, "list").data["undoSteps"] == 2
    eventually(lambda: gc.collect() >= 0 and [bool(scene()) for scene in scenes] == [False, False, True, True, True])


def test_travel_obeys_the_access_mode(engine):
    call(engine, "set_color_management", exposure=1)
    engine.set_access(AccessMode.READ_ONLY, 45)
    edit_history(engine, "list")
    edit_history(engine, "checkpoint", name="bright")
    assert "read_only" in refusal(engine, operation="undo")
    assert "read_only" in refusal(engine, operation="restore", entry=0)
    engine.set_access(AccessMode.CONFIRM, 45)
    with engine.attend():
        request = engine.submit("edit_history", {"operation": "undo"})
        eventually(engine.approvals)
        (approval,) = engine.approvals()
        assert (str(*approval.changes), engine.snapshot.look.color.exposure) == ("color.exposure: 1 -> 0", 1)
        engine.approve(approval.id)
        assert request.result(60).ok
    assert engine.snapshot.look.color.exposure == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "needs operation"),
        ({"operation": "redo"}, "nothing to redo"),
        ({"operation": "undo", "steps": 2}, "only 1 can be undone"),
        ({"operation": "undo", "name": "a"}, "undo takes steps"),
        ({"operation": "checkpoint", "name": " "}, "needs a name"),
        ({"operation": "restore", "name": "a"}, "no checkpoint"),
        ({"operation": "restore", "entry": 7}, "no entry 7"),
    ],
)
def test_refusals_name_the_cause(engine, arguments, words):
    call(engine, "set_color_management", exposure=1)
    assert words in refusal(engine, **arguments)
    assert engine.snapshot.look.color.exposure == 1
