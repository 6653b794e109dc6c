"""Where to put the camera so that it shows a scene, whatever the scene's scale."""

import itertools
import math

from lookdevpt.look.camera import Camera, combined, dot
from lookdevpt.scene.model import Scene, Vec3

# A three-quarter view of a model's front from a little above, with the starting sun off to one side.
_DEFAULT_YAW = 0.4
_DEFAULT_PITCH = -0.25
_DEFAULT_MARGIN = 1.1


def bounding_sphere(scene: Scene) -> tuple[Vec3, float]:
    low, high = scene.geometry.bounds
    return combined(0.5, low, 0.5, high), math.dist(low, high) / 2 or 1.0


def default_view(scene: Scene, aspect: float) -> Camera:
    """The file's first camera, or else one that fills a picture of this width-to-height ratio with the scene."""
    centre, radius = bounding_sphere(scene)
    if scene.cameras:
        source = scene.cameras[0]
        camera = Camera(
            position=source.position,
            yaw=source.yaw,
            pitch=source.pitch,
            roll=source.roll,
            fov_degrees=source.fov_degrees,
        )
        depth = camera.depth_of(centre)
        return camera.changed(focus_distance=depth if depth > 0.1 * radius else radius).stored()

    camera = Camera(yaw=_DEFAULT_YAW, pitch=_DEFAULT_PITCH)
    right, up, forward = camera.basis()
    half_height = camera.half_height / _DEFAULT_MARGIN
    corners = [combined(1, (x, y, z), -1, centre) for x, y, z in itertools.product(*_extents(scene))]
    distance = max(
        max(abs(dot(corner, right)) / aspect, abs(dot(corner, up))) / half_height - dot(corner, forward)
        for corner in corners
    )
    return camera.looking_at(centre, max(distance, _DEFAULT_MARGIN * radius)).stored()


def fitted(camera: Camera, scene: Scene, aspect: float, padding: float) -> Camera:
    """The camera, turned as it is, moved to where the scene's radius times `padding` spans half the picture."""
    centre, radius = bounding_sphere(scene)
    half_extent = camera.half_height * min(aspect, 1.0)
    return camera.looking_at(centre, padding * radius / half_extent).stored()


def _extents(scene: Scene) -> list[tuple[float, float]]:
    return list(zip(*scene.geometry.bounds, strict=True))
