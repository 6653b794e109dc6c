"""A finished picture of a workspace, and its file: what `lookdevpt render` and the Python API share."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lookdevpt.actions.workspace import Workspace
from lookdevpt.errors import LookDevError
from lookdevpt.look.quality import MOST_BOUNCES, MOST_REFERENCE_SAMPLES
from lookdevpt.look.settings import Integer
from lookdevpt.look.viewing import ColorManagement
from lookdevpt.scene.image_output import check_replaceable, write_exr, write_png

DEFAULT_SPP = 64
SPP = Integer("Samples a pixel.", 1, MOST_REFERENCE_SAMPLES, strict=True)
BOUNCES = Integer("Surface hits a path.", 1, MOST_BOUNCES, strict=True)


def render_linear(
    workspace: Workspace, spp: int, bounces: int | None, denoise: bool, progress: Callable[[int], None] | None
) -> NDArray[np.float32]:
    """The reference estimator, on the calling thread. The device must have been selected."""
    from lookdevpt.render.still import render_still

    look = workspace.look
    spp = SPP.read(spp, "spp", [])
    depth = look.quality.ray_budget.static_bounces if bounces is None else BOUNCES.read(bounces, "bounces", [])
    return render_still(look, workspace.assets, spp=spp, bounces=depth, denoise=denoise, progress=progress)


def check_picture_path(path: Path) -> None:
    """Finds out before a long render whether its picture could be written."""
    kind = path.suffix.lower()[1:]
    if kind not in ("png", "exr"):
        raise LookDevError(f"Cannot write {str(path)!r}: the name must end in .png or .exr.")
    check_replaceable(path, kind)
    _check_writable(path)


def _check_writable(path: Path) -> None:
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
    if nearest != path and not nearest.is_dir():
        raise LookDevError(f"Cannot write {str(path)!r}: {str(nearest)!r} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise LookDevError(f"Cannot write {str(path)!r}: {str(nearest)!r} is read-only.")


def write_picture(path: Path, linear: NDArray[np.float32], color: ColorManagement) -> None:
    """An EXR holds the linear light as it is, and a PNG what a display would show of it."""
    from lookdevpt.render.display import tone_map_image

    if path.suffix.lower() == ".exr":
        write_exr(path, linear)
    else:
        write_png(path, tone_map_image(linear, color))
