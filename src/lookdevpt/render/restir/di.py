"""ReSTIR DI's new candidates (Bitterli et al. 2020), from the emitters and the environment.

The sun keeps its own shadow ray: with one light of known place there is nothing to choose, and its shadows stay crisp.
"""

from collections.abc import Callable

from lookdevpt.render.arrays import Bool, Float, UInt32, Vector2f, Vector3f, dr, only_where, ratio, write_records
from lookdevpt.render.frame.buffers import Guide
from lookdevpt.render.grid import Grid
from lookdevpt.render.kernel import kernel
from lookdevpt.render.restir.reservoir import EMITTER, NO_RIVAL, SKY, Candidates, LightPoint, Receiver
from lookdevpt.render.sampling.sobol import Sampler
from lookdevpt.render.world.world import World

LIGHT_SAMPLES = 8.0  # what a reservoir counts for in MIS against one scattered ray

# For each of candidateSamples. The environment's own sampling is already close to the target; power alone is not.
_EMITTER_CANDIDATES = 8
_SKY_CANDIDATES = 1
_PLACE, _POINT, _KEEP, _SHADOW, _KIND = range(5)  # sampler decisions


@kernel
def light_candidates(
    world: World, grid: Grid, guides: UInt32, batches: UInt32, seed: UInt32, frame: UInt32
) -> dict[str, UInt32]:
    """A reservoir a pixel. Each kind of light gets a shadow ray, so a hidden one cannot crowd out the other."""
    pixel, lights = grid.pixels(), world.lights
    receiver = Receiver.at(Guide.read(guides, pixel), world.albedo)
    stream = Sampler.start(pixel, frame, seed).branch(0x20000)

    def from_sky(sampler: Sampler) -> tuple[LightPoint, Float]:
        sample = lights.environment.sample(sampler.point(_PLACE))
        point = LightPoint(UInt32(SKY), sample.direction, Vector3f(0), sample.radiance, sample.density * LIGHT_SAMPLES)
        return point, sample.density

    def from_emitters(sampler: Sampler) -> tuple[LightPoint, Float]:
        u = sampler.point(_PLACE)
        spot = lights.emitters.pick(world.stage, u.x, Vector2f(u.y, sampler.number(_POINT)))
        density = dr.select(spot.seen_by_rays, spot.density * LIGHT_SAMPLES, NO_RIVAL)
        return LightPoint(UInt32(EMITTER), spot.position, spot.normal, spot.radiance, density), spot.density

    def best_of(kind: int, count: UInt32, draw: Callable[[Sampler], tuple[LightPoint, Float]]) -> Candidates:
        def offer(number: UInt32, kept: Candidates) -> tuple[UInt32, Candidates]:
            sampler = Sampler(stream.branch(kind).key, frame * count + number)
            point, density = draw(sampler)
            target = receiver.target(point)
            return number + 1, kept.offer(point, target, ratio(target, density * Float(count)), sampler.number(_KEEP))

        start = dr.zeros(UInt32, grid.count), Candidates.none()
        _, kept = dr.while_loop(start, lambda number, _: number < count, offer, mode="symbolic")
        visible = receiver.sees(world.stage, kept.point, stream.branch(kind).number(_SHADOW), kept.total > 0)
        return Candidates(kept.point, kept.target, dr.select(visible, kept.total, 0.0))

    def if_lit(lit: Bool, compute: Callable[[], Candidates]) -> Candidates:
        return only_where(lit & receiver.guide.found, compute, Candidates.none())

    sky = if_lit(lights.environment.sampled, lambda: best_of(SKY, batches * _SKY_CANDIDATES, from_sky))
    near = if_lit(lights.emitters.exist, lambda: best_of(EMITTER, batches * _EMITTER_CANDIDATES, from_emitters))
    reservoir = sky.offer(near.point, near.target, near.total, stream.number(_KIND)).finish()
    return {"reservoirs": write_records(reservoir.pack(), grid.count, UInt32)}
