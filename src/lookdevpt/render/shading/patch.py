"""The piece of a triangle that a ray's cone covers: its geometry, and its material's textures there."""

from lookdevpt.render.arrays import (
    Bool,
    Color,
    Float,
    UInt32,
    Vector2f,
    Vector3f,
    Vector4f,
    dr,
    only_where,
    ratio,
    unit,
    unit_cross,
)
from lookdevpt.render.world.bvh import Hit, Ray
from lookdevpt.render.world.materials import Feature
from lookdevpt.render.world.mesh import interpolate
from lookdevpt.render.world.stage import Stage
from lookdevpt.render.world.textures import channel_of
from lookdevpt.scene.model import COLOR_SLOTS, AnySlot, Slot


class Patch:
    """`cone_width` is the ray cone's diameter at the hit (Akenine-Moller et al. 2021), which picks the mip levels.

    With `noise`, each texture costs one stochastic tap. Without, it is filtered, as first hits need for clean guides.
    """

    def __init__(self, stage: Stage, ray: Ray, hit: Hit, cone_width: Float, noise: UInt32 | None) -> None:
        self.stage, self.active = stage, hit.found
        self.triangle = stage.shapes.mesh.triangle(hit.triangle, hit.found)
        self.row = stage.materials.row(self.triangle.material, hit.found)
        self._barycentric, self._to_viewer, self._noise = hit.barycentric, -ray.direction, noise

        p0, p1, p2 = self.triangle.positions
        face_normal, double_area = unit_cross(p1 - p0, p2 - p0)
        cosine = dr.dot(face_normal, ray.direction)
        self.face_normal = dr.mulsign(face_normal, -cosine)  # toward the viewer
        self._smooth = unit(interpolate(self.triangle.normals, hit.barycentric), self.face_normal)
        self._side = dr.dot(self._smooth, self.face_normal)
        self.outside = self._side > 0
        # The square of equal area: the ellipse's long axis would blur floors, and pixel jitter covers that axis anyway.
        self._covered = ratio(dr.square(cone_width), double_area * dr.abs(cosine))
        self._unplaced = self._locate(self.triangle.uvs)

    def factors(self, feature: Feature) -> list[Float]:
        return self.stage.materials.factors_of(feature, self.triangle.material, self.active)

    def handle(self, slot: AnySlot) -> UInt32:
        if isinstance(slot, Slot):
            return self.row.handles[slot]
        return self.stage.materials.handle(slot, self.triangle.material, self.active)

    def read(self, slot: AnySlot, needed: Bool = True, otherwise: Vector4f | None = None) -> Vector4f:
        """The slot's texel, or else `otherwise` or white."""
        stage, handle, srgb = self.stage, self.handle(slot), slot in COLOR_SLOTS

        def lookup() -> Vector4f:
            placed = Feature.PLACEMENT in stage.materials.features
            uv, footprint = self._locate(stage.corner_uvs(self.triangle, slot)) if placed else self._unplaced
            if self._noise is None:
                return stage.atlas.trilinear(handle, uv, footprint, srgb)
            # Light sampling reads emission at full size, and the two must agree for their MIS weights to sum to 1.
            return stage.atlas.stochastic(
                handle, uv, Float(-32) if slot == Slot.EMISSIVE else footprint, srgb, self._noise
            )

        return only_where((handle != 0) & needed, lookup, Vector4f(1) if otherwise is None else otherwise)

    def read_channel(self, slot: AnySlot) -> Float:
        return channel_of(self.handle(slot), self.read(slot))

    def tangents(self) -> tuple[Vector3f, Vector3f]:
        """A normal map's X and Y axes."""
        tangent = self.stage.shapes.mesh.tangent(self.triangle, self._barycentric)
        across = unit(tangent.xyz - self._smooth * dr.dot(self._smooth, tangent.xyz), Vector3f(0))
        return across, dr.mulsign(dr.cross(self._smooth, across), tangent.w)

    def shading_normal(self, slot: AnySlot, strength: Float) -> tuple[Vector3f, Color]:
        """The normal on the viewer's side after this normal map, and its texel. Z is rebuilt, for two-channel maps."""
        texel = Color(self.read(slot, otherwise=Vector4f(0.5, 0.5, 1, 1)).xyz)

        def mapped() -> Vector3f:
            across, up = self.tangents()
            slope = (2.0 * texel.xy - 1.0) * Vector2f(1.0, self.stage.normal_map_green)
            height = dr.safe_sqrt(1.0 - dr.squared_norm(slope))
            return unit((across * slope.x + up * slope.y) * strength + self._smooth * height, self._smooth)

        normal = dr.mulsign(only_where(self.handle(slot) != 0, mapped, self._smooth), self._side)
        return _keep_reflection_outside(normal, self.face_normal, self._to_viewer), texel

    def _locate(self, corners: list[Vector2f]) -> tuple[Vector2f, Float]:
        """The texture coordinates, and the base-2 logarithm of the patch's width in them."""
        du, dv = corners[1] - corners[0], corners[2] - corners[0]
        footprint = 0.5 * dr.log2(dr.abs(du.x * dv.y - du.y * dv.x) * self._covered + 1e-20)
        return interpolate(corners, self._barycentric), footprint


def _keep_reflection_outside(normal: Vector3f, face_normal: Vector3f, to_viewer: Vector3f) -> Vector3f:
    """Bends a shading normal whose mirror direction would enter the surface, which would leave black rims.

    Keller et al. 2017, "The Iray Light Transport Simulation and Rendering System", appendix A.3.
    """
    mirrored = 2.0 * dr.dot(normal, to_viewer) * normal - to_viewer
    deficit = dr.minimum(0.9 * dr.dot(to_viewer, face_normal), 0.02) - dr.dot(mirrored, face_normal)
    lifted = unit(mirrored + deficit * face_normal, face_normal)
    return dr.select(deficit > 0, unit(to_viewer + lifted, face_normal), normal)
