"""The exact moments of a problem, as users ask for them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import sympy as sp

from symbolic.model import (
    Averaged,
    InputError,
    NoExactAnswerError,
    Numbers,
    Problem,
    Scheme,
    UnstableStepError,
    whole_number,
)

from .closed_form import closed_form
from .expansion import expand_start
from .inputs import ExactInputs
from .limits import FEWER_SYMBOLS, MAX_CLOSED_FORM_STATE, MAX_SYMBOLIC_LIMIT_STATE, check_count
from .linalg.elimination import least_norm
from .linalg.matrix import Matrix
from .linalg.symmetric import packed, unpacked
from .stability import Stability, repeated_scheme
from .stationary import Stationary, source, stationary, summed
from .steps import NO_ROWS, StepTransitions
from .transition import ExactStateMoments, Transition, mixture
from .walk import Walk


def moments(X: object, y: object, scheme: object, alpha: object, beta0: object = None) -> ExactMoments:
    """Return the exact moments of e_k = beta_k - target, from the scheme's update rule and its masks' laws alone.

    Any entry may be a symbol. `y` is a response or a LinearModel, `beta0` a vector (0 by default) or a RandomStart,
    and `scheme` and `alpha` may be functions of k.

    >>> from symbolic import Minibatch
    >>> exact = moments([[1], [1]], [1, -1], Minibatch("1/2"), sp.Symbol("alpha"))
    >>> exact.second_moment(1), exact.limit()
    (Matrix([[alpha**2/2]]), Matrix([[-alpha/(3*alpha - 4)]]))
    """
    return ExactMoments(Problem.read(X, y, scheme, alpha, beta0))


def _is_symbolic(k: object) -> bool:
    return isinstance(k, sp.Expr) and bool(k.free_symbols) and k.is_integer is not False and not k.is_negative


class ExactMoments:
    """The moments of e_k = beta_k - target, as SymPy matrices in lowest terms. The residual is r = y - X target."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._inputs = ExactInputs.of(problem)
        self._walk = Walk(problem, self._inputs)

    @property
    def target(self) -> sp.Matrix:
        """E[target]. The target is the fixed point of the mean step; if there are many, the nearest to beta_0."""
        return self._target[:, :1].to_sympy()

    @property
    def target_covariance(self) -> sp.Matrix:
        """Cov(target), which is zero unless the noise or a random start reaches the target."""
        mean = self._target[:, :1]
        return (self._target_moment - mean @ mean.T).to_sympy()

    def mean(self, k: object) -> sp.Matrix:
        """Return E[e_k]. Here and below, k is a whole number or a symbol."""
        return self._at(k, lambda state: self._error(state.mean)[:, :1], of_mean=True)

    def second_moment(self, k: object) -> sp.Matrix:
        """Return A_k = E[e_k e_k^T]."""
        return self._at(k, self._second)

    def cross_moment(self, k: object) -> sp.Matrix:
        """Return B_k = E[e_k r^T]."""
        residual = self._inputs.response - self._inputs.X @ self._target
        return self._at(k, lambda state: self._inputs.outer(self._error(state.mean), residual), of_mean=True)

    def covariance(self, k: object) -> sp.Matrix:
        """Return Cov(beta_k)."""

        def mean(state: ExactStateMoments) -> Matrix:
            return state.mean[: self.problem.d, :1]

        if not _is_symbolic(k):
            return self._at(k, lambda state: self._raw_second(state) - mean(state) @ mean(state).T)
        formula = self._at(k, mean, of_mean=True)
        return self._at(k, self._raw_second) - formula @ formula.T

    def fixed_point(self) -> sp.Matrix:
        """Return the formal fixed point (id - S_lin)^-1 S_0 of the second moment, whether it is stable or not."""
        return self._fixed_point().to_sympy()

    def limit(self) -> sp.Matrix:
        """Return the limit of A_k; for shuffled epochs, at their ends. An unstable step is refused.

        If stability depends on symbols, this is the formula that holds for all values below the threshold.
        """
        self._check_stable("limit()")
        return self.fixed_point()

    def excess_loss(self, k: object = None) -> sp.Expr:
        """Return E|X e_k|^2 / 2, or its limit if k is left out."""
        X = self._inputs.X

        def loss(second: Matrix) -> Matrix:
            return (X.T @ X).reshape(1, -1) @ second.reshape(-1, 1) * Matrix.of(sp.S.Half)

        if k is not None:
            return self._at(k, lambda state: loss(self._second(state)))[0]
        self._check_stable("excess_loss()")
        return loss(self._fixed_point()).to_sympy()[0]

    def rate(self) -> sp.Expr:
        """Return the spectral radius of S_lin: the factor per step, or per shuffled epoch, of the slowest decay.

        It is an exact algebraic number. With symbols it is a maximum, if every eigenvalue is a fraction in them.
        """
        cycle = self._repeated.cycle
        return self._stability.rate(cycle)

    def scaled_limit(self) -> sp.Matrix:
        """Return the limit of k A_k, for an Averaged scheme."""
        if not isinstance(self.problem.scheme, Averaged):
            raise InputError("scaled_limit() is for Averaged(scheme). Wrap the scheme in it, or use limit().")
        self._check_stable("scaled_limit()")
        if self._repeated.period > 1 or not self._bias_of_average().is_zero:
            raise NoExactAnswerError(
                "The average of these iterates need not approach the target, so k A_k has no exact limit. "
                "Use limit(), second_moment(k) or numeric.simulate."
            )
        # The covariance of two iterates that are j steps apart is E[M]^j times the scatter.
        lagged = self._lagged_scatter()
        return self._beta_block(lagged + lagged.T - self._stationary.scatter).to_sympy()

    def operator(self, A: object) -> sp.Matrix:
        """Return S_lin(A) = E[M A M^T] for a symmetric A, where one step turns e into M e + u."""
        matrix, d = Matrix.of(Numbers.read(A, "A", 2).exact), self.problem.d
        if matrix.top.shape != (d, d) or not (matrix - matrix.T).is_zero:
            raise InputError(f"A must be a symmetric {d}-by-{d} matrix; got {A}.")
        return unpacked(self._plain_step("operator").second_map @ packed(matrix)).to_sympy()

    def source(self) -> sp.Matrix:
        """Return S_0 = E[u u^T], where one step turns e into M e + u."""
        return unpacked(source(self._plain_step("source"), self._target, self._inputs)).to_sympy()

    def __reduce__(self) -> tuple[type[ExactMoments], tuple[Problem]]:
        # FLINT's polynomials cannot be pickled, and all of them follow from the problem.
        return type(self), (self.problem,)

    def __repr__(self) -> str:
        problem = self.problem
        meaning = "given y" if isinstance(problem.y, Numbers) else "over the noise"
        design = f"a {problem.n} × {problem.d} design"
        scheme = problem.scheme if isinstance(problem.scheme, Scheme) else "a scheme that changes with k"
        alpha = f"alpha = {problem.alpha}" if isinstance(problem.alpha, sp.Expr) else "a schedule of step sizes"
        return f"Exact moments of {scheme} with {alpha} on {design}, {meaning}"

    def _repr_latex_(self) -> str:
        heading = r"\text{Exact moments of } e_k = \beta_k - \text{target}"
        return rf"${heading}, \quad E[\text{{target}}] = {sp.latex(self.target)}$"

    def _at(self, k: object, quantity: Callable[[ExactStateMoments], Matrix], of_mean: bool = False) -> sp.Matrix:
        """Return a quantity at step k. For a symbol k it must be affine in the moments, or in the mean alone."""
        if not _is_symbolic(k):
            return quantity(self._walk.at(whole_number(k, "k"))).to_sympy()
        step = self._walk.first_step
        if not self._walk.is_constant or step.period > 1:
            raise NoExactAnswerError(f"A formula in {k} needs independent, equal steps. Give k as a whole number.")
        check_count(
            step.size,
            MAX_CLOSED_FORM_STATE,
            "entries in the state for a formula in k",
            "a whole number for k, or numeric.moments",
        )
        maps = [step.cycle.mean_map] if of_mean else [step.cycle.mean_map, step.cycle.second_map]
        return closed_form(lambda t: quantity(self._walk.at(t)), maps, k)

    def _error(self, mean: Matrix) -> Matrix:
        return mean[: self.problem.d] - self._target

    def _second(self, state: ExactStateMoments) -> Matrix:
        mixed = state.mean[: self.problem.d] @ self._spread_target
        return self._raw_second(state) - (mixed + mixed.T - self._target_moment)

    def _raw_second(self, state: ExactStateMoments) -> Matrix:
        return self._beta_block(unpacked(state.second))

    def _beta_block(self, matrix: Matrix) -> Matrix:
        return matrix[: self.problem.d, : self.problem.d]

    @cached_property
    def _target(self) -> Matrix:
        """The target as a matrix that multiplies w."""
        problem, inputs = self.problem, self._inputs
        if self._walk.is_constant and problem.steady is problem.scheme:
            step, start = self._walk.first_step, self._walk.start.mean
        else:
            alpha = problem.alpha if isinstance(problem.alpha, sp.Expr) else sp.S.One
            step, start = StepTransitions(inputs, problem.steady, alpha), expand_start(inputs, problem.steady)
        drift = Matrix.identity(step.size) - step.cycle.mean_map
        target = least_norm(drift, step.cycle.offset.mean, start).particular
        if target is None:
            raise NoExactAnswerError(
                f"The mean step of {problem.steady} has no fixed point, so there is no target. "
                "Use covariance(k), or numeric.simulate."
            )
        return target[: problem.d]

    @cached_property
    def _spread_target(self) -> Matrix:
        return self._inputs.spread @ self._target.T

    @cached_property
    def _target_moment(self) -> Matrix:
        return (self._target @ self._spread_target).reduced()

    @cached_property
    def _repeated(self) -> StepTransitions:
        """The step that is taken for ever; under an average, that of the iterates."""
        scheme = repeated_scheme(None if self.problem.scheduled else self.problem.scheme)
        step = (
            self._walk.first_step
            if self._walk.is_constant
            else StepTransitions(self._inputs, scheme, self.problem.alpha)
        )
        if sp.Tuple(self.problem.alpha).free_symbols or self.problem.X.has_symbols:
            check_count(step.size, MAX_SYMBOLIC_LIMIT_STATE, "entries in the state for a symbolic limit", FEWER_SYMBOLS)
        return step

    @cached_property
    def _stationary(self) -> Stationary:
        cycle = self._repeated.cycle
        start = ExactStateMoments.at(expand_start(self._inputs, repeated_scheme(self.problem.scheme)), self._inputs)
        return stationary(cycle, start, self._inputs)

    @cached_property
    def _stability(self) -> Stability:
        return Stability(self.problem.X, repeated_scheme(self.problem.scheme), self.problem.trace)

    def _fixed_point(self) -> Matrix:
        if isinstance(self.problem.scheme, Averaged):
            bias = self._bias_of_average()
            return self._inputs.outer(bias, bias)
        bias = self._error(self._stationary.centre).reduced()
        return self._beta_block(self._stationary.scatter) + self._inputs.outer(bias, bias)

    def _check_stable(self, call: str) -> None:
        cycle, stability = self._repeated.cycle, self._stability
        if stability.holds(cycle) is not False:
            return
        try:
            bound = str(stability.threshold())
        except InputError:
            bound = "that numeric.max_step gives"
        raise UnstableStepError(
            f"{call} needs alpha below the mean-square threshold {bound}; got alpha = {self.problem.alpha}. "
            "Use a smaller alpha, or second_moment(k) for a finite k."
        )

    def _lagged_scatter(self) -> Matrix:
        lagged = summed(self._repeated.cycle, self._stationary.scatter)
        if lagged is None:
            raise NoExactAnswerError(
                "The scheme moves along the kernel of its mean step, where averaging does not remove the scatter. "
                "Use second_moment(k), or numeric.simulate."
            )
        return lagged

    def _bias_of_average(self) -> Matrix:
        """Return where the average settles, less the target: the mean over one period, which shuffling displaces."""
        self._lagged_scatter()
        step, phases = self._repeated, [ExactStateMoments.at(self._stationary.centre, self._inputs)]
        given_rows = {NO_ROWS: phases[0]}
        for position in range(step.period - 1):
            given_rows = step.advance(given_rows, position)
            phases.append(mixture(list(given_rows.values())))
        return self._error(mixture(phases).mean).reduced()

    def _plain_step(self, method: str) -> Transition:
        step = self._walk.first_step
        if not self._walk.is_constant or step.period > 1 or step.size != self.problem.d:
            raise NoExactAnswerError(
                f"{method}() needs independent, equal steps on a state that is beta alone. Use second_moment(k)."
            )
        return step.cycle
