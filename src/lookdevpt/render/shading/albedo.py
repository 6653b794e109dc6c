"""How much light a GGX lobe reflects in one scattering event, tabulated over view angle and roughness."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lookdevpt.render.arrays import Float, UInt32, Vector2f, Vector3f, dr, read_record, upload
from lookdevpt.render.shading import ggx

_SIZE = 32  # nodes an axis; the view axis is sqrt(cosine), for detail at grazing angles
_SAMPLES = 2048


@dataclass
class AlbedoTable:
    cells: Float  # a record holds its cell's four corners, so that a lookup is one load

    def lookup(self, cosine: Float, roughness: Float) -> tuple[Float, Float]:
        """The albedo with a Fresnel term of 1, and with Schlick's (1 - cos)^5 as the Fresnel term."""
        position = dr.fmin(dr.fmax(Vector2f(dr.sqrt(cosine), roughness), 0.0), 0.99999) * (_SIZE - 1)
        corner = dr.floor(position)
        blend = position - corner
        record = read_record(self.cells, UInt32(corner.y * (_SIZE - 1) + corner.x), 8)
        a, b, c, d = (Vector2f(record[i : i + 2]) for i in range(0, 8, 2))
        total, edge = dr.lerp(dr.lerp(a, b, blend.x), dr.lerp(c, d, blend.x), blend.y)
        return total, edge


@cache
def albedo_table() -> AlbedoTable:
    node = dr.arange(UInt32, _SIZE * _SIZE)
    cosine = dr.maximum(dr.square(Float(node % _SIZE) / (_SIZE - 1)), 1e-4)
    alpha = dr.maximum(dr.square(Float(node // _SIZE) / (_SIZE - 1)), 1e-4)
    wo = Vector3f(dr.safe_sqrt(1.0 - dr.square(cosine)), 0.0, cosine)
    view_length = ggx.masking_length(cosine, alpha)

    def add_sample(index: UInt32, sums: Vector2f) -> tuple[UInt32, Vector2f]:
        lattice_point = Vector2f((Float(index) + 0.5) / _SAMPLES, Float(index * 0x9E3779B9) * 2.0**-32)
        half = ggx.sample_visible_normal(wo, alpha, lattice_point)
        up = 2.0 * dr.dot(wo, half) * half.z - cosine
        g2_over_g1 = up * (cosine + view_length) / (up * view_length + cosine * ggx.masking_length(up, alpha))
        weight = dr.select(up > 0, g2_over_g1, 0.0) / _SAMPLES
        return index + 1, sums + weight * Vector2f(1.0, ggx.schlick_weight(dr.dot(wo, half)))

    start = (dr.zeros(UInt32, _SIZE * _SIZE), dr.zeros(Vector2f, _SIZE * _SIZE))
    _, sums = dr.while_loop(start, lambda index, _: index < _SAMPLES, add_sample, mode="symbolic")
    nodes = sums.numpy().T.reshape(_SIZE, _SIZE, 2)
    corners = [nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]]
    return AlbedoTable(upload(Float, np.concatenate(corners, axis=2)))
