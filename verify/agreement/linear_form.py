"""A problem as a product of random matrices.

With w = (1, the standardised noise of y and of beta_0), all of y, beta_0 and the target are linear in w. A step maps
u = (state - the state at the target, w) to M u, for a matrix M that depends on the masks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import sympy as sp

from numeric.analytic import target_map
from numeric.simulation.user_rule.program import translate
from symbolic.model import Floats, LinearModel, OnePass, Problem, Scheme, as_float, innermost, is_built_in

from .outcomes import Outcomes, UnaffordableError, Used, outcomes

MAX_VARIABLES = 9
"""The most entries of u."""
_FAR = 2.0**100
"""A step is affine, so a difference over this distance gives its slope, free of cancellation."""


class LinearForm:
    """A problem written as u -> M u for a random matrix M, where u holds the error, a 1 and the normal draws."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._response, start, self._target = _sources(problem)
        traced = problem.trace(problem.step(0)[0])
        program = translate((), (traced.beta0,), (), traced.initial).tape.evaluate

        def initial(beta0: Floats) -> Floats:
            return np.concatenate(program(beta0[:, None, None]))[:, 0, 0]

        self._centre = _linearised(initial, self._target, 0)
        self.first = np.vstack([_linearised(initial, start, 0) - self._centre, np.eye(start.shape[1])])
        """The matrix from w to u before the first step."""
        self.size, self._states = len(self.first), len(self._centre)
        if self.size > MAX_VARIABLES:
            raise UnaffordableError

    @property
    def outputs(self) -> Floats:
        """The matrix from u to the error and, below it, the residual."""
        residual = self._response - self._problem.X.floats @ self._target
        return np.vstack([np.eye(self._problem.d, self.size), np.pad(residual, ((0, 0), (self._states, 0)))])

    def steps(self, scheme: Scheme, alpha: sp.Expr, used: Used) -> Iterator[tuple[Outcomes, Callable[[], Floats]]]:
        """Yield the outcomes of one step in groups, each with the function that computes its matrices M."""
        problem = self._problem
        traced = problem.trace(scheme)
        diagonal = tuple(mask for mask, law in traced.masks.items() if law.diagonal)
        inputs = (traced.X, traced.alpha, traced.y, *traced.state, *traced.masks)
        program = translate((), inputs, diagonal, traced.updated).tape.evaluate
        constants = problem.X.floats[..., None], np.full((1, 1, 1), as_float(alpha, "alpha"))
        cuts = np.cumsum([problem.n, *(int(part.rows) for part in traced.state[:-1])])

        def step(group: Outcomes, y_and_state: Floats) -> Floats:
            masks = (np.moveaxis(np.atleast_3d(draws), 0, -1) for draws in group.draws)
            parts = program(*constants, *np.split(y_and_state[:, None, None], cuts), *masks)
            return np.vstack([np.broadcast_to(part[:, 0], (len(part), len(group.probabilities))) for part in parts]).T

        for group in outcomes(list(traced.masks.values()), used, self._normal_directions(scheme)):
            yield group, partial(self._matrices, partial(step, group))

    def _normal_directions(self, scheme: Scheme) -> Floats | None:
        """Return a basis of all that OnePass reads of its normal mask Z, which enters only as Z X and Z y."""
        if not (is_built_in(scheme) and type(innermost(scheme)) is OnePass):
            return None
        return np.linalg.qr(np.hstack([self._problem.X.floats, self._response])).Q.T

    def _matrices(self, step: Callable[[Floats], Floats]) -> Floats:
        states = self._states
        columns = np.block([[np.zeros((self._problem.n, states)), self._response], [np.eye(states), self._centre]])
        stepped = _linearised(step, columns, states)
        stepped[:, :, states:] -= self._centre
        whole = np.tile(np.eye(self.size), (len(stepped), 1, 1))
        whole[:, :states] = stepped
        return whole


def _sources(problem: Problem) -> tuple[Floats, Floats, Floats]:
    """Return the matrices that take w to y, to beta_0 and to the target."""
    n, d, y = problem.n, problem.d, problem.y
    sigma = as_float(y.sigma, "sigma") if isinstance(y, LinearModel) else 0
    noises, starts = n if sigma else 0, 0 if problem.start_covariance is None else d
    if d + 1 + noises + starts > MAX_VARIABLES or problem.start_sample is not None:
        raise UnaffordableError
    response, start, target = (np.zeros((rows, 1 + noises + starts)) for rows in (n, d, d))
    response[:, 1 : 1 + noises] = sigma * np.eye(n, noises)
    if problem.start_covariance is not None:
        variances, directions = np.linalg.eigh(problem.start_covariance.floats)
        start[:, 1 + noises :] = directions * np.sqrt(np.maximum(variances, 0))
    linear = target_map(problem)
    for slope, source in ((linear.of_noise, response), (linear.of_start, start)):
        target += 0 if slope is None else slope @ source
    response[:, 0] = problem.X.floats @ y.beta_star.floats if isinstance(y, LinearModel) else y.floats
    start[:, 0], target[:, 0] = problem.start.floats, linear.mean
    return response, start, target


def _linearised(function: Callable[[Floats], Floats], columns: Floats, constant: int) -> Floats:
    """Return the matrices of u -> function(columns @ u), for an affine function and u[constant] = 1."""
    base = function(columns[:, constant])
    images = [(function(columns[:, constant] + _FAR * column) - base) / _FAR for column in columns.T]
    images[constant] = base
    return np.stack(images, axis=-1)
