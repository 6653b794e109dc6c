"""The unit of work, a range of one frame's samples, and what a job expects of whoever renders it."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

from lookdevpt.look.look import Look
from lookdevpt.render.sums import Sums
from lookdevpt.scene.model import Assets

if TYPE_CHECKING:
    from lookdevpt.render.world.world import WorldBuilder

T = TypeVar("T")


class OnDevice(Protocol):
    """Makes a short call on the thread that may touch the device, and waits for it."""

    def __call__(self, call: Callable[[], T], /) -> T: ...


@dataclass(frozen=True, eq=False)
class Task:
    look: Look
    bounces: int
    columns: tuple[int, ...]  # of the sums
    frame: int
    samples: range


@dataclass(frozen=True, eq=False)
class Part:
    """What some samples of a frame add up to."""

    frame: int
    samples: range
    sums: Sums


class Backlog:
    """The samples that nobody is rendering yet, in the order of their frames."""

    def __init__(self, gaps: Iterable[tuple[int, range]], pixels: int, make_task: Callable[[int, range], Task]) -> None:
        self._gaps, self._make_task = deque(gaps), make_task
        self.pixels = pixels  # of a frame
        self.samples = sum(len(samples) for _, samples in self._gaps)

    def take(self, most: int | None = None) -> Task:
        frame, samples = self._gaps.popleft()
        self.samples -= len(samples)
        if most is not None:
            pieces = -(-len(samples) // most)  # equal ones, so that no sliver is left over
            count = -(-len(samples) // pieces)
            self.give_back(frame, samples[count:])
            samples = samples[:count]
        return self._make_task(frame, samples)

    def give_back(self, frame: int, samples: range) -> None:
        if samples:
            self._gaps.appendleft((frame, samples))
            self.samples += len(samples)


class Foreman(Protocol):
    """The job, as a crew sees it."""

    stopping: threading.Event

    def report(self, unmerged_samples: float, message: str = "") -> None:
        """How much the unfinished tasks have done, and what the crew is at if it is not simply rendering."""

    def note(self, message: str) -> None: ...

    @property
    def wants_checkpoint(self) -> bool: ...


class Crew(Protocol):
    def render(self, backlog: Backlog, assets: Assets, foreman: Foreman) -> Generator[Part]:
        """Each sample of the backlog once, in any order. It ends early once the foreman is stopping."""

    @property
    def description(self) -> str:
        """Where the samples were rendered, to follow the word "on"."""


class TaskRun:
    """A task on this process's device. Only the device's thread may make one or call its methods."""

    def __init__(self, task: Task, assets: Assets, builder: "WorldBuilder") -> None:
        from lookdevpt.render.still import Still  # only once the device is selected

        self._task = task
        self._still = Still(task.look, builder.build(task.look, assets), task.bounces)
        self._slices = self._still.slices(task.samples)
        self.progress = 0.0  # in samples a pixel

    def step(self) -> None:
        self.progress = next(self._slices) * len(self._task.samples)

    @property
    def samples(self) -> int:
        """Those that every pixel has."""
        return self._still.samples

    def part(self) -> Part:
        return Part(self._task.frame, self._task.samples[: self.samples], self._still.sums_of(self._task.columns))
