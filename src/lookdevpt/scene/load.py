"""Chooses the importer for a scene file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from lookdevpt.scene.fbx.importer import import_fbx
from lookdevpt.scene.gltf.importer import import_gltf
from lookdevpt.scene.model import Scene
from lookdevpt.scene.obj.importer import import_obj
from lookdevpt.scene.reading import locate, reading
from lookdevpt.scene.usd.importer import import_usd

_IMPORTERS: dict[str, Callable[[Path], Scene]] = {
    ".gltf": import_gltf,
    ".glb": import_gltf,
    ".fbx": import_fbx,
    ".obj": import_obj,
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), import_usd),
}

SCENE_SUFFIXES = tuple(_IMPORTERS)


def load_scene(path: str | Path) -> Scene:
    """Reads a scene file, or raises a LookDevError that names it and the cause."""
    # Files hold infinities and NaNs. They flow through to the assembly, which drops them with a finding.
    with reading("scene", path), np.errstate(all="ignore"):
        file = locate(path, SCENE_SUFFIXES)
        return _IMPORTERS[file.suffix.lower()](file)
