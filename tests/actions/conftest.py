import pytest

from lookdevpt.actions.workspace import Workspace
from tests.support.workspaces import after, write_image, write_scene


@pytest.fixture(scope="session")
def launched():
    return Workspace.launch(gpu=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, which holds a scene, a sky and two textures."""
    folder = tmp_path / "work"
    write_scene(folder / "table.gltf")
    for name in ("sky.png", "wood.png", "木 目.png"):
        write_image(folder / name)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def table(launched, folder):
    return after(launched, "set_scene", scenePath="table.gltf")
