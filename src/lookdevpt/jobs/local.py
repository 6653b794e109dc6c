"""Renders a job's tasks on this process's device, a slice at a time."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from lookdevpt.errors import LookDevError
from lookdevpt.jobs.tasks import Backlog, Bench, Foreman, OnDevice, Part, Task
from lookdevpt.render.device import Device
from lookdevpt.scene.model import Assets

if TYPE_CHECKING:
    from lookdevpt.render.world.world import WorldBuilder


def new_builder() -> "WorldBuilder":
    from lookdevpt.render.world.world import WorldBuilder  # only once the device is selected

    return WorldBuilder()


class LocalCrew:
    def __init__(
        self, device: Device, on_device: OnDevice, make_builder: Callable[[], "WorldBuilder"] = new_builder
    ) -> None:
        self.description = device.adapter
        self.on_device, self._make_builder = on_device, make_builder

    @contextmanager
    def bench(self) -> Iterator[Bench]:
        bench = Bench(self._make_builder())
        try:
            yield bench
        finally:
            with suppress(LookDevError):  # the device's thread has stopped, so there is nobody to disturb
                self.on_device(bench.clear)

    def render(self, backlog: Backlog, assets: Assets, foreman: Foreman) -> Generator[Part]:
        with self.bench() as bench:
            while backlog.samples and not foreman.stopping.is_set():
                task = backlog.take()
                self.on_device(partial(bench.begin, task, assets))
                self._advance(bench, task, foreman)
                backlog.give_back(task.frame, task.samples[bench.samples :])
                if bench.samples:
                    yield self.on_device(bench.finish)

    def _advance(self, bench: Bench, task: Task, foreman: Foreman) -> None:
        while bench.samples < len(task.samples) and not foreman.stopping.is_set():
            before = bench.samples
            self.on_device(bench.step)
            foreman.report(bench.progress)
            if bench.samples > before and foreman.wants_checkpoint:  # between samples, so that no slice is wasted
                return
