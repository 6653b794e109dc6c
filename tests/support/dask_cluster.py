"""A Dask scheduler and workers as separate processes on loopback, started with Dask's own commands."""

import json
import subprocess
import sys

from distributed import Client

from tests.support.jobs import wait_until

_LOOPBACK_ONLY = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, *scheduler_flags):
        self._folder, self._flags, self.processes = folder, scheduler_flags, {}

    def __enter__(self):
        file = self._folder / "scheduler.json"
        try:
            self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", str(file), *self._flags)
            wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            self.client = Client(self.address, set_as_default=False)
        except BaseException:
            self.kill(*self.processes)
            raise
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.kill(*self.processes)

    def add_workers(self, *names):
        for name in names:
            flags = ["--name", name, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
            self._start(name, "worker", self.address, *flags, "--local-directory", str(self._folder))
        wait_until(lambda: self.workers().keys() >= set(names))

    def workers(self):
        """Their addresses, by name."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        return {worker["name"]: address for address, worker in workers.items()}

    def evaluate(self, name, expression):
        """In a worker's process, where `worker` is lookdevpt's module for it and `dask_worker` is Dask's object."""

        def run(dask_worker):
            import lookdevpt.jobs.cluster.worker

            return eval(expression, {"lookdevpt": lookdevpt, "worker": lookdevpt.jobs.cluster.worker} | locals())

        address = self.workers()[name]
        return self.client.run(run, workers=[address])[address]

    def kill(self, *names):
        for name in names:
            process = self.processes.pop(name)
            process.kill()
            process.wait()

    def _start(self, name, *arguments):
        with (self._folder / f"{name}.log").open("wb") as log:
            command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK_ONLY]
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)
