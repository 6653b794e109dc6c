"""How much light each lobe scatters in one event, tabulated on first use.

Every table's first axis is the root of the view cosine, for detail at grazing angles, and its second is roughness.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lookdevpt.render.arrays import Float, UInt32, Vector2f, Vector3f, dr, read_record, upload
from lookdevpt.render.shading import fresnel
from lookdevpt.render.shading.charlie import sheen
from lookdevpt.render.shading.ggx import Ggx, reflect, refract
from lookdevpt.render.world.materials import Feature

_SIZE = 32
_SHEEN_SHAPE = (32, 32)
_GLASS_SHAPE = (24, 16, 25)  # the third axis is relative index of refraction
_STRETCHED_SHAPE = (16, 12, 10, 10)  # then anisotropy, and the view's angle from the tangent
_STRONGEST_CONTRAST = 0.6  # (eta - 1) / (eta + 1) at an index of 4


@dataclass
class AlbedoTable:
    cells: Float  # of isotropic GGX; a record holds its cell's four corners, so that a lookup is one load
    sheen_nodes: Float | None
    glass_nodes: Float | None
    stretched_nodes: Float | None

    def lookup(self, cosine: Float, roughness: Float) -> tuple[Float, Float]:
        """The albedo with a Fresnel term of 1, and with Schlick's (1 - cos)^5 as the Fresnel term."""
        position = _inside(Vector2f(dr.sqrt(cosine), roughness)) * (_SIZE - 1)
        corner = dr.floor(position)
        blend = position - corner
        record = read_record(self.cells, UInt32(corner.y * (_SIZE - 1) + corner.x), 8)
        a, b, c, d = (Vector2f(record[i : i + 2]) for i in range(0, 8, 2))
        total, edge = dr.lerp(dr.lerp(a, b, blend.x), dr.lerp(c, d, blend.x), blend.y)
        return total, edge

    def stretched(self, wo: Vector3f, roughness: Float, anisotropy: Float) -> Vector2f:
        """The same two figures for an anisotropic lobe."""
        heading = dr.atan2(dr.abs(wo.y), dr.abs(wo.x)) * (2 / math.pi)
        return _interpolate(self.stretched_nodes, _STRETCHED_SHAPE, dr.sqrt(wo.z), roughness, anisotropy, heading)

    def sheen(self, cosine: Float, roughness: Float) -> Float:
        return _interpolate(self.sheen_nodes, _SHEEN_SHAPE, dr.sqrt(cosine), roughness).x

    def glass(self, cosine: Float, roughness: Float, eta: Float) -> Float:
        """Reflection and refraction together."""
        contrast = (eta - 1.0) / (eta + 1.0) / _STRONGEST_CONTRAST
        index = 0.5 + 0.5 * dr.copysign(dr.sqrt(dr.abs(contrast)), contrast)
        return _interpolate(self.glass_nodes, _GLASS_SHAPE, dr.sqrt(cosine), roughness, index).x


def albedo_table(features: Feature = Feature.NONE) -> AlbedoTable:
    return AlbedoTable(
        _cells(),
        _nodes(_sheen, _SHEEN_SHAPE) if Feature.SHEEN in features else None,
        _nodes(_glass, _GLASS_SHAPE) if Feature.GLASS in features else None,
        _nodes(_reflection, _STRETCHED_SHAPE) if Feature.ANISOTROPY in features else None,
    )


def _inside(coordinate: Float) -> Float:
    return dr.fmin(dr.fmax(coordinate, 0.0), 0.99999)


def _interpolate(nodes: Float, shape: tuple[int, ...], *coordinates: Float) -> Vector2f:
    """Multilinear, with each coordinate in [0, 1]. The first axis varies fastest in memory."""
    positions = [_inside(coordinate) * (size - 1) for coordinate, size in zip(coordinates, shape, strict=True)]
    strides = [math.prod(shape[:axis]) for axis in range(len(shape))]
    first = UInt32(sum(dr.floor(position) * stride for position, stride in zip(positions, strides, strict=True)))
    corners = itertools.product(*((0, stride) for stride in reversed(strides)))
    values = [Vector2f(read_record(nodes, first + sum(corner), 2)) for corner in corners]
    for position in positions:
        blend = position - dr.floor(position)
        values = [dr.lerp(low, high, blend) for low, high in zip(values[::2], values[1::2], strict=True)]
    return values[0]


def _view(root_cosine: Float, heading: Float | float = 0.0) -> Vector3f:
    cosine = dr.maximum(dr.square(root_cosine), 1e-4)
    across, along = dr.sincos(Float(heading) * (math.pi / 2))
    sine = dr.safe_sqrt(1.0 - dr.square(cosine))
    return Vector3f(sine * along, sine * across, cosine)


def _reflection(u: Vector2f, view: Float, roughness: Float, anisotropy: Float = None, heading: Float = 0.0) -> Vector2f:
    wo, facets = _view(view, heading), Ggx.of(dr.maximum(roughness, 0.01), anisotropy)
    half = facets.sample_normal(wo, u)
    wi = reflect(wo, half)
    return dr.select(wi.z > 0, facets.unshadowed(wo, wi), 0.0) * Vector2f(1.0, fresnel.schlick_weight(dr.dot(wo, half)))


def _glass(u: Vector2f, view: Float, roughness: Float, index: Float) -> Vector2f:
    contrast = (2.0 * index - 1.0) * dr.abs(2.0 * index - 1.0) * _STRONGEST_CONTRAST
    wo, facets, eta = _view(view), Ggx.of(dr.maximum(roughness, 0.01)), (1.0 + contrast) / (1.0 - contrast)
    half = facets.sample_normal(wo, u)
    up, down = reflect(wo, half), refract(wo, half, eta)
    reflected = dr.select(up.z > 0, facets.unshadowed(wo, up), 0.0)
    refracted = dr.select(down.z < 0, facets.unshadowed(wo, down), 0.0)
    return Vector2f(dr.lerp(refracted, reflected, fresnel.dielectric(dr.dot(wo, half), eta)), 0.0)


def _sheen(u: Vector2f, view: Float, roughness: Float) -> Vector2f:
    return Vector2f(sheen(_view(view), _view(u.x, 2.0 * u.y), roughness) * (2.0 * u.x) * dr.two_pi, 0.0)


def _integrate(estimate: Callable[..., Vector2f], shape: tuple[int, ...], samples: int) -> NDArray[np.float32]:
    """The mean of `estimate` over a lattice in the unit square, at each node: (nodes, 2)."""
    count = math.prod(shape)
    node = dr.arange(UInt32, count)
    coordinates = [Float(node // math.prod(shape[:axis]) % size) / (size - 1) for axis, size in enumerate(shape)]

    def add_sample(index: UInt32, sums: Vector2f) -> tuple[UInt32, Vector2f]:
        u = Vector2f((Float(index) + 0.5) / samples, Float(index * 0x9E3779B9) * 2.0**-32)
        return index + 1, sums + estimate(u, *coordinates)

    start = dr.zeros(UInt32, count), dr.zeros(Vector2f, count)
    _, sums = dr.while_loop(start, lambda index, _: index < samples, add_sample, mode="symbolic")
    return sums.numpy().T / samples


@cache
def _nodes(estimate: Callable[..., Vector2f], shape: tuple[int, ...]) -> Float:
    return upload(Float, _integrate(estimate, shape, 1024))


@cache
def _cells() -> Float:
    nodes = _integrate(_reflection, (_SIZE, _SIZE), 2048).reshape(_SIZE, _SIZE, 2)
    return upload(Float, np.concatenate([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]], axis=2))
