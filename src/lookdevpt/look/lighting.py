"""The sun, the sky, the environment map and emissive surfaces. Values are linear RGB with no physical unit."""

import math
from typing import Annotated

from lookdevpt.look.history import Change
from lookdevpt.look.section import Section
from lookdevpt.look.settings import Color, Flag, Number, Vector
from lookdevpt.scene.model import Vec3


class Lighting(Section):
    raises = Change.LIGHT

    direction: Annotated[
        Vec3,
        Vector(
            "The way that sunlight travels, [x, y, z] of any length but 0: [0, -1, 0] is a sun overhead.",
            widget="direction",
            label="Sun Direction",
        ),
    ] = (-0.35, -0.8, 0.45)
    color: Annotated[Vec3, Color("The sun's colour, linear RGB.", label="Sun Color")] = (1.0, 0.96, 0.88)
    intensity: Annotated[
        float,
        Number(
            "The sun's irradiance on a surface that faces it; 0 is no sun. It shines with an environment map too.",
            0,
            100,
            stored=(-math.inf, math.inf),
            label="Sun Intensity",
        ),
    ] = 4.0
    sun_nee: Annotated[bool, Flag("False removes the sun's light.", key="sunNEE", label="Sun")] = True
    sun_intensity: Annotated[
        float,
        Number(
            "Brightness of the disc drawn in the procedural sky. For the sun's light, set intensity.",
            0,
            50,
            label="Sun Disc Brightness",
        ),
    ] = 8.0
    sun_size: Annotated[
        float, Number("The sun's angular radius: a larger sun casts softer shadows.", 0.001, 0.08, unit="radians")
    ] = 0.012
    sky_enabled: Annotated[bool, Flag("False replaces the sky's gradient with flat skyColor.")] = True
    sky_color: Annotated[Vec3, Color("The flat sky's colour, and a faint tint of the gradient; linear RGB.")] = (
        0.015,
        0.08,
        0.16,
    )
    sky_horizon_color: Annotated[Vec3, Color("The sky at the horizon, linear RGB.")] = (0.42, 0.63, 0.86)
    sky_zenith_color: Annotated[Vec3, Color("The sky overhead, linear RGB.")] = (0.05, 0.2, 0.52)
    sky_ground_color: Annotated[Vec3, Color("The sky below the horizon, linear RGB.")] = (0.025, 0.035, 0.045)
    sky_intensity: Annotated[float, Number("Multiplies the procedural sky.", 0, 10)] = 1.0
    sky_nee: Annotated[
        bool,
        Flag("Sample the sky or environment map directly. Changes the noise only.", key="skyNEE", label="Sample Sky"),
    ] = True
    environment_enabled: Annotated[
        bool, Flag("The environment map (HDRI) replaces the procedural sky. Load one with set_scene.")
    ] = False
    environment_intensity: Annotated[float, Number("Multiplies the environment map.", 0, 10)] = 1.0
    environment_rotation: Annotated[
        float,
        Number(
            "Turns the environment map about Y; positive slides it to the viewer's left.",
            -math.pi,
            math.pi,
            unit="radians",
            widget="angle",
        ),
    ] = 0.0
    background_visible: Annotated[
        bool, Flag("False shows backgroundColor behind the scene. The sky or environment map still lights it.")
    ] = True
    background_color: Annotated[Vec3, Color("What stands in for a hidden background, linear RGB.")] = (0.18, 0.18, 0.18)
    background_blur: Annotated[float, Number("Blurs the background, but not its light or reflections.", 0, 1)] = 0.0
    shadow_catcher: Annotated[
        bool, Flag("An unseen ground under the scene's lowest point, which shows the shadows that fall on it.")
    ] = False
    exact_caustics: Annotated[
        bool,
        Flag(
            "True lets light through solid glass by refraction alone: exact, but noisy under small lights. "
            "False also lets shadow rays straight through clear glass."
        ),
    ] = False
    emissive_triangle_lights: Annotated[bool, Flag("False turns off the emission of every surface.")] = True
    emissive_intensity: Annotated[float, Number("Multiplies the emission of every surface.", 0, 30)] = 1.0
    procedural_area_lights: Annotated[
        bool, Flag("Three unseen rectangular lights, placed from the scene's bounds to suit a street or a room.")
    ] = False
    area_light_intensity: Annotated[float, Number("Radiance of those three lights.", 0, 50)] = 12.0
    ray_t_min: Annotated[
        float,
        Number(
            "How far from a surface a ray starts. 0 is automatic, and suits a scene of any scale.",
            0.001,
            0.25,
            zero_allowed=True,
            unit="world units",
            label="Ray Offset",
        ),
    ] = 0.0
