"""One step of a scheme at symbolic size, as an affine map of the state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import sympy as sp

from symbolic.algebra import same
from symbolic.algebra.averaging import averaged
from symbolic.algebra.normal_form.forms import Form
from symbolic.algebra.normal_form.rewriting import Replacement
from symbolic.algebra.normal_form.vectors import degrees, jacobian, without
from symbolic.algebra.printing.writing import write
from symbolic.algebra.products import product
from symbolic.model import InputError, Law, NoExactAnswerError, Scheme

from .any_size import step_at_any_size
from .norms import DesignNormaliser

n, d, alpha, sigma = sp.symbols("n d alpha sigma", positive=True)
X, y = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("y", n, 1)


def check_scheme(scheme: object) -> Scheme:
    """Return a scheme that takes the same kind of step at every k."""
    if not isinstance(scheme, Scheme):
        raise InputError(
            f"scheme must be a symbolic.Scheme, such as symbolic.Minibatch(0.5); got {scheme!r}. "
            "For a schedule, pass the scheme of one step."
        )
    if scheme.at(0) is not scheme:
        raise InputError(f"The step of {type(scheme).__name__} depends on k. Ask for one step with .at(k).")
    return scheme


def written(form: Form, rows: sp.Expr, columns: sp.Expr = sp.S.One) -> sp.MatrixExpr:
    """Return a form as a matrix of the given shape."""
    return write(form, sp.ZeroMatrix(rows, columns))


class AffineStep:
    """The step z ← M z + g of a scheme, where the state z may have several parts and M and g hold the masks."""

    def __init__(self, scheme: Scheme) -> None:
        self.name = type(check_scheme(scheme)).__name__
        traced = step_at_any_size(scheme, n, d)
        self.state = traced.state
        self.sizes = [part.rows for part in self.state]
        self._laws: Mapping[sp.MatrixSymbol, Law] = traced.masks
        self._updated = [part.xreplace({traced.alpha: alpha}) for part in traced.updated]
        self._reader = DesignNormaliser(X, self._laws)
        steps = [self._reader.read(part) for part in self._updated]
        if any((found := degrees(step, self.state)) is None or found - {0, 1} for step in steps):
            raise NoExactAnswerError(f"The step of {self.name} is not affine in the state. Use numeric.simulate.")
        if any(degrees(step, list(self._laws)) is None for step in steps):
            raise NoExactAnswerError(f"The step of {self.name} is no polynomial in its masks. Use numeric.simulate.")
        self.is_linear_in_y = all(degrees(step, [*self.state, y]) in (set(), {1}) for step in steps)
        self._means = [self.mean_of(step) for step in steps]

    def mean_of(self, form: Form) -> Form:
        """Return the expectation of a form over the masks."""
        return self._reader.without_ratios(averaged(form))

    @cached_property
    def mean_matrix(self) -> list[list[sp.MatrixExpr]]:
        """The blocks of E[M]."""
        return [
            [written(jacobian(mean, part), size, part.rows) for part in self.state]
            for mean, size in zip(self._means, self.sizes, strict=True)
        ]

    def noise(self, state: Sequence[sp.MatrixExpr], response: sp.MatrixExpr) -> list[Form]:
        """Return the step minus its mean over the masks, for each part, at the given state and y."""
        return [(step - self.mean_of(step)).simplified() for step in self._steps(state, response)]

    def target_equation(
        self, target: Sequence[sp.MatrixExpr], response: sp.MatrixExpr, residual: sp.MatrixSymbol
    ) -> Replacement | None:
        """Return the equation that a fixed point of the mean step meets, solved for its one term in the residual."""
        for part, step, size in zip(target, self._steps(target, response), self.sizes, strict=True):
            equation = self._reader.unscaled((self.mean_of(step) - self._reader.read(part)).simplified(), size)
            rest = without(equation, [residual])
            if len((term := equation - rest).terms) == 1:
                ((pattern, weight),) = term
                return Replacement.of(pattern, rest.scaled(-1 / weight), (size, sp.S.One))
        return None

    def _steps(self, state: Sequence[sp.MatrixExpr], response: sp.MatrixExpr) -> list[Form]:
        values = dict(zip(self.state, state, strict=True)) | {y: response}
        return [self._reader.read(part.xreplace(values)) for part in self._updated]

    @cached_property
    def fixed_point(self) -> list[sp.MatrixExpr] | None:
        """The solution of z = E[M] z + E[g], or None if eliminating the parts from the last meets a zero pivot."""
        # Each equation is a column that must be zero.
        equations = [self._reader.read(part) - mean for part, mean in zip(self.state, self._means, strict=True)]
        solved: dict[sp.MatrixSymbol, sp.MatrixExpr] = {}
        for part in reversed(self.state):
            equation = self._reader.unscaled(equations.pop().simplified(), part.rows)
            pivot, rest = jacobian(equation, part).simplified(), without(equation, [part])
            if not pivot:
                return None
            solved[part] = _solution(pivot, rest.scaled(sp.S.NegativeOne), part.rows)
            remaining = zip(equations, self.sizes, strict=False)
            equations = [self._reader.normal(written(form, size).xreplace(solved)) for form, size in remaining]
        known: dict[sp.MatrixSymbol, sp.MatrixExpr] = {}
        for part in self.state:
            value = solved[part].xreplace(known)
            known[part] = sp.ZeroMatrix(*part.shape) if known and same(value, 0) else value
        return list(known.values())


def _solution(matrix: Form, right: Form, size: sp.Expr) -> sp.MatrixExpr:
    """Return matrix⁻¹ right, after taking out of both what the terms of the matrix have in common."""
    weights = list(matrix.terms.values())
    numerators, denominators = zip(*(weight.as_numer_denom() for weight in weights), strict=True)
    common = sp.gcd_list(numerators) / sp.lcm_list(denominators) if len(weights) > 1 else weights[0]
    common = -common if sp.cancel(sum(weights) / common).could_extract_minus_sign() else common
    inverted, column = written(matrix.scaled(1 / common), size, size), written(right.scaled(1 / common), size)
    return column if isinstance(inverted, sp.Identity) else product(sp.Inverse(inverted), column)
