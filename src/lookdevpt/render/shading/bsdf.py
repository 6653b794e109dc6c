"""glTF's material as a sum of lobes, each scaled by the light that the lobes above it let through.

From the top: clearcoat, sheen, the specular reflection, then diffuse or transmission. Energy lost between microfacets
is put back as in Turquin 2019, "Practical multiple scattering compensation for microfacet models", so a white material
scatters all light at any roughness, metalness and angle. Only the lobes that the scene uses are compiled.

Values include the cosine at the incoming direction. Densities are per solid angle. Directions point away from the
surface, in world space.
"""

from dataclasses import dataclass
from functools import partial

from lookdevpt.render.arrays import Bool, Color, Float, Vector2f, Vector3f, dr, luminance, only_where, ratio
from lookdevpt.render.shading import fresnel
from lookdevpt.render.shading.albedo import AlbedoTable
from lookdevpt.render.shading.ggx import Ggx
from lookdevpt.render.shading.layers import Coat, Film, Fuzz, Glass, Layers
from lookdevpt.render.shading.lobes import Diffuse, Frame, Glossy, Lobe, Response, Sheen, Solid, ThinWall, Tilted
from lookdevpt.render.shading.surface import LayeredSurface, Surface

DIELECTRIC_F0 = 0.04  # index of refraction 1.5
MIN_ROUGHNESS = 0.02


@dataclass
class Split:
    """A quantity of light kept apart by the kind of lobe that scattered it, as denoisers want it."""

    diffuse: Color  # with sheen
    specular: Color  # with clearcoat and transmission

    @staticmethod
    def zero() -> "Split":
        return Split(Color(0), Color(0))

    def total(self) -> Color:
        return self.diffuse + self.specular

    def __add__(self, other: "Split") -> "Split":
        return Split(self.diffuse + other.diffuse, self.specular + other.specular)

    def __mul__(self, scale: Color | Float) -> "Split":
        return Split(self.diffuse * scale, self.specular * scale)


@dataclass
class Scattered:
    direction: Vector3f
    weight: Split  # value / density
    density: Float
    spread: Float  # about how many radians the chosen lobe widens a ray cone
    passes: Bool  # through clear glass, which light sampling at this surface leaves to the one before


@dataclass
class _Part:
    lobe: Lobe
    albedo: Color
    roughness: Float | None = None  # None for the diffuse kinds
    rare: bool = True  # most hits lack it, so it is worth a branch

    def split(self, light: Color) -> Split:
        return Split(light, Color(0)) if self.roughness is None else Split(Color(0), light)


@dataclass
class Bsdf:
    """The material at one point, seen from one direction."""

    frame: Frame
    parts: list[_Part]
    chances: list[Float]
    albedo: Split

    @staticmethod
    def at(surface: Surface, to_viewer: Vector3f, table: AlbedoTable) -> "Bsdf":
        layers = surface.layers if isinstance(surface, LayeredSurface) else Layers()
        frame = Frame.around(surface.normal, layers.stretch.tangent if layers.stretch else None)
        stack = _Stack(frame.view(to_viewer), table)
        if layers.coat:
            stack.add_coat(layers.coat, Frame.around(frame.to_local(layers.coat.normal)))
        if layers.fuzz:
            stack.add_sheen(layers.fuzz)
        stack.add_base(surface, layers)

        albedo = sum((part.split(part.albedo) for part in stack.parts), Split.zero())
        total = luminance(albedo.total())
        return Bsdf(frame, stack.parts, _chances(stack.parts, total), albedo)

    def evaluate(self, direction: Vector3f) -> tuple[Split, Float]:
        """The value toward `direction`, and the density with which `sample` picks it. Both leave out what passes."""
        responses = self._respond(self.frame.to_local(direction))
        return self._sum(responses, [~response.passes for response in responses])

    def sample(self, u: Vector2f) -> Scattered:
        picks, low, width = [], Float(0), Float(1)
        start, undecided = Float(0), Bool(True)
        for number, chance in enumerate(self.chances, 1):
            pick = undecided & (u.x < start + chance) if number < len(self.chances) else undecided
            low, width = dr.select(pick, start, low), dr.select(pick, chance, width)
            start, undecided = start + chance, undecided & ~pick
            picks.append(pick)
        reused = Vector2f(dr.clip(ratio(u.x - low, width), 0.0, 1.0 - 2.0**-24), u.y)

        wi, valid, spread = Vector3f(0, 0, 1), Bool(False), Float(1)
        for part, pick in zip(self.parts, picks, strict=True):
            draw = partial(part.lobe.sample, reused)
            drawn, kept = only_where(pick, draw, (wi, valid)) if part.rare else draw()
            wi, valid = dr.select(pick, drawn, wi), dr.select(pick, kept, valid)
            if part.roughness is not None:
                spread = dr.select(pick, dr.square(part.roughness), spread)

        responses = self._respond(wi)
        passes = Bool(False)
        for response, pick in zip(responses, picks, strict=True):
            passes = passes | (pick & response.passes)
        counted = [dr.select(passes, pick, ~response.passes) for response, pick in zip(responses, picks, strict=True)]
        value, density = self._sum(responses, counted)
        density = dr.select(valid, density, 0.0)
        return Scattered(dr.normalize(self.frame.to_outer(wi)), value * ratio(1.0, density), density, spread, passes)

    def _respond(self, wi: Vector3f) -> list[Response]:
        return [
            only_where(chance > 0, partial(part.lobe.evaluate, wi), Response(Color(0), Float(0)))
            if part.rare
            else part.lobe.evaluate(wi)
            for part, chance in zip(self.parts, self.chances, strict=True)
        ]

    def _sum(self, responses: list[Response], counted: list[Bool]) -> tuple[Split, Float]:
        value, density = Split.zero(), Float(0)
        for part, chance, response, counts in zip(self.parts, self.chances, responses, counted, strict=True):
            value = value + part.split(dr.select(counts, response.value, 0.0))
            density = density + dr.select(counts, chance * response.density, 0.0)
        return value, density


def _chances(parts: list[_Part], total: Float) -> list[Float]:
    """By albedo, but a faint, sharp reflection gets more: it can mirror something far brighter than the base sees."""
    weights = []
    for part in parts:
        share = dr.maximum(ratio(luminance(part.albedo), total), 0.0)
        sharpness = 0.0 if part.roughness is None else dr.square(1.0 - part.roughness)
        weights.append(dr.lerp(share, dr.sqrt(share), sharpness))
    scale = ratio(1.0, sum(weights))
    return [weight * scale for weight in weights]


@dataclass
class _Reflectance:
    """A Fresnel term base + edge * (1 - cos)^5."""

    base: Color
    edge: Color

    @staticmethod
    def of(f0: Color, film: Film | None, cosine: Float) -> "_Reflectance":
        if film is None:
            return _Reflectance(f0, 1.0 - f0)
        # Taken at the view angle rather than at each facet's, which keeps the albedo known.
        filmed = only_where(film.weight > 0, lambda: fresnel.thin_film(f0, cosine, film.ior, film.thickness), f0)
        return _Reflectance(dr.lerp(f0, filmed, film.weight), (1.0 - f0) * (1.0 - film.weight))

    def compensated(self, weight: Float, single: Float) -> "_Reflectance":
        """Times `weight`, and with the light that leaves after several bounces between facets."""
        scale = weight * (1.0 + self.base * (dr.rcp(single) - 1.0))
        return _Reflectance(self.base * scale, self.edge * scale)

    def albedo(self, single: Float, single_edge: Float) -> Color:
        return self.base * single + self.edge * single_edge


class _Stack:
    """Collects lobes from the top down."""

    def __init__(self, wo: Vector3f, table: AlbedoTable) -> None:
        self.parts: list[_Part] = []
        self._wo, self._table = wo, table
        self._left = Float(1)  # the share of light that the layers so far let through

    def add_coat(self, coat: Coat, frame: Frame) -> None:
        wo, roughness = frame.view(self._wo), dr.maximum(coat.roughness, MIN_ROUGHNESS)
        single, single_edge = self._table.lookup(wo.z, roughness)
        term = _Reflectance.of(Color(DIELECTRIC_F0), None, wo.z).compensated(coat.weight, single)
        albedo = term.albedo(single, single_edge)
        self.parts.append(_Part(Tilted(frame, Glossy(wo, Ggx.of(roughness), term.base, term.edge)), albedo, roughness))
        self._left = dr.maximum(1.0 - albedo.x, 0.0)

    def add_sheen(self, fuzz: Fuzz) -> None:
        white = self._table.sheen(self._wo.z, fuzz.roughness)
        color = fuzz.color * (self._left / dr.maximum(white, 1.0))  # the model gains energy at grazing angles
        self.parts.append(_Part(Sheen(self._wo, color, fuzz.roughness), color * white))
        self._left = dr.maximum(self._left - dr.max(color) * white, 0.0)

    def add_base(self, surface: Surface, layers: Layers) -> None:
        wo, color, glass, stretch = self._wo, surface.base_color, layers.glass, layers.stretch
        roughness = dr.maximum(surface.roughness, MIN_ROUGHNESS)
        single, single_edge = self._table.lookup(wo.z, roughness)
        if stretch:
            lookup = partial(self._table.stretched, wo, roughness, stretch.strength)
            single, single_edge = only_where(stretch.strength > 0, lookup, Vector2f(single, single_edge))

        f0 = Color(DIELECTRIC_F0) if layers.f0 is None else layers.f0
        dielectric_term = _Reflectance.of(f0, layers.film, wo.z)
        share = self._left * (1.0 - surface.metallic)
        if glass:
            solid = dr.select(glass.solid, glass.transmission, 0.0)
            self._add_solid(glass, surface, roughness, dielectric_term, share * solid)
            share = share * (1.0 - solid)

        metal = _Reflectance.of(color, layers.film, wo.z).compensated(self._left * surface.metallic, single)
        dielectric = dielectric_term.compensated(share * surface.specular, single)
        both = _Reflectance(metal.base + dielectric.base, metal.edge + dielectric.edge)
        glossy = Glossy(wo, Ggx.of(roughness, stretch.strength if stretch else None), both.base, both.edge)
        self.parts.append(_Part(glossy, both.albedo(single, single_edge), roughness, rare=False))

        below = color * dr.maximum(share - dr.max(dielectric.albedo(single, single_edge)), 0.0)
        if glass:
            thin = dr.select(glass.solid, 0.0, glass.transmission)
            self._add_thin_wall(glass, roughness, below * thin)
            below = below * (1.0 - thin)
        self.parts.append(_Part(Diffuse(below), below, rare=False))

    def _add_thin_wall(self, glass: Glass, roughness: Float, albedo: Color) -> None:
        # Facets scatter less as the index nears that of air.
        roughness = dr.maximum(roughness * dr.sqrt(dr.minimum(2.0 * glass.ior - 2.0, 1.0)), MIN_ROUGHNESS)
        mirrored = Glossy(self._wo, Ggx.of(roughness), albedo / self._table.lookup(self._wo.z, roughness)[0], Color(0))
        self.parts.append(_Part(ThinWall(mirrored, glass.clear), albedo, roughness))

    def _add_solid(self, glass: Glass, surface: Surface, roughness: Float, term: _Reflectance, weight: Float) -> None:
        eta = dr.select(glass.outside, glass.ior, dr.rcp(glass.ior))
        tint = dr.sqrt(surface.base_color)  # light crosses the boundary twice
        single = only_where(weight > 0, lambda: self._table.glass(self._wo.z, roughness, eta), Float(1))
        # The true Fresnel curve, stretched to run between the material's head-on and grazing reflectance.
        f0 = fresnel.head_on(eta)
        gain = term.edge * (surface.specular / (1.0 - f0))
        base = term.base * surface.specular - gain * f0
        lobe = Solid(self._wo, Ggx.of(roughness), eta, Color(weight / single), tint, base, gain, glass.clear)
        self.parts.append(_Part(lobe, dr.lerp(tint, 1.0, fresnel.dielectric(self._wo.z, eta)) * weight, roughness))
