"""The Captures panel: the pictures that the person and the agents have taken, and contact sheets."""

from imgui_bundle import ImVec2, imgui
from imgui_bundle import icons_fontawesome_6 as icons

from lookdevpt.editor import files
from lookdevpt.editor.desk import Desk
from lookdevpt.editor.ui import theme, widgets
from lookdevpt.editor.viewport.placement import fitted
from lookdevpt.engine.captures import Capture
from lookdevpt.engine.variations import MOST_TILES

_TURNS = [0, 60, 120, 180, 240, 300]


def captures_panel(desk: Desk) -> None:
    gallery = desk.gallery
    if widgets.button("Capture", "Keep the picture as it is now.", enabled=not gallery.pending):
        gallery.capture()
    imgui.same_line()
    if widgets.button("Contact Sheet…", "Several variations on one picture.", enabled=not gallery.pending):
        imgui.open_popup("sheets")
    _sheet_menu(desk)
    if request := gallery.pending:
        imgui.same_line()
        if widgets.button("Cancel"):
            desk.edits.cancel(request)
        imgui.same_line()
        widgets.line(request.progress, theme.LABEL)
        widgets.progress(request.fraction)
    if not desk.snapshot.captures:
        widgets.note("The newest captures appear here, an agent's too.")
    imgui.begin_child("strip")
    room, spacing = imgui.get_content_region_avail(), imgui.get_style().item_spacing
    caption = imgui.get_text_line_height_with_spacing() + imgui.get_frame_height_with_spacing()
    width = min(max((room.y - caption) * 16 / 9, widgets.em(8)), widgets.em(13)) // 1
    columns = max(1, int((room.x + spacing.x) // (width + spacing.x)))
    for place, capture in enumerate(reversed(desk.snapshot.captures)):
        if place % columns:
            imgui.same_line()
        with widgets.scope(f"capture {capture.id}"):
            _tile(desk, capture, width)
    imgui.end_child()


def _sheet_menu(desk: Desk) -> None:
    if not imgui.begin_popup("sheets"):
        return
    variants = list(dict.fromkeys(variant.name for variant in desk.look.variants))[:MOST_TILES]
    if imgui.menu_item_simple("Six Angles"):
        desk.gallery.make_sheet("Angles", orbitDegrees=_TURNS)
    if imgui.menu_item_simple("Six Turns of the HDRI", "", False, desk.look.lighting.environment_enabled):
        desk.gallery.make_sheet("HDRI Turns", hdriDegrees=_TURNS)
    if imgui.menu_item_simple("Material Variants", "", False, bool(variants)):
        desk.gallery.make_sheet("Variants", variants=variants)
    imgui.separator()
    widgets.text("To sweep a setting, right-click its slider.", theme.MUTED)
    imgui.end_popup()


def _tile(desk: Desk, capture: Capture, width: float) -> None:
    gallery, draw = desk.gallery, imgui.get_window_draw_list()
    corner, size, shown = imgui.get_cursor_screen_pos(), ImVec2(width, width * 9 // 16), gallery.shown is capture
    imgui.begin_group()
    if imgui.invisible_button(f"view {capture.id}", size):
        gallery.show(None if shown and not gallery.wipes else capture)
    widgets.tooltip(capture.label, "{} \u00d7 {}. Click to see it in the viewport.".format(*capture.size))
    draw.add_rect_filled(corner, corner + size, theme.packed(theme.BACKDROP))
    if texture := desk.thumbnails.of(capture):
        inner = fitted(corner, size, capture.size[0] / capture.size[1])
        draw.add_image(texture.ref, inner.corner, inner.corner + inner.size)
    if shown:
        draw.add_rect(corner + ImVec2(1, 1), corner + size - ImVec2(1, 1), theme.packed(theme.ACCENT), 0, 2)
    samples = f"  ·  {capture.samples:,} spp" if capture.samples else ""
    widgets.line(f"{capture.id}  {capture.label}{samples}", theme.LABEL, width=width)
    rendered, wiping = capture.origin is not None, shown and gallery.wipes
    about = "Wipe between this and the live picture."
    if widgets.icon_button(icons.ICON_FA_CIRCLE_HALF_STROKE, f"wipe {capture.id}", about, enabled=rendered, lit=wiping):
        gallery.show(None if wiping else capture, wipe=True)
    imgui.same_line()
    about = "Show where the live picture differs visibly from this (FLIP)."
    if widgets.icon_button(icons.ICON_FA_NOT_EQUAL, f"compare {capture.id}", about, enabled=rendered):
        gallery.compare_with_viewport(capture)
    imgui.same_line()
    if widgets.icon_button(icons.ICON_FA_FLOPPY_DISK, f"save {capture.id}", "Save it as a PNG."):
        files.save_picture(desk, capture)
    imgui.end_group()
