"""The GGX microfacet distribution. Directions are unit vectors in a frame whose normal is +Z; alpha = roughness^2."""

from lookdevpt.render.arrays import Float, Vector2f, Vector3f, dr, unit


def distribution(half: Vector3f, alpha: Float) -> Float:
    """D(h) of Walter et al. 2007, from the tangential components, which stay exact near the peak of a mirror."""
    stretched = (dr.square(half.x) + dr.square(half.y)) / alpha + dr.square(half.z) * alpha
    return dr.inv_pi / dr.square(stretched)


def masking_length(cosine: Float, alpha: Float) -> Float:
    """cos * (1 + 2 Lambda) of Heitz 2014.

    With L for this function, G1(v) = 2 v.z / (v.z + L(v)), and the height-correlated
    G2 = 2 wo.z wi.z / (wi.z L(wo) + wo.z L(wi)).
    """
    return dr.sqrt(dr.lerp(dr.square(cosine), 1.0, dr.square(alpha)))


def sample_visible_normal(wo: Vector3f, alpha: Float, u: Vector2f) -> Vector3f:
    """Dupuy and Benyoub 2023, "Sampling Visible GGX Normals with Spherical Caps"."""
    view = dr.normalize(Vector3f(wo.x * alpha, wo.y * alpha, wo.z))
    z = (1.0 - u.x) * (1.0 + view.z) - view.z
    sine, cosine = dr.sincos(dr.two_pi * u.y)
    radius = dr.safe_sqrt(1.0 - z * z)
    half = Vector3f(radius * cosine, radius * sine, z) + view
    return unit(Vector3f(half.x * alpha, half.y * alpha, half.z), Vector3f(0, 0, 1))


def schlick_weight(cosine: Float) -> Float:
    m = dr.clip(1.0 - cosine, 0.0, 1.0)
    return dr.square(dr.square(m)) * m
