"""The normal form of a whole expression, where a matrix cancels against its inverse."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp

from symbolic.algebra.expressions import is_matrix, sizes_in
from symbolic.algebra.printing.writing import write
from symbolic.model import InputError, Law

from .forms import Form, Summand
from .inverses import Inverted
from .networks import DELTA, ROW, Atom, Network
from .reading import Reader

_ROUNDS = 50
_MULTIPLICATIONS = 3


class Normaliser(Reader):
    """Reads everything that it can. An inverse is an atom that is named by the normal form of what it inverts."""

    def __init__(self, *expressions: sp.Expr, laws: Mapping[sp.MatrixSymbol, Law] | None = None) -> None:
        super().__init__(laws)
        self._inverted: dict[Atom, Inverted] = {}
        self._size_symbols = sp.Tuple(*sizes_in(*expressions)).free_symbols

    def opens(self, expression: sp.Expr) -> bool:
        return bool(expression.has(sp.MatrixExpr, sp.KroneckerDelta))

    def whole(self, expression: sp.Expr) -> Form:
        if isinstance(expression, sp.MatrixBase):
            return Form.of(self.atom(expression))
        if not expression.has(sp.MatrixExpr):
            return Form.constant(expression)
        if isinstance(expression, sp.MatPow | sp.Pow):
            return self._power_atom(expression.args[0], expression.exp)
        if isinstance(expression, sp.Function | sp.Determinant) and not isinstance(expression, sp.Piecewise):
            return Form.constant(expression.func(*map(self.tidied, expression.args)))
        return Form.of(Atom(expression)) if is_matrix(expression) else Form.constant(expression)

    def normal(self, expression: sp.Expr) -> Form:
        """Return the form of an expression, with inverses cancelled."""
        return self.cancelled(self.read(expression))

    def tidied(self, expression: sp.Expr) -> sp.Expr:
        """Return the expression that the normal form spells."""
        return write(self.normal(expression), expression)

    def cancelled(self, form: Form) -> Form:
        """Apply the rules of the inverses until none applies."""
        form = form.simplified()
        for _ in range(_ROUNDS):
            rewritten = [(self._rewritten(term), term) for term in form]
            if all(terms is None for terms, _ in rewritten):
                break
            form = Form(new for terms, old in rewritten for new in terms or [old]).simplified()
        return form

    def vanishes(self, form: Form, shape: tuple[sp.Expr, sp.Expr], depth: int = _MULTIPLICATIONS) -> bool:
        """Return whether a cancelled form is zero, or becomes zero when multiplied by matrices that have inverses."""
        if not form or not depth:
            return not form
        for side, size, facing in ((form, shape[0], shape), (form.transposed(), shape[1], shape[::-1])):
            outermost = {
                (atom, labels[:1] == (ROW,))
                for network, _ in side
                for atom, labels in network
                if atom in self._inverted and (ROW in labels or not labels)
            }
            for atom, upright in sorted(outermost):
                matrix = self._inverted[atom].form
                cleared = (
                    (matrix if upright else matrix.transposed()).times(side, size) if atom.sizes else matrix * side
                )
                if self.vanishes(self.cancelled(cleared), facing, depth - 1):
                    return True
        return False

    def _power_atom(self, base: sp.Expr, exponent: sp.Expr) -> Form:
        if exponent == -1:
            return self._inverse(base if is_matrix(base) else sp.MatMul(base, sp.Identity(1)))
        if not is_matrix(base):
            return Form.constant(self.tidied(base) ** self.tidied(exponent))
        form = self.normal(base)
        shift, rest = exponent.as_coeff_Add()
        if shift.is_Integer and shift > 0 and rest != 0 and rest.is_nonnegative:
            return self.read(sp.MatPow(base, shift)).times(self._power_atom(base, rest), base.rows)
        symmetric = bool(exponent.is_integer) and not self.cancelled(form - form.transposed())
        return Form.of(Atom(sp.MatPow(write(form, base), exponent), symmetric=symmetric))

    def _inverse(self, matrix: sp.MatrixExpr) -> Form:
        form = self.normal(matrix)
        if not form:
            raise InputError(f"{matrix} is zero, so it has no inverse.")
        if sorted(form.transposed().terms) < sorted(form.terms):
            return self._inverse_of(form.transposed(), matrix).transposed()
        return self._inverse_of(form, matrix)

    def _inverse_of(self, form: Form, like: sp.MatrixExpr) -> Form:
        leading = max(form.terms, key=_weight_in_rules)
        weight = form.terms[leading]
        # Dividing by a weight is safe if it is zero only on a thin set: by continuity an identity then holds there too.
        continuous = not any(symbol.is_integer or symbol in self._size_symbols for symbol in weight.free_symbols)
        thin = continuous and not weight.has(sp.MatrixExpr) and weight.is_rational_function() and weight.free_symbols
        if not (weight.is_zero is False or (thin and all(c.is_Rational for c in _coefficients(weight)))):
            return Form.of(Atom(sp.Inverse(write(form, like)), symmetric=not (form - form.transposed()).simplified()))
        unit, identity = form.scaled(1 / weight).simplified(), Form.identity(like.rows)
        if unit.terms == identity.terms:
            return identity.scaled(1 / weight)
        diagonal = not (unit - unit * identity).simplified()
        symmetric = not self.cancelled(unit - unit.transposed())
        atom = Atom(sp.Inverse(write(unit, like)), diagonal=diagonal, symmetric=symmetric)
        self._inverted[atom] = Inverted(unit, leading)
        return Form.of(atom).scaled(1 / weight)

    def _rewritten(self, term: Summand) -> list[Summand] | None:
        network, weight = term
        for position, (atom, labels) in enumerate(network):
            if atom in self._inverted:
                others = network[:position] + network[position + 1 :]
                if terms := self._inverted[atom].cancel((atom, labels), others):
                    return [(factors, weight * coefficient) for factors, coefficient in terms]
        return None


def _weight_in_rules(network: Network) -> tuple[bool, int, Network]:
    """Order terms so that a rule replaces a long product by shorter or diagonal ones, which makes the rules end."""
    return all(atom != DELTA for atom, _ in network) and bool(network), len(network), network


def _coefficients(fraction: sp.Expr) -> list[sp.Expr]:
    return list(sp.Poly(sp.numer(fraction), *fraction.free_symbols).coeffs())
