"""Thousands of materials come a page at a time."""

from dataclasses import replace

import pytest

from lookdevpt.actions.workspace import Workspace
from lookdevpt.scene.model import SourceMaterial
from tests.support.engines import call, fake_engine, launch_workspace

NAMES = ["Cafe\u0301 Straße", "ｶﾞﾗｽ", *(f"Brick_{number}" for number in range(1998))]


@pytest.fixture(scope="module")
def city():
    scene = replace(launch_workspace().assets.scene, materials=tuple(map(SourceMaterial, NAMES)))
    with fake_engine(workspace=Workspace.of(scene, gpu=False), scripted=True) as engine:
        yield engine


def test_a_client_of_the_original_gets_all_of_a_bistro_sized_list():
    scene = replace(launch_workspace().assets.scene, materials=tuple(map(SourceMaterial, NAMES[:130])))
    with fake_engine(workspace=Workspace.of(scene, gpu=False), scripted=True) as engine:
        assert [material["name"] for material in call(engine, "list_materials").data["materials"]] == NAMES[:130]


def test_pages_are_small_and_together_hold_every_material_once(city):
    first = call(city, "list_materials")
    assert (first.data["total"], len(first.text) < 60_000, "give offset 32" in first.message) == (2000, True, True)
    assert first.data["materials"][5] == city.snapshot.document("materials/5")
    names, offset = [], 0
    while offset is not None:
        page = call(city, "list_materials", brief=True, offset=offset).data
        names += [material["name"] for material in page["materials"]]
        offset = page.get("nextOffset")
    assert names == NAMES


@pytest.mark.parametrize(
    ("typed", "indices"), [("CAFÉ STRASSE", [0]), ("ガラス", [1]), ("ck_1996", [1998]), (".*", []), ("brik_7", [])]
)
def test_a_name_is_found_as_people_type_it(city, typed, indices):
    assert [material["index"] for material in call(city, "list_materials", name=typed).data["materials"]] == indices
