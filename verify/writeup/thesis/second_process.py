"""A second process for work that holds the interpreter's lock.

Unlike one from `multiprocessing`, it never writes to the terminal, and ends with the first however that one ends.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

Task = Callable[[], Any]


@contextmanager
def sharing(tasks: Mapping[str, Task]) -> Iterator[Callable[[str], Any]]:
    """Start on the tasks in order, and yield a function that returns the result of the task with a given name.

    That function does a task itself if the second process has not begun it or has failed at it, so errors are raised
    here, and losing that process loses only time.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
    feeder = ThreadPoolExecutor(1)

    def elsewhere(task: Task) -> Any:
        _send(task, cast(IO[bytes], process.stdin))
        return pickle.load(cast(IO[bytes], process.stdout))

    def result(name: str) -> Any:
        future = futures[name]
        return tasks[name]() if future.cancel() or future.exception() else future.result()

    try:
        futures = {name: feeder.submit(elsewhere, task) for name, task in tasks.items()}
        # Its memory is given back as soon as nothing is left for it.
        feeder.submit(process.kill)
        yield result
    finally:
        process.kill()
        feeder.shutdown(cancel_futures=True)
        with suppress(BrokenPipeError), process:  # Leaving it closes the pipes and collects the process.
            pass


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr

    def answer(task: Task) -> None:
        try:
            _send(task(), answers)
        except BaseException:
            os._exit(1)

    # This thread keeps reading, and so sees at once that the first process is gone.
    worker = ThreadPoolExecutor(1)
    try:
        while True:
            worker.submit(answer, pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
