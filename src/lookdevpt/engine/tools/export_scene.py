"""export_scene: the look, for other programs."""

from contextlib import suppress
from pathlib import Path

from lookdevpt.actions.exporting import edited_scene
from lookdevpt.actions.paths import typed_path
from lookdevpt.actions.workspace import Workspace
from lookdevpt.engine.queue import Plan
from lookdevpt.engine.requests import Reply
from lookdevpt.engine.tools.tool import Tool, ToolCall, ToolKind, in_background
from lookdevpt.errors import LookDevError
from lookdevpt.look.changes import Difference
from lookdevpt.look.section import object_schema
from lookdevpt.look.settings import FilePath
from lookdevpt.look.wording import printable
from lookdevpt.scene.gltf.writing.exporter import build_glb, check_glb_replaceable
from lookdevpt.storage import write_atomically

_ARGUMENTS = {"path": FilePath("The .glb file to write. An existing GLB is replaced, unless it is the open scene.")}


def _plan(call: ToolCall) -> Plan:
    workspace = call.studio.snapshot.workspace
    path = Path(typed_path(call.read(_ARGUMENTS).get("path", ""), exact=True))
    if path.suffix.lower() != ".glb" or not path.is_absolute():
        raise LookDevError("path must name a file on this machine that ends in .glb.")
    check_glb_replaceable(path)
    with suppress(OSError):
        if path.samefile(workspace.assets.scene.source):
            raise LookDevError(
                f"{str(path)!r} is the open scene, which would lose its hierarchy and animations. Choose another name."
            )
    change = Difference(printable(f"file {path}"), "to be replaced" if path.exists() else "new", "the scene as a GLB")
    return Plan(lambda: in_background(lambda: _export(call, workspace, path)), lambda: [change])


def _export(call: ToolCall, workspace: Workspace, path: Path) -> Reply:
    notes: list[str] = []
    scene = edited_scene(workspace, call.files, notes)
    glb = build_glb(scene, notes, lambda fraction: call.request.report("Encoding textures", fraction))
    data = glb.to_bytes()
    call.request.report("Writing")
    check_glb_replaceable(path)
    write_atomically(path, data)
    variants = glb.document.get("extensions", {}).get("KHR_materials_variants", {}).get("variants", [])
    counts = {"materials": len(glb.document["materials"]), "variants": len(variants)}
    summary = f"Exported {path}: {len(data) / 1e6:.1f} MB, materials: {counts['materials']}, variants: {len(variants)}."
    return Reply.success(" ".join([summary, *notes]), {"path": str(path), "bytes": len(data), **counts, "notes": notes})


EXPORT_SCENE = Tool(
    "export_scene",
    "Export Scene",
    "Writes the scene as one self-contained GLB for other programs: its geometry, the materials as edited with their "
    "textures, the saved variants (KHR_materials_variants), the camera, and point and spot lights. glTF has no place "
    "for the sun, sky, environment map or exposure: save_project keeps those.",
    object_schema(_ARGUMENTS, required=("path",)),
    ToolKind.MUTATION,
    _plan,
)
