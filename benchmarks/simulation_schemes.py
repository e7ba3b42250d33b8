"""Every built-in scheme beside vectorised NumPy, on a tiny design and on one of the size of a real table."""

from functools import partial

import numpy as np

import symbolic
from benchmarks.peers import simulation as peers
from benchmarks.simulation import P, case, work
from tests.enumeration import DropConnect

SIZES = [(3, 2, 2, 50_000), (1599, 12, 32, 1000)]
KEPT_INPUTS = 0.8
# The steps are chosen so that each case is about the same work.
TOUCHED_NUMBERS = 6 * 10**7


def schemes(n, d, size):
    """Yield a title, a scheme, the peer's step, and the options of its work."""
    rows, masked = symbolic.Minibatch(P), peers.minibatch(P)
    by_columns, by_batch, fit = {"rows": d}, {"rows": size * d}, {"target": peers.dropout_fit(P)}
    yield "descent", symbolic.GradientDescent(), peers.dropout(1), by_columns
    yield "dropout", symbolic.Dropout(P), peers.dropout(P), by_columns | fit
    yield "simplified dropout", symbolic.SimplifiedDropout(P), peers.dropout(P, in_prediction=False), by_columns
    yield "dropout on minibatches", symbolic.DropoutMinibatch(P, 0.6), peers.dropout_minibatch(P, 0.6), fit
    yield "p for each row", symbolic.Minibatch([P] * n), masked, {}
    yield f"batches of {size}", symbolic.FixedBatch(size), peers.gathered(size, "without_replacement"), by_batch
    replacing = symbolic.FixedBatch(size, replace=True)
    yield f"batches of {size} with replacement", replacing, peers.gathered(size, "with_replacement"), by_batch
    yield "shuffled epochs", symbolic.ShuffledEpochs(size), peers.gathered(size, "shuffled"), by_batch
    yield "one row", symbolic.SingleRow(), peers.gathered(1, "with_replacement"), by_columns
    yield "one column", symbolic.SingleColumn(), peers.coordinate, by_columns
    decayed = {"decay": 0.5, "target": peers.ridge_fit(0.5 / P)}
    yield "weight decay", symbolic.WeightDecay(rows, 0.5), masked, decayed
    yield "averaging", symbolic.Averaged(rows), masked, {"averaged": True}
    yield "a step-size schedule", rows, masked, {"alpha": lambda k: 1 / (n + d) / (k + 5)}


def falling(k):
    return 0.3 + 0.6 / (1 + k / 100)


def changing():
    """Yield a title, a scheme that is a function of k, and the peer's step."""
    yield "dropout with p(k)", lambda k: symbolic.Dropout(falling(k)), peers.dropout(falling)
    yield "minibatches with p(k)", lambda k: symbolic.Minibatch(falling(k)), peers.minibatch(falling)


class OwnMinibatch(symbolic.Minibatch):
    """A subclass gets no compiled loop, so it stands for a user's rule that masks rows."""


def own_rules():
    """Yield users' rules, on jobs that take NumPy over 0.1 s."""
    for n, d, steps, runs in (3, 2, 200, 50_000), (3, 3, 5000, 1000), (5, 2, 20_000, 100), (1599, 12, 10, 1000):
        job = work(n, d, peers.dropconnect(P), steps, runs, rows=n * d, target=peers.dropout_fit(P))
        yield case("a user's rule (DropConnect)", DropConnect(P), job, 2, jax=False)
    job = work(3, 3, peers.dropconnect(falling), 5000, 1000)
    yield case("a user's rule with p(k)", lambda k: DropConnect(falling(k)), job, 2, jax=False)
    for n, d, steps, runs in (100, 10, 200, 5000), (2000, 100, 50, 500):
        job = work(n, d, peers.minibatch(P), steps, runs)
        yield case("a user's rule (minibatches)", OwnMinibatch(P), job, 2, jax=False)


def input_dropout_fit(X, y):
    return peers.dropout_fit(KEPT_INPUTS)(X, y) * KEPT_INPUTS


def fresh_and_dropped_rows():
    for n, d, size, steps, runs in (3, 2, 1, 200, 50_000), (1599, 12, 32, 100, 1000), (100_000, 50, 8, 500, 1000):
        options = {"rows": size * d, "alpha": 0.02 / (size + d)}
        job = work(n, d, peers.one_pass(size), steps, runs, **options)
        yield case(f"one pass in batches of {size}", symbolic.OnePass(size), job, 2, jax=False)
        how = "shuffled" if n < 10**4 else "with_replacement"
        rows = symbolic.ShuffledEpochs(size) if how == "shuffled" else symbolic.FixedBatch(size, replace=True)
        job = work(n, d, peers.input_dropout(KEPT_INPUTS, size, how), steps, runs, target=input_dropout_fit, **options)
        title = f"input dropout on batches of {size}, {how.replace('_', ' ')}"
        yield case(title, symbolic.InputDropout(rows, KEPT_INPUTS), job, 2, jax=False)
    job = work(100, 10, peers.input_dropout_minibatch(KEPT_INPUTS, P), 50, 2000, rows=1000, target=input_dropout_fit)
    yield case(
        "input dropout on minibatches", symbolic.InputDropout(symbolic.Minibatch(P), KEPT_INPUTS), job, 2, jax=False
    )


def changing_weights():
    for n, d, steps, runs in (3, 3, 5000, 1000), (100, 5, 1000, 10**4), (1599, 12, 2000, 1000):
        weights = partial(fading_weights, np.linspace(0, 1, n))
        job = work(n, d, peers.weighted_row(weights), steps, runs, rows=d)
        yield case("one row with weights(k)", partial(weighted_rule, weights), job, 2, jax=False)


def fading_weights(extra, k):
    return 1 + extra / (k + 1)


def weighted_rule(weights, k):
    return symbolic.SingleRow("uniform", weights(k))


def cases():
    yield from own_rules()
    yield from fresh_and_dropped_rows()
    yield from changing_weights()
    for title, scheme, descent in changing():
        yield case(title, scheme, work(3, 3, descent, 2000, 1000), 1, jax=False)
    for n, d, size, runs in SIZES:
        for title, scheme, descent, options in schemes(n, d, size):
            steps = min(1000, max(10, TOUCHED_NUMBERS // (options.get("rows", n) * runs)))
            yield case(title, scheme, work(n, d, descent, steps, runs, **options), 1, jax=False)
