"""The line at the foot of the window: the picture's progress, an agent's latest edit, the project, and the server."""

from datetime import UTC, datetime, timedelta

from imgui_bundle import ImVec4, imgui
from imgui_bundle import icons_fontawesome_6 as icons

from lookdevpt.editor import files, running
from lookdevpt.editor.desk import Desk
from lookdevpt.editor.layout import Layout
from lookdevpt.editor.ui import theme, widgets
from lookdevpt.engine.requests import Actor

_RECENT = timedelta(seconds=10)
_SEPARATOR = "   ·   "


def draw_status_bar(desk: Desk, layout: Layout) -> None:
    flags = imgui.WindowFlags_.no_scrollbar | imgui.WindowFlags_.no_saved_settings | imgui.WindowFlags_.menu_bar
    viewport, height = imgui.get_main_viewport(), imgui.get_frame_height()
    if (
        imgui.internal.begin_viewport_side_bar("status", viewport, imgui.Dir.down, height, flags)
        and imgui.begin_menu_bar()
    ):
        server, color = _server(desk)
        project = f"{widgets.shortened(files.project_name(desk), widgets.em(14))}{' (unsaved)' * desk.snapshot.dirty}"
        right = imgui.get_window_width() - imgui.calc_text_size(server + project).x - widgets.em(2.6)
        widgets.line(_progress(desk), theme.LABEL, width=right - widgets.em(1.5))
        _agents_edit(desk, right - widgets.em(1.5))
        imgui.same_line(right)
        widgets.text(project, theme.MUTED)
        imgui.same_line(0, widgets.em(1.4))
        widgets.text(server, color)
        if imgui.is_item_clicked():
            layout.show("MCP Server")
        imgui.end_menu_bar()
    imgui.end()


def _progress(desk: Desk) -> str:
    status = desk.snapshot.status
    samples = f"{status.accumulated_samples:,} sample{'s' * (status.accumulated_samples != 1)}"
    (width, height), (full_width, full_height) = status.render_size, status.output_size
    size = f"{width} \u00d7 {height}" + (f" of {full_width} \u00d7 {full_height}" if width != full_width else "")
    parts = [f"{samples}, converged" if status.converged else samples]
    if "pipeline" in status.timings:
        parts.append(f"{running.duration(status.timings['pipeline'])} a frame")
    parts += [size, running.mode(desk.look, status).name, desk.snapshot.device.api]
    return _SEPARATOR.join(
        [*parts, *(f"Job {job.id}: {job.fraction:.0%}" for job in desk.jobs if job.state == "running")]
    )


def _agents_edit(desk: Desk, right: float) -> None:
    entry = desk.snapshot.history.current
    if entry.by is Actor.AGENT and datetime.now(UTC) - entry.time < _RECENT:
        imgui.same_line(0, widgets.em(2))
        words = f"{icons.ICON_FA_ROBOT}  {entry.summary}"
        widgets.line(words, theme.ACCENT, width=right - imgui.get_cursor_pos_x())


def _server(desk: Desk) -> tuple[str, ImVec4]:
    if desk.approvals:
        return f"{icons.ICON_FA_BELL}  {len(desk.approvals)} waiting for approval", theme.WARNING
    if desk.snapshot.server.running:
        return f"{icons.ICON_FA_PLUG}  MCP on", theme.GOOD
    return f"{icons.ICON_FA_PLUG}  MCP off", theme.MUTED
