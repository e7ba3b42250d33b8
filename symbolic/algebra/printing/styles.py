"""How each piece of notation is spelt in plain text and in LaTeX."""

from __future__ import annotations

import re
import unicodedata

import sympy as sp
from sympy.printing.pretty.pretty_symbology import greek_unicode

_NAME = re.compile(
    r"(?P<stem>[A-Za-z]+?)(?P<accent>hat|bar|tilde)?(?P<digits>\d*)"
    r"(?:_\{?(?P<below>[A-Za-z0-9+*,-]+)\}?)?(?:\^(?P<above>[0-9(),]+))?"
)
_ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
_SUPERSCRIPTS = str.maketrans("0123456789−k+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵏ⁺")

SUM, PRODUCT, POWER, ATOM = range(4)

Printed = tuple[str, int]
"""A formula, and how tightly it holds together."""


def held(style: UnicodeStyle | LaTeX, printed: Printed, at_least: int) -> str:
    """Return a formula, in brackets if it would otherwise come apart."""
    return printed[0] if printed[1] >= at_least else style.brackets(printed[0])


class UnicodeStyle:
    """The spelling of formulas as Unicode text on one line."""

    gram, hadamard, minus, nabla, ones = "𝕏", " ⊙ ", "−", "∇", "𝟙"

    def name(self, name: str) -> str:
        if not (parts := _NAME.fullmatch(name)):
            return name
        shown = greek_unicode.get(parts["stem"], parts["stem"]) + _ACCENTS.get(parts["accent"], "") + parts["digits"]
        shown = self.subscript(shown, parts["below"].replace("star", "*")) if parts["below"] else shown
        return shown.replace("_*", "*") + (f"^{parts['above']}" if parts["above"] else "")

    def brackets(self, inner: str) -> str:
        return f"({inner})"

    def product(self, factors: list[str]) -> str:
        return " ".join(factors)

    def fraction(self, above: Printed, below: Printed, *, alone: bool) -> Printed:
        shown = f"{held(self, above, PRODUCT)}/{held(self, below, POWER)}"
        return (shown, PRODUCT) if alone else (self.brackets(shown), ATOM)

    def subscript(self, base: str, index: str) -> str:
        return f"{base}_{index}" if index.isalnum() or len(index) == 1 else f"{base}_{{{index}}}"

    def power(self, base: str, exponent: str) -> str:
        if re.fullmatch(r"−?\d+|[k+]", exponent):
            return base + exponent.translate(_SUPERSCRIPTS)
        return f"{base}^{exponent if exponent.isalnum() or len(exponent) == 1 else self.brackets(exponent)}"

    def transposed(self, base: str) -> str:
        return base + "ᵀ"

    def overline(self, inner: str) -> str:
        return unicodedata.normalize("NFC", inner + "\u0304") if len(inner) == 1 else f"offdiag({inner})"

    def function(self, name: str) -> str:
        return name

    def norm(self, inner: str) -> str:
        return f"‖{inner}‖"

    def expected(self, inner: str, given: str) -> str:
        return f"E[{inner} | {given}]" if given else f"E[{inner}]"

    def sum(self, index: str, low: str, high: str) -> str:
        return f"Σ_{{{low} ≤ {index} ≤ {high}}}"

    def matrix(self, rows: list[list[str]]) -> str:
        return "[" + ", ".join(f"[{', '.join(row)}]" for row in rows) + "]"

    def other(self, expression: sp.Basic) -> str:
        return str(expression)


class LaTeX:
    """The spelling of formulas in LaTeX that ziamath, MathJax and GitHub's math blocks all accept."""

    gram, hadamard, minus, nabla, ones = r"\mathbb{X}", r" \odot ", "-", r"\nabla", r"\mathbf{1}"

    def name(self, name: str) -> str:
        if not (parts := _NAME.fullmatch(name)):
            return self.function(name)
        stem = parts["stem"]
        shown = sp.latex(sp.Symbol(stem)) if len(stem) == 1 or stem in greek_unicode else self.function(stem)
        shown = rf"\{parts['accent']}{{{shown}}}" if parts["accent"] else shown
        below = ",".join(filter(None, [parts["digits"], parts["below"]])).replace("star", r"\ast")
        shown = self.subscript(shown, below) if below else shown
        return self.power(shown, parts["above"]) if parts["above"] else shown

    def brackets(self, inner: str) -> str:
        return rf"\left({inner}\right)" if r"\frac" in inner or r"\sum" in inner else f"({inner})"

    def product(self, factors: list[str]) -> str:
        return " ".join([factors[0], *(r"\, " * factor.startswith(r"\mathrm") + factor for factor in factors[1:])])

    def fraction(self, above: Printed, below: Printed, *, alone: bool) -> Printed:
        return rf"\frac{{{above[0]}}}{{{below[0]}}}", POWER

    def subscript(self, base: str, index: str) -> str:
        return f"{base}_{{{index}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def transposed(self, base: str) -> str:
        return self.power(base, r"\top")

    def overline(self, inner: str) -> str:
        return rf"\overline{{{inner}}}"

    def function(self, name: str) -> str:
        # Anything but letters and digits could be markup.
        return r"\mathrm{" + re.sub(r"[\W_]+", "-", name) + "}"

    def norm(self, inner: str) -> str:
        return rf"\lVert {inner} \rVert"

    def expected(self, inner: str, given: str) -> str:
        return rf"\mathbb{{E}}[{inner} \mid {given}]" if given else rf"\mathbb{{E}}[{inner}]"

    def sum(self, index: str, low: str, high: str) -> str:
        return self.power(self.subscript(r"\sum", f"{index}={low}"), high)

    def matrix(self, rows: list[list[str]]) -> str:
        return r"\begin{pmatrix} " + r" \\ ".join(" & ".join(row) for row in rows) + r" \end{pmatrix}"

    def other(self, expression: sp.Basic) -> str:
        return str(sp.latex(expression)).replace(r"\operatorname", r"\mathrm")
