"""What the trials share: the commands, their input, and ways to watch them."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

VERIFY = (sys.executable, "-m", "verify")
PATIENCE = 900


def table(folder, rows, columns=10):
    """Write a table whose last column, y, is a noisy function of the others."""
    path, random = folder / f"table-{rows}.csv", np.random.default_rng(0)
    X = random.standard_normal((rows, columns))
    header = ",".join([*(f"x{j}" for j in range(columns)), "y"])
    np.savetxt(path, np.c_[X, X.sum(axis=1) + random.standard_normal(rows)], "%.5f", ",", header=header, comments="")
    return path


def run(*command, **options):
    command = [str(part) for part in command]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)


def timed(*command):
    start = time.monotonic()
    return run(*command), time.monotonic() - start


def unprivileged(*command):
    """Root may write anywhere, so run the command without that power."""
    return ("setpriv", "--bounding-set=-dac_override", *command) if os.geteuid() == 0 else command


def snapshot(folder):
    """Return all that the folder holds, hidden files and empty folders too."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def last_line(text):
    return text.strip().rpartition("\n")[2][:200]


class Watched:
    """A command in a process group of its own, as a shell starts it, and every process that it starts in turn."""

    def __init__(self, command, folder):
        self._streams = Path(folder, "stdout"), Path(folder, "stderr")
        with self._streams[0].open("w") as stdout, self._streams[1].open("w") as stderr:
            self.process = psutil.Popen(command, stdout=stdout, stderr=stderr, process_group=0)
        self._start, self._seen, self.peak_memory = time.monotonic(), {self.process}, 0
        self.cpu_seconds = 0
        """Of the first process. Unlike the clock, it tells how far the work is on a busy machine too."""

    @property
    def seconds(self):
        return time.monotonic() - self._start

    def output(self):
        return [path.read_text(encoding="utf-8") for path in self._streams]

    def alive(self):
        self.process.poll()
        found = []
        for process in list(self._seen):
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    self._seen.update(process.children())
                    found.append(process)
        return found

    def workers(self):
        with suppress(psutil.NoSuchProcess):
            return [process for process in self.alive() if "verify.cli.second_process" in process.cmdline()]
        return []

    def wait(self, until=lambda: False):
        """Wait for the condition or for the end of all its processes. Return whether any is left."""
        while (alive := self.alive()) and not until() and self.seconds < PATIENCE:
            with suppress(psutil.NoSuchProcess):
                self.cpu_seconds = sum(self.process.cpu_times()[:2])
                self.peak_memory = max(self.peak_memory, sum(process.memory_info().rss for process in alive))
            time.sleep(0.03)
        return bool(alive)


@contextmanager
def watched(command, folder):
    job = Watched([str(part) for part in command], folder)
    try:
        yield job
    finally:
        for process in job.alive():
            process.kill()
        job.process.wait()


def tell(trials):
    """Print each outcome as it comes, and return the exit code."""
    failures = 0
    for passed, measured in trials:
        print("ok    " if passed else "FAILED", measured, flush=True)
        failures += not passed
    return int(failures > 0)
