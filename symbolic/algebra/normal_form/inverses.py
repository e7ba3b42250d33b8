"""The rule M M⁻¹ = M⁻¹ M = I, for a matrix M that may be a sum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from .forms import Form, Summand
from .networks import COLUMN, DELTA, ROW, Factor, Network, apart, is_summed, labels_of, ones, renamed


@dataclass(frozen=True)
class Inverted:
    """A matrix M = leading + rest. Wherever leading M⁻¹ stands, it becomes I - rest M⁻¹, and so on the other side."""

    form: Form
    leading: Network

    def cancel(self, inverse: Factor, others: Network) -> list[Summand] | None:
        """Return terms that sum to the product of the inverse and the other factors, or None if the rule has no use."""
        atom, labels = inverse
        pattern = tuple(factor for factor in self.leading if not (atom.diagonal and factor == (DELTA, (ROW, COLUMN))))
        if not pattern:
            return None
        for ends, remaining, identity in self._uses(pattern, inverse, others):
            ranges = [(ones(atom.matrix.rows), (label,)) for label in labels_of(identity) or labels]
            rest = [
                ((*remaining, inverse, *ranges, *renamed(apart(network), ends)), -coefficient)
                for network, coefficient in self.form
                if network != self.leading
            ]
            return [((*remaining, *identity, *ranges), sp.S.One), *rest]
        return None

    @staticmethod
    def _uses(pattern: Network, inverse: Factor, others: Network) -> Iterator[tuple[dict[str, str], Network, Network]]:
        """Yield where ROW and COLUMN of the pattern lie, the factors outside it, and the I that remains."""
        atom, labels = inverse
        if atom.diagonal:
            ends = dict.fromkeys((ROW, COLUMN), labels[0]) if labels else {}
            for _, remaining in _occurrences(pattern, others, ends, labels):
                yield ends, remaining, ()
            return
        for joint, far in (labels, labels[::-1]) if atom.symmetric else (labels,):
            for near, loose, shared, end in ((COLUMN, ROW, joint, far), (ROW, COLUMN, far, joint)):
                for found, remaining in _occurrences(pattern, others, {near: shared}, labels):
                    if (
                        loose in found
                        and is_summed(shared)
                        and shared not in (*labels_of(remaining), found[loose], end)
                    ):
                        yield {near: shared, loose: found[loose]}, remaining, ((DELTA, (found[loose], end)),)


def _occurrences(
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
