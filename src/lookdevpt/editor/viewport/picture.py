"""The central window: a toolbar over the renderer's latest picture."""

from imgui_bundle import ImVec2, imgui
from imgui_bundle import icons_fontawesome_6 as icons

from lookdevpt.editor.desk import Desk
from lookdevpt.editor.forms import Form
from lookdevpt.editor.ui import widgets
from lookdevpt.editor.ui.textures import Texture
from lookdevpt.editor.viewport.steering import Placement, Steering, frame_material

_ANY_BUTTON = (
    imgui.ButtonFlags_.mouse_button_left
    | imgui.ButtonFlags_.mouse_button_right
    | imgui.ButtonFlags_.mouse_button_middle
)


def fitted(corner: ImVec2, room: ImVec2, aspect: float) -> Placement:
    width = max(1, round(min(room.x, room.y * aspect)))
    height = max(1, round(width / aspect))
    return Placement(ImVec2(corner.x + (room.x - width) // 2, corner.y + (room.y - height) // 2), ImVec2(width, height))


class PictureView:
    def __init__(self) -> None:
        self.steering = Steering()
        self.area = Placement(ImVec2(0, 0), ImVec2(1, 1))  # the picture and its margins
        self._texture = Texture()

    def draw(self, desk: Desk, *, toolbar: bool) -> None:
        if toolbar:
            _toolbar(desk)
        corner, room = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()
        self.area = Placement(corner, ImVec2(max(room.x, 1), max(room.y, 1)))
        density = imgui.get_io().display_framebuffer_scale.x
        desk.viewport_pixels = round(density * room.x), round(density * room.y)
        placement = fitted(corner, room, desk.look.display.aspect)
        if picture := desk.engine.picture():
            height, width = picture.pixels.shape[:2]
            shown = fitted(corner, room, width / height)
            self._texture.show(picture.pixels, density * shown.size.x)
            imgui.get_window_draw_list().add_image(self._texture.ref, shown.corner, shown.corner + shown.size)
        imgui.invisible_button("picture", self.area.size, _ANY_BUTTON)
        self.steering.steer(desk, placement, clicks_select=True)


def _toolbar(desk: Desk) -> None:
    look, pad = desk.look, widgets.em(0.3) // 1
    imgui.push_style_color(imgui.Col_.child_bg, imgui.get_style_color_vec4(imgui.Col_.tab_selected))
    imgui.push_style_var(imgui.StyleVar_.window_padding, ImVec2(2 * pad, pad))
    imgui.push_style_var(imgui.StyleVar_.child_rounding, 0)
    size = ImVec2(0, imgui.get_frame_height() + 2 * pad)
    imgui.begin_child("toolbar", size, imgui.ChildFlags_.always_use_window_padding, imgui.WindowFlags_.no_scrollbar)
    imgui.pop_style_var(2)
    imgui.pop_style_color()
    if widgets.icon_button(icons.ICON_FA_HOUSE, "Reset View", "Reset the view (Space)."):
        desk.edits.run("reset_camera_view")
    imgui.same_line()
    if widgets.icon_button(icons.ICON_FA_EXPAND, "Frame Scene", "Frame the scene (F)."):
        desk.edits.run("fit_camera_to_scene")
    imgui.same_line()
    if widgets.icon_button(icons.ICON_FA_CROSSHAIRS, "Frame Material", "Frame the selected material (Shift+F)."):
        frame_material(desk)
    imgui.same_line(0, widgets.em(1))
    unit = min(widgets.em(1), (imgui.get_content_region_avail().x - 2 * imgui.get_style().item_spacing.x) / 27)
    imgui.set_cursor_pos_x(imgui.get_window_width() - 2 * pad - 27 * unit - 2 * imgui.get_style().item_spacing.x)
    Form(desk, look.quality, "set_quality").compact("qualityProfile", 10 * unit)
    imgui.same_line()
    Form(desk, look.view, "set_view").compact("debugView", 10 * unit)
    imgui.same_line()
    Form(desk, look.color, "set_color_management").compact("exposure", 7 * unit)
    imgui.end_child()
    imgui.set_cursor_pos_y(imgui.get_cursor_pos_y() - imgui.get_style().item_spacing.y)
