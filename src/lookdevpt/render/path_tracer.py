"""Unidirectional path tracing with next-event estimation and MIS (Veach 1997). Nothing here adds bias.

A path is cut after its first hit, so that the real-time passes can put their own estimators on either side of the cut.
"""

from dataclasses import dataclass

from lookdevpt.render.arrays import Bool, Color, Float, UInt32, Vector2f, Vector3f, dr, only_where
from lookdevpt.render.camera import Lens
from lookdevpt.render.grid import Grid
from lookdevpt.render.lights.direct import sample_direct
from lookdevpt.render.lights.sample import power_heuristic
from lookdevpt.render.sampling.sobol import Sampler
from lookdevpt.render.shading.bsdf import Bsdf, Scattered, Split
from lookdevpt.render.shading.surface import Surface, shade_hit
from lookdevpt.render.world.bvh import Ray
from lookdevpt.render.world.world import World

PIXEL, LENS, SCATTER, ALPHA, TEXTURE, ROULETTE = range(6)  # sampler decisions

# Jitter within the pixel filters too, so textures are read a level sharper than the pixel alone suggests.
_FOOTPRINT_SCALE = 0.5
# A cone as wide as its lobe would average texels that lie in very different light.
_SPREAD_SCALE = 1 / 32


@dataclass
class Depth:
    bounces: UInt32  # surface hits a path; 1 is direct light only
    roulette_from: UInt32  # hits that a path always makes


@dataclass
class Cone:
    width: Float
    angle: Float


@dataclass
class FirstHit:
    found: Bool
    distance: Float
    to_viewer: Vector3f
    surface: Surface
    emission: Color  # the background, on a miss
    normal_texel: Color
    opaque: Bool


@dataclass
class Incoming:
    """The light that arrives along a scattered ray, and where that ray landed."""

    direct: Color  # emitted by what it found, MIS weighted
    indirect: Color  # reflected by what it found, before the occlusion where the ray started
    landed: Bool
    position: Vector3f  # just off that surface
    face_normal: Vector3f
    hits: UInt32  # of the whole path


@dataclass
class _Path:
    active: Bool
    ray: Ray
    density: Float  # of the ray's direction
    occlusion: Float  # where it started
    throughput: Color  # from the first hit's scattered ray onward
    cone: Cone
    light: Incoming


def trace_first_hit(world: World, lens: Lens, grid: Grid, at: Vector2f, sampler: Sampler) -> FirstHit:
    """`at` is in pixels from the top left."""
    ray = lens.ray(at / grid.extent(), sampler.point(LENS))
    hit = world.stage.intersect(ray, sampler.bits(ALPHA), dr.full(Bool, True, dr.width(at)), coherent=True)
    distance = dr.select(hit.found, hit.distance, 0.0)
    shaded = shade_hit(world.stage, ray, hit, camera_cone(lens, grid, distance).width, noise=None)
    emission = only_where(~hit.found, lambda: world.lights.background(ray.direction), shaded.emission)
    return FirstHit(hit.found, distance, -ray.direction, shaded.surface, emission, shaded.normal_texel, shaded.opaque)


def camera_cone(lens: Lens, grid: Grid, distance: Float) -> Cone:
    angle = lens.pixel_angle(grid.height) * _FOOTPRINT_SCALE
    return Cone(angle * distance, angle)


def trace_incoming(
    world: World,
    start: Surface,
    scattered: Scattered,
    cone: Cone,
    depth: Depth,
    sampler: Sampler,
    active: Bool,
    first_light_samples: Float | float = 1.0,
) -> Incoming:
    """Follows a ray scattered at the first hit. The caller multiplies the result by the scattering weight.

    `first_light_samples` is how many samples of the sky and the emitters the caller's own estimate there is worth.
    """
    stage, lights = world.stage, world.lights
    importance = dr.max(scattered.weight.total())

    def extend(path: _Path) -> tuple[_Path]:
        light, ray = path.light, path.ray
        here, is_first = sampler.branch(light.hits), light.hits == 1

        # After the last hit a ray looks only for light. If no surface emits, a shadow ray answers that for less.
        may_reflect = light.hits < depth.bounces
        needs_surface = may_reflect | lights.emitters.exist
        hit = stage.intersect(ray, here.bits(ALPHA), needs_surface)
        escapes = only_where(~needs_surface, lambda: stage.transmittance(ray, Bool(True)), Float(~hit.found))
        light_samples = dr.select(is_first, Float(first_light_samples), 1.0)
        found = escapes * only_where(
            escapes > 0, lambda: lights.from_afar(ray.direction, path.density, light_samples, path.occlusion), Color(0)
        )

        def at_surface() -> tuple[Color, Color, _Path]:
            width = path.cone.width + path.cone.angle * hit.distance
            shaded = shade_hit(stage, ray, hit, width, here.bits(TEXTURE))
            surface = shaded.surface
            cosine = dr.dot(surface.face_normal, ray.direction)
            light_density = lights.emitters.density(hit.triangle, hit.distance, cosine, dr.max(shaded.emission) > 0)
            emitted = shaded.emission * power_heuristic(path.density, light_density * light_samples)

            bsdf = Bsdf.at(surface, -ray.direction, world.albedo)
            throughput = path.throughput * dr.select(is_first, 1.0, path.occlusion)
            reflected = (
                throughput * sample_direct(stage, lights, surface, bsdf, here, lights.kinds(may_reflect)).total()
            )
            onward = bsdf.sample(here.point(SCATTER))
            throughput *= onward.weight.total()

            survival = _survival(dr.max(throughput) * importance, light.hits + 1, depth)
            following = _Path(
                may_reflect & (here.number(ROULETTE) < survival),
                surface.ray(onward.direction),
                onward.density,
                surface.occlusion,
                throughput / dr.maximum(survival, 1e-12),
                Cone(width, path.cone.angle + onward.spread * _SPREAD_SCALE),
                Incoming(
                    light.direct,
                    light.indirect,
                    Bool(True),
                    dr.select(is_first, surface.origin(), light.position),
                    dr.select(is_first, surface.face_normal, light.face_normal),
                    dr.select(may_reflect, light.hits + 1, light.hits),
                ),
            )
            return emitted, reflected, following

        ended = _Path(Bool(False), ray, path.density, path.occlusion, path.throughput, path.cone, light)
        found, reflected, following = only_where(hit.found, at_surface, (found, Color(0), ended))
        following.light.direct = light.direct + dr.select(is_first, found, 0.0)
        following.light.indirect = light.indirect + reflected + dr.select(is_first, 0.0, path.throughput * found)
        return (following,)

    survival = _survival(importance, UInt32(1), depth)
    first = _Path(
        active & (sampler.number(ROULETTE) < survival),
        start.ray(scattered.direction),
        scattered.density,
        start.occlusion,
        Color(1),
        Cone(cone.width, cone.angle + scattered.spread * _SPREAD_SCALE),
        Incoming(Color(0), Color(0), Bool(False), Vector3f(0), Vector3f(0), UInt32(1)),
    )
    light = dr.while_loop((dr.copy(first),), lambda path: path.active, extend, mode="symbolic")[0].light
    boost = dr.rcp(dr.maximum(survival, 1e-12))
    return Incoming(
        light.direct * boost, light.indirect * boost, light.landed, light.position, light.face_normal, light.hits
    )


def _survival(throughput: Float, hits: UInt32, depth: Depth) -> Float:
    """Russian roulette. By the root of the throughput, since a dim path indoors can still reach a sunlit spot."""
    chance = dr.select(hits >= depth.roulette_from, dr.fmin(dr.sqrt(throughput), 1.0), 1.0)
    return dr.select(throughput > 0, chance, 0.0)


def trace_pixel(
    world: World, lens: Lens, grid: Grid, pixel: UInt32, depth: Depth, sampler: Sampler
) -> tuple[Split, FirstHit, Bsdf]:
    """One sample of a pixel under a box filter: the light that its first hit scatters, and that hit."""
    first = trace_first_hit(world, lens, grid, grid.centre(pixel) + sampler.point(PIXEL) - 0.5, sampler)
    bsdf = Bsdf.at(first.surface, first.to_viewer, world.albedo)
    sampled = sample_direct(world.stage, world.lights, first.surface, bsdf, sampler, world.lights.kinds(first.found))
    scattered = bsdf.sample(sampler.point(SCATTER))
    cone = camera_cone(lens, grid, first.distance)
    incoming = trace_incoming(world, first.surface, scattered, cone, depth, sampler, first.found)
    arriving = incoming.direct + incoming.indirect * first.surface.occlusion
    return dr.select(first.found, sampled + scattered.weight * arriving, Split.zero()), first, bsdf
