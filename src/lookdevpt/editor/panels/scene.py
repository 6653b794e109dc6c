"""The Scene panel: the files in use, what they hold, and what the importer found."""

from pathlib import Path

from imgui_bundle import imgui

from lookdevpt.editor.desk import Desk
from lookdevpt.editor.project import Project
from lookdevpt.editor.ui import theme, widgets

_MOST_FINDINGS = 100


def scene_panel(desk: Desk, project: Project) -> None:
    scene, summary = desk.assets.scene, desk.snapshot.document("scene/summary")
    if widgets.section("Files"):
        for name, path, otherwise in (
            ("Project", desk.snapshot.project_path, "Not saved"),
            ("Scene", desk.look.scene_path, "Preview object"),
            ("Environment", desk.look.environment_path, "Procedural sky"),
        ):
            widgets.readout(name, Path(path).name or otherwise, theme.TEXT if path else theme.MUTED, path=path)
        if widgets.button("Open Scene…", width=widgets.share(1)):
            project.choose("scene")
    if widgets.section("Contents"):
        for name in ("triangles", "vertices", "meshes", "materials", "textures"):
            widgets.readout(name.title(), f"{summary[name]:,}")
        widgets.readout("Emissive", f"{summary['emissiveTriangleLights']:,} triangles")
        sides = (f"{high - low:.3g}" for low, high in zip(*scene.geometry.bounds, strict=True))
        widgets.readout("Size", " \u00d7 ".join(sides))
        widgets.readout("Unit", f"{scene.meters_per_unit:g} m")
    if scene.cameras and widgets.section("Cameras"):
        for index in widgets.visible_rows(len(scene.cameras)):
            camera = scene.cameras[index]
            if widgets.list_item(f"camera {index}", camera.name or f"Camera {index}", False):
                pose = {"position": list(camera.position), "yaw": camera.yaw, "pitch": camera.pitch}
                desk.edits.run("set_camera", pose | {"roll": camera.roll, "fovDegrees": camera.fov_degrees})
    if scene.findings and widgets.section(f"Findings ({len(scene.findings)})###Findings"):
        for index, finding in enumerate(scene.findings[:_MOST_FINDINGS]):
            widgets.note(
                finding.message, theme.LABEL if finding.kind in ("material", "degenerate_geometry") else theme.WARNING
            )
            if finding.material is not None and imgui.text_link(f"Select the material##{index}"):
                desk.edits.run("set_material_view", {"selectedMaterial": finding.material})
                desk.wanted_panel = "Material"
            imgui.separator()
        if len(scene.findings) > _MOST_FINDINGS:
            widgets.note(f"And {len(scene.findings) - _MOST_FINDINGS} more.")
