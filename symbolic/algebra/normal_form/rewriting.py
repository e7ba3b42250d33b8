"""Finding a network inside another, and replacing it by a form that equals it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from .forms import Form, Summand
from .networks import COLUMN, DELTA, ROW, Network, apart, is_summed, labels_of, ones, renamed


@dataclass(frozen=True)
class Replacement:
    """The equation pattern = form, between matrices of this shape, to be applied from left to right."""

    pattern: Network
    form: Form
    shape: tuple[sp.Expr, sp.Expr]

    @classmethod
    def of(cls, pattern: Network, form: Form, shape: tuple[sp.Expr, sp.Expr]) -> Replacement | None:
        """Return the replacement, or None if the pattern does not show where each index of the form lies."""
        if (DELTA, (ROW, COLUMN)) in pattern:
            # Of an equation for a diagonal matrix, the diagonal is all that can be used.
            pattern = tuple(factor for factor in pattern if factor != (DELTA, (ROW, COLUMN)))
            form = form.renamed({COLUMN: ROW})
        ends = {ROW, COLUMN} & {label for network, _ in form for label in labels_of(network)}
        is_plain = pattern and all(atom != DELTA for atom, _ in pattern)
        return cls(pattern, form, shape) if is_plain and ends <= set(labels_of(pattern)) else None

    def applied(self, network: Network) -> Iterator[list[Summand]]:
        """Yield, for each place where the pattern occurs, terms that sum to the network."""
        for found, rest in occurrences(self.pattern, network, {}, ()):
            ends = {end: found[end] for end in (ROW, COLUMN) if end in found}
            ranges = [
                (ones(size), (ends[end],)) for end, size in zip((ROW, COLUMN), self.shape, strict=True) if end in ends
            ]
            yield [((*rest, *ranges, *renamed(apart(part), ends)), weight) for part, weight in self.form]


def occurrences(
    pattern: Network, factors: Network, known: dict[str, str], outside: tuple[str, ...]
) -> Iterator[tuple[dict[str, str], Network]]:
    """Yield the matches in which the pattern's summed labels are summed, distinct and used by nothing else."""
    for found, remaining in _matches(pattern, factors, known):
        inner = [image for label, image in found.items() if is_summed(label)]
        elsewhere = {
            *labels_of(remaining),
            *outside,
            *(image for label, image in found.items() if not is_summed(label)),
        }
        if len(set(inner)) == len(inner) and all(map(is_summed, inner)) and elsewhere.isdisjoint(inner):
            yield found, remaining


def _matches(pattern: Network, factors: Network, known: dict[str, str]) -> Iterator[tuple[dict[str, str], Network]]:
    """Yield each way to find the pattern among the factors: what its labels become, and the factors left over."""
    if not pattern:
        yield known, factors
        return
    # Factors next to known labels go first, since they leave few choices.
    at = max(range(len(pattern)), key=lambda index: sum(label in known for label in pattern[index][1]))
    (atom, wanted), later = pattern[at], pattern[:at] + pattern[at + 1 :]
    for position, (candidate, labels) in enumerate(factors):
        if candidate != atom:
            continue
        for images in (labels, labels[::-1]) if atom.symmetric and len(labels) == 2 else (labels,):
            found = known | {label: label for label in wanted if not is_summed(label) and label not in (ROW, COLUMN)}
            if all(found.setdefault(label, image) == image for label, image in zip(wanted, images, strict=True)):
                yield from _matches(later, factors[:position] + factors[position + 1 :], found)
