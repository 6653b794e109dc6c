"""Materials as a person has edited them, and their saved variants."""

import math
from typing import Annotated, Self

from lookdevpt.look.history import Change
from lookdevpt.look.section import Section
from lookdevpt.look.settings import LARGEST_NUMBER, Choice, Color, Flag, Number, Option
from lookdevpt.scene.model import Slot, SourceMaterial, Vec3, Vec4

SLOT_KEYS = ("baseColor", "normal", "roughness", "metallic", "occlusion", "emissive")
SLOT_LABELS = ("Base Color", "Normal", "Roughness", "Metallic", "Occlusion", "Emissive")

# One for each Slot. None shows the imported texture, "" hides it, and a path replaces it.
Overrides = tuple[str | None, ...]
NO_OVERRIDES: Overrides = (None,) * len(Slot)

_OPACITY = Change.MATERIAL | Change.GEOMETRY | Change.MANUAL_RESET
_WHITE, _BLACK = (1.0, 1.0, 1.0), (0.0, 0.0, 0.0)

# The settings beyond plain metallic-roughness, under the headings that an editor folds them into.
MATERIAL_GROUPS = {
    "Specular": ("ior", "specular", "specularColor", "anisotropy", "anisotropyRotation"),
    "Transmission": ("transmission", "thickness", "attenuationColor", "attenuationDistance"),
    "Clearcoat": ("clearcoat", "clearcoatRoughness", "clearcoatNormalStrength"),
    "Sheen": ("sheenColor", "sheenRoughness"),
    "Iridescence": ("iridescence", "iridescenceIor", "iridescenceThicknessMin", "iridescenceThicknessMax"),
}


class Material(Section):
    raises = Change.MATERIAL

    name: str = ""
    base_color: Annotated[
        Vec4,
        Color("Linear (not sRGB) [red, green, blue, alpha], each normally 0 to 1. Multiplies its texture.", 4),
    ] = (1.0, 1.0, 1.0, 1.0)
    emissive: Annotated[
        Vec4, Color("Emitted light as linear [red, green, blue, strength]. Multiplies its texture.", 4)
    ] = (0.0, 0.0, 0.0, 0.0)
    roughness: Annotated[
        float, Number("From a mirror finish to matte. Multiplies its texture.", 0.02, 1, stored=(0, 1))
    ] = 0.48
    metallic: Annotated[float, Number("0 is a dielectric and 1 a metal. Multiplies its texture.", 0, 1)] = 0.0
    occlusion_strength: Annotated[float, Number("How much the occlusion texture darkens.", 0, 2)] = 1.0
    normal_strength: Annotated[
        float, Number("Scales the normal map's bumps.", 0, 2, stored=(-LARGEST_NUMBER, LARGEST_NUMBER))
    ] = 1.0
    alpha_cutoff: Annotated[
        float, Number("With alphaMasked, the alpha below which the surface is cut away.", 0, 1, stored=(0, 2))
    ] = 0.33
    alpha_masked: Annotated[
        bool, Flag("Cut holes where alpha is below alphaCutoff, as for leaves. Wins over alphaBlend.", raises=_OPACITY)
    ] = False
    alpha_blend: Annotated[
        bool, Flag("Make the surface see-through by its alpha, with no refraction.", raises=_OPACITY)
    ] = False
    packed_orm: Annotated[
        bool,
        Flag(
            "The roughness texture holds occlusion, roughness and metallic in R, G and B.",
            key="packedORM",
            label="Packed ORM",
        ),
    ] = False
    unlit: Annotated[bool, Flag("Show the base colour as it is, whatever the light.")] = False
    ior: Annotated[
        float,
        Number(
            "Index of refraction, which also sets how much a dielectric reflects: water 1.33, glass 1.5, diamond 2.42.",
            1,
            4,
            stored=(1, 1000),
            label="IOR",
        ),
    ] = 1.5
    specular: Annotated[float, Number("Scales a dielectric's reflection; 0 leaves none.", 0, 1)] = 1.0
    specular_color: Annotated[Vec3, Color("Tints a dielectric's reflection seen head-on; linear RGB.")] = _WHITE
    transmission: Annotated[
        float, Number("1 is glass, tinted by baseColor and frosted by roughness. Needs metallic below 1.", 0, 1)
    ] = 0.0
    thickness: Annotated[
        float,
        Number(
            "With transmission, 0 is a thin wall such as a window or a bubble. "
            "Any other value makes the mesh a solid that refracts, and rays measure its true thickness.",
            0,
            slider=(0, 1),
        ),
    ] = 0.0
    attenuation_color: Annotated[
        Vec3, Color("What is left of white light after attenuationDistance inside solid glass; linear RGB.")
    ] = _WHITE
    attenuation_distance: Annotated[
        float, Number("See attenuationColor; 0 is no absorption.", 0, unit="world units", slider=(0, 10))
    ] = 0.0
    clearcoat: Annotated[float, Number("A clear varnish over everything else, as on car paint.", 0, 1)] = 0.0
    clearcoat_roughness: Annotated[float, Number("The varnish's own roughness.", 0, 1)] = 0.0
    clearcoat_normal_strength: Annotated[
        float, Number("Scales the varnish's own normal map.", 0, 2, stored=(-LARGEST_NUMBER, LARGEST_NUMBER))
    ] = 1.0
    sheen_color: Annotated[Vec3, Color("The glow of cloth fibres at edges, linear RGB; black is none.")] = _BLACK
    sheen_roughness: Annotated[float, Number("Low keeps the sheen to the edges; high spreads it.", 0, 1)] = 0.0
    anisotropy: Annotated[float, Number("Stretches highlights along the tangent, as on brushed metal.", 0, 1)] = 0.0
    anisotropy_rotation: Annotated[
        float, Number("Turns that stretch.", unit="radians", widget="angle", slider=(-math.pi, math.pi))
    ] = 0.0
    iridescence: Annotated[float, Number("A thin film whose colour shifts with angle, as on soap or oil.", 0, 1)] = 0.0
    iridescence_ior: Annotated[
        float, Number("The film's index of refraction.", 1, 4, stored=(1, 1000), label="Iridescence IOR")
    ] = 1.3
    iridescence_thickness_min: Annotated[
        float, Number("The film's thickness where its texture is black.", 0, unit="nanometres", slider=(0, 1200))
    ] = 100.0
    iridescence_thickness_max: Annotated[
        float,
        Number("The film's thickness where its texture is white or absent.", 0, unit="nanometres", slider=(0, 1200)),
    ] = 400.0
    texture_overrides: Overrides = NO_OVERRIDES
    textures_from: int | None = None  # another of the scene's materials whose textures stand in for this one's

    @classmethod
    def imported(cls, source: SourceMaterial) -> Self:
        factors = {
            setting.name: setting.as_stored().read(
                getattr(source, setting.name), f"{key} of material {source.name!r}", []
            )
            for key, setting in cls.settings().items()
        }
        return cls(name=source.name, **factors)

    def texture_owner(self, index: int) -> int:
        """Whose imported textures this shows as the material with that index."""
        return index if self.textures_from is None else self.textures_from

    def with_override(self, slot: Slot, override: str | None) -> Self:
        overrides = list(self.texture_overrides)
        overrides[slot] = override
        return self.changed(texture_overrides=tuple(overrides))


class Variant(Section):
    """A named copy of one material's factors and texture overrides."""

    name: str
    material_index: int
    material: Material


class SlotChoice(Choice):
    """A texture slot, given by number, key or label."""

    def read(self, given: object, where: str, notes: list[str]) -> str:
        if isinstance(given, int | float) and not isinstance(given, bool) and given in range(len(Slot)):
            return SLOT_KEYS[int(given)]
        if given in [str(slot.value) for slot in Slot]:
            return SLOT_KEYS[int(str(given))]
        return super().read(given, where, notes)

    def shape(self) -> dict[str, object]:
        return {"type": "string"}

    def limits(self) -> str:
        return f"One of {', '.join(SLOT_KEYS)}, or its number from 0."


SLOT_OPTIONS = tuple(Option(SLOT_KEYS[slot], SLOT_LABELS[slot]) for slot in Slot)


def slot_of(key: str) -> Slot:
    return Slot(SLOT_KEYS.index(key))
