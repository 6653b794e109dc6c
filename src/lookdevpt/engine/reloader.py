"""Keeps the loaded files in step with those on disk."""

import logging
import threading

from lookdevpt.actions.files import Files
from lookdevpt.actions.reloading import reload_files, watched_files
from lookdevpt.engine.queue import Plan, RequestQueue
from lookdevpt.engine.requests import Actor, Reply, Request
from lookdevpt.engine.studio import Studio
from lookdevpt.scene.watch import FileWatch

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0


class Reloader:
    def __init__(self, studio: Studio, queue: RequestQueue) -> None:
        self._studio = studio
        self._queue = queue
        self._watch = FileWatch()
        self._closed = threading.Event()

    def start(self) -> None:
        self.poll()
        threading.Thread(target=self._run, name="lookdevpt-reload", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def poll(self) -> Request | None:
        """Queues a reload, if files have changed. It is a step in the edit history like any other."""
        changed = self._watch.changes(watched_files(self._studio.snapshot.workspace))
        if not changed:
            return None

        def plan(request: Request) -> Plan:
            request.report("Reloading")
            outcome = reload_files(self._studio.snapshot.workspace, changed, Files())

            def carry_out() -> Reply:
                if outcome.raised:
                    self._studio.commit(outcome.workspace, raised=outcome.raised)
                self._studio.note("scene", outcome.message)
                log.log(logging.WARNING if outcome.notes else logging.INFO, "%s", outcome.message)
                return Reply.success(outcome.message, {})

            return Plan(carry_out)

        return self._queue.submit(Request("reload", {}, Actor.PERSON), plan, mutates=True)

    def _run(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            self.poll()
