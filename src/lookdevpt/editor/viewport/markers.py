"""What is drawn over the picture while the Lights or the Inspector panel is in view."""

import math

from imgui_bundle import ImVec2, imgui

from lookdevpt.editor.desk import Desk
from lookdevpt.editor.edits import Route
from lookdevpt.editor.ui import theme, widgets
from lookdevpt.editor.viewport import navigation
from lookdevpt.editor.viewport.placement import Placement
from lookdevpt.editor.viewport.steering import shown_camera
from lookdevpt.look.camera import Camera, combined, dot
from lookdevpt.look.lights import Light
from lookdevpt.scene.model import Vec3

_MOST_MARKED_LIGHTS = 48


def light_route(index: int) -> Route:
    return Route("set_light", (("index", index),))


def draw_inspected_pixel(desk: Desk, placement: Placement) -> None:
    if desk.inspected:
        draw, centre = imgui.get_window_draw_list(), placement.at(*desk.inspected)
        draw.add_circle(centre, widgets.em(0.45), theme.packed(theme.BACKDROP), 0, 4)
        draw.add_circle(centre, widgets.em(0.45), theme.packed(theme.TEXT), 0, 2)


def draw_lights(desk: Desk, placement: Placement, area: Placement) -> None:
    """A handle for each light, which drags it at its own depth. One outside the view waits at the nearest edge."""
    camera, lights, reach = shown_camera(desk), desk.look.lights, widgets.em(0.7)
    draw, aspect = imgui.get_window_draw_list(), desk.look.display.aspect
    for index in sorted({*range(min(len(lights), _MOST_MARKED_LIGHTS)), desk.selected_light} & {*range(len(lights))}):
        light = lights[index].updated(desk.edits.held(light_route(index)))
        point = navigation.projected(camera, light.position, aspect)
        if point is None or light.kind == "directional":
            continue
        selected, true_place = index == desk.selected_light, placement.at(*point)
        low, high = area.corner + ImVec2(reach, reach), area.corner + area.size - ImVec2(reach, reach)
        handle = ImVec2(min(max(true_place.x, low.x), high.x), min(max(true_place.y, low.y), high.y))
        color = theme.packed(theme.WARNING if selected else theme.TEXT, 1.0 if light.enabled else 0.4)
        aimed_at = _aimed_at(light, camera.focus_point)
        if light.kind != "point" and selected and (end := navigation.projected(camera, aimed_at, aspect)):
            draw.add_line(handle, placement.at(*end), color)
        draw.add_circle_filled(handle, 0.6 * reach, theme.packed(theme.BACKDROP, 0.7))
        draw.add_circle_filled(handle, 0.42 * reach, color)

        imgui.set_cursor_screen_pos(handle - ImVec2(reach, reach))
        imgui.invisible_button(f"light handle {index}", ImVec2(2 * reach, 2 * reach))
        if selected or imgui.is_item_hovered():
            on_the_right = handle.x > area.at(0.5, 0).x
            anchor = handle + ImVec2(-reach if on_the_right else reach, -0.9 * reach)
            widgets.tag(anchor, widgets.shortened(light.name, widgets.em(12)), to_the_left=on_the_right)
        if imgui.is_item_active():
            desk.selected_light = index
            _drag(desk, index, light, aimed_at, camera, placement)


def _aimed_at(light: Light, subject: Vec3) -> Vec3:
    """The point of the light's axis that is as far away as the subject."""
    distance = math.dist(light.position, subject) or 1.0
    return combined(1, light.position, distance / math.hypot(*light.direction), light.direction)


def _drag(desk: Desk, index: int, light: Light, aimed_at: Vec3, camera: Camera, placement: Placement) -> None:
    moved = imgui.get_io().mouse_delta
    if not (moved.x or moved.y):
        return
    at_light = camera.changed(position=light.position, focus_distance=camera.depth_of(light.position))
    position = navigation.panned(at_light, -moved.x / placement.size.y, -moved.y / placement.size.y).position
    values, toward = {"position": list(position)}, combined(1, aimed_at, -1, position)
    if light.kind != "point" and dot(toward, toward) > 0:
        values["direction"] = list(toward)
    desk.edits.change(light_route(index), values)
