"""The Material panel: a searchable list, and the selected material's properties, textures, variants and presets."""

from typing import Any

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lookdevpt.actions.presets import save_preset
from lookdevpt.editor.desk import Desk
from lookdevpt.editor.edits import Route
from lookdevpt.editor.forms import Form
from lookdevpt.editor.panels.textures import image_in, texture_slots
from lookdevpt.editor.ui import controls, widgets
from lookdevpt.look.materials import MATERIAL_GROUPS, Material
from lookdevpt.look.wording import searchable
from lookdevpt.scene.model import Scene, Slot

_FEWEST_ROWS, _MOST_ROWS = 3, 12


def _is_on(value: Any, default: Any) -> bool:
    """A group's first setting is the one that turns its layer on."""
    return any(value[:3]) if isinstance(value, list | tuple) else value != default


class MaterialPanel:
    def __init__(self) -> None:
        self._search = self._variant_name = self._preset_name = ""
        self._listed_for: tuple[Scene, str] | None = None
        self._listed: list[int] = []
        self._revealed = -1
        self._imported: tuple[object, Material] | None = None
        self._presets_were_shown = False

    def __call__(self, desk: Desk) -> None:
        index = desk.look.view.selected_material
        self._list(desk, index)
        Form(desk, desk.look.view, "set_material_view").rows("focusMode")
        imgui.spacing()
        if not imgui.begin_tab_bar("tabs", imgui.TabBarFlags_.draw_selected_overline):
            return
        tabs = {
            "Properties": self._properties,
            "Textures": texture_slots,
            "Variants": self._variants,
            "Presets": self._preset_list,
        }
        shown = ""
        for title, draw in tabs.items():
            if imgui.begin_tab_item(title)[0]:
                shown = title
                imgui.begin_child(title)
                draw(desk, index)
                imgui.end_child()
                imgui.end_tab_item()
        self._presets_were_shown = shown == "Presets"
        imgui.end_tab_bar()

    def _list(self, desk: Desk, selected: int) -> None:
        materials = desk.look.materials
        imgui.set_next_item_width(-imgui.FLT_MIN)
        hint = f"{icons.ICON_FA_MAGNIFYING_GLASS}  Search {len(materials):,} material{'s' * (len(materials) != 1)}"
        _, self._search = imgui.input_text_with_hint("##search", hint, self._search)
        if self._listed_for != (desk.assets.scene, self._search):
            self._listed_for, self._revealed = (desk.assets.scene, self._search), -1
            words = searchable(self._search).split()
            names = (searchable(material.name) for material in materials)
            self._listed = [index for index, name in enumerate(names) if all(word in name for word in words)]
        reveal = self._listed.index(selected) if selected != self._revealed and selected in self._listed else None
        self._revealed = selected

        fitting = 0.3 * imgui.get_content_region_avail().y // widgets.list_height(1)
        with widgets.well(
            "materials", widgets.list_height(max(_FEWEST_ROWS, min(len(materials), _MOST_ROWS, fitting)))
        ):
            for position in widgets.visible_rows(len(self._listed), reveal):
                index = self._listed[position]
                image, _ = image_in(desk, index, Slot.BASE_COLOR)
                if widgets.list_item(
                    f"material {index}",
                    materials[index].name,
                    index == selected,
                    aside=str(index),
                    swatch=controls.swatch_of(materials[index].base_color),
                    texture=desk.thumbnails.of(image) if image else None,
                ):
                    desk.edits.run("set_material_view", {"selectedMaterial": index})
                if position == reveal:
                    imgui.internal.scroll_to_item()
            if not self._listed:
                widgets.note("No material has that in its name.")

    def _properties(self, desk: Desk, index: int) -> None:
        material, source = desk.look.materials[index], desk.assets.scene.materials[index]
        if self._imported is None or self._imported[0] is not source:
            self._imported = source, Material.imported(source)
        imported = self._imported[1]
        form = Form(desk, material, Route("set_material", (("index", index),)), defaults=imported)
        with widgets.scope(f"material {index}"):
            form.rows("baseColor", "roughness", "metallic", "normalStrength", "occlusionStrength")
            groups = {"Emission": ("emissive",), "Opacity": ("alphaMasked", "alphaBlend", "alphaCutoff")}
            for title, keys in (groups | MATERIAL_GROUPS).items():
                form.group(title, *keys, opened=_is_on(form.value(keys[0]), Material.settings()[keys[0]].default))
            form.group("More", "*", opened=False)
        imgui.spacing()
        about = "Go back to the values and textures in the scene's file."
        if widgets.button("Reset Material", about, enabled=material != imported, width=widgets.share(1)):
            desk.edits.run("reset_material", {"index": index})

    def _variants(self, desk: Desk, index: int) -> None:
        self._variant_name, save = widgets.name_field(
            "variant name", "Name of a new variant", self._variant_name, "Save"
        )
        if save:
            desk.edits.run("save_material_variant", {"index": index, "variant": self._variant_name.strip()})
            self._variant_name = ""
        own = [(place, each) for place, each in enumerate(desk.look.variants) if each.material_index == index]
        if not own:
            widgets.note("A variant keeps this material's values and textures under a name, in the project.")
        for place, variant in own:
            with widgets.scope(f"variant {place}"):
                if widgets.icon_button(icons.ICON_FA_TRASH, "Delete", "Delete this variant."):
                    desk.edits.run("delete_material_variant", {"variantIndex": place})
                imgui.same_line()
                applied, swatch = variant.material == desk.look.materials[index], variant.material.base_color
                if widgets.list_item(
                    f"variant {place}", variant.name, applied, swatch=controls.swatch_of(swatch), tall=True
                ):
                    desk.edits.run("apply_material_variant", {"index": index, "variantIndex": place})

    def _preset_list(self, desk: Desk, index: int) -> None:
        self._preset_name, save = widgets.name_field("preset name", "Name of a new preset", self._preset_name, "Save")
        if save:
            name, material, self._preset_name = self._preset_name.strip(), desk.look.materials[index], ""
            desk.background.run(lambda: save_preset(name, material), lambda path: desk.notices.tell(f"Saved {path}."))
        if save or not self._presets_were_shown:
            desk.background.run(desk.engine.reload_presets)
        with widgets.well("presets"):
            for place, preset in enumerate(desk.snapshot.presets):
                swatch = controls.swatch_of(preset.material.base_color)
                if widgets.list_item(f"preset {place}", preset.name, False, aside=preset.category, swatch=swatch):
                    desk.edits.run("set_material", {"index": index, "preset": preset.name})
