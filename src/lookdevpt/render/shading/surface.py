"""From a ray's hit to the shading inputs there: geometry, the six texture slots and the material's factors."""

from dataclasses import dataclass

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
from lookdevpt.render.world.bvh import FAR, Hit, Ray
from lookdevpt.render.world.materials import SRGB_SLOTS
from lookdevpt.render.world.mesh import interpolate
from lookdevpt.render.world.stage import Stage
from lookdevpt.render.world.textures import channel_of, same_texels
from lookdevpt.scene.model import Slot

# Of a triangle's largest coordinate: 16 to 32 rounding errors, whatever the scene's scale.
RELATIVE_OFFSET = 2.0**-19


@dataclass
class Surface:
    """Surfaces are two-sided: both normals are on the side that the ray came from."""

    position: Vector3f
    face_normal: Vector3f
    normal: Vector3f
    offset: Float  # how far from the surface a new ray starts
    material: UInt32
    base_color: Color
    roughness: Float
    metallic: Float
    specular: Float
    occlusion: Float  # the share of sky and bounced light that reaches detail too fine for the geometry

    def origin(self) -> Vector3f:
        return dr.fma(self.face_normal, self.offset, self.position)

    def ray(self, direction: Vector3f, reach: Float | float = FAR) -> Ray:
        return Ray(self.origin(), direction, Float(reach))


@dataclass
class Shaded:
    surface: Surface
    emission: Color
    normal_texel: Color
    opaque: Bool  # neither masked nor blended


def shade_hit(stage: Stage, ray: Ray, hit: Hit, cone_width: Float, noise: UInt32 | None) -> Shaded:
    """`cone_width` is the ray cone's diameter at the hit (Akenine-Moller et al. 2021), which picks the mip levels.

    With `noise`, each texture costs one stochastic tap. Without, it is filtered, as first hits need for clean guides.
    """
    mesh, active = stage.shapes.mesh, hit.found
    triangle = mesh.triangle(hit.triangle, active)
    row = stage.materials.row(triangle.material, active)
    p0, p1, p2 = triangle.positions
    face_normal, double_area = unit_cross(p1 - p0, p2 - p0)
    cosine = dr.dot(face_normal, ray.direction)
    face_normal = dr.mulsign(face_normal, -cosine)

    uv = interpolate(triangle.uvs, hit.barycentric)
    du, dv = triangle.uvs[1] - triangle.uvs[0], triangle.uvs[2] - triangle.uvs[0]
    uv_area = dr.abs(du.x * dv.y - du.y * dv.x)
    # The square of equal area: the ellipse's long axis would blur floors, and pixel jitter covers that axis anyway.
    footprint = 0.5 * dr.log2(ratio(uv_area * dr.square(cone_width), double_area * dr.abs(cosine)) + 1e-20)

    def read(slot: Slot, needed: Bool = True, otherwise: Vector4f | None = None) -> Vector4f:
        handle, srgb = row.handles[slot], slot in SRGB_SLOTS

        def lookup() -> Vector4f:
            if noise is None:
                return stage.atlas.trilinear(handle, uv, footprint, srgb)
            # Light sampling reads emission at full size, and the two must agree for their MIS weights to sum to 1.
            return stage.atlas.stochastic(handle, uv, Float(-32) if slot == Slot.EMISSIVE else footprint, srgb, noise)

        return only_where((handle != 0) & needed, lookup, Vector4f(1) if otherwise is None else otherwise)

    roughness_texel = read(Slot.ROUGHNESS)

    def read_channel(slot: Slot) -> Float:
        shared = same_texels(row.handles[slot], row.handles[Slot.ROUGHNESS])
        return channel_of(row.handles[slot], read(slot, ~shared, dr.select(shared, roughness_texel, 1.0)))

    smooth = unit(interpolate(triangle.normals, hit.barycentric), face_normal)
    normal_texel = Color(read(Slot.NORMAL, otherwise=Vector4f(0.5, 0.5, 1, 1)).xyz)

    def mapped() -> Vector3f:
        tangent = mesh.tangent(triangle, hit.barycentric)
        slope = (2.0 * normal_texel.xy - 1.0) * Vector2f(1.0, stage.normal_map_green)
        return _perturb(smooth, tangent, slope, row.normal_strength)

    normal = only_where(row.handles[Slot.NORMAL] != 0, mapped, smooth)
    normal = dr.mulsign(normal, dr.dot(smooth, face_normal))
    tint = only_where(mesh.has_colors & active, lambda: mesh.color(triangle, hit.barycentric), Vector4f(1))
    extent = dr.max(dr.maximum(dr.maximum(dr.abs(p0), dr.abs(p1)), dr.abs(p2)))

    surface = Surface(
        position=interpolate(triangle.positions, hit.barycentric),
        face_normal=face_normal,
        normal=_keep_reflection_outside(normal, face_normal, -ray.direction),
        offset=dr.maximum(extent * RELATIVE_OFFSET, stage.min_offset),
        material=triangle.material,
        base_color=dr.clip(row.base_color * read(Slot.BASE_COLOR).xyz * tint.xyz, 0.0, 1.0),
        roughness=row.roughness * channel_of(row.handles[Slot.ROUGHNESS], roughness_texel),
        metallic=row.metallic * read_channel(Slot.METALLIC),
        specular=row.specular,
        occlusion=dr.maximum(dr.lerp(1.0, read_channel(Slot.OCCLUSION), row.occlusion_strength), 0.0),
    )
    return Shaded(surface, row.emission * read(Slot.EMISSIVE).xyz, normal_texel, row.is_opaque())


def _perturb(normal: Vector3f, tangent: Vector4f, slope: Vector2f, strength: Float) -> Vector3f:
    """Applies a normal map's X and Y. Z is rebuilt, so two-channel maps work too."""
    across = unit(tangent.xyz - normal * dr.dot(normal, tangent.xyz), Vector3f(0))
    up = dr.mulsign(dr.cross(normal, across), tangent.w)
    height = dr.safe_sqrt(1.0 - dr.squared_norm(slope))
    return unit((across * slope.x + up * slope.y) * strength + normal * height, normal)


def _keep_reflection_outside(normal: Vector3f, face_normal: Vector3f, to_viewer: Vector3f) -> Vector3f:
    """Bends a shading normal whose mirror direction would enter the surface, which would leave black rims.

    Keller et al. 2017, "The Iray Light Transport Simulation and Rendering System", appendix A.3.
    """
    mirrored = 2.0 * dr.dot(normal, to_viewer) * normal - to_viewer
    deficit = dr.minimum(0.9 * dr.dot(to_viewer, face_normal), 0.02) - dr.dot(mirrored, face_normal)
    lifted = unit(mirrored + deficit * face_normal, face_normal)
    return dr.select(deficit > 0, unit(to_viewer + lifted, face_normal), normal)
