"""The quality profile and the ray budget. Values out of range are refused here, not clamped."""

from typing import Annotated

from lookdevpt.look.history import Change
from lookdevpt.look.section import Group, Section
from lookdevpt.look.settings import Choice, Flag, Integer, Number, Option

MOST_BOUNCES = 64
MOST_REFERENCE_SAMPLES = 1_048_576

_RESTART = Change.BACKEND | Change.MANUAL_RESET


class RayBudget(Section):
    raises = Change.BACKEND

    moving_spp: Annotated[
        int, Integer("Samples a pixel in each frame while the camera moves.", 1, 8, strict=True, label="Moving Samples")
    ] = 1
    moving_bounces: Annotated[
        int, Integer("Surface hits a path while the camera moves.", 1, MOST_BOUNCES, strict=True, slider=(1, 16))
    ] = 2
    static_base_spp: Annotated[
        int,
        Integer(
            "Samples a pixel in each frame at rest. The same value as samplesPerFrame.",
            1,
            8,
            strict=True,
            label="Samples per Frame",
        ),
    ] = 1
    static_max_spp: Annotated[
        int,
        Integer(
            "Most samples a pixel in each frame at rest, adaptive ones included; at least staticBaseSpp.",
            1,
            16,
            strict=True,
            label="Max Samples per Frame",
        ),
    ] = 2
    static_bounces: Annotated[
        int,
        Integer(
            "Surface hits a path at rest; 1 is direct light only. The same value as maxBounces.",
            1,
            MOST_BOUNCES,
            strict=True,
            slider=(1, 16),
            label="Max Bounces",
        ),
    ] = 4
    settle_frames: Annotated[
        int, Integer("How long after a move full quality returns.", 0, 120, strict=True, unit="frames")
    ] = 8
    target_gpu_ms: Annotated[
        float,
        Number(
            "The frame time to aim for while moving, on any device. Starts at 100 on a CPU.",
            1,
            100,
            strict=True,
            unit="milliseconds",
            label="Target Frame Time",
        ),
    ] = 14.5


class Quality(Section):
    raises = Change.BACKEND

    quality_profile: Annotated[
        str,
        Choice(
            "interactive_game is steady in motion; sharp_preview keeps more detail; reference_still is plain path "
            "tracing with no reuse, clamp, denoiser or TAA. A change of profile also sets denoise and tracing values.",
            (
                Option("interactive_game", "Interactive Game", ("interactive_stable",)),
                Option("sharp_preview", "Sharp Preview"),
                Option("reference_still", "Reference Still", ("still_capture",)),
            ),
            raises=_RESTART | Change.QUALITY_PROFILE,
        ),
    ] = "interactive_game"
    restir_backend: Annotated[
        str,
        Choice(
            "rtxdi runs this renderer's own ReSTIR, not NVIDIA's SDK. off traces plain paths in every mode.",
            (Option("rtxdi", "ReSTIR"), Option("off", "Off")),
            label="ReSTIR Backend",
            raises=_RESTART,
        ),
    ] = "rtxdi"
    secondary_shading_rate: Annotated[
        str,
        Choice(
            "adaptive_half traces bounced light for half of the pixels while moving; auto does so when over budget. "
            "Always full outside interactive_game.",
            (Option("auto", "Auto"), Option("full", "Full"), Option("adaptive_half", "Adaptive Half")),
        ),
    ] = "auto"
    ray_budget: Annotated[RayBudget, Group("The work in a frame, in motion and at rest.", RayBudget)] = RayBudget()
    final_taa: Annotated[
        bool, Flag("Temporal anti-aliasing of the finished frame.", label="Final TAA", raises=_RESTART)
    ] = True
    sharpen_strength: Annotated[float, Number("Sharpening after that anti-aliasing.", 0, 1, strict=True)] = 0.0
    reference_spp: Annotated[
        int,
        Integer(
            "Samples a pixel at which reference_still has converged.",
            1,
            MOST_REFERENCE_SAMPLES,
            strict=True,
            slider=(1, 8192),
            label="Reference Samples",
        ),
    ] = 4096
