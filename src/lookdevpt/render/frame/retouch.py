"""The first picture after a material edit, made from the clean one before it.

Two quick frames with the same samples, one of each Look, have nearly the same noise and blur. Their ratio is the edit
alone, and multiplies the clean picture (Rousselle et al. 2016, "Image-space Control Variates for Rendering").
"""

from dataclasses import dataclass, replace
from itertools import product

from lookdevpt.render.arrays import Color, Float, Int32, dr, ratio, smoothstep, uniform
from lookdevpt.render.frame.budget import Work
from lookdevpt.render.frame.history import History
from lookdevpt.render.frame.job import Job
from lookdevpt.render.frame.launch import Launcher, Steps
from lookdevpt.render.frame.picture import read_picture, write_picture
from lookdevpt.render.frame.pipeline import Frame, draw_frame
from lookdevpt.render.frame.reprojection import falloff
from lookdevpt.render.grid import Grid, whole
from lookdevpt.render.kernel import kernel

_CLEAN_FRAMES = 16  # at rest
_ALIKE = 0.1  # the difference of two colours over their sum
_BLACK = 1e-9
_MOST_GAIN = 4.0  # a dark picture is mostly noise, so light beyond this comes from the quick frame


@dataclass(frozen=True)
class Original:
    """The last clean picture that was shown. A dragged slider's frames all start from it, so no error builds up."""

    job: Job
    picture: Float
    twin: tuple[Work, Float] | None = None  # a quick frame of the same Look

    @staticmethod
    def of(job: Job, frame: Frame) -> "Original | None":
        clean = frame.history.rest.frames >= _CLEAN_FRAMES and job.passes.denoiser != "off" and not job.passes.view
        return Original(job, frame.picture()) if clean else None

    def serves(self, job: Job) -> bool:
        """For a job that differs in materials alone. Other textures or outlines would leave ghosts."""
        old, new = self.job.world.stage, job.world.stage
        return not job.work.at_rest and old.atlas is new.atlas and old.shapes is new.shapes

    def bytes_beside(self, history: History) -> int:
        """The memory that it holds and the history does not."""
        pictures = [self.picture, *(self.twin or ())[1:]]
        return sum(4 * len(picture) for picture in pictures if picture is not history.picture)

    def has_twin(self, job: Job) -> bool:
        return self.twin is not None and self.twin[0] == job.work


def draw_retouched(job: Job, history: History, launcher: Launcher, original: Original) -> Steps[tuple[Frame, Original]]:
    job = replace(job, index=0)
    if not original.has_twin(job):
        frame = yield from draw_frame(replace(job, look=original.job.look, world=original.job.world), history, launcher)
        original = replace(original, twin=(job.work, frame.picture()))
    assert original.twin is not None
    frame = yield from draw_frame(job, history, launcher)
    step = uniform(Int32, round(2 * job.output_size[0] / job.work.size[0]))
    with launcher.timed("denoise"):
        picture = _carry_over(frame.picture(), original.twin[1], original.picture, step, whole(job.output_size))
    history = replace(frame.history, picture=picture, retouched=True)
    return replace(frame, history=history, picture=lambda: picture), original


@kernel
def _carry_over(quick: Float, twin: Float, clean: Float, step: Int32, grid: Grid) -> Float:
    """Where the edit turned a path elsewhere the ratio is speckled, so it is shared among pixels that looked alike."""
    pixel = grid.pixels()
    x, y = grid.coordinates(pixel)
    before = read_picture(clean, pixel)[0]
    shares, total = Color(0), Float(0)
    for dx, dy in product((-1, 0, 1), repeat=2):
        near = grid.pixel_at(x + dx * step, y + dy * step)[0]
        new, old, other = (read_picture(picture, near)[0] for picture in (quick, twin, clean))
        weight = falloff(ratio(dr.squared_norm(other - before), _ALIKE**2 * dr.squared_norm(other + before)))
        share = (new + _BLACK) / (new + old + 2 * _BLACK)  # bounded, so that no speck outweighs the rest
        shares, total = shares + share * weight, total + weight
    gain = dr.fmin(shares / dr.maximum(total - shares, 0.0), _MOST_GAIN)
    new, frames = read_picture(quick, pixel)
    beyond = dr.maximum(new - read_picture(twin, pixel)[0] * _MOST_GAIN, 0.0) * smoothstep(0.5, 1.0, gain / _MOST_GAIN)
    return write_picture(before * gain + beyond, frames, grid)
