"""The lobes that materials are made of, each seen from one direction `wo`.

Directions point away from the surface, in a frame whose normal is +Z. Values include the cosine at the incoming
direction `wi`, and densities are per solid angle.
"""

from dataclasses import dataclass, field
from typing import Protocol

from lookdevpt.render.arrays import Bool, Color, Float, Vector2f, Vector3f, dr, luminance, ratio, tangent_basis, unit
from lookdevpt.render.packing import bits_of
from lookdevpt.render.sampling.sobol import mix, to_unit
from lookdevpt.render.shading import fresnel
from lookdevpt.render.shading.charlie import sheen
from lookdevpt.render.shading.ggx import Ggx, reflect, refract


@dataclass
class Frame:
    x: Vector3f
    y: Vector3f
    z: Vector3f

    @staticmethod
    def around(normal: Vector3f, tangent: Vector3f | None = None) -> "Frame":
        x, y = tangent_basis(normal)
        if tangent is not None:
            y = unit(dr.cross(normal, tangent), y)
            x = dr.cross(y, normal)
        return Frame(x, y, normal)

    def to_local(self, v: Vector3f) -> Vector3f:
        return Vector3f(dr.dot(v, self.x), dr.dot(v, self.y), dr.dot(v, self.z))

    def to_outer(self, v: Vector3f) -> Vector3f:
        return self.x * v.x + self.y * v.y + self.z * v.z

    def view(self, to_viewer: Vector3f) -> Vector3f:
        wo = self.to_local(to_viewer)
        return Vector3f(wo.x, wo.y, dr.maximum(wo.z, 1e-5))


@dataclass
class Response:
    value: Color
    density: Float
    passes: Bool = field(default_factory=lambda: Bool(False))  # through clear glass, the way that shadow rays do


class Lobe(Protocol):
    def evaluate(self, wi: Vector3f) -> Response: ...

    def sample(self, u: Vector2f) -> tuple[Vector3f, Bool]:
        """A direction, and whether it left on the side that it was meant to."""


def _on_hemisphere(height: Float, turn: Float) -> tuple[Vector3f, Bool]:
    sine, cosine = dr.sincos(dr.two_pi * turn)
    radius = dr.safe_sqrt(1.0 - dr.square(height))
    return Vector3f(radius * cosine, radius * sine, height), Bool(True)


@dataclass
class Diffuse:
    color: Color

    def evaluate(self, wi: Vector3f) -> Response:
        density = dr.maximum(wi.z, 0.0) * dr.inv_pi
        return Response(self.color * density, density)

    def sample(self, u: Vector2f) -> tuple[Vector3f, Bool]:
        return _on_hemisphere(dr.sqrt(1.0 - u.x), u.y)


@dataclass
class Sheen:
    wo: Vector3f
    color: Color
    roughness: Float

    def evaluate(self, wi: Vector3f) -> Response:
        return Response(self.color * sheen(self.wo, wi, self.roughness), dr.select(wi.z > 0, Float(dr.inv_two_pi), 0.0))

    def sample(self, u: Vector2f) -> tuple[Vector3f, Bool]:
        return _on_hemisphere(1.0 - u.x, u.y)


@dataclass
class Glossy:
    """GGX reflection whose Fresnel term is base + edge * (1 - cos)^5."""

    wo: Vector3f
    facets: Ggx
    base: Color
    edge: Color

    def evaluate(self, wi: Vector3f) -> Response:
        half = dr.normalize(self.wo + wi)
        density = self.facets.normal_density(self.wo, half)
        reflectance = self.base + self.edge * fresnel.schlick_weight(dr.dot(self.wo, half))
        value = reflectance * (density * self.facets.unshadowed(self.wo, wi))
        return Response(dr.select(wi.z > 0, value, 0.0), dr.select(wi.z > 0, density, 0.0))

    def sample(self, u: Vector2f) -> tuple[Vector3f, Bool]:
        wi = reflect(self.wo, self.facets.sample_normal(self.wo, u))
        return wi, wi.z > 0


@dataclass
class Tilted:
    """A lobe around a normal of its own."""

    frame: Frame
    lobe: Lobe

    def evaluate(self, wi: Vector3f) -> Response:
        return self.lobe.evaluate(self.frame.to_local(wi))

    def sample(self, u: Vector2f) -> tuple[Vector3f, Bool]:
        wi, valid = self.lobe.sample(u)
        return self.frame.to_outer(wi), valid


@dataclass
class ThinWall:
    """Transmission that does not bend: a reflection, mirrored to the far side."""

    mirrored: Glossy
    clear: Bool

    def evaluate(self, wi: Vector3f) -> Response:
        response = self.mirrored.evaluate(Vector3f(wi.x, wi.y, -wi.z))
        return Response(response.value, response.density, self.clear)

    def sample(self, u: Vector2f) -> tuple[Vector3f, Bool]:
        wi, valid = self.mirrored.sample(u)
        return Vector3f(wi.x, wi.y, -wi.z), valid


@dataclass
class Solid:
    """The boundary of a dielectric volume (Walter et al. 2007, "Microfacet Models for Refraction").

    Radiance is not scaled by eta squared on crossing, since that cancels between entering and leaving.
    """

    wo: Vector3f
    facets: Ggx
    eta: Float  # the index of refraction beyond the surface over that on the viewer's side
    scale: Color
    tint: Color  # of refracted light
    base: Color  # with `gain`, reshapes Fresnel's reflectance F to base + gain * F, for tinted or filmed glass
    gain: Color
    clear: Bool

    def evaluate(self, wi: Vector3f) -> Response:
        wo, reflects = self.wo, wi.z > 0
        half = unit(wo + wi * dr.select(reflects, 1.0, self.eta), Vector3f(0, 0, 1))
        half = dr.mulsign(half, half.z)
        near, far = dr.dot(wo, half), dr.dot(wi, half)
        # How much wider or narrower refraction spreads the normals than reflection does.
        bend = ratio(-4.0 * near * far * dr.square(self.eta), dr.square(near + self.eta * far))
        spread = dr.select(near > 0, dr.select(reflects, 1.0, dr.maximum(bend, 0.0)), 0.0)
        density = self.facets.normal_density(wo, half) * spread

        reflectance, chance, trapped = self._split(near)
        share = dr.select(reflects, reflectance, self.tint * (1.0 - dr.max(reflectance)))
        value = self.scale * share * (density * self.facets.unshadowed(wo, wi))
        return Response(value, density * dr.select(reflects, chance, 1.0 - chance), self.clear & (trapped | ~reflects))

    def sample(self, u: Vector2f) -> tuple[Vector3f, Bool]:
        # The choice of side is most of the noise in glass, so it keeps the stratified number.
        half = self.facets.sample_normal(self.wo, Vector2f(u.y, to_unit(mix(bits_of(u.x), bits_of(u.y)))))
        reflects = u.x < self._split(dr.dot(self.wo, half))[1]
        wi = dr.select(reflects, reflect(self.wo, half), refract(self.wo, half, self.eta))
        return wi, reflects == (wi.z > 0)

    def _split(self, cosine: Float) -> tuple[Color, Float, Bool]:
        """A facet's reflectance, the chance of sampling reflection, and whether all light is reflected internally."""
        plain = fresnel.dielectric(dr.maximum(cosine, 1e-6), self.eta)
        trapped = plain == 1.0
        reflectance = dr.select(trapped, 1.0, dr.clip(self.base + self.gain * plain, 0.0, 1.0))
        share = luminance(reflectance)
        chance = dr.select(self.eta > 1, 0.5 * (share + dr.sqrt(share)), share)  # highlights outshine what lies behind
        return reflectance, dr.select(trapped, 1.0, chance), trapped
