"""Terms as text and as LaTeX, in the notation of the thesis."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass
from fractions import Fraction
from itertools import groupby
from math import prod

import sympy as sp

from symbolic.algebra.printing.styles import ATOM, POWER, PRODUCT, SUM, LaTeX, Printed, UnicodeStyle, held
from symbolic.model import Averaged, Numbers, Scheme

from .domains import START_FACTOR, whole_sum, whole_variable
from .templates import SchemeTemplate
from .terms import COMPARATORS, CONNECTIVES, MOMENTS, ONE, ZERO, RunArguments, Term, number, replaced

Names = Mapping[Term, tuple[str, tuple[Term, ...]]]
"""The name under which a term is printed, and the arguments that follow that name."""

COMPARISON, CONNECTIVE = SUM - 1, SUM - 2
LONGEST_LIST = 4
LONGEST_SUM = 40
"""Of a sum with more terms, the first and the last few are printed."""
_SIGNS = {
    "<": ("<", "<"), "<=": ("≤", r"\le"), "==": ("=", "="), "!=": ("≠", r"\ne"), "<<": ("⪯", r"\preceq"),
    ">": (">", ">"), ">=": ("≥", r"\ge"), ">>": ("⪰", r"\succeq"),
    "and": ("and", r"\text{ and }"), "or": ("or", r"\text{ or }"), "not": ("not", r"\text{not }"),
    "iff": ("⟺", r"\iff"), "implies": ("⟹", r"\implies"), "hadamard": ("⊙", r"\odot"), "kronecker": ("⊗", r"\otimes"),
    "%": ("mod", r"\bmod"), "times": ("·", r"\cdot"), "dots": ("⋯", r"\cdots"), "infinity": ("∞", r"\infty"),
    "succ": ("≻", r"\succ"), "ellipsis": ("…", r"\ldots"),
    "in": ("∈", r"\in"), "star": ("*", r"\ast"), "to": ("↦", r"\mapsto"),
}  # fmt: skip
_FENCES = {
    "abs": ("|", "|", "|", "|"),
    "floor": ("⌊", "⌋", r"\lfloor ", r" \rfloor"),
    "ceil": ("⌈", "⌉", r"\lceil ", r" \rceil"),
}
_FUNCTIONS = {"trace": "tr", "diag": "Diag", "exp": "exp", "log": "log", "min": "min", "max": "max"}
_MIRRORED = {"<": ">", "<=": ">=", "<<": ">>"}
_LETTERS = {"beta0": "beta_0", START_FACTOR: "L"}
_INDEX = whole_variable(" index")
_PRODUCTS = ("*", "@", "outer")


@dataclass(frozen=True)
class Shown:
    """One formula, as text and as LaTeX."""

    text: str
    latex: str

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"${self.latex}$"


@dataclass(frozen=True)
class Recursion:
    """The start and the step of an `iterate`, the same at whatever count and depth it stands."""

    start: Term
    step: Term
    """The next state, in terms of two variables that no claim can have."""

    @classmethod
    def of(cls, term: Term) -> Recursion | None:
        """Return the recursion of an `iterate`, unless it depends on an outer index."""
        index, state, start, _, body = term.args
        if start.free or not body.free <= {index, state}:
            return None
        return cls(start, replaced(body, {index: _INDEX, state: Term("variable", shape=state.shape, data=" state")}))

    def equations(self, letter: str, index: str) -> tuple[Term, Term]:
        """Return the two equations that define it as a sequence."""
        first, now, following = (
            Term("variable", shape=self.start.shape, data=f"{letter}_{{{at}}}") for at in (0, index, f"{index}+1")
        )
        state = Term("variable", shape=now.shape, data=" state")
        step = replaced(self.step, {_INDEX: whole_variable(index), state: now})
        return Term("==", (first, self.start)), Term("==", (following, step))


def shown(term: Term, names: Names | None = None) -> Shown:
    """Return a term as a formula."""
    return Shown(*(TermPrinter(style, names or {}, {}).show(term) for style in (UnicodeStyle(), LaTeX())))


class TermPrinter:
    """Spells terms in one style, with few brackets. The moments of a run carry as many primes as `runs` says."""

    def __init__(
        self,
        style: UnicodeStyle | LaTeX,
        names: Names,
        runs: Mapping[Term, int],
        sequences: Mapping[Recursion, str] | None = None,
        taken: Collection[str] = (),
    ) -> None:
        self.style, self._names, self._runs = style, names, runs
        self._sequences, self._taken = sequences or {}, taken
        self._is_latex = isinstance(style, LaTeX)
        self._printed: dict[Term, Printed] = {}

    def show(self, term: Term, at_least: int = CONNECTIVE) -> str:
        """Return a term, in brackets if it holds together less tightly than `at_least`."""
        return held(self.style, self._print(term), at_least)

    def definition(self, term: Term) -> str:
        """Return `name = formula` for a named term."""
        return f"{self.show(term)} = {self._spell(term)[0]}"

    def forget(self) -> None:
        """Drop what was printed before a term got its name."""
        self._printed.clear()

    def sign(self, name: str) -> str:
        """Return an operator or a constant."""
        return _SIGNS[name][self._is_latex]

    def _print(self, term: Term) -> Printed:
        if term not in self._printed:
            if term in self._names:
                name, arguments = self._names[term]
                # The thesis writes 𝕏 for G, with any index.
                spelt = self.style.gram + self.style.name(name)[1:] if name.startswith("G_") else self.style.name(name)
                self._printed[term] = (self._call(spelt, *arguments), ATOM)
            else:
                self._printed[term] = self._spell(term)
        return self._printed[term]

    def _call(self, function: str, *arguments: Term) -> str:
        return function + (self.style.brackets(", ".join(map(self.show, arguments))) if arguments else "")

    def _spell(self, term: Term) -> Printed:
        if term.op in COMPARATORS or term.op in CONNECTIVES:
            return self._proposition(term)
        if term.op in MOMENTS or term.op == "threshold":
            return self._moment(term)
        return self._arithmetic(term) or self._function(term) or self._indexed(term)

    def _proposition(self, term: Term) -> Printed:
        if term.op in COMPARATORS:
            (left, right), sign = term.args, str(term.op)
            if (left.value is not None or left.op == "zero") and right.value is None and sign in _MIRRORED:
                left, right, sign = right, left, _MIRRORED[sign]
            return f"{self.show(left)} {self.sign(sign)} {self.show(right)}", COMPARISON
        if not term.args:
            return self.style.function("true" if term.op == "and" else "false"), ATOM
        if term.op == "not":
            return f"{self.sign('not')} {self.show(term.args[0], SUM)}", COMPARISON
        return f" {self.sign(term.op)} ".join(self.show(part, COMPARISON) for part in term.args), CONNECTIVE

    def _arithmetic(self, term: Term) -> Printed | None:
        style = self.style
        match term.op, term.args:
            case "number", _ if term.value is not None:
                return self._number(term.value)
            case "rounded", _:
                return repr(term.data).replace("-", style.minus), PRODUCT - repr(term.data).startswith("-")
            case "variable", _:
                return style.name(_LETTERS.get(term.name, term.name)), ATOM
            case ((("identity" | "zero") as op), _):
                return "I" if op == "identity" else "0", ATOM
            case (("+" | "-"), _):
                return self._sum(term)
            case (("neg" | "*" | "@" | "outer"), _):
                is_negative, size = self._unsigned(term)
                if is_negative:
                    return style.minus + self.show(size, SUM if self._is_fraction(size) else PRODUCT), SUM
                return self._product(term) if size is term else self._print(size)
            case "/", (above, below):
                fraction = style.fraction(self._print(above), self._print(below), alone=True)
                return (fraction[0], PRODUCT) if self._is_latex else (fraction[0], SUM)
            case "//", _:
                return self._fenced("floor", Term("/", term.args)), ATOM
            case (("%" | "hadamard" | "kronecker") as op, (left, right)):
                return f"{self.show(left, POWER)} {self.sign(op)} {self.show(right, POWER)}", COMPARISON
            case "T", (matrix,):
                return style.transposed(self._atom(matrix)), POWER
            case "power", (base, exponent):
                return style.power(self._atom(base), self.show(exponent)), POWER
            case (("inverse" | "pseudo_inverse") as op, (matrix,)):
                return style.power(self._atom(matrix), f"{style.minus}1" if op == "inverse" else "+"), POWER
        return None

    def _is_fraction(self, term: Term) -> bool:
        return term.op == "/" or (term.value or 0) > 0

    def _unsigned(self, term: Term) -> tuple[bool, Term]:
        """Return whether a product is negated, and the rest of it with its numbers gathered into one."""
        numbers: list[Fraction] = []
        divisors: list[Fraction] = []

        def bare(part: Term) -> Term:
            if part is not term and part in self._names:
                return part
            if part.value is not None:
                numbers.append(part.value)
                return ONE
            if part.op == "neg":
                numbers.append(Fraction(-1))
                return bare(part.args[0])
            if part.op == "/" and part is not term and part.args[1].value and part.args[0].value is None:
                divisors.append(part.args[1].value)
                return bare(part.args[0])
            # A vector times itself is printed as a squared norm.
            if part.op not in _PRODUCTS or (part.op == "@" and part.args[0] is part.args[1]):
                return part
            left, right = map(bare, part.args)
            return right if left is ONE else left if right is ONE else Term(part.op, (left, right), part.shape)

        rest, constant = bare(term), prod(numbers, start=Fraction(1)) / prod(divisors)
        if not divisors and len(numbers) < 2 and constant >= 0:
            return False, term
        if rest is ONE:
            return constant < 0, number(abs(constant))
        above = abs(constant) * (constant.denominator if divisors else 1)
        rest = rest if above == 1 else Term("*", (number(above), rest), rest.shape)
        is_divided = divisors and constant.denominator > 1
        return constant < 0, Term("/", (rest, number(constant.denominator)), rest.shape) if is_divided else rest

    def _atom(self, term: Term) -> str:
        return self.show(term, ATOM)

    def _number(self, value: Fraction) -> Printed:
        size = abs(value)
        decimal = f"{float(size):.6g}" if size.denominator >= 20 and size.denominator % 5 == 0 and size < 10**6 else ""
        if size.denominator == 1 or (decimal and "e" not in decimal and Fraction(decimal) == size):
            printed = (decimal or str(size), ATOM)
        else:
            parts = ((str(part), ATOM) for part in (size.numerator, size.denominator))
            printed = (self.style.fraction(*parts, alone=True)[0], PRODUCT if self._is_latex else SUM)
        return (self.style.minus + printed[0], SUM) if value < 0 else printed

    def _sum(self, term: Term) -> Printed:
        parts: list[str] = []
        while term.op in ("+", "-") and not (parts and term in self._names):
            is_added, right = term.op == "+", term.args[1]
            if right.op in (*_PRODUCTS, "neg", "number") and right not in self._names:
                is_negative, right = self._unsigned(right)
                is_added ^= is_negative
            is_plain = self._is_fraction(right) or (is_added and right.op in ("+", "-") and right not in self._names)
            parts.append(f"{'+' if is_added else self.style.minus} {self.show(right, SUM if is_plain else PRODUCT)}")
            term = term.args[0]
        parts = [self.show(term, SUM), *reversed(parts)]
        if len(parts) > LONGEST_SUM:
            parts[3:-2] = [f"+ {self.sign('dots')}"]
        return " ".join(parts), SUM

    def _product(self, term: Term) -> Printed:
        return self._side_by_side(self._factors(term))

    def _side_by_side(self, factors: list[tuple[Term, bool]]) -> Printed:
        shown: list[str] = []
        for at, (factor, is_row) in enumerate(factors):
            before = factors[at - 1][0] if at else ZERO
            if factor.op == "variable" and factor.name == "X" and before.op == "T" and before.args[0] is factor:
                shown[-1] = self.style.gram
            elif is_row:
                shown.append(self.style.transposed(self._atom(factor)))
            elif at and factors[at - 1][1] and before is factor:
                shown[-1] = self.style.power(self.style.norm(self.show(factor)), "2")
            else:
                text = self.show(factor, PRODUCT if factor.op not in ("*", "@") or factor in self._names else POWER)
                shown.append(f"{self.sign('times')} {text}" if at and text[0].isdigit() else text)
        closed = {
            self._atom(factor)
            for factor, _ in factors
            if factor.op in ("norm", "abs", "+", "-", "diag") and factor not in self._names
        }
        # Equal norms, brackets and Gram matrices that stand together are written as a power.
        if not any(factor.shape for factor, _ in factors):
            shown = sorted(shown, key=shown.index)
        runs = ((text, len(list(same))) for text, same in groupby(shown))
        shown = [
            part
            for text, count in runs
            for part in (
                [self.style.power(text, str(count))]
                if count > 1 and text in (*closed, self.style.gram)
                else [text] * count
            )
        ]
        if len(shown) == 1:
            return shown[0], ATOM if shown[0] == self.style.gram else POWER
        return self.style.product(shown), PRODUCT

    def _factors(self, term: Term, inside: bool = False) -> list[tuple[Term, bool]]:
        """Return the factors of a product in order, each with whether it is a vector that stands as a row."""
        if term.op not in ("*", "@", "outer") or (inside and term in self._names):
            return [(term, False)]
        left, right = term.args
        if term.op == "outer":
            return [*self._factors(left, True), *self._row(right)]
        if term.op == "@" and len(left.shape) == 1:
            if len(right.shape) == 2:
                return [(Term("T", (right,), right.shape[::-1]), False), *self._factors(left, True)]
            if left is right:
                return [(left, True), (right, False)]
            return [*self._row(left), *self._factors(right, True)]
        if term.op == "*" and left.shape:
            left, right = right, left
        if term.op == "*" and left.op == "@" and right.shape:
            return [(left, False), *self._factors(right, True)]
        return [*self._factors(left, True), *self._factors(right, True)]

    def _row(self, vector: Term) -> list[tuple[Term, bool]]:
        if vector.op in ("*", "@") and vector not in self._names:
            left, right = vector.args
            if vector.op == "@" and len(left.shape) == 1:
                return [*self._row(left), *self._factors(right, True)]
            if vector.op == "*" and not left.shape:
                return [*self._factors(left, True), *self._row(right)]
        return [(vector, True)]

    def _fenced(self, op: str, inner: Term) -> str:
        opening, closing = _FENCES[op][2 * self._is_latex :][:2]
        return f"{opening}{self.show(inner)}{closing}"

    def _function(self, term: Term) -> Printed | None:
        style = self.style
        if term.op in _FENCES:
            return self._fenced(term.op, term.args[0]), ATOM
        if term.op == "exp" and term.args == (ONE,) and "e" not in self._taken:
            return style.function("e"), ATOM
        if term.op in _FUNCTIONS:
            return self._call(style.function(_FUNCTIONS[term.op]), *term.args), ATOM
        match term.op:
            case "norm":
                return style.norm(self.show(term.args[0])), ATOM
            case "sqrt":
                (inner,) = term.args
                return (rf"\sqrt{{{self.show(inner)}}}" if self._is_latex else f"√{self._atom(inner)}"), POWER
            case "min_eigenvalue" | "max_eigenvalue":
                return self._call(style.subscript(style.name("lambda"), style.function(term.op[:3])), *term.args), ATOM
            case "eigenvalues" | "spectral_radius":
                return self._call(style.name("lambda" if term.op == "eigenvalues" else "rho"), *term.args), ATOM
            case "array" | "stack":
                return self._array(term), ATOM
        return None

    def _array(self, term: Term) -> str:
        def cells(part: Term) -> list[str]:
            if part.op == "array" and len(part.shape) == 1 and term.op == "array":
                return list(map(self.show, part.args))
            return [
                self.style.transposed(self._atom(part)) if len(part.shape) == 1 < len(term.shape) else self.show(part)
            ]

        if term.data == 1:
            return self.style.matrix([list(map(self.show, term.args))])
        if len(term.shape) == 1:
            return self.style.brackets((", " if term.op == "array" else "; ").join(map(self.show, term.args)))
        return self.style.matrix(list(map(cells, term.args)))

    def _indexed(self, term: Term) -> Printed:
        style = self.style
        match term.op, term.args:
            case "bound", _:
                assert isinstance(term.data, int)
                letters = ("i", "j", "l", "m") if term.whole else ("z", "w") if len(term.shape) < 2 else ("D", "W")
                round_, place = divmod(term.data - 1 if term.data else 1, len(letters))
                return style.name(letters[place]) + "'" * round_, ATOM
            case "draw", (step,):
                return style.subscript(style.name(term.name), self._index(step)), ATOM
            case "entries", (array, *picks):
                return self._entries(array, picks), ATOM
            case "range", (start, stop):
                return f"{self._index(start)}:{self._index(stop)}", ATOM
            case (("sum" | "min_over" | "max_over") as op, (index, count, body)):
                last = whole_sum((1, count), (-1, ONE))
                if op == "sum":
                    summand = self.show(body, SUM if self._is_fraction(body) else PRODUCT)
                    return f"{style.sum(self.show(index), '0', self._index(last))} {summand}", SUM
                sign = style.subscript(style.function(op[:3]), f"{self.show(index)}<{self._index(count)}")
                return f"{sign} {self.show(body, PRODUCT)}", SUM
            case "expect", (mask, p, body):
                law = self.show(mask) if p.op == "variable" and p.name == "p" else f"{self.show(mask)}, {self.show(p)}"
                return f"{style.subscript(style.expected('', '')[:-2], law)}[{self.show(body)}]", ATOM
            case "iterate", (index, state, start, count, body):
                if (recursion := Recursion.of(term)) is not None and recursion in self._sequences:
                    return style.subscript(style.name(self._sequences[recursion]), self._index(count)), ATOM
                rule = f"({self.show(state)}, {self.show(index)}) {self.sign('to')} {self.show(body)}"
                sign = style.subscript(style.function("iterate"), self._index(count))
                return sign + style.brackets(f"{rule}; {self.show(start)}"), ATOM
            case "schedule", (index, body):
                return f"{self.show(index)} {self.sign('to')} {self.show(body)}", COMPARISON
            case "steps", steps:
                return ", ".join([*map(self.show, steps[:3]), self.sign("dots")]), COMPARISON
            case "scheme", settings:
                template = SchemeTemplate.of(term)
                return self._setting(template.scheme, dict(zip(template.symbols, settings, strict=True))), ATOM
        raise NotImplementedError(f"There is no notation for {term.op}.")

    def _setting(self, setting: object, values: Mapping[sp.Basic, Term]) -> str:
        """Return a scheme as a call of its class, or one of its settings."""
        if isinstance(setting, Scheme):
            defaults: dict[str, object] = (
                {field.name: field.default for field in fields(setting)} if is_dataclass(setting) else {}
            )
            given = {name: part for name, part in getattr(setting, "__dict__", {}).items() if not name.startswith("_")}
            while given and repr(given[last := list(given)[-1]]) == repr(defaults.get(last, MISSING)):
                del given[last]
            parts, is_named = [], False
            for name, part in given.items():
                # A word or a truth value says nothing without its keyword.
                is_named |= isinstance(part, bool | str)
                shown = self._setting(part, values)
                parts.append(f"{self.style.function(name)}={shown}" if is_named else shown)
            return self.style.function(type(setting).__name__) + (f"({', '.join(parts)})" if parts else "")
        if isinstance(setting, Numbers | list | tuple):
            entries = setting.exact.tolist() if isinstance(setting, Numbers) else setting
            listed = [self._setting(entry, values) for entry in entries[:LONGEST_LIST]]
            return f"({', '.join([*listed, self.sign('ellipsis')] if len(entries) > LONGEST_LIST else listed)})"
        if isinstance(setting, sp.Basic) and setting in values:
            return self.show(values[setting])
        if isinstance(setting, sp.Expr):
            named = setting.xreplace(
                {symbol: sp.Symbol(self.show(term, ATOM)) for symbol, term in values.items() if not term.shape}
            )
            return str(sp.latex(named) if self._is_latex else named)
        is_plain = isinstance(setting, int | float) and not isinstance(setting, bool)
        return (
            str(setting)
            if is_plain
            else self.style.function(str(setting) if isinstance(setting, str | bool) else type(setting).__name__)
        )

    def _index(self, term: Term) -> str:
        return self.show(term) if self._is_latex else re.sub(r" (?=[+−])|(?<=[+−\d]) ", "", self.show(term))

    def _entries(self, array: Term, picks: list[Term]) -> str:
        is_whole_axis = [p.op == "range" and p.args == (ZERO, size) for p, size in zip(picks, array.shape, strict=True)]
        if array.op == "variable" and array.name == "X" and is_whole_axis == [False, True] and picks[0].whole:
            return self.style.subscript("x", self._index(picks[0]))
        indices = (":" if is_all else self._index(pick) for pick, is_all in zip(picks, is_whole_axis, strict=True))
        base = self.show(array, ATOM)
        return self.style.subscript(self.style.brackets(base) if "_" in base else base, ",".join(indices))

    def _moment(self, term: Term) -> Printed:
        style, (run, *rest) = self.style, term.args
        if term.op == "threshold":
            star = style.power(style.name("alpha"), self.sign("star")) if self._is_latex else "α*"
            own = [RunArguments.of(known) for known, primes in self._runs.items() if not primes]
            if any((known.X, known.scheme) == term.args for known in own):
                return star, POWER
            return self._call(star, *(rest if run.op == "variable" and run.name == "X" else [*rest, run])), POWER
        place, scheme = self._runs.get(run, 0), RunArguments.of(run).scheme
        is_averaged = scheme.op == "scheme" and isinstance(SchemeTemplate.of(scheme).scheme, Averaged)

        def marked(letter: str, below: str = "") -> str:
            name = style.name(letter + "bar" * (is_averaged and letter != "betahat")) + self.primes(place)
            return style.subscript(name, below) if below else name

        at = self._index(rest[0]) if rest and rest[0].whole else ""
        match term.op:
            case "target":
                text = marked("betahat")
            case "mean" | "second_moment" | "cross_moment":
                text = marked({"mean": "mu", "second_moment": "A", "cross_moment": "B"}[term.op], at)
            case "covariance" | "target_covariance":
                text = style.function("Cov") + style.brackets(marked("beta" if at else "betahat", at))
            case "expected_norm":
                text = style.expected(style.norm(marked("e", at)), "")
            case "limit" | "fixed_point":
                text = marked("A", self.sign("infinity"))
            case "scaled_limit":
                text = style.function("lim") + style.brackets(f"k {marked('A', 'k')}")
            case _:
                text = self._call(marked("S", style.function("lin")), *rest)
        return text, POWER if place else ATOM

    def primes(self, place: int) -> str:
        """Return what marks the moments of the run at this place."""
        return ("'" if self._is_latex else "′") * place
