"""Finished pictures from the reference estimator: no clamp, no reuse."""

import logging
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from lookdevpt.look.look import Look
from lookdevpt.render.arrays import DEVICE, Float, UInt32, dr, uniform, write_records
from lookdevpt.render.camera import Lens, build_lens
from lookdevpt.render.grid import Grid, slices_of
from lookdevpt.render.kernel import kernel
from lookdevpt.render.path_tracer import Depth, trace_pixel
from lookdevpt.render.probe import depths_and_materials
from lookdevpt.render.sampling.sobol import Sampler, fold_seed
from lookdevpt.render.shading.bsdf import Split
from lookdevpt.render.sums import CHANNELS, SUMMED, Sums
from lookdevpt.render.world.world import World, WorldBuilder
from lookdevpt.scene.model import Assets

# A launch takes under a second, so that progress shows and Ctrl+C is heard. Fixed counts keep the sums repeatable.
_SAMPLES_A_LAUNCH = 2**25 if DEVICE.is_gpu else 2**19
_PIXELS_A_LAUNCH = 2**22 if DEVICE.is_gpu else 2**18

_log = logging.getLogger(__name__)


@kernel
def _sum_samples(world: World, lens: Lens, grid: Grid, depth: Depth, seed: UInt32, first: UInt32, end: UInt32) -> Float:
    """A record a pixel, in the order of the columns of `Sums`."""
    pixel = grid.tiled_pixels()

    def add_sample(index: UInt32, sums: list[Float]) -> tuple[UInt32, list[Float]]:
        reflected, hit, bsdf = trace_pixel(world, lens, grid, pixel, depth, Sampler.start(pixel, index, seed))
        valid = dr.all(dr.isfinite(hit.emission + reflected.total()))
        reflected = dr.select(valid, reflected, Split.zero())
        radiance = dr.select(valid, hit.emission, 0.0) + reflected.total()
        sample = [
            *radiance,
            *reflected.diffuse,
            *reflected.specular,
            *dr.select(hit.found, bsdf.albedo.total(), dr.minimum(hit.emission, 1.0)),
            *dr.select(hit.found, hit.surface.normal, 0.0),
            *dr.select(hit.on_scene(), 0.0, radiance),
            hit.coverage(reflected.total()),
            Float(~valid),
        ]
        return index + 1, [total + value for total, value in zip(sums, sample, strict=True)]

    start = first + dr.zeros(UInt32, grid.count), [dr.zeros(Float, grid.count) for _ in range(SUMMED)]
    _, sums = dr.while_loop(start, lambda index, _: index < end, add_sample, mode="symbolic")
    return write_records(sums, grid.count, index=pixel - grid.first)


class Still:
    """A picture that gains samples on request. A sample depends only on the Look, its pixel and its index."""

    def __init__(self, look: Look, world: World, bounces: int) -> None:
        self.size = width, height = look.display.width, look.display.height
        self.samples = 0
        self._look, self._world = look, world
        self._lens = build_lens(look.camera, width / height)
        self._depth = Depth(uniform(UInt32, bounces), uniform(UInt32, look.path_tracing.min_bounces))
        self._seed = uniform(UInt32, fold_seed(look.seed))
        self._values = np.zeros((width * height, CHANNELS), np.float32)
        self._has_centres = False

    def slices(self, indices: range) -> Iterator[float]:
        """Adds these consecutive samples, yielding the fraction done after each launch.

        Stopping early leaves every pixel with the same leading part of the range.
        """
        grids = slices_of(self.size, _PIXELS_A_LAUNCH)
        batch = max(1, _SAMPLES_A_LAUNCH // max(grids[0].count, 4096))
        for first in indices[::batch]:
            count = min(batch, indices.stop - first)
            span = uniform(UInt32, first), uniform(UInt32, first + count)
            parts = []
            for grid in grids:
                parts.append(_sum_samples(self._world, self._lens, grid, self._depth, self._seed, *span).numpy())
                if len(parts) == len(grids):
                    self._add(parts, count)
                yield (first - indices.start + count * len(parts) / len(grids)) / len(indices)

    def add_samples(self, count: int, progress: Callable[[int], None] | None = None) -> None:
        """The next `count` samples. `progress` is told how many the picture has."""
        for _ in self.slices(range(self.samples, self.samples + count)):
            if progress is not None:
                progress(self.samples)

    @property
    def sums(self) -> Sums:
        """A copy of the totals so far."""
        return self.sums_of(tuple(range(CHANNELS)))

    def sums_of(self, columns: tuple[int, ...]) -> Sums:
        """A copy of those columns alone."""
        if not self._has_centres and max(columns) >= SUMMED:
            self._values[:, SUMMED:] = depths_and_materials(self._look, self._world)
            self._has_centres = True
        return Sums(self._totals().values.take(columns, axis=2), self.samples, columns)

    @property
    def radiance(self) -> NDArray[np.float32]:
        return self._totals().layer("beauty")

    @property
    def albedo(self) -> NDArray[np.float32]:
        return self._totals().layer("albedo")

    @property
    def normal(self) -> NDArray[np.float32]:
        return self._totals().layer("normal")

    @property
    def dropped_samples(self) -> int:
        return self._totals().dropped_samples

    def _totals(self) -> Sums:
        return Sums(self._values.reshape(self.size[1], self.size[0], CHANNELS), self.samples)

    def _add(self, parts: list[NDArray[np.float32]], samples: int) -> None:
        first = 0
        for part in parts:
            records = part.reshape(-1, SUMMED)
            self._values[first : first + len(records), :SUMMED] += records
            first += len(records)
        self.samples += samples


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
