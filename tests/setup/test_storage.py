import os
import stat
import sys

import pytest

from lookdevpt import storage
from lookdevpt.errors import LookDevError

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")


def test_variables_move_the_per_user_folders(private_home, monkeypatch):
    monkeypatch.delenv("LOOKDEVPT_CACHE")
    assert (storage.config_dir(), storage.state_dir()) == (private_home, private_home)
    assert storage.cache_dir() == private_home / "cache"
    monkeypatch.delenv("LOOKDEVPT_HOME")
    assert "lookdevpt" in storage.config_dir().parts


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    storage.write_atomically(tmp_path / "new/a.json", b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(LookDevError, match=r"a\.json.*no space left"):
        storage.write_atomically(tmp_path / "new/a.json", b"new")
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == [b"old"]


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(LookDevError, match="it is a folder"):
        storage.write_atomically(tmp_path, b"")


@posix_only
def test_modes_and_links_survive(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    storage.write_atomically(target, b"secret", private=True)
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    target.chmod(0o640)
    link.symlink_to(target)
    storage.write_atomically(link, b"new")
    assert (link.is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (True, b"new", 0o640)


@pytest.mark.parametrize("reference", ["Maps/Wall.png", "maps\\WALL.PNG", "maps/../MAPS/wall.png"])
def test_files_are_found_in_any_spelling(tmp_path, reference):
    storage.write_atomically(tmp_path / "Maps/Wall.png", b"x")
    assert storage.find_file(reference, tmp_path).samefile(tmp_path / "Maps/Wall.png")


@pytest.mark.parametrize("reference", ["", ".", "gone", "a\0b", "x" * 5000, "https://example.invalid/a"], ids=len)
def test_what_is_not_a_file_is_not_found(tmp_path, reference):
    assert storage.find_file(reference, tmp_path) is None


def test_a_writer_that_fails_midway_leaves_the_old_file_and_no_draft(tmp_path):
    folder = tmp_path / "out"
    storage.write_atomically(folder / "turn.mp4", b"old")
    with pytest.raises(KeyError), storage.replacing(folder / "turn.mp4") as file:
        file.write(b"new")
        raise KeyError
    assert {each.name: each.read_bytes() for each in folder.iterdir()} == {"turn.mp4": b"old"}


def test_a_signature_counts_only_in_its_place(tmp_path):
    (file := tmp_path / "notes.glb").write_bytes(b"my: glTF notes")
    storage.refuse_other_kinds(file, b"glTF", "a GLB file", offset=4)
    with pytest.raises(LookDevError, match="is not a GLB file"):
        storage.refuse_other_kinds(file, b"glTF", "a GLB file")
