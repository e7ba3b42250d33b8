"""The squared norms of a design's rows and columns, by which a single row or column is drawn and weighted."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp

from symbolic.algebra.expressions import is_matrix
from symbolic.algebra.normal_form.forms import Form
from symbolic.algebra.normal_form.networks import Atom
from symbolic.algebra.normal_form.normalising import Normaliser
from symbolic.algebra.normal_form.rewriting import Replacement
from symbolic.model import Diag, Law, PseudoInverse


def rewritten(form: Form, replacement: Replacement) -> Form:
    """Return a form in which the pattern no longer occurs. What replaces the pattern must not hold it."""
    while True:
        found = [(next(replacement.applied(network), None), network, weight) for network, weight in form]
        if all(terms is None for terms, _, _ in found):
            return form.simplified()
        form = Form(
            (new, weight * part)
            for terms, network, weight in found
            for new, part in ([(network, sp.S.One)] if terms is None else terms)
        )


class DesignNormaliser(Normaliser):
    """A reader of normal forms that cancels the squared norms of the rows and columns of X against their reciprocals.

    The reciprocal of a zero norm is 0, so the two cancel only next to an entry of their row or column.
    """

    def __init__(self, X: sp.MatrixSymbol, laws: Mapping[sp.MatrixSymbol, Law] | None = None) -> None:
        super().__init__(X, laws=laws)
        self._total = sp.Trace(X.T * X)
        self._totals = dict.fromkeys([self._total, sp.Trace(X * X.T)], sp.Dummy("total"))
        self._column_scales = Diag(X.T * X), PseudoInverse(Diag(X.T * X))
        self._cancellations = [self._cancellation(X), self._cancellation(X.T)]

    def _cancellation(self, rows: sp.MatrixExpr) -> Replacement:
        norms = Diag(rows * rows.T)
        ((pattern, _),) = self.read(sp.MatMul(PseudoInverse(norms), norms, rows))
        return Replacement(pattern, self.read(rows), rows.shape)

    def read(self, expression: sp.Expr) -> Form:
        # The sum of the norms stays a coefficient, where it cancels as any symbol does.
        if not is_matrix(expression) and not expression.xreplace(self._totals).has(sp.MatrixExpr, sp.KroneckerDelta):
            return Form.constant(expression.xreplace(dict.fromkeys(self._totals, self._total)))
        return super().read(expression)

    def whole(self, expression: sp.Expr) -> Form:
        if isinstance(expression, PseudoInverse) and isinstance(expression.arg, Diag):
            return Form.of(Atom(expression, diagonal=True))
        return super().whole(expression)

    def cancelled(self, form: Form) -> Form:
        return super().cancelled(self.without_ratios(form))

    def without_ratios(self, form: Form) -> Form:
        """Return a form with the norms cancelled, and its inverses as they are."""
        for cancellation in self._cancellations:
            form = rewritten(form, cancellation)
        return form

    def unscaled(self, equation: Form, size: sp.Expr) -> Form:
        """Return a column that must be zero, without the norms of the columns of X where they scale all its terms."""
        for scale in self._column_scales:
            if equation and scale.rows == size:
                terms = [self.without_ratios(self.read(scale).times(Form([term]), size)) for term in equation]
                pairs = zip(terms, equation.terms, strict=True)
                if all(len(new) < len(old) for term, old in pairs for new in term.terms):
                    return Form(new for term in terms for new in term)
        return equation
