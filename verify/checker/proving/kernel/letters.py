"""The letters of the normal form: numbered scalar unknowns and matrix atoms, each with the term that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar, cast

import sympy as sp

from symbolic.algebra.normal_form.networks import COLUMN, ROW, Atom, Network, canonical, components, labels_of
from symbolic.algebra.normal_form.scalars import Laurent, LaurentForm
from symbolic.model import Law
from verify.checker.language.terms import Term

from .proofs import ProofError

Kept = TypeVar("Kept")
Sizes = tuple[sp.Expr, sp.Expr]
SCALAR: Sizes = (sp.S.One, sp.S.One)
OPEN = "~"
"""How the label of an index starts while its sum is being read."""


@dataclass(frozen=True, eq=False)
class ShapedForm:
    """A term in normal form. A vector is a column, and a number has one row and one column."""

    form: LaurentForm
    shape: Sizes = SCALAR

    @classmethod
    def of(cls, number: Laurent | int) -> ShapedForm:
        """Return a number."""
        return cls(LaurentForm.constant(number))

    @property
    def number(self) -> Laurent:
        """The polynomial that it is."""
        if self.shape != SCALAR or self.form.terms.keys() - {()}:
            raise ProofError("A number is needed here, and one that holds no mask or index.")
        return cast(Laurent, self.form.terms.get((), Laurent()))

    @property
    def key(self) -> Hashable:
        """Equal only for equal forms."""
        return self.shape, frozenset(self.form)

    @property
    def T(self) -> ShapedForm:
        """The transpose."""
        return ShapedForm(self.form.transposed(), self.shape[::-1])

    @property
    def size(self) -> sp.Expr:
        """The number of rows of a square matrix."""
        if self.shape[0] != self.shape[1]:
            raise ProofError("A square matrix is needed here.")
        return self.shape[0]

    def __add__(self, other: ShapedForm) -> ShapedForm:
        if self.shape != other.shape:
            raise ProofError("The terms of a sum differ in shape.")
        return ShapedForm(self.form + other.form, self.shape)

    def __sub__(self, other: ShapedForm) -> ShapedForm:
        return self + other.scaled(Laurent.of(-1))

    def __mul__(self, other: ShapedForm) -> ShapedForm:
        """Multiply by a number, or entry by entry."""
        if self.shape != other.shape and SCALAR not in (self.shape, other.shape):
            raise ProofError("The factors of a product differ in shape.")
        return ShapedForm(self.form * other.form, other.shape if self.shape == SCALAR else self.shape)

    def __matmul__(self, other: ShapedForm) -> ShapedForm:
        if self.shape[1] != other.shape[0]:
            raise ProofError("The factors of a matrix product do not fit.")
        return ShapedForm(self.form.times(other.form, other.shape[0]), (self.shape[0], other.shape[1]))

    def scaled(self, factor: Laurent) -> ShapedForm:
        """Return a multiple."""
        return ShapedForm(self.form.scaled(factor), self.shape)

    def traced(self) -> ShapedForm:
        """Return the trace."""
        return ShapedForm(self.form.renamed({COLUMN: ROW}).summed(ROW, self.size))


def unit(size: sp.Expr) -> ShapedForm:
    """Return the identity matrix."""
    return ShapedForm(LaurentForm.identity(size), (size, size))


class Letters:
    """The unknowns and atoms of one claim. A letter's key determines its value, so all steps of a proof share them."""

    def __init__(self) -> None:
        self.unknowns: list[Term | Network | Laurent] = []
        """What each unknown stands for: a term, a closed network, or a sum by which something is divided."""
        self.terms: dict[Atom, Term] = {}
        self.passing: set[Atom] = set()
        """The atoms that are yet to be averaged over or replaced, and so must not be hidden inside a letter."""
        self.sums: dict[int, Laurent] = {}
        self.indices: dict[str, tuple[Term, Term]] = {}
        """The index and the length of the axis that each given label stands for."""
        self.memory: dict[Hashable, object] = {}
        self._numbers: dict[Hashable, int] = {}
        self._atoms: dict[Hashable, Atom] = {}
        self._split: dict[Network, tuple[Network, Laurent]] = {}

    def unknown(self, key: Hashable, meaning: Term | Network | Laurent) -> int:
        """Return the number of a scalar."""
        if key not in self._numbers:
            self._numbers[key] = len(self.unknowns)
            self.unknowns.append(meaning)
            if isinstance(meaning, Laurent):
                self.sums[self._numbers[key]] = meaning
        return self._numbers[key]

    def letter(
        self, key: Hashable, term: Term, shape: Sizes, kind: str = "", law: Law | None = None, passing: bool = False
    ) -> ShapedForm:
        """Return a term that is not taken apart. Its `kind` may be "symmetric", "diagonal" or "mask"."""
        if shape == SCALAR and not passing and kind != "mask":
            return ShapedForm.of(Laurent.unknown(self.unknown(key, term)))
        if (key, shape, kind) not in self._atoms:
            atom = self._atoms[key, shape, kind] = Atom(
                sp.MatrixSymbol(f"a{len(self._atoms):03}", *shape),
                diagonal=law.diagonal if law else kind in ("diagonal", "mask"),
                symmetric=kind == "symmetric",
                binary=law.binary if law else kind == "mask",
                law=law,
            )
            self.terms[atom] = term
            if passing:
                self.passing.add(atom)
        return ShapedForm(LaurentForm.of(self._atoms[key, shape, kind]), shape)

    def is_settled(self, network: Network) -> bool:
        """Return whether a network holds no passing atom and no open index."""
        return not any(atom in self.passing or any(label[0] == OPEN for label in labels) for atom, labels in network)

    def absorbed(self, form: LaurentForm) -> LaurentForm:
        """Return the form with each closed part of a network as an unknown."""
        splits = [(self._parts(network), weight) for network, weight in form]
        if all(scalars.constant is not None for (_, scalars), _ in splits):
            return form
        return LaurentForm((rest, weight * scalars) for (rest, scalars), weight in splits)

    def _parts(self, network: Network) -> tuple[Network, Laurent]:
        if network not in self._split:
            rest: Network = ()
            scalars = Laurent.of(1)
            for part in map(tuple, components(network)):
                if {ROW, COLUMN}.isdisjoint(labels_of(part)) and self.is_settled(part):
                    _, closed = canonical(part)
                    scalars *= Laurent.unknown(self.unknown(("network", closed), closed))
                else:
                    rest += part
            self._split[network] = rest, scalars
        return self._split[network]

    def factored(self, number: Laurent) -> tuple[Laurent, dict[int, int]]:
        """Return a number that is not zero as a fraction, and the exponents of unknowns and of irreducible sums."""
        numerator, denominators = self.cleared(number)
        term, factors = numerator.factored()
        [(monomial, fraction)] = term * denominators
        exponents = dict(monomial)
        for factor, exponent in factors:
            unknown = self.unknown(("sum", factor), factor)
            exponents[unknown] = exponents.get(unknown, 0) + exponent
        return Laurent.of(fraction), {unknown: exponent for unknown, exponent in exponents.items() if exponent}

    def cleared(self, number: Laurent) -> tuple[Laurent, Laurent]:
        """Return a polynomial without sums in denominators, and the monomial that it must be multiplied by."""
        if self.sums.keys().isdisjoint(number.unknowns):
            return number, Laurent.of(1)
        [(least, one)] = number.content
        denominators = Laurent([(tuple(pair for pair in least if pair[0] in self.sums and pair[1] < 0), one)])
        return (number * denominators**-1).substituted(self.sums), denominators

    def lowest(self, number: Laurent) -> Laurent:
        """Return the one spelling of a number: over a common denominator, in lowest terms."""
        if self.sums.keys().isdisjoint(number.unknowns):
            return number
        numerator, denominators = self.cleared(number)
        if not numerator or denominators == 1:
            return numerator
        return self.product(*self.factored(number))

    def product(self, fraction: Laurent, exponents: dict[int, int]) -> Laurent:
        """Return the number that has these factors."""
        for unknown, exponent in exponents.items():
            is_written_out = exponent > 0 and unknown in self.sums
            fraction *= self.sums[unknown] ** exponent if is_written_out else Laurent.unknown(unknown, exponent)
        return fraction

    def remembered(self, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        """Return compute(), which depends on the key alone."""
        if key not in self.memory:
            self.memory[key] = compute()
        return cast(Kept, self.memory[key])
