"""Sizes that meet a claim's hypotheses, as near as possible to those that the search would like to try."""

from __future__ import annotations

import numpy as np

from symbolic.model import Floats
from verify.checker.evaluation.floats import FloatBatch, FloatReader
from verify.checker.evaluation.floats.assessment import conditions, layout_variables
from verify.checker.evaluation.floats.comparisons import truth
from verify.checker.evaluation.floats.structure import variables_in
from verify.checker.language.terms import ONE, Term, subterms
from verify.checker.language.tracing import TracedClaim

from .ranges import SearchRanges

Sizes = dict[str, int]
"""The integers that all instances of a batch share: the lengths of axes, and whole settings of schemes."""

_CANDIDATES = (1, 500, 20_000)


class SizeChooser:
    """Chooses the shared integers of one traced claim."""

    def __init__(self, traced: TracedClaim, ranges: SearchRanges) -> None:
        self._traced, self._ranges, shared = traced, ranges, set(layout_variables(traced))
        for name in reversed(list(traced.variables)):
            domain = traced.variables[name]
            if name in shared:
                shared.update(*(variables_in(end) for end in (domain.low, domain.high) if end is not None))
        self.names = [name for name in traced.variables if name in shared]
        axes = {axis for domain in traced.variables.values() for axis in domain.axes if axis.args}
        about_sizes = [one for one in conditions(traced) if variables_in(one) <= shared]
        self._conditions = [*about_sizes, *(Term("<=", (ONE, axis)) for axis in sorted(axes, key=repr))]
        written = [term.value for term in subterms(about_sizes) if term.value is not None and term.whole]
        self._written = np.array([float(value + step) for value in written if value < 10**15 for step in (-1, 0, 1)])

    def near(self, n: int, d: int, rng: np.random.Generator) -> Sizes | None:
        """Return sizes that the hypotheses allow, with about n rows and d columns, or None if it finds none."""
        for count in _CANDIDATES:
            reader = FloatReader(FloatBatch({}, count, count, copies=1), self._traced.variables)
            distance, is_allowed = np.zeros(count), np.ones(count, dtype=bool)
            with np.errstate(all="ignore"):
                for name in self.names:
                    low, high = self._range(reader, name)
                    wish = self._wish(name, n, d, low, high, rng)
                    values = np.clip(self._candidates(wish, reader, name, rng), low, high)
                    reader.batch.values[name] = values
                    is_allowed &= low <= high
                    distance += np.abs(np.log((1 + np.abs(values)) / (1 + np.abs(wish)))) * (2 if name == "d" else 1)
                for condition in self._conditions:
                    is_allowed &= truth(reader, condition).holds > 0
            if is_allowed.any():
                best = np.where(is_allowed, distance, np.inf).argmin()
                return {name: int(reader.batch.values[name][best]) for name in self.names}
        return None

    def _range(self, reader: FloatReader, name: str) -> tuple[Floats, Floats]:
        domain, count = self._traced.variables[name], reader.batch.count
        low, high = (
            np.full(count, default) if end is None else reader.value(end).floats[:count] + np.zeros(count)
            for end, default in ((domain.low, 0.0), (domain.high, np.inf))
        )
        most = self._ranges.d if name == "d" else self._ranges.n if domain.is_size else np.inf
        return np.maximum(low, 1) if domain.is_size else low, np.minimum(high, most)

    def _wish(self, name: str, n: int, d: int, low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
        if name in ("n", "d"):
            alone = "n" not in self.names or "d" not in self.names
            return np.full(len(low), float(max(n, d) if alone and rng.random() < 0.3 else n if name == "n" else d))
        if self._traced.variables[name].is_size:
            return np.full(len(low), float(rng.choice([n, d, max(n, d)])))
        top = np.where(high < np.inf, high, low + 4 * max(n, d))
        spread = np.floor((top - low + 1) ** rng.random())
        return np.asarray([low, low + 1, top, top - 1, (low + top) // 2, low + spread][rng.integers(6)])

    def _candidates(self, wish: Floats, reader: FloatReader, name: str, rng: np.random.Generator) -> Floats:
        count = len(wish)
        if count == 1:
            return wish
        most = self._ranges.d if name == "d" else self._ranges.n
        options = [wish, wish, wish + rng.integers(-3, 4, count), np.floor((most + 1.0) ** rng.random(count))]
        options += [rng.choice(self._written, count)] if self._written.size else []
        for other in reader.batch.values.values():
            options.append(np.round(other * rng.choice([1, 1, 2, 1 / 2], count)) + rng.choice([0, 0, 1, -1], count))
        return np.asarray(np.array(options)[rng.integers(len(options), size=count), np.arange(count)])
