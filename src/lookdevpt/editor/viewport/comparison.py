"""A capture in the viewport: alone, or wiped over the live picture."""

from imgui_bundle import ImVec2, imgui

from lookdevpt.editor.desk import Desk
from lookdevpt.editor.ui import theme, widgets
from lookdevpt.editor.ui.textures import Texture
from lookdevpt.editor.viewport.placement import Placement, fitted


class Comparison:
    def __init__(self) -> None:
        self._texture = Texture()
        self._split = 0.5

    def draw_alone(self, desk: Desk, area: Placement) -> None:
        capture, pad = desk.gallery.shown, widgets.em(0.4)
        assert capture
        imgui.set_cursor_screen_pos(area.corner + ImVec2(pad, pad))
        if widgets.button("Back to the Viewport", "Or press Escape.", primary=True) or _escaped():
            desk.gallery.show(None)
        imgui.same_line()
        widgets.line(f"Capture {capture.id}: {capture.label}", theme.LABEL)
        bar = ImVec2(0, imgui.get_frame_height() + 2 * pad)
        fitted(area.corner + bar, area.size - bar, capture.size[0] / capture.size[1]).paint(
            self._texture, capture.pixels
        )

    def draw_wipe(self, desk: Desk, live: Placement) -> None:
        capture = desk.gallery.shown
        if capture is None or capture.origin is None:
            return
        if _escaped():
            desk.gallery.show(None)
        draw, top, bottom = imgui.get_window_draw_list(), live.at(self._split, 0), live.at(self._split, 1)
        # A cropped capture goes where it was cut from.
        display, (x, y, width, height) = capture.origin.look.display, capture.origin.window
        frame = fitted(live.corner, live.size, display.aspect)
        low = frame.at(x / display.width, y / display.height)
        high = frame.at((x + width) / display.width, (y + height) / display.height)
        draw.push_clip_rect(live.corner, bottom, True)
        Placement(low, high - low).paint(self._texture, capture.pixels)
        draw.pop_clip_rect()

        reach = widgets.em(0.6)
        imgui.set_cursor_screen_pos(top - ImVec2(reach, 0))
        imgui.invisible_button("wipe", ImVec2(2 * reach, live.size.y))
        if imgui.is_item_active():
            self._split = min(max((imgui.get_mouse_pos().x - live.corner.x) / live.size.x, 0), 1)
        if imgui.is_item_hovered() or imgui.is_item_active():
            imgui.set_mouse_cursor(imgui.MouseCursor_.resize_ew)
        draw.add_line(top, bottom, theme.packed(theme.BACKDROP, 0.6), 3)
        draw.add_line(top, bottom, theme.packed(theme.TEXT))
        draw.add_circle_filled(live.at(self._split, 0.5), 0.7 * reach, theme.packed(theme.TEXT))
        name = widgets.shortened(f"Capture {capture.id}: {capture.label}", widgets.em(14))
        widgets.tag(top + ImVec2(-reach, reach), name, to_the_left=True)
        widgets.tag(top + ImVec2(reach, reach), "Live")


def _escaped() -> bool:
    busy = imgui.get_io().want_text_input or imgui.is_popup_open("", imgui.PopupFlags_.any_popup)
    return imgui.is_key_pressed(imgui.Key.escape) and not busy
