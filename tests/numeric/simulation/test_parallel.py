import _thread
import io
import itertools
import multiprocessing
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
import sympy as sp
from threadpoolctl import threadpool_info, threadpool_limits

from numeric import estimate, parallel, simulate
from numeric.parallel import ordered_map
from symbolic import model
from tests.enumeration import DropConnect
from tests.numeric.simulation.support import assert_same_bits

X, NOISY = [[1, 0], [1, 1], [1, 2]], model.LinearModel([1, 2])
PATIENCE = 60


def test_results_come_in_order_even_if_the_first_is_the_last_to_finish():
    second_done = threading.Event()

    def work(item):
        return second_done.wait(PATIENCE) if item == 0 else second_done.set() or item

    assert list(ordered_map(work, range(4), workers=2)) == [True, 1, 2, 3]


def test_few_items_are_taken_ahead_of_the_results():
    items = itertools.count()
    with closing(ordered_map(abs, items, workers=3)) as results:
        assert list(itertools.islice(results, 10)) == list(range(10))
    assert next(items) <= 10 + 2 * 3


def test_an_error_in_a_call_reaches_the_caller_and_leaves_their_executor_open():
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(ZeroDivisionError):
            list(ordered_map(lambda item: 1 / item, [1, 0, 2], executor=pool))
        assert pool.submit(abs, -1).result() == 1


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}


def test_blas_has_one_thread_inside_calls_and_its_own_number_afterwards():
    with threadpool_limits(2):
        before = blas_threads()
        assert all(threads <= {1} for threads in ordered_map(blas_threads, range(3)))
        assert blas_threads() == before


def test_overlapping_calls_leave_blas_as_it_was_before_the_first():
    with threadpool_limits(2):
        before = blas_threads()
        first, second = ordered_map(abs, range(3)), ordered_map(blas_threads, range(9), workers=1)
        next(first), next(second), list(first)
        assert all(threads <= {1} for threads in second)
        assert blas_threads() == before
        with ThreadPoolExecutor(3) as callers:
            list(callers.map(lambda runs: simulate(X, NOISY, model.Dropout(0.5), 0.1, steps=9, runs=runs), [9999] * 9))
        assert blas_threads() == before


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    list(ordered_map(abs, range(3), label="Working"))
    assert not screen.getvalue(), "Short work shows nothing."
    monkeypatch.setattr(parallel, "_QUIET_SECONDS", 0)
    list(ordered_map(abs, range(3), label="Working"))
    assert ("Working" in screen.getvalue()) == terminal


@pytest.fixture
def _listening():
    """A shell's background job ignores Ctrl-C, and would then run for hours."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_listening")
@pytest.mark.parametrize("scheme", [model.Minibatch(0.5), DropConnect(0.5)])
def test_ctrl_c_stops_work_that_would_take_hours(scheme):
    class Interrupted(ThreadPoolExecutor):
        def submit(self, call):
            return super().submit(lambda: (threading.Timer(0.05, _thread.interrupt_main).start(), call()))

    pool = Interrupted(1)
    with pytest.raises(KeyboardInterrupt):
        simulate(X, NOISY, scheme, 0.1, steps=10**10, runs=1, at=[], executor=pool)
    assert ThreadPoolExecutor.submit(pool, abs, -1).result(PATIENCE) == 1, "The worker is free again."
    pool.shutdown()


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize(
    "scheme", [model.Averaged(model.Minibatch(0.3)), model.ShuffledEpochs(2), lambda k: DropConnect(1 / (k + 2))]
)
def test_results_are_the_same_bits_wherever_they_are_computed(scheme, processes):
    def run(**where):
        return simulate(X, NOISY, scheme, lambda k: 0.1, steps=6, runs=100_001, cross_moment=True, **where)

    alone = run(workers=1)
    assert_same_bits(alone, run(workers=5))
    assert_same_bits(alone, run(executor=processes))
    assert alone.mean[-1, 0] != run(seed=1).mean[-1, 0]


def test_lambdas_and_local_classes_reach_another_process_and_come_back(processes):
    adders = ordered_map(lambda get: lambda x: x + get(), [lambda: 1, lambda: 2], executor=processes)
    assert [add(10) for add in adders] == [11, 12]

    class Tripled(model.Bernoulli):
        def sample(self, rng, runs):
            return 3 * super().sample(rng, runs)

    class Rule(model.Minibatch):
        def masks(self, n, d):
            return {"W": Tripled(n, self.p)}

    start = model.RandomStart([0, 0], [["1/3", 0], [0, "1/3"]], lambda rng, runs: rng.uniform(-1, 1, (runs, 2)))
    run = partial(simulate, X, [1, 2, 2], Rule(0.5), 0.1, steps=2, runs=100, beta0=start)
    assert_same_bits(run(), run(executor=processes))


def test_estimates_are_the_same_bits_wherever_they_are_computed(processes):
    D = model.Mask(2, "1/3")
    expression = (D * sp.Matrix([[1, 2], [3, 4]]) * D).applyfunc(sp.sin)
    assert_same_bits(estimate(expression, workers=1), estimate(expression, executor=processes))


@pytest.mark.parametrize("where", [{"workers": 0}, {"workers": 10**6}, {"workers": 1.5}, {"executor": "dask"}])
def test_bad_workers_are_refused(where):
    with pytest.raises(model.InputError, match=next(iter(where))):
        list(ordered_map(abs, [1], **where))
