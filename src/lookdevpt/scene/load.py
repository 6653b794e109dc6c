"""Chooses the importer for a scene file."""

from collections.abc import Callable
from pathlib import Path

from lookdevpt.scene.gltf.importer import import_gltf
from lookdevpt.scene.model import Scene
from lookdevpt.scene.reading import locate, reading

_IMPORTERS: dict[str, Callable[[Path], Scene]] = {".gltf": import_gltf, ".glb": import_gltf}

SCENE_SUFFIXES = tuple(_IMPORTERS)


def load_scene(path: str | Path) -> Scene:
    """Reads a scene file, or raises a LookDevError that names it and the cause."""
    with reading("scene", path):
        file = locate(path, SCENE_SUFFIXES)
        return _IMPORTERS[file.suffix.lower()](file)
