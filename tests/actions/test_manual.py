"""The manual says what the code does."""

import re
import runpy
from pathlib import Path

from tests.support.workspaces import run

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current():
    generated = runpy.run_path(str(DOCS / "make_reference.py"))["page"]()
    is_current = (DOCS / "reference.md").read_text(encoding="utf-8") == generated
    assert is_current, "run: python docs/make_reference.py"


def test_the_example_project_loads(launched, folder):
    example = re.search(r"```json\n(.*?)```", (DOCS / "projects.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    (folder / "example.json").write_text(example)
    outcome = run(launched, "load_project", path="example.json")
    look = outcome.workspace.look
    assert (outcome.notes, look.materials[2].metallic, look.camera.fov_degrees) == ((), 1, 35)
    assert not look.lighting.procedural_area_lights
