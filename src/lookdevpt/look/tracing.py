"""How paths are traced and reused."""

from typing import Annotated

from lookdevpt.look.history import Change
from lookdevpt.look.quality import MOST_BOUNCES, MOST_REFERENCE_SAMPLES
from lookdevpt.look.section import Section
from lookdevpt.look.settings import Choice, Flag, Integer, Number, Option

# A mode's id is its position here.
RENDER_MODES = (
    Option("baseline", "Baseline PT", ("path_tracing", "Path Tracing", "Baseline PT"), written="Path Tracing"),
    Option("restir_gi", "ReSTIR GI", ("restir", "ReSTIR GI"), written="ReSTIR GI"),
    Option("restir_di", "ReSTIR DI", ("ReSTIR DI",), written="ReSTIR DI"),
    Option("restir_gi_di", "ReSTIR GI + DI", ("combined", "ReSTIR GI + DI"), written="ReSTIR GI + DI"),
)


class PathTracing(Section):
    raises = Change.BACKEND

    mode: Annotated[
        str,
        Choice(
            "baseline is plain path tracing. The others reuse samples between pixels and frames for less noise: "
            "restir_di in direct light, restir_gi in bounced light, restir_gi_di in both.",
            RENDER_MODES,
            raises=Change.BACKEND | Change.MANUAL_RESET,
        ),
    ] = "restir_gi_di"
    min_bounces: Annotated[
        int,
        Integer(
            "Surface hits before Russian roulette may end a path; at most maxBounces.", 0, MOST_BOUNCES, slider=(0, 8)
        ),
    ] = 2
    radiance_clamp: Annotated[
        float,
        Number(
            "Caps each sample's luminance, which removes fireflies but loses light. 0 turns it and temporalClamp off.",
            1,
            100,
            zero_allowed=True,
        ),
    ] = 8.0
    temporal_clamp: Annotated[
        float, Number("How far a new frame may stray from the accumulated mean, as a multiple of it.", 0.25, 4)
    ] = 1.5
    max_accum_samples: Annotated[
        int,
        Integer(
            "Frames to accumulate, after which the picture counts as converged.",
            1,
            4096,
            stored=(1, MOST_REFERENCE_SAMPLES),
            label="Max Accumulated Frames",
        ),
    ] = 256
    freeze_accumulation: Annotated[bool, Flag("Hold the accumulated picture as it is.", raises=Change.NONE)] = False
    adaptive_sampling: Annotated[bool, Flag("Spend extra samples where the picture is new or noisy.")] = True
    max_adaptive_spp: Annotated[
        int,
        Integer(
            "Most samples that such a pixel gets in a frame.", 1, 4, key="maxAdaptiveSPP", label="Max Adaptive Samples"
        ),
    ] = 2
    variance_threshold: Annotated[float, Number("The noise above which a pixel gets extra samples.", 0.02, 1)] = 0.18
    disocclusion_boost: Annotated[float, Number("How strongly extra samples favour newly uncovered pixels.", 0, 4)] = (
        1.0
    )


class Restir(Section):
    """In restir_gi_di the di settings drive direct light; in restir_di the unprefixed ones do."""

    raises = Change.BACKEND

    temporal_reuse: Annotated[bool, Flag("Reuse each pixel's reservoir from the last frame.")] = True
    spatial_reuse_passes: Annotated[int, Integer("Rounds of reuse from neighbouring pixels.", 0, 4)] = 2
    spatial_radius: Annotated[int, Integer("How far away those neighbours may be.", 1, 64, unit="pixels")] = 16
    candidate_samples: Annotated[int, Integer("New candidates for a pixel in each frame.", 1, 4)] = 1
    m_clamp: Annotated[
        float, Number("Caps the weight of history: higher is smoother, but slower to respond.", 1, 64)
    ] = 20.0
    di_temporal_reuse: Annotated[
        bool, Flag("temporalReuse for direct light in restir_gi_di.", label="DI Temporal Reuse")
    ] = True
    di_spatial_reuse_passes: Annotated[
        int, Integer("spatialReusePasses for direct light in restir_gi_di.", 0, 4, label="DI Spatial Reuse Passes")
    ] = 2
    di_candidate_samples: Annotated[
        int, Integer("candidateSamples for direct light in restir_gi_di.", 1, 4, label="DI Candidate Samples")
    ] = 1
    di_m_clamp: Annotated[float, Number("mClamp for direct light in restir_gi_di.", 1, 64, label="DI M Clamp")] = 20.0
    reservoir_reprojection: Annotated[bool, Flag("Follow the camera's motion to find last frame's reservoir.")] = True
    reservoir_validation: Annotated[bool, Flag("Reuse only reservoirs from surfaces of like depth and normal.")] = True
    gi_validation_ray: Annotated[
        bool, Flag("Trace a ray to check that a reused bounce is still visible.", label="GI Validation Ray")
    ] = False
    reservoir_max_age: Annotated[int, Integer("How long a sample may be reused.", 1, 32, unit="frames")] = 8
