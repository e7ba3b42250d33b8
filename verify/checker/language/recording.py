"""What is noted down while a claim's functions run: its variables, its branches and the line of each term."""

from __future__ import annotations

import inspect
import operator
import re
from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import sympy as sp

from .domains import D, Domain, N, least_value, linear_form, whole_sum, whole_variable
from .errors import ClaimError, NeedsUnrolling, NeedsValue
from .terms import ONE, TRUE, Operation, Term, number, replaced

Oracle = Callable[[Term, dict[str, Domain]], bool | int]
"""Gives the truth of a proposition, or the value of a whole term, on one instance with these variables so far."""

_SIZE = Domain("integer", low=ONE, is_size=True)
_RESERVED = {"X": Domain("real", (N, D)), "y": Domain("real", (N,)), "alpha": Domain("positive")}
_ON_NUMBERS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne}
_MEMBER = re.compile(r"(.*)_-?\d+")


class Recorder:
    """The state of one trace. Without an oracle the trace holds for every instance, and nothing may be branched on."""

    def __init__(self, files: Container[str] = (), oracle: Oracle | None = None) -> None:
        self.variables: dict[str, Domain] = {}
        self.guards: dict[Term, None] = {}
        self.places: dict[Term, str] = {}
        self.names: dict[Term, tuple[str, tuple[Term, ...]]] = {}
        self.placeholders: dict[sp.Basic, Term] = {}
        self.size_hypotheses: list[Term] = []
        self.oracle, self._files = oracle, files
        self._answers: dict[Term, bool | int] = {}
        self._ranged: set[str] = set()
        self._depth = 0

    def term(
        self, op: Operation, *args: Term, shape: tuple[Term, ...] = (), data: Hashable = None, whole: bool = False
    ) -> Term:
        """Return a new term, and note the line of the claim that asked for it."""
        term = Term(op, args, shape, data, whole)
        if term not in self.places:
            self.places[term] = self.place()
        return term

    def place(self) -> str:
        """Return the line of the claim that is running, as "claim.py, line 3", or "" if none is."""
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_filename not in self._files:
            frame = frame.f_back
        return f"{Path(frame.f_code.co_filename).name}, line {frame.f_lineno}" if frame else ""

    def declare(self, name: str, domain: Domain) -> None:
        """Note a variable. An integer and a size of one name are one variable."""
        if not isinstance(name, str) or not name:
            raise ClaimError(f'A variable needs a name in quotes, as in c.real("A", "d", "d"); got {name!r}.')
        if any(part.free for part in (*domain.axes, domain.low or ONE, domain.high or ONE)):
            raise ClaimError(f"The shape and range of {name} cannot depend on the index of a sum.")
        known = self.variables.get(name, _SIZE if name in ("n", "d") else _RESERVED.get(name))
        if known is not None and known.kind == domain.kind == "integer" and name not in self._ranged:
            domain = replace(domain, is_size=known.is_size)
        elif known is not None and replace(known, is_size=False) != domain:
            raise ClaimError(f"The variable {name} is used with two kinds, shapes or ranges. Give each its own name.")
        elif known is not None:
            domain = known
        self._ranged.add(name)
        self.variables[name] = domain
        self._check_members(name)

    def _check_members(self, name: str) -> None:
        for other in self.variables if self.variables[name].kind == "masks" else [name]:
            member = _MEMBER.fullmatch(other)
            if member and member[1] in self.variables and self.variables[member[1]].kind == "masks":
                raise ClaimError(f"{other} is a variable and a step of the masks {member[1]}. Rename one.")

    def size(self, name: str) -> Term:
        """Return the size of this name."""
        known = self.variables.get(name, _RESERVED.get(name, _SIZE))
        if known.kind != "integer":
            raise ClaimError(f"The variable {name} is used with two kinds, shapes or ranges. Give each its own name.")
        self.variables[name] = replace(known, is_size=True)
        return whole_variable(name)

    def at_least(self, term: Term, bound: int) -> bool:
        """Return whether the ranges of its variables show that a whole term is at least `bound`."""
        return least_value(term, self.variables) >= bound

    @contextmanager
    def binding(self, shape: tuple[Term, ...] | None = None) -> Iterator[Term]:
        """Give a bound variable that no enclosing binder has: an index, or else an array of this shape."""
        self._depth += 1
        try:
            yield Term("bound", (), shape or (), self._depth, whole=shape is None)
        finally:
            self._depth -= 1

    def decide(self, proposition: Term) -> bool:
        """Return the branch that this instance takes."""
        if proposition.op in ("and", "or") and not proposition.args:
            return proposition is TRUE
        if proposition.op in _ON_NUMBERS:
            left, right = (side.value for side in proposition.args)
            if left is not None and right is not None:
                return bool(_ON_NUMBERS[proposition.op](left, right))
        holds = bool(self._ask(proposition))
        self.guards[proposition if holds else Term("not", (proposition,))] = None
        return holds

    def integer(self, term: Term) -> int:
        """Return the value that a whole term has on this instance."""
        form = linear_form(term)
        if set(form) <= {ONE}:
            return int(form.get(ONE, 0))
        value = int(self._ask(term))
        self.guards[Term("==", (term, number(value)))] = None
        return value

    def _ask(self, term: Term) -> bool | int:
        if term.free:
            raise NeedsUnrolling
        if self.oracle is None:
            raise NeedsValue
        if term not in self._answers:
            self._answers[term] = self.oracle(term, dict(self.variables))
        return self._answers[term]

    def same_shape(self, one: tuple[Term, ...], other: tuple[Term, ...]) -> bool:
        """Return whether two shapes are equal wherever the claim is evaluated."""
        return len(one) == len(other) and all(map(self._same_size, one, other))

    def _same_size(self, one: Term, other: Term) -> bool:
        gap = whole_sum((1, one), (-1, other))
        for hypothesis in self.size_hypotheses:
            for side, value in (hypothesis.args, hypothesis.args[::-1]) if hypothesis.op == "==" else ():
                if side.op == "variable":
                    gap = whole_sum((1, replaced(gap, {side: value})))
                    break
        if gap.value is not None:
            return gap.value == 0
        # Sizes that nothing ties together differ on most instances, so treating them as equal is a mistake.
        may_be_tied = self.size_hypotheses or self.guards or self.oracle or gap.free or self._has_short_range(gap)
        return bool(may_be_tied) and self.decide(Term("==", (one, other)))

    def _has_short_range(self, size: Term) -> bool:
        atoms = set(linear_form(size)) - {ONE}
        return any(atom.op != "variable" or self.variables[atom.name].high is not None for atom in atoms)

    def placeholder(self, term: Term) -> sp.Basic:
        """Return what stands for a number or an array among the settings of a scheme."""
        if term.value is not None:
            return sp.Rational(term.value.numerator, term.value.denominator)
        if term.whole and self.oracle is not None:
            return sp.Integer(self.integer(term))
        # Equal terms get equal symbols in every trace, so that equal schemes are one term.
        name = f"value of {term.name}" if term.op == "variable" else f"value at {id(term)}"
        if term.shape:
            symbol = sp.MatrixSymbol(name, *(size.value or sp.Symbol(repr(size)) for size in (*term.shape, ONE)[:2]))
        else:
            symbol = sp.Symbol(name, integer=True) if term.whole else sp.Symbol(name, real=True)
        self.placeholders[symbol] = term
        return symbol
