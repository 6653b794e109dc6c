"""Renders a job's tasks on this process's device, a slice at a time."""

from collections.abc import Callable, Generator
from functools import partial
from typing import TYPE_CHECKING

from lookdevpt.jobs.tasks import Backlog, Foreman, OnDevice, Part, Task, TaskRun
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
        self.on_device, self.make_builder = on_device, make_builder

    def render(self, backlog: Backlog, assets: Assets, foreman: Foreman) -> Generator[Part]:
        builder = self.make_builder()
        while backlog.samples and not foreman.stopping.is_set():
            task = backlog.take()
            part = self._run(task, self.on_device(partial(TaskRun, task, assets, builder)), foreman)
            backlog.give_back(task.frame, task.samples[len(part.samples) if part else 0 :])
            if part:
                yield part

    def _run(self, task: Task, run: TaskRun, foreman: Foreman) -> Part | None:
        while run.samples < len(task.samples) and not foreman.stopping.is_set():
            before = run.samples
            self.on_device(run.step)
            foreman.report(run.progress)
            if run.samples > before and foreman.wants_checkpoint:  # between samples, so that no slice is wasted
                break
        return self.on_device(run.part) if run.samples else None
