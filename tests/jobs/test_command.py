"""`lookdevpt render` as a farm manager uses it."""

import signal
import subprocess
import sys

import pytest

from lookdevpt.cli.main import main
from tests.support.gltf import write_quads
from tests.support.jobs import wait_until


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ["render", str(write_quads(tmp_path / "quads.glb")), "--size", "32x18", "--spp", "2"]


def exit_code(arguments):
    try:
        return main(arguments)
    except SystemExit as stop:
        return stop.code


def test_slices_make_the_same_frames_as_one_run(command, tmp_path):
    assert main([*command, "--turntable", "3", "-o", "whole/a_##.png"]) == 0
    assert main([*command, "--turntable", "3", "-o", "sliced/a_##.png", "--frames", "2-3"]) == 0
    assert sorted(file.name for file in (tmp_path / "sliced").iterdir()) == ["a_02.png", "a_03.png"]
    assert main([*command, "--turntable", "3", "-o", "sliced/a_##.png", "--frames", "1"]) == 0
    whole, sliced = (
        {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()} for name in ("whole", "sliced")
    )
    assert whole == sliced


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ("-o a.png --turntable 3 --frames 3-2", 2, "rising range"),
        ("-o a.png --turntable 3 --frames 0-2", 2, "rising range"),
        ("-o a.png --turntable 3 --frames 2-4", 1, "has frames 1 to 3"),
        ("-o a.png --frames 1-2", 1, "Without a turntable"),
        ("-o a.png --pivot 1,2", 2, "three numbers"),
        ("-o a.png --cluster farm:port", 2, "not the address"),
        ("-o quads.glb/a.png", 1, "not a folder"),
        ("--resume nowhere", 1, "Add only --cluster or --device"),
        ("", 2, "--output"),
    ],
)
def test_failures_have_exit_codes(command, capsys, flags, code, cause):
    assert exit_code([*command, *flags.split()]) == code
    assert cause in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot ask a process to stop")
def test_a_terminated_render_says_how_to_go_on(command, tmp_path, capsys):
    command += ["--turntable", "40", "--spp", "256", "-o", "#.exr"]
    with subprocess.Popen([sys.executable, "-m", "lookdevpt", *command], stderr=subprocess.PIPE, text=True) as process:
        wait_until((tmp_path / "1.exr").exists)
        process.terminate()
        assert "lookdevpt render --resume" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + signal.SIGTERM
    (folder,), first = tmp_path.glob("*.resume"), (tmp_path / "1.exr").stat()
    assert main(["render", "--resume", str(folder)]) == 0
    assert "Went on from an earlier run" in capsys.readouterr().err
    assert len(list(tmp_path.glob("*.exr"))) == 40 and not folder.exists()
    assert (tmp_path / "1.exr").stat().st_mtime_ns == first.st_mtime_ns
