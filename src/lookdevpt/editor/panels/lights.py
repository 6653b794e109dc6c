"""The Lights panel: the file's lights, added ones, and studio rigs."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lookdevpt.actions.lights import KINDS_USING
from lookdevpt.editor.desk import Desk
from lookdevpt.editor.forms import Form
from lookdevpt.editor.ui import controls, theme, widgets
from lookdevpt.editor.viewport.markers import light_route
from lookdevpt.engine.requests import Reply
from lookdevpt.look.settings import Json

_MOST_ROWS = 5
_ADDED: dict[str, Json] = {
    "Rectangle": {"operation": "add", "type": "rectangle"},
    "Point": {"operation": "add", "type": "point"},
    "Spot": {"operation": "add", "type": "spot"},
    "Directional": {"operation": "add", "type": "directional"},
    "Three-Point Rig": {"rig": "three_point"},
    "Softbox Rig": {"rig": "softbox"},
}


def lights_panel(desk: Desk) -> None:
    lights = desk.look.lights
    index = desk.selected_light = max(0, min(desk.selected_light, len(lights) - 1))
    _buttons(desk, index)
    if not lights:
        widgets.note("A new light or rig is placed around the scene as the camera sees it now.")
        return
    with widgets.well("lights", widgets.list_height(min(len(lights), _MOST_ROWS))):
        for row in widgets.visible_rows(len(lights)):
            light = lights[row]
            aside, color = (light.kind, theme.TEXT) if light.enabled else ("muted", theme.MUTED)
            swatch = controls.swatch_of(light.color)
            if widgets.list_item(f"light {row}", light.name, row == index, aside=aside, swatch=swatch, color=color):
                desk.selected_light = row
    light = lights[index]
    form = Form(desk, light, light_route(index))
    form.skip("name", *(key for key, kinds in KINDS_USING.items() if light.kind not in kinds))
    with widgets.scope(f"light {index}"):
        widgets.label("Name")
        if (name := controls.control(light.settings()["name"], light.name)) is not None:
            desk.edits.run("set_light", {"index": index, "newName": name})
        form.rows("enabled", "type", "intensity", "color", "*")


def _buttons(desk: Desk, index: int) -> None:
    def added(reply: Reply) -> None:
        desk.selected_light = len(desk.look.lights) - 1
        desk.edits.announce(reply)

    if widgets.button("Add…", width=widgets.width_beside(3)):
        imgui.open_popup("add light")
    if imgui.begin_popup("add light"):
        for title, arguments in _ADDED.items():
            if imgui.menu_item_simple(title):
                desk.edits.run("set_light", arguments, added)
        imgui.end_popup()
    camera = desk.look.camera
    aimed = {"target": list(camera.focus_point)}
    for icon, name, about, arguments in (
        (icons.ICON_FA_CROSSHAIRS, "Aim", "Aim the light at the point in focus.", aimed),
        (icons.ICON_FA_VIDEO, "Place", "Put the light where the camera is.", aimed | {"position": camera.position}),
        (icons.ICON_FA_TRASH, "Remove", "Remove the light.", {"operation": "remove"}),
    ):
        imgui.same_line()
        if widgets.icon_button(icon, name, about, enabled=bool(desk.look.lights)):
            desk.edits.run("set_light", {"index": index, **arguments})
