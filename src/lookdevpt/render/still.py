"""Finished pictures from the reference estimator: no clamp, no reuse."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookdevpt.look.look import Look
from lookdevpt.render.arrays import DEVICE, Color, Float, UInt32, Vector3f, dr, uniform, write_records
from lookdevpt.render.camera import Lens, build_lens
from lookdevpt.render.grid import Grid, slices_of
from lookdevpt.render.kernel import kernel
from lookdevpt.render.path_tracer import Depth, trace_pixel
from lookdevpt.render.sampling.sobol import Sampler, fold_seed
from lookdevpt.render.world.world import World, WorldBuilder
from lookdevpt.scene.model import Assets

# A launch takes about a second, so that progress shows and Ctrl+C is heard. Fixed counts keep the sums repeatable.
_SAMPLES_A_LAUNCH = 2**25 if DEVICE.is_gpu else 2**20
_PIXELS_A_LAUNCH = 2**22 if DEVICE.is_gpu else 2**18

_log = logging.getLogger(__name__)


@dataclass
class Sums:
    radiance: Color
    albedo: Color
    normal: Vector3f
    dropped: Float  # samples that were not finite


@kernel
def _sum_samples(world: World, lens: Lens, grid: Grid, depth: Depth, seed: UInt32, first: UInt32, end: UInt32) -> Float:
    pixel = grid.pixels()

    def add_sample(index: UInt32, sums: Sums) -> tuple[UInt32, Sums]:
        radiance, hit, bsdf = trace_pixel(world, lens, grid, pixel, depth, Sampler.start(pixel, index, seed))
        valid = dr.all(dr.isfinite(radiance))
        return index + 1, Sums(
            sums.radiance + dr.select(valid, radiance, 0.0),
            sums.albedo + dr.select(hit.found, bsdf.albedo.total(), dr.minimum(hit.emission, 1.0)),
            sums.normal + dr.select(hit.found, hit.surface.normal, 0.0),
            sums.dropped + Float(~valid),
        )

    start = (first + dr.zeros(UInt32, grid.count), dr.zeros(Sums, grid.count))
    _, sums = dr.while_loop(start, lambda index, _: index < end, add_sample, mode="symbolic")
    return write_records([*sums.radiance, *sums.albedo, *sums.normal, sums.dropped], grid.count)


class Still:
    """A picture that gains samples on request, with the guides that a denoiser needs."""

    def __init__(self, look: Look, world: World, bounces: int) -> None:
        self.size = width, height = look.display.width, look.display.height
        self.samples = 0
        self._world = world
        self._lens = build_lens(look.camera, width / height)
        self._depth = Depth(uniform(UInt32, bounces), uniform(UInt32, look.path_tracing.min_bounces))
        self._seed = uniform(UInt32, fold_seed(look.seed))
        self._sums = np.zeros((width * height, 10), np.float32)

    def add_samples(self, count: int, progress: Callable[[int], None] | None = None) -> None:
        slices = slices_of(self.size, _PIXELS_A_LAUNCH)
        batch = max(1, _SAMPLES_A_LAUNCH // max(slices[0].count, 4096))
        target = self.samples + count
        while self.samples < target:
            end = min(self.samples + batch, target)
            span = uniform(UInt32, self.samples), uniform(UInt32, end)
            first = 0
            for grid in slices:
                sums = _sum_samples(self._world, self._lens, grid, self._depth, self._seed, *span)
                self._sums[first : first + grid.count] += sums.numpy().reshape(grid.count, -1)
                first += grid.count
            self.samples = end
            if progress is not None:
                progress(end)

    @property
    def radiance(self) -> NDArray[np.float32]:
        return self._mean(0)

    @property
    def albedo(self) -> NDArray[np.float32]:
        return self._mean(3)

    @property
    def normal(self) -> NDArray[np.float32]:
        return self._mean(6)

    @property
    def dropped_samples(self) -> int:
        return int(self._sums[:, 9].sum())

    def _mean(self, column: int) -> NDArray[np.float32]:
        return (self._sums[:, column : column + 3] / self.samples).reshape(self.size[1], self.size[0], 3)


def render_still(
    look: Look,
    assets: Assets,
    *,
    spp: int,
    bounces: int,
    denoise: bool = False,
    progress: Callable[[int], None] | None = None,
    builder: WorldBuilder | None = None,
) -> NDArray[np.float32]:
    """Linear radiance, (height, width, 3). A `builder` kept between calls spares uploading the scene again."""
    still = Still(look, (builder or WorldBuilder()).build(look, assets), bounces)
    still.add_samples(spp, progress)
    if still.dropped_samples:
        _log.warning("%d samples were not finite and were left out.", still.dropped_samples)
    if not denoise:
        return still.radiance
    import mitsuba_oidn

    return mitsuba_oidn.denoise(still.radiance, still.albedo, still.normal, hdr=True)
