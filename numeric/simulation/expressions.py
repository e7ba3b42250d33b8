"""Monte Carlo estimates of the expectation of an expression in masks."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import reduce

import numpy as np
import sympy as sp

from numeric.parallel import raise_if_stopped
from symbolic.model import Bernoulli, InputError, LimitError, Mask

from .blocks import RunSettings
from .results import Estimate
from .tally import Tally
from .user_rule.program import Program, translate

MAX_ENTRIES = 10**7
_CACHED_ENTRIES = 2**16
_BATCHES_PER_BLOCK = 16


def estimate(
    expression: sp.Basic | sp.MatrixBase,
    *,
    runs: int = 10**6,
    seed: int | None = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Estimate:
    """Return the mean of a matrix or scalar expression over draws of its masks, with standard errors.

    Everything but the masks must be a number. `runs`, `seed`, `workers` and `executor` are those of `simulate`.

    >>> D, A = Mask(2, "1/2"), sp.Matrix([[2, 4], [4, 6]])
    >>> estimate(D * A * D, runs=10**5, seed=1).mean.round(1)
    array([[1., 1.],
           [1., 3.]])
    """
    sampling = RunSettings.read(runs, seed, workers, executor)
    if not isinstance(expression, sp.Expr | sp.MatrixBase):
        raise InputError(f"estimate needs a SymPy expression in masks, such as D * A * D; got {expression!r}.")
    formula = sp.ImmutableMatrix(expression) if isinstance(expression, sp.MatrixBase) else expression
    job = _Draws(formula, _masks_of(formula))
    mean, error = sampling.tally(job, _BATCHES_PER_BLOCK * job.batch_runs).estimates()
    if not isinstance(formula, sp.MatrixExpr):
        return Estimate(float(mean[0, 0]), float(error[0, 0]), sampling.runs, sampling.seed)
    return Estimate(mean, error, sampling.runs, sampling.seed)


def _masks_of(formula: sp.Basic) -> tuple[Mask, ...]:
    if symbols := formula.free_symbols:
        raise InputError(
            f"estimate needs numbers for {', '.join(sorted(map(str, symbols)))}. "
            "Substitute them, or use symbolic.expectation."
        )
    masks = sorted(formula.atoms(Mask), key=lambda mask: mask.name)
    if len({mask.name for mask in masks}) < len(masks):
        raise InputError("Masks of one name are the same draw, but these differ in size or p. Give each its own name.")
    if (entries := max((mask.rows**2 for mask in masks), default=0)) > MAX_ENTRIES:
        raise LimitError(
            f"A mask has {entries} entries, past the limit of {MAX_ENTRIES:.0e}. Use symbolic.expectation."
        )
    return tuple(masks)


@dataclass(frozen=True)
class _Draws:
    """An expression in masks. A call tallies its values on one block of draws."""

    formula: sp.Basic
    masks: tuple[Mask, ...]

    @property
    def program(self) -> Program:
        return translate((), self.masks, self.masks, (self.formula,))

    @property
    def batch_runs(self) -> int:
        output = int(sp.prod(getattr(self.formula, "shape", ())))
        return max(1, _CACHED_ENTRIES // max(self.program.largest_among(self.masks), output))

    def __call__(self, rng: np.random.Generator, runs: int) -> Tally:
        # These load Numba, which nothing else should wait for.
        from .user_rule.masks import masks_of
        from .user_rule.player import Player

        batch_runs = min(self.batch_runs, runs)
        sources = [masks_of([Bernoulli(int(mask.rows), mask.p)], rng, batch_runs) for mask in self.masks]
        evaluate = Player(self.program.tape, (), [source.mask for source in sources])

        def tally_batch(count: int) -> Tally:
            raise_if_stopped()
            for source in sources:
                source.draw()
            [values] = evaluate()
            if np.isnan(values).any():
                raise InputError("The expression has no real value for some draws of the masks, as with 0/0.")
            return Tally.of(np.broadcast_to(values, (*values.shape[:2], batch_runs))[..., :count])

        return reduce(Tally.merge, (tally_batch(min(batch_runs, runs - done)) for done in range(0, runs, batch_runs)))
