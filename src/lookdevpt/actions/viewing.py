"""What the viewport shows, at which size and in which colours."""

from lookdevpt.actions.action import Call, action
from lookdevpt.actions.lighting import note_missing_map
from lookdevpt.look.debug_views import DEBUG_VIEWS
from lookdevpt.look.history import Change
from lookdevpt.look.lighting import Lighting
from lookdevpt.look.ocio import resolve_view, views
from lookdevpt.look.viewing import DISPLAY_PRESETS, ColorManagement, Display, View

_FOCUS = ("selectedMaterial", "focusMode")


@action(
    "Set View",
    "Show a debug view (base colour, normals, roughness, the denoiser's buffers and so on) in place of the finished "
    "picture, or return to it with debugView 0. To capture several at once, use capture_debug_pack.",
    {**View.settable(without=_FOCUS), **Lighting.settings("environmentEnabled")},
)
def set_view(call: Call) -> str:
    before = call.look.view.debug_view
    call.update("view", "lighting")
    note_missing_map(call)
    if "environmentEnabled" in call.given:
        call.raised |= Change.LIGHT
    call.restart_accumulation = call.look.view.debug_view != before
    return f"The view is {DEBUG_VIEWS[call.look.view.debug_view].label}."


@action(
    "Set Material View",
    "Select a material, and optionally darken all the others to see where it is in the picture. Set focusMode back to "
    "normal before judging the look.",
    View.settings(*_FOCUS),
)
def set_material_view(call: Call) -> str:
    call.update("view")
    return f"Material {call.look.view.selected_material} is selected, with focus mode {call.look.view.focus_mode}."


@action(
    "Set Color Management",
    "Set how rendered light becomes display colours. Use exposure to brighten or darken the whole picture without "
    "changing the lights. Arguments left out keep their values, which get_state shows under view.",
    ColorManagement.settable(),
)
def set_color_management(call: Call) -> str:
    if "ocioDisplay" in call.given:  # another display has other views
        call.given.setdefault("ocioView", "")
    call.update("color")
    color = call.look.color
    if color.tone_mapper == "ocio" or call.given.get("ocioDisplay") or call.given.get("ocioView"):
        display, view = resolve_view(color.ocio_display, color.ocio_view)
        call.data |= {"ocio": {"display": display, "view": view, "views": views()}}
        if color.tone_mapper != "ocio":
            call.notes.append("The OpenColorIO view shows only with toneMapper ocio.")
    return "Set the colour management."


@action(
    "Set Display Resolution",
    "Set the size of the rendered picture and of captures, by preset or in pixels. width and height win over preset; "
    "with no arguments it is 1080p. A smaller picture converges sooner.",
    Display.settable(),
    command=True,
)
def set_display_resolution(call: Call) -> str:
    given = call.given or {"preset": "1080p"}
    if "width" in given and "height" in given:
        given.pop("preset", None)
    elif "preset" in given:
        width, height = DISPLAY_PRESETS[given["preset"]]
        given = {"width": width, "height": height} | given
    display = call.look.display.updated(given)
    call.look = call.look.changed(display=display)
    call.applied = display.values(("width", "height"))
    call.data = {"target": {"preset": list(DISPLAY_PRESETS).index(display.preset), **call.applied}}
    return f"The picture is {display.width} x {display.height}."
