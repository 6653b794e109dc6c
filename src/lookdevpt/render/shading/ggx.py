"""The GGX microfacet distribution. Directions are unit vectors in a frame whose normal is +Z; alpha = roughness^2."""

from dataclasses import dataclass

from lookdevpt.render.arrays import Float, Vector2f, Vector3f, dr, ratio, unit


@dataclass
class Ggx:
    alpha_x: Float
    alpha_y: Float

    @staticmethod
    def of(roughness: Float, anisotropy: Float | None = None) -> "Ggx":
        """Anisotropy widens the lobe along X, as KHR_materials_anisotropy defines it."""
        alpha = dr.square(roughness)
        return Ggx(alpha if anisotropy is None else dr.lerp(alpha, 1.0, dr.square(anisotropy)), alpha)

    def distribution(self, half: Vector3f) -> Float:
        """D(h) of Walter et al. 2007, from the tangential components, which stay exact near the peak of a mirror."""
        x, y = dr.rcp(self.alpha_x), dr.rcp(self.alpha_y)
        return dr.inv_pi * x * y / dr.square(dr.squared_norm(Vector3f(half.x * x, half.y * y, half.z)))

    def masking_length(self, v: Vector3f) -> Float:
        """|cos| * (1 + 2 Lambda) of Heitz 2014.

        With L for this function, G1(v) = 2 v.z / (v.z + L(v)), and the height-correlated
        G2 = 2 wo.z wi.z / (wi.z L(wo) + wo.z L(wi)).
        """
        return dr.norm(self._stretch(v))

    def normal_density(self, wo: Vector3f, half: Vector3f) -> Float:
        """The density of `sample_normal` over 4 (wo . h), which is that of the direction mirrored in the normal."""
        return 0.5 * self.distribution(half) / (wo.z + self.masking_length(wo))

    def unshadowed(self, wo: Vector3f, wi: Vector3f) -> Float:
        """G2 / G1: the share of the light from visible facets that leaves along `wi`, on either side."""
        view, rise = self.masking_length(wo), dr.abs(wi.z)
        return ratio(rise * (wo.z + view), rise * view + wo.z * self.masking_length(wi))

    def sample_normal(self, wo: Vector3f, u: Vector2f) -> Vector3f:
        """Dupuy and Benyoub 2023, "Sampling Visible GGX Normals with Spherical Caps"."""
        view = dr.normalize(self._stretch(wo))
        z = (1.0 - u.x) * (1.0 + view.z) - view.z
        sine, cosine = dr.sincos(dr.two_pi * u.y)
        radius = dr.safe_sqrt(1.0 - z * z)
        return unit(self._stretch(Vector3f(radius * cosine, radius * sine, z) + view), Vector3f(0, 0, 1))

    def _stretch(self, v: Vector3f) -> Vector3f:
        return Vector3f(v.x * self.alpha_x, v.y * self.alpha_y, v.z)


def reflect(wo: Vector3f, half: Vector3f) -> Vector3f:
    return 2.0 * dr.dot(wo, half) * half - wo


def refract(wo: Vector3f, half: Vector3f, eta: Float) -> Vector3f:
    """`eta` is the index of refraction beyond the surface over that on the side of `wo`."""
    cosine = dr.dot(wo, half)
    beyond = dr.safe_sqrt(1.0 - (1.0 - dr.square(cosine)) / dr.square(eta))
    return (cosine / eta - beyond) * half - wo / eta
