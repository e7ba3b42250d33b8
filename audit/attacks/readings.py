"""Is the kernel's normal form of a term equal to the value that the exact reader gives it?"""

from dataclasses import dataclass, replace

import numpy as np

from audit.bounds.notation import Extragradient, LabelNoise, NoisyGradient, UnbiasedMinibatch
from symbolic import (
    Averaged,
    Dropout,
    DropoutMinibatch,
    FixedBatch,
    GradientDescent,
    InputDropout,
    Minibatch,
    Momentum,
    OnePass,
    SimplifiedDropout,
    SingleColumn,
    SingleRow,
    WeightDecay,
)
from symbolic.model import working_precision
from verify import Claim
from verify.checker.language.terms import subterms
from verify.checker.language.tracing import trace
from verify.checker.proving.kernel.givens import Givens
from verify.checker.proving.kernel.grammar import PROPOSITIONS
from verify.checker.proving.kernel.runs import RunReader

from .instances import instance
from .meanings import NO_VALUE, ProofReader, floats, with_signs

_NO_ARRAYS = (*PROPOSITIONS, "run", "scheme", "schedule", "steps", "range")
_REGULAR = {"n": 3, "d": 2, "X": [[1, -1], [1, 2], [0, 3]], "y": [1, 2, -1], "beta0": [1, -2], "beta_star": [2, 1]}
_REGULAR |= {"beta0_factor": [[1, 0], [2, 1]], "alpha": "1/10", "k": 0, "b": 2, "s": 2, "w": 3}
_REGULAR |= {"p": "1/3", "q": "3/4", "m": "2/5"}
SCHEMES = {
    "descent": lambda c: GradientDescent(),
    "minibatch": lambda c: Minibatch(c.p),
    "dropout": lambda c: Dropout(c.p),
    "simplified dropout": lambda c: SimplifiedDropout(c.p),
    "dropout on minibatches": lambda c: DropoutMinibatch(c.p, c.probability("q")),
    "batch": lambda c: FixedBatch(c.integer("b", 1, c.n)),
    "batch with replacement": lambda c: FixedBatch(c.integer("b", 1), replace=True),
    "one pass": lambda c: OnePass(c.integer("b", 1)),
    **{
        f"{kind.__name__} {shares} {weights}": lambda c, scheme=kind(shares, weights): scheme  # noqa: B008
        for kind in (SingleRow, SingleColumn)
        for shares in ("uniform", "norm")
        for weights in ("one", "unbiased", "norm")
    },
    "input dropout": lambda c: InputDropout(Minibatch(c.probability("q")), c.p),
    "input dropout in one pass": lambda c: InputDropout(OnePass(2), c.p),
    "input dropout on Kaczmarz": lambda c: InputDropout(SingleRow("norm", "norm"), c.p),
    "weight decay": lambda c: WeightDecay(Dropout(c.p), c.positive("w")),
    "heavy ball": lambda c: Momentum(Minibatch(c.p), c.probability("m")),
    "Nesterov": lambda c: Momentum(SingleRow(), c.probability("m"), nesterov=True),
    "decay around momentum": lambda c: WeightDecay(Momentum(Minibatch(c.p), c.probability("m")), c.positive("w")),
    "average": lambda c: Averaged(Minibatch(c.p)),
    "schedule of schemes": lambda c: lambda k: Dropout((k + 1) / (k + 2)),
    "added noise": lambda c: NoisyGradient(c.positive("s")),
    "label noise": lambda c: LabelNoise(),
    "extragradient": lambda c: Extragradient(),
    "rescaled minibatch": lambda c: UnbiasedMinibatch(c.p),
}


@dataclass
class Comparisons:
    """How many values were compared, and the terms whose values differed."""

    count: int = 0
    faults: tuple = ()

    def __add__(self, other):
        return Comparisons(self.count + other.count, self.faults + other.faults)


def moments_claim(scheme, noise=False, random_start=False, ahead=1, brief=False):
    """Return a claim that only serves to name every moment of a scheme, from the start and from any step."""

    def statement(c):
        scheduled = c.moments(alpha=lambda k: c.alpha / (k + 1))
        at_steps = (c.mean, c.second_moment, c.cross_moment, c.covariance, scheduled.second_moment)
        values = [c.target_covariance, c.operator(c.G), *(at(k) for at in at_steps for k in (0, ahead, c.k + ahead))]
        return [value == value for value in ([c.mean(1), c.second_moment(c.k + 1)] if brief else values)]

    return trace(Claim("Moments", scheme=scheme, statement=statement, noise=noise, random_start=random_start))


def compared(claim, instances, whole=False):
    """Compare the terms of a traced claim that the kernel can read: the sides of its statements, or `whole`, all."""
    found = Comparisons()
    for statement in claim.statements:
        context = Givens.of(replace(claim, hypotheses=()), statement).context(claim)
        terms = subterms([statement]) if whole else statement.args[:1]
        readable = [
            (term, with_signs(context, RunReader.read, term))
            for term in terms
            if term.op not in _NO_ARRAYS and not term.free
        ]
        for values in instances:
            for term, inner in readable:
                found += _compared(ProofReader(values, inner), term) if inner else Comparisons()
    return found


def _compared(reader, term):
    try:
        with working_precision(128):
            if not all(map(reader.holds, reader.context.known)):
                return Comparisons()
            exact, read = floats(reader.array(term)), reader.by_kernel(term)
    except NO_VALUE:
        return Comparisons()
    agrees = np.allclose(read.reshape(exact.shape), exact, rtol=1e-6, atol=1e-6 * max(1, np.abs(exact).max()))
    return Comparisons(1, () if agrees or not np.isfinite(exact).all() else ((term, reader.instance),))


def of_scheme(name, count, **setting):
    """Compare every moment of one of SCHEMES on a regular instance and on random ones."""
    claim = moments_claim(SCHEMES[name], **setting)
    return compared(claim, [_REGULAR, *(instance(claim.variables, seed) for seed in range(count - 1))])
