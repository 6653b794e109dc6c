"""The order of ReSTIR's passes in a frame, and which settings drive them."""

from dataclasses import dataclass
from functools import partial

from lookdevpt.look.tracing import Restir
from lookdevpt.render.arrays import Bool, Float, UInt32, uniform
from lookdevpt.render.frame.buffers import RECORD
from lookdevpt.render.frame.job import Job
from lookdevpt.render.frame.launch import Launcher, Steps, or_unread
from lookdevpt.render.frame.reprojection import Past
from lookdevpt.render.restir.di import light_candidates
from lookdevpt.render.restir.reuse import Reuse, merge_partners, reuse_history, weigh_partners
from lookdevpt.render.sampling.sobol import fold_seed


@dataclass(frozen=True)
class Tuning:
    temporal: bool
    spatial_passes: int
    candidates: int
    most_confidence: float


@dataclass(frozen=True)
class Resampled:
    # Only the temporal result is carried on: feeding spatial reuse back grows blotches that no denoiser removes.
    history: UInt32 | None
    final: UInt32


def tuning_for(kind: str, job: Job) -> Tuning:
    """`kind` is "di" or "gi"."""
    settings: Restir = job.look.restir
    if kind == "di" and job.passes.gi:
        chosen = settings.di_temporal_reuse, settings.di_spatial_reuse_passes, settings.di_candidate_samples
        return Tuning(*chosen, settings.di_m_clamp)
    return Tuning(settings.temporal_reuse, settings.spatial_reuse_passes, settings.candidate_samples, settings.m_clamp)


def direct_candidates(job: Job, launcher: Launcher, guides: UInt32) -> Steps[UInt32]:
    batches = uniform(UInt32, tuning_for("di", job).candidates * job.work.samples)
    launch = partial(light_candidates, job.world, guides=guides, batches=batches, seed=job.seed, frame=job.frame)
    return (yield from launcher.sliced(launch, "restir", "restir_candidates"))["reservoirs"]


def resample(
    kind: str, job: Job, launcher: Launcher, guides: UInt32, reservoirs: UInt32, past: Past, history: UInt32 | None
) -> Steps[Resampled]:
    settings, tuning = job.look.restir, tuning_for(kind, job)
    reuse = Reuse(
        uniform(Float, tuning.most_confidence),
        uniform(UInt32, settings.reservoir_max_age),
        uniform(Bool, settings.reservoir_reprojection),
        uniform(Bool, settings.reservoir_validation),
        uniform(Bool, kind == "gi" and settings.gi_validation_ray),
        uniform(Float, settings.spatial_radius),
    )

    def key(stage: int) -> UInt32:
        return uniform(UInt32, fold_seed(fold_seed(job.look.seed) << 32 ^ job.index << 4 ^ stage << 1 ^ (kind == "gi")))

    if tuning.temporal:
        launch = partial(
            reuse_history,
            job.world,
            job.viewpoint,
            guides=guides,
            fresh=reservoirs,
            past=past,
            history=or_unread(history, UInt32, job.grid.count, RECORD),
            has_history=uniform(Bool, history is not None),
            reuse=reuse,
            key=key(0),
        )
        reservoirs = (yield from launcher.sliced(launch, "restir", "restir_temporal"))["reservoirs"]
    kept = reservoirs if tuning.temporal else None

    for number in range(tuning.spatial_passes * job.work.spatial_reuse):
        pairing = key(number + 1)
        launch = partial(
            weigh_partners, job.world, job.viewpoint, guides=guides, reservoirs=reservoirs, reuse=reuse, key=pairing
        )
        targets = (yield from launcher.sliced(launch, "restir", "restir_spatial"))["targets"]
        with launcher.timed("restir", "restir_spatial"):
            reservoirs = merge_partners(job.grid, reservoirs, targets, reuse, pairing)
    return Resampled(kept, reservoirs)
