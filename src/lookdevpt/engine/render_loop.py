"""The render thread: the only one that touches the device.

It is handed finished Looks, so nobody waits for it but a capture. Looks that it had no time to draw are skipped; a
capture is never skipped or overtaken, so it shows exactly the Look that it was asked with.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lookdevpt.engine.captures import Picture
from lookdevpt.engine.queue import STOPPING
from lookdevpt.errors import LookDevError
from lookdevpt.look.changes import Change
from lookdevpt.look.look import Look
from lookdevpt.render.status import FrameStatus
from lookdevpt.scene.model import Assets

log = logging.getLogger(__name__)

# While a window watches, a frame is given this long to finish before the next edit restarts it. Otherwise a drag that
# sends edits faster than frames would never be seen.
_FRAME_GRACE_SECONDS = 1.0
_HISTORY_MODES = ("auto", "preserve", "reset")  # when edits are merged, the later in this list wins


class Renderer(Protocol):
    """What the engine needs of `lookdevpt.render.renderer.Renderer`."""

    def update(self, look: Look, assets: Assets, *, raised: Change = ..., history_mode: Any = ...) -> None: ...
    def restart_accumulation(self) -> None: ...
    def step(self) -> bool: ...
    def status(self) -> FrameStatus: ...
    def display(self) -> NDArray[np.uint8]: ...
    @property
    def converged(self) -> bool: ...
    @property
    def current(self) -> bool: ...


def at_native_size(status: FrameStatus) -> bool:
    return status.render_size == status.output_size


@dataclass(frozen=True, eq=False)
class Shot:
    """A picture that is wanted of an order. Cancelling the future lets the loop move on."""

    ready: Callable[[FrameStatus], bool] = at_native_size  # asked of each frame; a converged one is always taken
    picture: Future[Picture] = field(default_factory=Future)

    def settle(self, outcome: Picture | LookDevError) -> None:
        with suppress(InvalidStateError):  # cancelled
            if isinstance(outcome, Picture):
                self.picture.set_result(outcome)
            else:
                self.picture.set_exception(outcome)


@dataclass(frozen=True, eq=False)
class Order:
    """A Look to draw from now on."""

    serial: int  # rises with each edit
    look: Look
    assets: Assets
    raised: Change = Change.NONE
    history_mode: str = "auto"
    restart_accumulation: bool = False
    shot: Shot | None = None

    def after(self, skipped: "Order") -> "Order":
        return replace(
            self,
            raised=self.raised | skipped.raised,
            history_mode=max(self.history_mode, skipped.history_mode, key=_HISTORY_MODES.index),
            restart_accumulation=self.restart_accumulation or skipped.restart_accumulation,
        )


@dataclass(frozen=True)
class Report:
    serial: int  # of the order being drawn
    status: FrameStatus | None  # None before the first order and after a fault
    frames: int = 0  # finished since launch, by this renderer and any that failed before it
    error: str = ""  # the last fault, until a frame succeeds


class RenderLoop:
    """Draws until the picture converges, or `on_demand` only while a shot is wanted."""

    def __init__(
        self,
        make_renderer: Callable[[], Renderer],
        on_report: Callable[[Report], None],
        on_picture: Callable[[], None],
        *,
        on_demand: bool = False,
    ) -> None:
        self._on_demand = on_demand
        self._make_renderer, self._on_report, self._on_picture = make_renderer, on_report, on_picture
        self._thread = threading.Thread(target=self._run, name="lookdevpt-render", daemon=True)
        self._lock = threading.Condition()
        self._inbox: deque[Order] = deque()
        self._capture: Shot | None = None
        self._closed = False
        self._picture: Picture | None = None
        self._picture_wanted = False
        self._watched_at = -math.inf

        # The render thread's own.
        self._renderer: Renderer | None = None
        self._order: Order | None = None
        self._order_taken_at = 0.0
        self._picture_is_old = False
        self._report = Report(-1, None)
        self._frames_of_failed_renderers = 0

    def start(self) -> None:
        self._thread.start()

    def send(self, order: Order) -> None:
        with self._lock:
            if self._closed:
                if order.shot:
                    order.shot.settle(LookDevError(STOPPING))
                return
            if self._inbox and self._inbox[-1].shot is None:
                order = order.after(self._inbox.pop())
            self._inbox.append(order)
            self._lock.notify()

    def picture(self) -> Picture | None:
        """The latest picture read back. Each call asks for one more, so none is read while nobody calls."""
        with self._lock:
            self._watched_at = time.monotonic()
            if not self._picture_wanted:
                self._picture_wanted = True
                self._lock.notify()
            return self._picture

    def stop(self) -> None:
        with self._lock:
            self._closed = True
            unanswered = [self._take_capture(), *(order.shot for order in self._inbox)]
            self._inbox.clear()
            self._lock.notify()
        for shot in filter(None, unanswered):
            shot.settle(LookDevError(STOPPING))

    def join(self, timeout: float | None) -> bool:
        """False if the thread is still inside a call that cannot be interrupted, such as compiling a kernel."""
        if self._thread.is_alive():
            self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while True:
            with self._lock:
                self._lock.wait_for(self._has_work)
                if self._closed:
                    break
                order = self._next_order()
            try:
                if order:
                    self._follow(order)
                if self._renderer:
                    self._advance(self._renderer)
            except Exception as error:
                self._recover(error)
        self._renderer = None

    def _has_work(self) -> bool:
        if self._on_demand:
            return self._closed or self._capture is not None or any(order.shot for order in self._inbox)
        if self._closed or self._inbox:
            return True
        if self._renderer is None:
            return False
        return not self._renderer.converged or (self._picture_wanted and self._picture_is_old)

    def _next_order(self) -> Order | None:
        if self._capture and self._capture.picture.cancelled():
            self._capture = None
        if not self._inbox or self._must_finish_frame():
            return None
        order = self._inbox.popleft()
        while self._inbox and (order.shot is None or order.shot.picture.cancelled()):
            order = self._inbox.popleft().after(order)
        self._capture = order.shot
        return order

    def _must_finish_frame(self) -> bool:
        if self._capture:
            return True
        if self._renderer is None or self._renderer.current or any(order.shot for order in self._inbox):
            return False
        return time.monotonic() - min(self._watched_at, self._order_taken_at) < _FRAME_GRACE_SECONDS

    def _follow(self, order: Order) -> None:
        previous, self._order = self._order, order
        if self._renderer is None:
            self._renderer, previous = self._make_renderer(), None
        if previous is None or order.raised or order.look is not previous.look or order.assets is not previous.assets:
            self._renderer.update(order.look, order.assets, raised=order.raised, history_mode=order.history_mode)
            self._picture_is_old = True
        if order.restart_accumulation:
            self._renderer.restart_accumulation()
        self._order_taken_at = time.monotonic()
        self._publish(self._renderer.status(), self._report.error)

    def _advance(self, renderer: Renderer) -> None:
        if not (renderer.converged or self._can_capture(renderer)):
            finished = renderer.step()
            status = renderer.status()
            if finished or status != self._report.status:
                self._picture_is_old |= finished
                self._publish(status, "" if finished else self._report.error)
        if self._can_capture(renderer):
            picture = _read_back(renderer)
            if capture := self._take_capture():
                capture.settle(picture)
        if self._picture_wanted and self._picture_is_old and renderer.current:
            picture = _read_back(renderer)
            with self._lock:
                self._picture, self._picture_wanted, self._picture_is_old = picture, False, False
            self._on_picture()

    def _can_capture(self, renderer: Renderer) -> bool:
        shot = self._capture
        return shot is not None and renderer.current and (renderer.converged or shot.ready(renderer.status()))

    def _take_capture(self) -> Shot | None:
        with self._lock:
            capture, self._capture = self._capture, None
        return capture

    def _recover(self, error: Exception) -> None:
        """Drops the renderer, whose buffers can no longer be trusted. The next order gets a new one."""
        expected = isinstance(error, LookDevError)
        message = f"Rendering failed: {error if expected else f'{type(error).__name__}: {error}'}"
        log.error("%s", message, exc_info=None if expected else error)
        self._renderer = None
        self._frames_of_failed_renderers = self._report.frames
        message = f"{message.rstrip('.')}. The Look is intact; the next edit or capture tries again."
        self._publish(None, message)
        if capture := self._take_capture():
            capture.settle(LookDevError(message))

    def _publish(self, status: FrameStatus | None, error: str) -> None:
        frames = self._frames_of_failed_renderers + (status.frame_number if status else 0)
        self._report = Report(self._order.serial if self._order else -1, status, frames, error)
        self._on_report(self._report)


def _read_back(renderer: Renderer) -> Picture:
    pixels = np.array(renderer.display())
    pixels.flags.writeable = False
    status = renderer.status()
    return Picture(pixels, status.accumulated_samples, status.view_note)
