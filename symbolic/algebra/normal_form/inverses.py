"""The rule M M⁻¹ = M⁻¹ M = I, for a matrix M that may be a sum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from .forms import Form, Summand
from .networks import COLUMN, DELTA, ROW, Factor, Network, apart, is_summed, labels_of, ones, renamed
from .rewriting import occurrences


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
            for _, remaining in occurrences(pattern, others, ends, labels):
                yield ends, remaining, ()
            return
        for joint, far in (labels, labels[::-1]) if atom.symmetric else (labels,):
            for near, loose, shared, end in ((COLUMN, ROW, joint, far), (ROW, COLUMN, far, joint)):
                for found, remaining in occurrences(pattern, others, {near: shared}, labels):
                    if (
                        loose in found
                        and is_summed(shared)
                        and shared not in (*labels_of(remaining), found[loose], end)
                    ):
                        yield {near: shared, loose: found[loose]}, remaining, ((DELTA, (found[loose], end)),)
