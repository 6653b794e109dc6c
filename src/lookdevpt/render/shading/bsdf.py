"""glTF's metallic-roughness material as a sum of lobes, each scaled by the light that the lobes above it let through.

Energy lost between microfacets is put back as in Turquin 2019, "Practical multiple scattering compensation for
microfacet models". The diffuse base gets what the dielectric reflection leaves (albedo scaling), so a white material
reflects all light at any roughness, metalness and angle. A further lobe joins by adding its term to `evaluate`, its
share to `sample`, and its albedo to what the lobes below it lose.

Values include the cosine at the incoming direction. Densities are per solid angle. Directions point away from the
surface, in world space.
"""

from dataclasses import dataclass

from lookdevpt.render.arrays import Color, Float, Vector2f, Vector3f, dr, luminance, ratio, tangent_basis
from lookdevpt.render.shading import ggx
from lookdevpt.render.shading.albedo import AlbedoTable
from lookdevpt.render.shading.surface import Surface

DIELECTRIC_F0 = 0.04  # index of refraction 1.5
MIN_ROUGHNESS = 0.02


@dataclass
class Split:
    """A quantity of light kept apart by the kind of lobe that scattered it, as denoisers want it."""

    diffuse: Color
    specular: Color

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


@dataclass
class Bsdf:
    """The material at one point, seen from one direction."""

    axes: list[Vector3f]  # two tangents and the normal
    wo: Vector3f  # in that frame
    alpha: Float
    albedo: Split
    fresnel_base: Color  # the specular lobe's Fresnel term is base + edge * (1 - cos)^5
    fresnel_edge: Color
    specular_chance: Float

    @staticmethod
    def at(surface: Surface, to_viewer: Vector3f, table: AlbedoTable) -> "Bsdf":
        axes = [*tangent_basis(surface.normal), surface.normal]
        wo = Vector3f([dr.dot(to_viewer, axis) for axis in axes])
        wo.z = dr.maximum(wo.z, 1e-5)
        roughness = dr.maximum(surface.roughness, MIN_ROUGHNESS)
        single, single_edge = table.lookup(wo.z, roughness)
        lost = dr.rcp(single) - 1.0

        color = surface.base_color
        metal = surface.metallic * (1.0 + color * lost)
        dielectric = (1.0 - surface.metallic) * surface.specular * (1.0 + DIELECTRIC_F0 * lost)
        base = metal * color + dielectric * DIELECTRIC_F0
        edge = metal * (1.0 - color) + dielectric * (1.0 - DIELECTRIC_F0)
        dielectric_albedo = dielectric * dr.lerp(single_edge, single, DIELECTRIC_F0)
        diffuse = color * dr.maximum(1.0 - surface.metallic - dielectric_albedo, 0.0)
        albedo = Split(diffuse, base * single + edge * single_edge)

        # A faint but sharp reflection can mirror something far brighter than what the base gathers.
        share = ratio(luminance(albedo.specular), luminance(albedo.total()))
        chance = dr.lerp(share, dr.sqrt(share), dr.square(1.0 - roughness))
        return Bsdf(axes, wo, dr.square(roughness), albedo, base, edge, chance)

    def evaluate(self, direction: Vector3f) -> tuple[Split, Float]:
        """The value toward `direction`, and the density with which `sample` picks it."""
        return self._evaluate(Vector3f([dr.dot(direction, axis) for axis in self.axes]))

    def sample(self, u: Vector2f) -> Scattered:
        specular = u.x < self.specular_chance
        low = dr.select(specular, 0.0, self.specular_chance)
        reused = dr.minimum(ratio(u.x - low, dr.select(specular, self.specular_chance, 1.0) - low), 1.0 - 2.0**-24)

        half = ggx.sample_visible_normal(self.wo, self.alpha, Vector2f(reused, u.y))
        sine, cosine = dr.sincos(dr.two_pi * u.y)
        radius = dr.sqrt(reused)
        wi = dr.select(
            specular,
            2.0 * dr.dot(self.wo, half) * half - self.wo,
            Vector3f(radius * cosine, radius * sine, dr.sqrt(1.0 - reused)),
        )
        value, density = self._evaluate(wi)
        direction = dr.normalize(self.axes[0] * wi.x + self.axes[1] * wi.y + self.axes[2] * wi.z)
        return Scattered(direction, value * ratio(1.0, density), density, dr.select(specular, self.alpha, 1.0))

    def _evaluate(self, wi: Vector3f) -> tuple[Split, Float]:
        wo, above = self.wo, wi.z > 0
        half = dr.normalize(wo + wi)
        facets = ggx.distribution(half, self.alpha)
        view_length = ggx.masking_length(wo.z, self.alpha)
        glossy = 0.5 * facets * wi.z / (wi.z * view_length + wo.z * ggx.masking_length(wi.z, self.alpha))
        glossy_density = 0.5 * facets / (wo.z + view_length)
        lambert = dr.maximum(wi.z, 0.0) * dr.inv_pi

        fresnel = self.fresnel_base + self.fresnel_edge * ggx.schlick_weight(dr.dot(wo, half))
        value = Split(self.albedo.diffuse * lambert, dr.select(above, fresnel * glossy, 0.0))
        return value, dr.select(above, dr.lerp(lambert, glossy_density, self.specular_chance), 0.0)
