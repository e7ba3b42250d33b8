"""What users call: `moments`, `max_step` and `best_step`."""

from __future__ import annotations

import numpy as np
import sympy as sp

from symbolic.model import InputError, LimitError, LinearModel, Numbers, Problem, as_float, whole_number

from .answers import Answers
from .linalg.arrays import Scalar
from .results import Moments
from .step_choice import least_loss_step

MAX_COLUMNS = 5000


def moments(
    X: object,
    y: object,
    scheme: object,
    alpha: object,
    beta0: object = None,
    *,
    digits: int | None = None,
    checked: bool = True,
) -> Moments:
    """Return the moments of e_k = beta_k − target, as NumPy arrays, or with `digits` as mpmath matrices.

    y may be a LinearModel, beta0 a RandomStart, and the scheme and alpha functions of k. `checked=False` makes one pass
    in float64 with no check of its digits, for searches that floats only guide.

    >>> from symbolic import Minibatch
    >>> result = moments([[1], [1]], [1, -1], Minibatch("1/2"), "1/4")
    >>> result.limit() * 13
    array([[1.]])
    """
    problem = Problem.read(X, y, scheme, alpha, beta0)
    _check(problem)
    return Moments(Answers(problem, digits, checked))


def _check(problem: Problem) -> None:
    if problem.d > MAX_COLUMNS:
        raise LimitError(
            f"X has {problem.d:,} columns, and second moments are held for up to {MAX_COLUMNS:,}. Use fewer columns."
        )
    response = problem.y.beta_star if isinstance(problem.y, LinearModel) else problem.y
    for numbers in (problem.X, response, problem.start):
        if numbers.has_symbols:
            raise InputError(f"{numbers.name} must hold numbers here; got {numbers}. Symbols work in symbolic.moments.")
    if isinstance(problem.alpha, sp.Expr) and not problem.alpha.is_Rational:
        as_float(problem.alpha, "alpha")


def max_step(X: object, scheme: object, digits: int | None = None, *, checked: bool = True) -> Scalar:
    """Return the threshold: the second moment converges from every start for step sizes below it, and not at it.

    >>> from symbolic import Minibatch
    >>> round(max_step([[1, 0], [1, 1], [1, 2]], Minibatch(0.5)), 11)
    0.36007184495
    """
    design = Numbers.read(X, "X", 2)
    return moments(design, np.zeros(len(design)), scheme, 1, digits=digits, checked=checked).max_step()


def best_step(X: object, y: object, scheme: object, k: int, beta0: object = None, *, excess: bool = False) -> float:
    """Return the constant step size with the least expected loss E|y − X beta_k|² / 2 at step k.

    It is the global minimum, which for a few steps can lie above max_step. It is 0 if no step improves on the start,
    and inf if larger steps are ever better. With `excess`, the loss is excess_loss(k), the distance from the scheme's
    own target; that gives the same step wherever the target is the least-squares fit.

    >>> from symbolic import Minibatch
    >>> round(best_step([[1], [1]], [1, 3], Minibatch("1/2"), k=1), 7)
    0.6153846
    """
    problem = Problem.read(X, y, scheme, 1, beta0)
    _check(problem)
    return least_loss_step(problem, whole_number(k, "k", minimum=1), excess)
