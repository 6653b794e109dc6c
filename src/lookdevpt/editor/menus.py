"""The menu bar, its keyboard shortcuts, and the page of controls."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from imgui_bundle import imgui

from lookdevpt.editor import files
from lookdevpt.editor.desk import Desk
from lookdevpt.editor.layout import Layout
from lookdevpt.editor.panels.history import step
from lookdevpt.editor.project import Project
from lookdevpt.editor.ui import theme, widgets
from lookdevpt.editor.viewport.steering import frame_material

_SCALES = (0.8, 1.0, 1.25, 1.5, 2.0)
_MODIFIERS = {"Ctrl": imgui.Key.mod_ctrl, "Shift": imgui.Key.mod_shift}
_CONTROLS = (
    ("Drag", "Orbit"),
    ("Middle drag, or Shift+drag", "Pan"),
    ("Wheel", "Dolly"),
    ("Right drag", "Look around"),
    ("W A S D, E up, Q down", "Fly; faster with Shift"),
    ("Ctrl+drag", "Turn the HDRI, or else the sun"),
    ("Click", "Select a material"),
    ("Double click", "Focus and orbit at that depth"),
    ("Click a slider", "Type a number"),
    ("Right-click a setting", "Reset it, or sweep it on a contact sheet"),
)


@dataclass(frozen=True)
class Command:
    title: str
    keys: str
    run: Callable[[], object]
    enabled: Callable[[], bool] = lambda: True

    @property
    def chord(self) -> int:
        return sum(_MODIFIERS.get(name) or imgui.Key[name.lower()] for name in self.keys.split("+") if name)


class Menus:
    def __init__(self, desk: Desk, project: Project, layout: Layout) -> None:
        self._desk, self._project, self._layout = desk, project, layout
        self._controls_shown = False
        self._opening = (
            Command("Open Project…", "Ctrl+O", lambda: project.choose("project")),
            Command("Open Scene…", "Ctrl+I", lambda: project.choose("scene")),
            Command("Open Environment Map…", "Ctrl+E", lambda: project.choose("environment")),
        )
        self._saving = (
            Command("Save", "Ctrl+S", project.save),
            Command("Save As…", "Ctrl+Shift+S", project.save_as),
            Command("Save Picture…", "Ctrl+P", lambda: files.save_picture(desk)),
            Command("Export Scene as GLB…", "", lambda: files.export_scene(desk)),
        )
        self._editing = (
            Command("Undo", "Ctrl+Z", lambda: step(desk, "undo"), lambda: desk.snapshot.history.can_undo),
            Command("Redo", "Ctrl+Shift+Z", lambda: step(desk, "redo"), lambda: desk.snapshot.history.can_redo),
        )
        self._leaving = (Command("Quit", "Ctrl+Q", project.quit),)
        self._viewing = (
            Command("Frame Scene", "F", lambda: desk.edits.run("fit_camera_to_scene")),
            Command("Frame Material", "Shift+F", lambda: frame_material(desk)),
            Command("Reset View", "Space", lambda: desk.edits.run("reset_camera_view")),
            Command("Wipe Against This Picture", "B", desk.gallery.toggle_wipe),
            Command("Hide or Show Panels", "H", self._toggle_panels),
        )
        self._helping = (Command("Controls", "F1", self._toggle_controls),)
        every = (*self._opening, *self._saving, *self._editing, *self._leaving, *self._viewing, *self._helping)
        self._by_chord = {command.chord: command for command in every if command.keys}
        self._by_chord[imgui.Key.mod_ctrl | imgui.Key.y] = self._editing[1]

    def draw(self) -> None:
        if imgui.begin_main_menu_bar():
            for title, draw in (
                ("Project", self._project_menu),
                ("Edit", lambda: _items(self._editing)),
                ("View", self._view_menu),
                ("Window", self._window_menu),
                ("Help", lambda: _items(self._helping)),
            ):
                if imgui.begin_menu(title):
                    draw()
                    imgui.end_menu()
            imgui.end_main_menu_bar()
        if not (imgui.get_io().want_text_input or imgui.is_popup_open("", imgui.PopupFlags_.any_popup)):
            for chord, command in self._by_chord.items():
                if imgui.is_key_chord_pressed(chord) and command.enabled():
                    command.run()
        if self._controls_shown:
            self._controls()

    def _project_menu(self) -> None:
        _items(self._opening)
        recent = self._desk.preferences.recent
        if imgui.begin_menu("Open Recent", bool(recent)):
            imgui.dummy((widgets.em(22), 0))
            for place, (kind, path) in enumerate(recent):
                if widgets.list_item(f"recent {place}", Path(path).name, False, aside=kind, explained=True):
                    self._project.open(kind, path)
                widgets.tooltip(path)
            imgui.end_menu()
        for commands in (self._saving, self._leaving):
            imgui.separator()
            _items(commands)

    def _view_menu(self) -> None:
        _items(self._viewing)
        imgui.separator()
        if imgui.begin_menu("Interface Size"):
            preferences = self._desk.preferences
            for scale in _SCALES:
                if imgui.menu_item(f"{scale:.0%}", "", preferences.interface_scale == scale)[0]:
                    preferences.interface_scale = scale
            imgui.end_menu()

    def _window_menu(self) -> None:
        closed = self._desk.preferences.closed_panels
        for panel in self._layout.panels:
            if imgui.menu_item(panel.title, "", panel.title not in closed)[0]:
                if panel.title in closed:
                    self._layout.show(panel.title)
                else:
                    closed.add(panel.title)
        imgui.separator()
        if imgui.menu_item_simple("Reset Layout"):
            self._layout.reset()

    def _toggle_panels(self) -> None:
        self._layout.hidden = not self._layout.hidden

    def _toggle_controls(self) -> None:
        self._controls_shown = not self._controls_shown

    def _controls(self) -> None:
        imgui.set_next_window_pos(imgui.get_main_viewport().get_center(), imgui.Cond_.appearing, (0.5, 0.5))
        flags = imgui.WindowFlags_.always_auto_resize | imgui.WindowFlags_.no_docking | imgui.WindowFlags_.no_collapse
        _, kept = imgui.begin("Controls", True, flags | imgui.WindowFlags_.no_saved_settings)
        self._controls_shown = bool(kept)
        for keys, effect in (*_CONTROLS, *((command.keys, command.title) for command in self._viewing)):
            widgets.text(keys, theme.ACCENT)
            imgui.same_line(widgets.em(13))
            widgets.text(effect)
        imgui.end()


def _items(commands: tuple[Command, ...]) -> None:
    for command in commands:
        if imgui.menu_item_simple(command.title, command.keys, False, command.enabled()):
            command.run()
