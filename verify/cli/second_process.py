"""A second process for work that holds the interpreter's lock.

Unlike one from `multiprocessing`, it never writes to the terminal, and ends with the first however that one ends.
"""

from __future__ import annotations

import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, cast

from tqdm import tqdm

from reports.tasks import Result, TaskRunner

from .garbage import collect_less_often

# The tasks differ too much in length for a forecast of the time left.
_PROGRESS = "Working {n}/{total} |{bar:30}| {elapsed}"


@contextmanager
def second_process(module: str) -> Iterator[TaskRunner]:
    """Start a process that imports `module`, and yield a function that shares lists of tasks with it.

    That process takes a list from its start, and this one from its end. A task that fails there is done again here, so
    errors are raised here, and losing that process loses only time.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__, module]
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
    feeder = ThreadPoolExecutor(1)

    def elsewhere(task: Callable[[], Result]) -> Result:
        _send(task, cast(IO[bytes], process.stdin))
        return cast(Result, pickle.load(cast(IO[bytes], process.stdout)))

    def share(tasks: Sequence[Callable[[], Result]], /) -> list[Result]:
        futures = [feeder.submit(elsewhere, task) for task in tasks]
        results = []
        with tqdm(total=len(tasks), bar_format=_PROGRESS, disable=None, leave=False) as progress:
            for place in reversed(range(len(tasks))):
                future = futures[place]
                results.append(tasks[place]() if future.cancel() or future.exception() else future.result())
                progress.update(len(results) + sum(other.done() for other in futures[:place]) - progress.n)
        return results[::-1]

    try:
        yield share
    finally:
        process.kill()
        feeder.shutdown(cancel_futures=True)
        with suppress(BrokenPipeError), process:  # Leaving it closes the pipes and collects the process.
            pass


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve(module: str) -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    collect_less_often()

    def answer(task: Callable[[], object]) -> None:
        try:
            _send(task(), answers)
        except BaseException:
            os._exit(1)

    # This thread keeps reading, and so sees at once that the first process is gone.
    worker = ThreadPoolExecutor(1)
    try:
        importlib.import_module(module)
        while True:
            worker.submit(answer, pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
