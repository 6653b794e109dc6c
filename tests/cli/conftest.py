import argparse
from functools import partial

import pytest

from lookdevpt.cli import launch, viewport
from lookdevpt.cli.options import parse
from lookdevpt.engine.engine import Engine
from tests.support.engines import DEVICE, FakeRenderer


@pytest.fixture
def no_device(monkeypatch, tmp_path):
    """The real start-up, in the test's folder, with a renderer that needs no device."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "select_device", lambda name: DEVICE)
    monkeypatch.setattr(launch, "Engine", partial(Engine, make_renderer=FakeRenderer))


@pytest.fixture
def flags():
    def parsed(*words):
        parser = argparse.ArgumentParser(allow_abbrev=False)
        viewport.add_arguments(parser)
        return parse(parser, words)

    return parsed
