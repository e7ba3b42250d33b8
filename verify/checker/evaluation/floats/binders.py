"""Sums, extremes, means over a mask and iterations, on a batch whose rows may have different counts."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Protocol, Self

import numpy as np

from numeric.batched.effort import BatchEffort, TooCostlyError
from numeric.batched.linalg import Flags, diagonal_matrix
from numeric.batched.scaled import Scaled, added, aligned
from symbolic.model import Floats
from verify.checker.language.terms import Term

from . import functions as f
from .batch import MissingKind
from .structure import needs_each_index, variables_in

MAX_MASK_SIZE = 10
_INDICES_AT_ONCE = 20_000
"""Rows times indices."""


class PartReader(Protocol):
    """What evaluates the parts of a binder or of a run."""

    effort: BatchEffort
    lead: int

    def value(self, term: Term) -> Scaled: ...
    def shape(self, term: Term) -> tuple[int, ...]: ...
    def uniform(self, term: Term) -> int: ...
    def inside(self, values: dict[Term, Scaled], new_axes: int = 0) -> Self: ...
    def note(self, where: Flags, term: Term, reason: str, kind: MissingKind = "undefined") -> None: ...


LONG_LOOP = "it needs a longer loop than the budget allows"


def value(reader: PartReader, term: Term) -> Scaled:
    """Return the value of a binder, as a new array."""
    if term.op == "iterate":
        return _iterated(reader, term)
    return _expected(reader, term) if term.op == "expect" else _over_indices(reader, term)


def _counts(reader: PartReader, count: Term, term: Term) -> Floats:
    counts = np.maximum(reader.value(count).floats, 0)
    if variables_in(count) <= {"n", "d"} or counts.size == 1:
        return counts
    allowed = reader.effort.loop(counts)
    reader.note(np.isnan(allowed) & ~np.isnan(counts), term, LONG_LOOP, "skipped")
    return allowed


def _longest(counts: Floats) -> int:
    return int(min(counts.max(initial=0, where=counts > 0), 1e12))


def _bodies(reader: PartReader, term: Term, values: Floats, axes: int) -> Scaled:
    """Return the body for each of these values of the bound variable, on a new first axis."""
    variable, body = term.args[0], term.args[-1]
    if needs_each_index(term):
        parts, exponent = aligned([reader.inside({variable: Scaled(one[None], axes)}).value(body) for one in values])
        found = Scaled(
            np.stack(np.broadcast_arrays(*(_with_lead(a, reader, body) for a in parts))), len(body.shape), exponent
        )
    else:
        bound = values.reshape(len(values), *(1,) * reader.lead, *values.shape[1:])
        found = reader.inside({variable: Scaled(bound, axes)}, new_axes=1).value(body)
    full = found.mantissa.reshape((1,) * (1 + reader.lead + found.axes - found.mantissa.ndim) + found.mantissa.shape)
    return Scaled(np.broadcast_to(full, (len(values), *full.shape[1:])), found.axes, found.exponent)


def _with_lead(array: Floats, reader: PartReader, body: Term) -> Floats:
    return array.reshape((1,) * (reader.lead + len(body.shape) - array.ndim) + array.shape)


def _reduced(values: Scaled, is_used: Flags, op: str) -> Scaled:
    """Return the sum or the extreme over the first axis."""
    exponent: Floats | None = None
    mantissa, neutral = values.mantissa, {"sum": 0, "min_over": np.inf, "max_over": -np.inf}[op]
    if values.exponent is not None:
        normal = values.normalised()
        counted = np.where(is_used & (normal.largest > 0), np.asarray(normal.exponent), np.nan)
        # The least of positive numbers is the one with the least exponent.
        takes_least = op != "sum" and ~(is_used & ((normal.mantissa < 0) == (op == "min_over"))).any(axis=0)
        exponent = np.nan_to_num(np.where(takes_least, np.fmin.reduce(counted), np.fmax.reduce(counted)))
        mantissa = Scaled(normal.mantissa, values.axes, np.minimum(np.asarray(normal.exponent) - exponent, 500)).floats
    entries = np.where(f.spread(is_used, values.axes), mantissa, neutral)
    total = entries.sum(axis=0) if op == "sum" else entries.min(axis=0) if op == "min_over" else entries.max(axis=0)
    return Scaled(total, values.axes, exponent)


def _over_indices(reader: PartReader, term: Term) -> Scaled:
    counts = _counts(reader, term.args[1], term)
    longest, at_once = _longest(counts), max(1, _INDICES_AT_ONCE // reader.effort.rows)

    def chunks() -> Iterator[tuple[int, Scaled]]:
        for first in range(0, longest, at_once):
            indices = np.arange(first, min(first + at_once, longest), dtype=float)
            bodies = _bodies(reader, term, indices, 0)
            reader.effort.spend(15, 2 * bodies.mantissa.size)
            yield first, _reduced(bodies, f.spread(indices, reader.lead) < counts, term.op)

    total = Scaled(np.zeros((1, *reader.shape(term))), len(term.shape))
    for first, part in chunks():
        if term.op == "sum":
            total = added(total, part)
        else:
            total = f.chosen(counts > first, f.extreme(total, part, term.op == "max_over") if first else part, total)
    if term.op != "sum":
        reader.note(counts == 0, term, "it takes the least or the greatest of no numbers")
    return f.without(total, np.isnan(counts) | ((counts == 0) & (term.op != "sum")))


def _expected(reader: PartReader, term: Term) -> Scaled:
    # Summing over the draws serves any function of the mask, and shares nothing with the proofs.
    size, keep = reader.shape(term.args[0])[0], reader.value(term.args[1]).floats
    if size > MAX_MASK_SIZE:
        raise TooCostlyError(f"c.expect sums over masks of size up to {MAX_MASK_SIZE}")
    draws = np.array(list(itertools.product((0.0, 1.0), repeat=size)))
    bodies, kept = _bodies(reader, term, diagonal_matrix(draws), 2), f.spread(draws.sum(axis=1), reader.lead)
    weights = keep**kept * (1 - keep) ** (size - kept)
    reader.effort.spend(15, 3 * bodies.mantissa.size)
    total = _reduced(f.multiplied(Scaled(weights, 0), bodies), weights != 0, "sum")
    is_outside = (keep < 0) | (keep > 1 + 1e-12)
    reader.note(is_outside, term, "the probability of c.expect is not between 0 and 1")
    return f.without(total, is_outside)


def _iterated(reader: PartReader, term: Term) -> Scaled:
    index, variable, start, count, body = term.args
    counts, state = _counts(reader, count, term), reader.value(start)
    for step in range(_longest(counts)):
        reader.effort.spend(15, 2 * state.mantissa.size)
        stepped = reader.inside({index: Scaled(np.full(1, float(step)), 0), variable: state}).value(body)
        state = f.chosen(counts > step, stepped.tidied(), state)
    return f.without(state.mapped(np.copy), np.isnan(counts))
