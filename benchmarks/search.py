"""The search for a witness, beside Hypothesis and differential evolution on hand-written NumPy.

The peers are told the sizes at which a claim fails, and stop at the first violation in floats, or after a fixed number
of evaluations. Our time is that of the whole verdict: all sizes, the first try at a proof, and a certified witness.
"""

from functools import partial

import numpy as np
from hypothesis import HealthCheck, Phase, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample
from scipy.optimize import differential_evolution

from audit.planted import far
from benchmarks.case import Case
from symbolic import Minibatch
from verify import Claim, SearchRanges, check, sharpen
from verify.checker.language.tracing import trace
from verify.checker.search.sampling import PointEvaluator
from verify.checker.search.space import InstanceSpace
from verify.claims import notation

HYPOTHESIS_EXAMPLES, GENERATIONS = 5000, 2000
SIZES = ((1, 1), (2, 1), (3, 2), (4, 3), (6, 3), (6, 4), (8, 5), (12, 6))
INSTANCES = 20_000
GRAPH = far.graph_with_a_clique()


# Each takes coordinates as (variables, points), and returns lhs / rhs - 1.
def shapiro(logarithms):
    x = np.exp(logarithms)
    return len(x) / (2 * (np.roll(x, 2, axis=0) / (np.roll(x, 1, axis=0) + x)).sum(axis=0)) - 1


def clique(logarithms):
    x = np.exp(logarithms)
    return 5 * (x * (GRAPH @ x)).sum(axis=0) / (4 * x.sum(axis=0) ** 2) - 1


def sublinear_descent(coordinates):
    step, k = np.exp(coordinates[0]), np.round(np.exp(coordinates[1]))
    return 2 * step * k * np.exp(2 * k * np.log1p(-step)) / 0.367875 - 1


def remainder(coordinates):
    """One column, at k = 0, where the start and the step cancel."""
    x, y, p = coordinates[:24], coordinates[24:48], 1 / (1 + np.exp(-coordinates[48]))
    r = y - x * (x * y).sum(axis=0) / (x * x).sum(axis=0)
    scale = np.linalg.norm(x, axis=0) ** 3 * np.linalg.norm(r, axis=0)
    return 2 * (1 - p) * np.abs((x**3 * r).sum(axis=0)) / (0.635 * scale) - 1


def transient_of_columns(coordinates):
    """One step on a 2-by-2 design with columns of any lengths."""
    X, error = (coordinates[:4].reshape(2, 2, -1) * np.exp(coordinates[4:6])).T.mT, coordinates[6:].T
    G = X.mT @ X
    moves = np.matvec(G, error) / np.diagonal(G, axis1=1, axis2=2)
    after = ((error[:, None] - moves[..., None] * np.eye(2)) ** 2).sum(axis=(1, 2)) / 2
    return after / (1e6 * (error**2).sum(axis=1)) - 1


ERRORS = {
    "Shapiro's inequality, 24 terms": (far.shapiro(24), shapiro, [(-7, 7)] * 24),
    "a clique among 50 vertices": (far.clique_number(5), clique, [(-7, 7)] * 50),
    "a constant that fails for k > 10⁴": (far.sublinear_descent(0.367875), sublinear_descent, [(-21, -0.01), (0, 21)]),
    "a constant that needs 20 rows": (far.remainder(0.635), remainder, [(-10, 10)] * 49),
    "a bound that fails for cond(G) > 10⁶": (
        far.transient_of_columns(10**6),
        transient_of_columns,
        [(-1, 1)] * 4 + [(-7, 7)] * 2 + [(-1, 1)] * 2,
    ),
}


def excess(function, coordinates):
    with np.errstate(all="ignore"):
        return np.nan_to_num(function(np.reshape(coordinates, (len(coordinates), -1))), nan=-1, posinf=-1)


def by_evolution(function, bounds):
    found = differential_evolution(
        lambda coordinates: -excess(function, coordinates),
        bounds,
        maxiter=GENERATIONS,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=0,
        callback=lambda intermediate_result: intermediate_result.fun < -1e-9,
    )
    return bool(found.fun < -1e-9)


def by_hypothesis(function, bounds):
    options = settings(
        max_examples=HYPOTHESIS_EXAMPLES,
        phases=[Phase.generate],
        database=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    try:
        points = st.tuples(*(st.floats(*ends) for ends in bounds))
        find(points, lambda point: excess(function, point)[0] > 1e-9, settings=options)
    except NoSuchExample:
        return False
    return True


def evaluations():
    """Draw instances of a claim about A_k, in equal numbers at each size, and evaluate each with its perturbed copy."""
    claim = Claim(
        "A_k",
        scheme=Minibatch,
        hypotheses=notation.assumptions,
        statement=lambda c: c.norm(c.mean(c.k)) ** 2 <= c.trace(c.second_moment(c.k)),
    )
    traced, rng = trace(claim), np.random.default_rng(0)
    for n, d in SIZES:
        space = InstanceSpace(traced, {"n": n, "d": d}, "entries", SearchRanges(), 24)
        evaluator = PointEvaluator(space, 1e6)
        evaluator.scores(space.draw(rng, 4))
        evaluator.scores(space.draw(rng, INSTANCES // len(SIZES) - 4))


def cases():
    yield Case(f"{INSTANCES:,} instances of a claim about A_k, 1×1 to 12×6", evaluations, seconds=1)
    for name, (claim, function, bounds) in ERRORS.items():
        peers = {"differential evolution": by_evolution, "Hypothesis": by_hypothesis}
        yield Case(
            f"refuting {name}",
            partial(check, claim),
            {peer: partial(search, function, bounds) for peer, search in peers.items()},
            # A peer that gives up is timed until then, which favours it.
            agree=lambda verdict, _: verdict.verdict == "refuted",
            speed_up=2,
            warm=False,
        )
    yield Case("supporting a bound on A_k", partial(check, far.remainder(0.66)), seconds=10, warm=False)
    yield Case(
        "`sharpen` on the constant of Theorem 4.5", partial(sharpen, far.remainder, 0.1, 2), seconds=20, warm=False
    )
