"""Propositions on a batch: how near each instance is to breaking them, and what floats can tell of their truth."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from numeric.batched import linalg
from numeric.batched.linalg import Flags
from numeric.batched.scaled import Scaled, added, aligned
from symbolic.model import Floats
from verify.checker.language.terms import CONNECTIVES, RunArguments, Term

from . import functions as f
from .batch import SAFETY
from .reader import EmptyAxisError, FloatReader
from .structure import is_zero, summands

TIE = 1e-6
"""Sides that agree to within their error count as equal if that error is at most this share of them."""
FAR = 30
"""The size of a score where the sides differ in sign."""
LEAST_ERROR = 16 * float(np.finfo(float).eps)
_KNOWN, _DEEPEST = 10, 7
_KEEP_SIZE = ("norm", "trace", "T", "neg", "abs", "diag", "entries", "min_eigenvalue", "max_eigenvalue")


@dataclass(frozen=True)
class FloatTruth:
    """A proposition on a batch. Truths are 1, -1, or 0 where unknown, and are given for the checked rows only."""

    score: Floats
    """On every instance: above zero where it fails, NaN where it has no value, and near zero about log(lhs / rhs)."""
    holds: Floats
    """With sides that tie taken to be equal."""
    clearly: Floats
    """With ties taken as unknown."""
    noise: Floats
    """The error of the score."""

    def negated(self) -> FloatTruth:
        return FloatTruth(-self.score, -self.holds, -self.clearly, self.noise)

    def together(self, other: FloatTruth) -> FloatTruth:
        """Return the conjunction. A part without a value does no harm where the other fails."""
        worst = np.fmax(self.score, other.score)
        score = np.where(np.isnan(self.score + other.score) & ~(worst > 0), np.nan, worst)
        noise = np.where((self.score == worst)[: len(self.noise)], self.noise, other.noise)
        return FloatTruth(score, np.minimum(self.holds, other.holds), np.minimum(self.clearly, other.clearly), noise)


def truth(reader: FloatReader, proposition: Term) -> FloatTruth:
    """Return a comparison or a connective on the batch."""
    batch = reader.batch
    ones = np.ones(batch.checked)
    if proposition.op not in CONNECTIVES:
        try:
            return _compared(reader, proposition)
        except EmptyAxisError:
            reader.note(np.ones(1, dtype=bool), proposition, "a vector or a slice in it would be empty")
            return FloatTruth(np.full(batch.count, np.nan), 0 * ones, 0 * ones, 0 * ones)
    parts = [truth(reader, part) for part in proposition.args]
    reader.effort.spend(12 * len(parts), 10 * len(parts) * batch.count)

    def both(*given: FloatTruth) -> FloatTruth:
        return reduce(FloatTruth.together, given, FloatTruth(np.full(batch.count, -2.0 * FAR), ones, ones, 0 * ones))

    def implies(premise: FloatTruth, conclusion: FloatTruth) -> FloatTruth:
        return both(premise, conclusion.negated()).negated()

    match proposition.op:
        case "and":
            return both(*parts)
        case "or":
            return both(*map(FloatTruth.negated, parts)).negated()
        case "not":
            return parts[0].negated()
        case "implies":
            return implies(*parts)
    return both(implies(*parts), implies(*parts[::-1]))


def error_of(reader: FloatReader, value: Scaled) -> Floats:
    """Return the error of the largest entry on each checked row, in the units of the mantissa."""
    own, copies = reader.batch.copies_of(value.mantissa)
    if value.exponent is not None:
        exponent, others = reader.batch.copies_of(value.exponent)
        copies = Scaled(copies, value.axes, others - exponent).floats
    return np.asarray(SAFETY * Scaled(copies - own, value.axes).largest.max(axis=0))


def _compared(reader: FloatReader, comparison: Term) -> FloatTruth:
    batch, op = reader.batch, comparison.op
    left, right = map(reader.value, comparison.args)
    (low, high), exponent = aligned([left, right])
    reader.effort.spend(30 + 50 * bool(batch.checked), 8 * max(low.size, high.size, 5 * batch.count))
    sides = [
        Scaled(np.broadcast_to(side, (reader.effort.rows, *side.shape[1:])), left.axes, exponent)
        for side in (low, high)
    ]
    gap, size = sides[0].mapped(lambda entries: entries - high), np.maximum(sides[0].largest, sides[1].largest)
    if op == "<<":
        excess, score = _semidefinite(reader, sides[0].mantissa, sides[1].mantissa, size)
    elif op in ("==", "!="):
        excess = gap.largest
        score = excess / (size if not any(map(is_zero, comparison.args)) else 1 + size) + 0 * size
        score = np.where(excess == 0, 0, score) - TIE**2
    else:
        excess, score = gap.mantissa, _score(*_balanced(reader, comparison, left, right))
    score = np.broadcast_to(np.where(np.isfinite(excess), -score if op == "!=" else score, np.nan), excess.shape)
    checked = slice(batch.checked)
    if not batch.checked:
        return FloatTruth(score[: batch.count], *(score[checked],) * 3)
    is_exact = all(side.whole for side in comparison.args) & (size[checked] < f.LARGEST_WHOLE) & (exponent is None)
    error = error_of(reader, gap) * (math.sqrt(low.shape[-1]) if op == "<<" else 1)
    error = np.where(is_exact, 0, error + LEAST_ERROR * size[checked])
    sign = np.where(np.abs(excess[checked]) > error, np.sign(excess[checked]), 0)
    is_tie = np.abs(excess[checked]) <= error
    if (is_tie & (error > 0)).any():
        is_tie &= _is_fine(reader, comparison, sides, error)
    clearly, at_tie = (sign if op == "!=" else -sign), (-1 if op in ("<", "!=") else 1)
    holds = np.where(is_tie, at_tie, clearly)
    own, copies = batch.copies_of(score)
    noise = SAFETY * np.abs(copies - own).max(axis=0) + LEAST_ERROR
    return FloatTruth(score[: batch.count], holds, np.where(is_exact, holds, clearly), noise)


def _is_fine(reader: FloatReader, comparison: Term, sides: list[Scaled], error: Floats) -> Flags:
    """Return where the error is small against the sides or, if both are zero up to rounding, against their terms."""
    checked = slice(reader.batch.checked)
    known = [
        np.where(side.largest[checked] > _KNOWN * error_of(reader, side), side.largest[checked], 0) for side in sides
    ]
    # Against a far larger side, a tiny one may have underflowed, and is still not zero.
    is_lost = [
        (reader.value(term).largest > 0) & (side.largest == 0)
        for term, side in zip(comparison.args, sides, strict=True)
    ]
    has_size = (np.maximum(*known) > 0) | (is_lost[0] | is_lost[1])[checked]
    if has_size.all():
        return np.asarray(error <= TIE * np.maximum(*known))
    terms = np.maximum(*(_magnitude(reader, side, _DEEPEST) for side in comparison.args)) + np.zeros(reader.effort.rows)
    shift = 0 if sides[0].exponent is None else (sides[0].exponent + 0 * terms)[checked]
    return np.asarray(error <= TIE * np.where(has_size, np.maximum(*known), np.exp2(terms[checked] - shift)))


def _magnitude(reader: FloatReader, term: Term, depth: int) -> Floats:
    """Return the binary logarithm of the size that a term would have if nothing in it cancelled."""
    reader.effort.spend(4)
    if term.op == "cross_moment":
        run = RunArguments.of(term.args[0])
        second = Term("second_moment", term.args, run.X.shape[1:] * 2)
        response = reader.value(run.response if run.sigma is None else run.sigma)
        return np.asarray(f.log2(reader.value(second)) / 2 + f.log2(response))
    if depth and term.op in ("+", "-", "*", "@", "/", "outer", "hadamard"):
        left, right = (_magnitude(reader, part, depth - 1) for part in term.args)
        if term.op == "/":
            return left - f.log2(reader.value(term.args[1]))
        return np.maximum(left, right) if term.op in ("+", "-") else left + right
    if term.op in ("expect", "sum"):
        bound = term.args[0]
        first = Scaled(np.eye(reader.shape(bound)[0])[None], 2) if bound.shape else Scaled(np.zeros(1), 0)
        return np.fmax(f.log2(reader.value(term)), _magnitude(reader.inside({bound: first}), term.args[-1], depth))
    if term.op in _KEEP_SIZE:
        return _magnitude(reader, term.args[0], depth)
    return f.log2(reader.value(term))


def _balanced(reader: FloatReader, comparison: Term, left: Scaled, right: Scaled) -> tuple[Scaled, Scaled]:
    """Return the sides, or against a plain zero, the sums of the terms that push either way."""
    if not any(map(is_zero, comparison.args)):
        return left, right
    sign, side = (-1, comparison.args[1]) if is_zero(comparison.args[0]) else (1, comparison.args[0])
    if side.op in ("min_eigenvalue", "max_eigenvalue"):
        scale = reader.diagonal(side.args[0]).mapped(lambda entries: np.abs(entries).max(axis=-1), axes=0)
        return added(left, scale), added(right, scale)
    parts = [reader.value(part).mapped(partial(np.multiply, sign * own)) for own, part in summands(side)]
    reader.effort.spend(8 * len(parts), 5 * len(parts) * reader.effort.rows)
    rising, falling = (
        [Scaled(np.maximum(way * part.mantissa, 0), 0, part.exponent) for part in parts] for way in (1, -1)
    )
    return added(*rising), added(*falling)


def _score(left: Scaled, right: Scaled) -> Floats:
    low, high = left.mantissa, right.mantissa
    shift = (0 if left.exponent is None else left.exponent) - (0 if right.exponent is None else right.exponent)
    logarithm = np.log(np.abs(low / high)) + math.log(2) * shift
    if not (is_apart := np.sign(low) != np.sign(high)).any():
        return np.where(low == 0, 0 * high, np.arcsinh(np.sign(high) * logarithm))
    # Where the signs differ, the way to a violation is to shrink the side that has the wrong one.
    share = np.where(low * high == 0, np.arcsinh(np.fmax(f.log2(left), f.log2(right)) / 100), np.tanh(logarithm / 8))
    apart = np.sign(low - high) * (FAR + np.clip(share, -5, 5))
    return np.where(is_apart, apart, np.where(low == 0, 0, np.arcsinh(np.sign(high) * logarithm)))


def _semidefinite(reader: FloatReader, low: Floats, high: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Return the greatest eigenvalue of low - high, and the score: relative to `high` where that is definite."""
    excess = linalg.symmetric_eigenvalues(low - high, reader.effort)[..., -1]
    plain = np.where(excess == 0, 0, excess / size)
    if not low.any() or not high.any():
        return excess, plain
    scales, axes = linalg.symmetric_eigenvectors(high, reader.effort)
    is_definite = scales[..., 0] > 1e-12 * size
    whitening = axes / np.sqrt(np.where(is_definite[..., None], scales, 1))[..., None, :]
    ratio = linalg.symmetric_eigenvalues(whitening.mT @ low @ whitening, reader.effort)[..., -1]
    return excess, np.where(is_definite, np.arcsinh(np.log(np.maximum(ratio, 1e-300))), plain)
