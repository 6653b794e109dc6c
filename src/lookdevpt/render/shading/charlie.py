"""The sheen of Estevez and Kulla 2017, "Production Friendly Microfacet Sheen BRDF", in a frame whose normal is +Z."""

from lookdevpt.render.arrays import Float, Vector3f, dr

MIN_SHEEN_ROUGHNESS = 0.1  # below it the lobe hugs the horizon too closely to be seen or sampled

# The paper's fit of the shadowing term, at alpha 1 and at alpha 0.
_FIT = ((21.5473, 25.3245), (3.82987, 3.32435), (0.19823, 0.16801), (-1.97760, -1.27393), (-4.32054, -4.85967))


def sheen(wo: Vector3f, wi: Vector3f, roughness: Float) -> Float:
    """The value with the cosine at `wi`, for a white sheen."""
    alpha = dr.square(dr.maximum(roughness, MIN_SHEEN_ROUGHNESS))
    a, b, c, d, e = (dr.lerp(rough, smooth, dr.square(1.0 - alpha)) for rough, smooth in _FIT)

    def fitted(x: Float) -> Float:
        return a / (1.0 + b * dr.power(dr.maximum(x, 1e-9), c)) + d * x + e

    def shadowing(cosine: Float) -> Float:
        near = fitted(dr.minimum(cosine, 1.0 - cosine))
        return dr.exp(dr.select(cosine < 0.5, near, 2.0 * fitted(Float(0.5)) - near))

    squared_sine = dr.maximum(1.0 - dr.square(dr.normalize(wo + wi).z), 1e-9)
    fibres = (2.0 + 1.0 / alpha) * dr.power(squared_sine, 0.5 / alpha) * dr.inv_two_pi
    return dr.select(wi.z > 0, fibres / (4.0 * wo.z * (1.0 + shadowing(wo.z) + shadowing(wi.z))), 0.0)
