"""Opening a scene."""

from dataclasses import replace

from lookdevpt.actions.action import Call, action
from lookdevpt.actions.lighting import ENVIRONMENT_PATH, change_environment
from lookdevpt.errors import LookDevError
from lookdevpt.look.history import Change
from lookdevpt.look.settings import FilePath
from lookdevpt.scene.load import SCENE_SUFFIXES
from lookdevpt.scene.model import Scene


@action(
    "Set Scene",
    "Open a 3D scene file in place of the current one. Its materials and variants replace the current ones, and the "
    "camera moves to its default view; lighting and render settings stay. A file that cannot be read changes nothing. "
    "Next: list_materials, then capture_viewport.",
    {
        "scenePath": FilePath(
            f"The scene ({', '.join(SCENE_SUFFIXES)}) on the renderer's machine: absolute, or relative to the "
            "renderer's working directory."
        ),
        "path": FilePath("Another name for scenePath."),
        "environmentPath": ENVIRONMENT_PATH,
    },
    file_arguments=("scenePath", "path", "environmentPath"),
)
def set_scene(call: Call) -> str:
    path = call.given.get("path") or call.given.get("scenePath")
    if not path:
        raise LookDevError("set_scene needs scenePath. To change only the environment map, use set_lighting.")
    change_environment(call)  # first, since it fails sooner
    open_scene(call, call.files.scene(path))
    call.applied["scenePath"] = call.look.scene_path
    triangles, materials = len(call.scene.geometry.triangles), len(call.scene.materials)
    return f"Opened the scene: {triangles:,} triangles and {materials:,} material{'' if materials == 1 else 's'}."


def open_scene(call: Call, scene: Scene) -> None:
    of_old_scene = ("materials", "materialVariants")
    document = {key: value for key, value in call.workspace.loaded_document.items() if key not in of_old_scene}
    call.workspace = replace(call.workspace, loaded_document=document)
    call.use(scene=scene)
    call.look = call.look.with_scene(scene)
    call.raised |= Change.GEOMETRY | Change.MANUAL_RESET
    call.notes += scene.warnings
