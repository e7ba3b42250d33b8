"""An ordered, bounded map over any Executor that stops promptly on Ctrl-C."""

from __future__ import annotations

import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Generic, TypeVar

import cloudpickle  # type: ignore[import-untyped, unused-ignore]
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from symbolic.model import InputError, LimitError, whole_number

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 4096
_CALLS_PER_WORKER = 2
_ASSUMED_CLUSTER_WORKERS = 32
_QUIET_SECONDS = 2
_POLL_SECONDS = 0.2

_stop_flag: ContextVar[bytearray] = ContextVar("stop_flag")
_thread_pools = cache(ThreadpoolController)


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    label: str | None = None,
    total: int | None = None,
) -> Generator[Result, None, None]:
    """Yield function(item) for each item, in order, with at most two calls per worker in flight.

    Without an executor, `workers` threads do the work, by default one for each core. With one, `workers` says how
    many it has. A `label` names a progress bar, which shows on a terminal once the work has taken two seconds.
    The function, the items and the results may hold lambdas and local classes, also on their way to other processes.
    When the generator is closed or interrupted, waiting calls are cancelled and running ones see their `stop_flag`.

    >>> list(ordered_map(abs, [-1, 2, -3], workers=2))
    [1, 2, 3]
    """
    width = _read_workers(workers, executor)
    stop = bytearray(1)
    pending: deque[Future[_Parcel[Result]]] = deque()
    with ExitStack() as cleanup:
        nested = _stop_flag.get(None) is not None
        cleanup.enter_context(serial_blas())
        pool = executor or ThreadPoolExecutor(width)
        if executor is None:
            cleanup.callback(pool.shutdown, wait=False)
        cleanup.callback(_abandon, pending, stop)
        count = len(items) if isinstance(items, Sized) else total
        hidden = True if label is None or nested else None
        bar = cleanup.enter_context(tqdm(desc=label, total=count, disable=hidden, delay=_QUIET_SECONDS, leave=False))

        def oldest_result() -> Result:
            while not wait([pending[0]], _POLL_SECONDS).done:
                raise_if_stopped()
                bar.update(0)
            raise_if_stopped()
            bar.update()
            return pending.popleft().result().value

        for item in items:
            pending.append(pool.submit(partial(_call, _Parcel(partial(function, item)), stop)))
            if len(pending) >= _CALLS_PER_WORKER * width:
                yield oldest_result()
        while pending:
            yield oldest_result()


def stop_flag() -> bytearray:
    """Return one byte that turns nonzero when the result of the running call is no longer wanted.

    A long call should look at it often. It does not reach into other processes, whose calls run to their end.
    """
    return _stop_flag.get(bytearray(1))


def raise_if_stopped() -> None:
    """Give up the running call if its result is no longer wanted. Only the main thread hears Ctrl-C itself."""
    if stop_flag()[0]:
        raise KeyboardInterrupt


def _read_workers(workers: object, executor: object) -> int:
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor must be a concurrent.futures.Executor; got {executor!r}. For Dask, pass client.get_executor()."
        )
    if workers is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return cores if executor is None else max(cores, _ASSUMED_CLUSTER_WORKERS)
    if (count := whole_number(workers, "workers", minimum=1)) > MAX_WORKERS:
        raise LimitError(f"workers is {count}, past the limit of {MAX_WORKERS}. Leave it out to use every core.")
    return count


def _abandon(pending: Iterable[Future[Result]], stop: bytearray) -> None:
    stop[0] = 1
    for future in pending:
        future.cancel()


@dataclass(frozen=True)
class _Parcel(Generic[Item]):
    """A value on its way to or from a worker. Unlike `pickle` alone, it takes lambdas and local classes along."""

    value: Item

    def __reduce__(self) -> tuple[Callable[[bytes], _Parcel[object]], tuple[bytes]]:
        return _unpack, (cloudpickle.dumps(self.value),)


def _unpack(pickled: bytes) -> _Parcel[object]:
    return _Parcel(pickle.loads(pickled))


def _call(work: _Parcel[Callable[[], Result]], stop: bytearray) -> _Parcel[Result]:
    token = _stop_flag.set(stop)
    try:
        with serial_blas():
            return _Parcel(work.value())
    finally:
        _stop_flag.reset(token)


class _SerialBlas:
    """Holds BLAS to one thread from when the first thread enters until the last one leaves."""

    def __init__(self) -> None:
        self._inside, self._limit = 0, ExitStack()
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            # A child process must not inherit the lock from a thread that it does not have.
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.close()


_SERIAL_BLAS = _SerialBlas()


def serial_blas() -> AbstractContextManager[None]:
    """Keep BLAS on one thread in this process: the cores are taken, and its rounding depends on its threads."""
    return _SERIAL_BLAS
