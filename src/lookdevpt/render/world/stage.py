"""Ray queries that honour alpha masks and blending.

The acceleration structures have no any-hit callback, so a ray that meets a transparent spot is traced again from there.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookdevpt.render.arrays import DEVICE, Bool, Float, UInt32, Vector2f, Vector4f, dr, only_where, uniform
from lookdevpt.render.sampling.sobol import mix, to_unit
from lookdevpt.render.world.bvh import Bvh, Hit, Ray, build_bvh
from lookdevpt.render.world.materials import MaterialTable
from lookdevpt.render.world.mesh import Mesh, build_mesh, interpolate
from lookdevpt.render.world.textures import Atlas
from lookdevpt.scene.model import Geometry, Slot

MAX_ALPHA_LAYERS = 256  # transparent surfaces along one ray; what lies beyond them is not seen


@dataclass
class Shapes:
    """On the CPU, opaque triangles have a structure of their own, which settles most shadow rays in one cheap query.

    A GPU kernel is tied to a single ray-tracing pipeline, so there every triangle is in `tested`.
    """

    mesh: Mesh
    opaque: Bvh | None
    tested: Bvh
    has_cutouts: Bool


def build_shapes(
    geometry: Geometry, cutout_materials: NDArray[np.bool_], split: bool = not DEVICE.is_gpu
) -> tuple[Shapes, NDArray[np.intp]]:
    """The shapes, and which of the geometry's triangles each device triangle is."""
    cutout = cutout_materials[geometry.material_indices]
    order = np.argsort(cutout, kind="stable")
    triangles = geometry.triangles[order]
    first_tested = int(np.count_nonzero(~cutout)) if split else 0
    opaque = build_bvh(geometry.positions, triangles[:first_tested], 0) if split else None
    tested = build_bvh(geometry.positions, triangles[first_tested:], first_tested)
    return Shapes(build_mesh(geometry, order), opaque, tested, uniform(Bool, bool(cutout.any()))), order


@dataclass
class Stage:
    """Everything that a ray can hit."""

    shapes: Shapes
    materials: MaterialTable
    atlas: Atlas
    normal_map_green: Float  # 1 for glTF's convention, -1 for the other
    min_offset: Float  # the least distance from a surface at which a ray starts

    def intersect(self, ray: Ray, noise: UInt32, active: Bool, coherent: bool = False) -> Hit:
        """The first surface that stops the ray. `noise` decides at blended ones."""
        opaque, tested = self.shapes.opaque, self.shapes.tested
        best = Hit.miss(ray)
        if opaque is not None:
            best = opaque.closest(ray, active & opaque.in_use, coherent)

        def advance(searching: Bool, start: Float, layers: UInt32, best: Hit) -> tuple[Bool, Float, UInt32, Hit]:
            hit = self._next_tested(Ray(ray.origin, ray.direction, best.distance), start, coherent)
            stops = hit.found & (to_unit(mix(noise, hit.triangle)) < self._coverage_of(hit))
            searching = hit.found & ~stops & (layers < MAX_ALPHA_LAYERS)
            return searching, _just_past(ray, hit.distance), layers + 1, dr.select(stops, hit, best)

        state = (active & tested.in_use, Float(0), UInt32(0), best)
        return dr.while_loop(state, lambda searching, *_: searching, advance, mode="symbolic")[3]

    def transmittance(self, ray: Ray, active: Bool) -> Float:
        """The share of light that travels the ray's whole reach; 0 for inactive lanes."""
        shapes = self.shapes
        if shapes.opaque is not None:
            clear = active & ~shapes.opaque.blocks(ray, active & shapes.opaque.in_use)
            doubtful = clear & shapes.has_cutouts
        else:
            blocked = shapes.tested.blocks(ray, active)
            doubtful = blocked & shapes.has_cutouts
            clear = active & (~blocked | doubtful)

        def advance(_: Bool, start: Float, layers: UInt32, last: UInt32, passed: Float) -> tuple:
            hit = self._next_tested(ray, start, coherent=False)
            # A grazing ray can meet the same triangle again after its step forward.
            passed = passed * dr.select(hit.found & (hit.triangle != last), 1.0 - self._coverage_of(hit), 1.0)
            passed = dr.select(layers < MAX_ALPHA_LAYERS, passed, 0.0)
            return hit.found & (passed > 0), _just_past(ray, hit.distance), layers + 1, hit.triangle, passed

        state = (doubtful, Float(0), UInt32(0), UInt32(0xFFFFFFFF), dr.select(clear, Float(1), Float(0)))
        return dr.while_loop(state, lambda searching, *_: searching, advance, mode="symbolic")[4]

    def coverage(self, triangle_index: UInt32, barycentric: Vector2f) -> Float:
        """The chance that a ray stops at this point. Alpha is read at full size: mip levels would thin out foliage."""
        mesh = self.shapes.mesh
        triangle = mesh.triangle(triangle_index)
        row = self.materials.row(triangle.material)
        texel = self.atlas.bilinear(row.handles[Slot.BASE_COLOR], interpolate(triangle.uvs, barycentric), srgb=False)
        color = only_where(mesh.has_colors & ~row.is_opaque(), lambda: mesh.color(triangle, barycentric), Vector4f(1))
        return row.coverage(texel.w * color.w)

    def _coverage_of(self, hit: Hit) -> Float:
        needed = hit.found & self.shapes.has_cutouts
        return only_where(needed, lambda: self.coverage(hit.triangle, hit.barycentric), Float(1))

    def _next_tested(self, ray: Ray, start: Float, coherent: bool) -> Hit:
        rest = Ray(dr.fma(ray.direction, start, ray.origin), ray.direction, ray.reach - start)
        hit = self.shapes.tested.closest(rest, rest.reach > 0, coherent)
        return Hit(hit.found, hit.distance + start, hit.triangle, hit.barycentric)


def _just_past(ray: Ray, distance: Float) -> Float:
    """A distance along the ray a few rounding errors beyond `distance`."""
    return distance + 2.0**-20 * (distance + dr.max(dr.abs(ray.origin)))
