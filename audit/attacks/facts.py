"""Each fact of the kernel, at many terms and on exact instances: does it lead from true premises to a falsehood?"""

import itertools
import random
from dataclasses import dataclass, replace
from functools import cache

from audit.bounds.notation import NoisyGradient
from symbolic import Averaged, Dropout, GradientDescent, Minibatch, Momentum, SimplifiedDropout, WeightDecay
from symbolic.model import working_precision
from verify import Claim
from verify.checker.language.terms import ONE, ZERO, RunArguments, Term, conjuncts, number, subterms
from verify.checker.language.tracing import trace
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.facts import ANY, FACTS
from verify.checker.proving.kernel.givens import Givens
from verify.checker.proving.kernel.proofs import Fact, ProofError
from verify.checker.proving.kernel.reading import part_of_axis
from verify.checker.proving.kernel.replay import derive, inference

from .instances import instance
from .meanings import NO_VALUE, ProofReader, with_signs

_PARTIAL = (
    "run", "threshold", "fixed_point", "inverse", "sqrt", "log", "power", "eigenvalues", "min_eigenvalue",
    "max_eigenvalue", "spectral_radius",
)  # fmt: skip
_COMMON = {"n": 3, "d": 2, "y": [1, 2, -1], "beta0": [1, -2], "beta_star": [1, 1], "p": "1/3", "v": [1, 3]}
CHOSEN = (
    _COMMON | {"X": [[1, 0], [1, 1], [1, 2]], "A": [[1, 3], [0, -2]], "x": "-3/2", "alpha": "1/10", "k": 2},
    _COMMON | {"X": [[1, 2], [1, 2], [0, 0]], "A": [[0, 1], [0, 0]], "x": "5/2", "alpha": "1/20", "k": 0},
    _COMMON | {"X": [[2, 0], [1, 1], [0, 1]], "A": [[1, 9], [0, 1]], "x": 0, "alpha": "3/4", "k": 1},
)
"""A regular design at a stable step, a singular one, and a step past the threshold."""


def _terms(c):
    """Return, for the kinds of argument and for the facts that need terms of some form, the terms to try."""
    x, A, v = c.real("x"), c.real("A", "d", "d"), c.real("v", "d")
    lists = {"n": [*map(c.array, (0, 1, 2, -1, -2, "1/2")), x, -x, c.p, c.k]}
    rotation = 9 * (A - A.T)
    symmetric = [c.G, -c.G, c.I, -c.I, A + A.T, c.diag(c.G), c.outer(v, v), 0 * c.I, c.I / 9]
    lists["s"] = [*symmetric, A, rotation, -rotation, c.I + rotation, A @ A.T, A + 9 * c.I, c.identity(1), x, c.p]
    lists["m"] = [c.G, c.I, c.identity(1), A, rotation, 0 * A, c.X, c.X.T, v, c.y, x]
    lists["comparison"] = [x >= 0, x < c.p, x == 0, c.G << c.I, A == A.T, c.p > 1, (x > 0) | ~(c.k >= 1), c.p > 0]
    lists["equation"] = [A == A.T, c.G == c.I, c.G == c.G.T, c.I << c.G + c.I, c.p < 1]
    lists["extreme"] = [c.min(x, c.p), c.max(x, c.p, 1), abs(x), c.floor(x), c.ceil(x), x + c.p]
    ends = (end(M) for end in (c.min_eigenvalue, c.max_eigenvalue) for M in (c.G, A + A.T, A))
    lists["eigenvalue"] = [*ends, c.trace(c.G)]
    lists["eigenvalues"] = [*map(c.eigenvalues, (c.G, A + A.T, A)), c.G @ v]
    lists["stack"] = [c.stack(c.X, v, axis=0), c.stack(c.X, c.y, c.X, axis=1), c.stack(v, x), c.G + A]
    lists["sum"] = [A + c.G, A - c.G, A @ c.G, x * A, -A.T, c.diag(A) @ v, c.diag(v), c.I - x * (c.G @ A)]
    runs = [
        c.moments(GradientDescent()),
        c.moments(Minibatch(c.p)),
        c.moments(Dropout(c.p)),
        c.moments(SimplifiedDropout(c.p)),
        c.moments(Minibatch(c.p), sigma=2),
        c.moments(GradientDescent(), sigma=2),
        c.moments(GradientDescent(), y=2 * c.y),
        c.moments(WeightDecay(Minibatch(c.p), 1)),
        c.moments(Momentum(Minibatch(c.p), "1/2")),
        c.moments(Averaged(Minibatch(c.p))),
        c.moments(Averaged(Minibatch(c.p), 1)),
        c.moments(NoisyGradient(c.p)),
        c.moments(GradientDescent(), X=0 * c.X),
        c.moments(WeightDecay(GradientDescent(), 1), X=0 * c.X),
    ]
    lists = {name: [value.term for value in values] for name, values in lists.items()}
    lists["run"] = [run.target.term.args[0] for run in runs]
    return lists


@cache
def _setting():
    """Return a claim that declares all variables, and for each fact the lists that its arguments come from."""
    lists = {}
    claim = trace(Claim("Terms", statement=lambda c: lists.update(_terms(c)) or c.p > 0))
    runs, (G, A), x = lists["run"], lists["m"][:4:3], lists["n"][6]
    d, hole = G.shape[0], Term("variable", shape=G.shape, data=ANY)
    sources = [s.CONSTANT, *(s.random_vector(kind, runs[4]) for kind in ("noise", "start"))]
    settled = [s.random_vector(0, run, s.INFINITY) for run in (runs[1], runs[4], runs[7])]
    vectors = [*sources, *settled, s.random_vector("target", runs[4]), s.random_vector(0, runs[1], ONE)]
    images = [
        hole,
        s.add(hole, s.applied("diag", hole)),
        s.subtract(hole, s.applied("diag", hole)),
        s.add(hole, s.times(x, s.applied("diag", hole))),
        s.add(hole, s.times(-1, s.applied("diag", hole))),
        s.times(s.scalar("norm", hole), hole),
        s.product(s.transposed(A), hole, A),
        s.product(s.subtract(G, s.applied("diag", G)), hole, s.subtract(A, s.transposed(A))),
        s.product(A, hole, A),
        s.product(s.transposed(hole), hole, hole),
        s.transfer(runs[1], hole),
        s.transfer(runs[2], hole, adjoint=True),
    ]
    slow_and_turning = s.subtract(s.add(s.times(7, s.identity(d)), A), s.add(G, s.transposed(A)))
    comparisons, few = lists["comparison"], lists["s"][:5]
    own = {
        "restated": [comparisons],
        "contradiction": [comparisons],
        "excluded_middle": [comparisons],
        "alternative": [
            [s.either(*comparisons[:2]), s.either(comparisons[5]), Term("and", tuple(comparisons[5::2]))],
            comparisons,
        ],
        "both_sides": [lists["equation"], lists["m"][:4], lists["m"][:4]],
        "equal_traces": [lists["equation"]],
        "definition": [[s.applied("named", A, "B"), s.transposed(A)]],
        "extreme": [lists["extreme"]],
        "rounding": [lists["extreme"]],
        "power_order": [lists["n"][:6]] * 3,
        "eigenvector": [lists["eigenvalue"]],
        "at_eigenvalue": [lists["eigenvalue"], lists["n"][:5], lists["n"][:4]],
        "listed_eigenvalues": [lists["eigenvalues"]],
        "triangle": [lists["sum"]],
        "positive_map": [images, lists["s"][:12]],
        "unit_columns": [[part_of_axis(d, ZERO, ONE), part_of_axis(s.add(d, d), ONE, d), G]],
        "blocks": [lists["stack"]],
        "sources": [vectors, vectors],
        "second_moment": [vectors],
        "target": [runs],
        "same_target": [
            [*runs[:2], *runs[4:7], runs[8], runs[12]],
            [*runs[:3], *runs[4:7], runs[13]],
            [ZERO, ONE, lists["n"][8]],
        ],
        "regular": [runs[:3] + runs[8:9], few, [ZERO, RunArguments.of(runs[0]).alpha]],
        "lyapunov": [runs[:4], [*few, lists["s"][12]]],
        "stable_is_regular": [runs[:3]],
        "below_threshold": [runs[:3] + runs[7:10]],
        "above_threshold": [runs[:4], [G, *lists["s"][2:5], *lists["s"][7:11], slow_and_turning]],
        "settled": [vectors, vectors],
        "transfer": [
            [s.transfer(run, M, way) for run in runs[1:3] for M in few[:2] for way in (0, 1)] + [s.product(G, A)]
        ],
        "average": [runs[1:2] + runs[9:11], [ZERO, number(2)]],
        "expected_norm": [runs[:3], [ZERO, number(2)]],
    }
    plain = {name: [lists[kind] for kind in one.kinds] for name, one in FACTS.items() if "*" not in one.kinds}
    return claim, plain | own


@dataclass
class FactAttack:
    """What came of attacking one fact."""

    met: int = 0
    """How often its premises held and its conclusion had a value."""
    is_usable: bool = False
    """Whether the kernel accepted one of these applications."""
    faults: tuple = ()


@cache
def _readers(seeds):
    claim = _setting()[0]
    context = Givens.of(claim, claim.statements[0]).context(claim)
    runs = _setting()[1]["target"][0]
    valued = (
        Term("has_value", (term,))
        for run in runs
        for term in (run, Term("fixed_point", (run,), RunArguments.of(run).X.shape[1:] * 2))
    )
    context = context.assuming(Term("and", tuple(valued)))
    instances = [*CHOSEN, *(instance(claim.variables, seed) for seed in range(seeds))]
    return [ProofReader(values, context) for values in instances]


def attack(name, seeds=0, most=400):
    """Try a fact at up to `most` choices of terms, on the chosen instances and on some random ones."""
    choices = list(itertools.product(*_setting()[1].get(name, [[]])))
    found = FactAttack()
    with working_precision(128):
        for arguments in random.Random(0).sample(choices, min(most, len(choices))):
            for fact in _parts(Fact(name, arguments)):
                for reader in _readers(seeds):
                    _try(fact, reader, found)
    return found


def _parts(fact):
    try:
        conclusion = inference(fact)[1]
    except (ProofError, ValueError, IndexError):
        return []
    return [replace(fact, part=part) for part in range(len(conclusion.args))] if conclusion.op == "and" else [fact]


def _try(fact, reader, found):
    premises, conclusion = inference(fact)
    try:
        if not all(map(reader.holds, premises)):
            return
        is_false = reader.truth(conclusion) is False
    except (*NO_VALUE, ValueError, IndexError, TypeError):
        # The choices include terms whose shapes do not fit.
        return
    found.met += 1
    if (is_false or not found.is_usable) and _is_accepted(fact, reader):
        found.is_usable = True
        found.faults += ((fact, reader.instance),) * is_false


def _is_accepted(fact, reader):
    """Return whether the kernel applies the fact, given what is true on this instance."""
    premises, conclusion = inference(fact)
    terms = subterms([*premises, conclusion])
    given = [Term("has_value", (term,)) for term in terms if term.op in _PARTIAL and not term.free]
    given += [premise for premise in premises if all(term.data != ANY for term in subterms([premise]))]
    context = with_signs(reader.context.assuming(Term("and", tuple(given))), derive, fact)
    try:
        return context is not None and all(map(reader.holds, conjuncts(context.known - reader.context.known)))
    except NO_VALUE:
        return False
