"""How much light a smooth interface reflects."""

import math

import numpy as np

from lookdevpt.render.arrays import Color, Float, dr

_TURN = math.tau * 1e-9
# Belcour and Barla's Gaussian fits to the Fourier transforms of the CIE curves, for path differences in nanometres:
# the XYZ channel, then each one's weight, frequency and decay.
_SENSITIVITY = [
    (channel, height * math.sqrt(math.tau * variance) / 1.0685e-7, _TURN * mean, _TURN**2 * variance)
    for channel, height, mean, variance in (
        (0, 5.4856e-13, 1.6810e6, 4.3278e9),
        (0, 9.7470e-14, 2.2399e6, 4.5282e9),
        (1, 4.4201e-13, 1.7953e6, 9.3046e9),
        (2, 5.2481e-13, 2.2084e6, 6.6121e9),
    )
]
_XYZ_TO_RGB = np.array([(3.24045, -1.53714, -0.49853), (-0.96927, 1.87601, 0.04156), (0.05564, -0.20403, 1.05723)])


def schlick_weight(cosine: Float) -> Float:
    m = dr.clip(1.0 - cosine, 0.0, 1.0)
    return dr.square(dr.square(m)) * m


def schlick(f0: Color | Float | float, cosine: Float) -> Color:
    return f0 + (1.0 - f0) * schlick_weight(cosine)


def head_on(eta: Color | Float) -> Float:
    return dr.square((eta - 1.0) / (eta + 1.0))


def dielectric(cosine: Float, eta: Float) -> Float:
    """Fresnel's equations for unpolarised light; exactly 1 under total internal reflection."""
    beyond_squared = dr.square(eta) - 1.0 + dr.square(cosine)
    beyond, weighted = dr.safe_sqrt(beyond_squared), dr.square(eta) * cosine
    s, p = (cosine - beyond) / (cosine + beyond), (weighted - beyond) / (weighted + beyond)
    return dr.select(beyond_squared > 0, 0.5 * (s * s + p * p), 1.0)


def thin_film(f0: Color, cosine: Float, ior: Float, thickness: Float) -> Color:
    """A film `thickness` nanometres deep, in air, on a base that reflects `f0` head-on.

    Belcour and Barla 2017, "A Practical Extension to Microfacet Theory for the Modeling of Varying Iridescence", with
    the two interference orders and the simplified phase shifts of KHR_materials_iridescence.
    """
    inside = dr.safe_sqrt(1.0 - (1.0 - dr.square(cosine)) / dr.square(ior))
    root = dr.sqrt(dr.clip(f0, 0.0, 0.9999))
    base_ior = (1.0 + root) / (1.0 - root)
    top, bottom = schlick(head_on(ior), cosine), schlick(head_on(base_ior / ior), inside)
    round_trip = dr.clip(top * bottom, 1e-5, 0.9999)
    returned = dr.square(1.0 - top) * bottom / (1.0 - round_trip)
    difference = dr.minimum(2.0 * ior * thickness * inside, 1e5)
    sign = dr.select(base_ior < ior, Color(1), Color(-1))  # half a wave is lost at the top, and again at a denser base

    total, amplitude = top + returned, returned - (1.0 - top)
    for order in (1, 2):
        amplitude = amplitude * dr.sqrt(round_trip) * sign
        path = order * difference
        for channel, weight, frequency, decay in _SENSITIVITY:
            wave = 2.0 * weight * dr.cos(frequency * path) * dr.exp(-decay * dr.square(path))
            total = total + amplitude * Color(_XYZ_TO_RGB[:, channel].tolist()) * wave
    return dr.clip(total, 0.0, 1.0)
