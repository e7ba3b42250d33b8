"""A claim on a batch of instances: which meet its hypotheses, and which seem to break it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from numeric.batched.effort import TooCostlyError
from numeric.batched.linalg import Flags
from symbolic.model import Floats
from verify.checker.language.domains import START_FACTOR, Domain
from verify.checker.language.terms import Term, conjuncts, subterms
from verify.checker.language.tracing import TracedClaim

from .batch import FloatBatch
from .comparisons import FloatTruth, truth
from .reader import FloatReader
from .structure import layout_terms, variables_in

_MAX_STEPS, _MAX_WORK = 20_000, 2e6


@dataclass(frozen=True)
class Assessment:
    """What floats show of a claim on each instance. The last axis is that of the instances."""

    met: Flags
    """The hypotheses hold, as far as floats can tell."""
    unmet: Flags
    """A hypothesis fails. Where neither, one has no value or is not resolved."""
    violated: Flags
    """They are met, and a statement fails by more than its error."""
    tied: Flags
    """They are met, and a statement fails if sides that tie are equal."""
    holds: Flags
    """They are met, and every statement holds, perhaps with a tie."""
    excess: Floats
    """The greatest score of a statement: above zero where one fails."""


@dataclass(frozen=True)
class ClaimTruths:
    """The hypotheses and the statements of a claim on a batch, each on a first axis."""

    hypotheses: FloatTruth
    statements: FloatTruth

    @property
    def assessment(self) -> Assessment:
        """The outcome on the checked rows."""
        premises, statements = self.hypotheses.holds.min(axis=0, initial=1), self.statements
        met, checked = premises > 0, len(premises)
        violated = met & (statements.clearly < 0).any(axis=0)
        tied = met & ~violated & (statements.holds < 0).any(axis=0)
        excess = np.fmax.reduce(statements.score[:, :checked], initial=-np.inf)
        return Assessment(met, premises < 0, violated, tied, met & (statements.holds > 0).all(axis=0), excess)


def conditions(traced: TracedClaim) -> list[Term]:
    """Return the hypotheses, after the branches that Python took."""
    return conjuncts([*traced.guards, *traced.hypotheses])


def assess(reader: FloatReader, traced: TracedClaim) -> ClaimTruths:
    """Return the claim on the reader's batch."""
    batch = reader.batch

    def stacked(propositions: Sequence[Term], is_wanted: bool = True) -> FloatTruth:
        parts = [truth(reader, proposition) for proposition in propositions] if is_wanted else []
        widths = batch.count, *(batch.checked,) * 3
        arrays = [np.zeros((len(propositions), width)) for width in widths]
        arrays[0][:] = np.nan
        for row, part in enumerate(parts):
            for array, field in zip(arrays, fields(FloatTruth), strict=True):
                array[row] = getattr(part, field.name)
        return FloatTruth(*arrays)

    with np.errstate(all="ignore"):
        hypotheses = stacked(conditions(traced))
        is_hopeless = batch.checked == batch.count and (hypotheses.holds < 0).any(axis=0).all()
        statements = stacked(traced.statements, not is_hopeless)
    if batch.is_set_aside.any():
        for part in (hypotheses, statements):
            part.score[:, batch.is_set_aside] = np.nan
            part.holds[:, batch.is_set_aside[: batch.checked]] = part.clearly[
                :, batch.is_set_aside[: batch.checked]
            ] = 0
    return ClaimTruths(hypotheses, statements)


def layout_variables(traced: TracedClaim) -> list[str]:
    """Return the integers that all instances of a batch must share."""
    terms = subterms([*conditions(traced), *traced.statements], with_shapes=True)
    axes = [axis for domain in traced.variables.values() for axis in domain.axes]
    names = frozenset().union(*map(variables_in, dict.fromkeys([*layout_terms(terms), *axes])))
    integers = {name: domain for name, domain in traced.variables.items() if domain.kind == "integer"}
    return [name for name, domain in integers.items() if domain.is_size or name in names]


def float_instance(values: Mapping[str, object], variables: Mapping[str, Domain]) -> dict[str, Floats]:
    """Return those of the variables that have values, with the sizes that they show and each sequence as an array."""
    found = {name: np.asarray(value, dtype=float) for name, value in values.items() if name in variables}
    for name, domain in variables.items():
        members = {key: value for key, value in values.items() if domain.kind == "masks" and key.startswith(f"{name}_")}
        steps = {int(step): value for key, value in members.items() if (step := key[len(name) + 1 :]).isdecimal()}
        if steps and name not in found:
            # Far more room than members, since a member that is not given is all ones and a sequence repeats.
            given = np.array(list(steps.values()), dtype=float)
            found[name] = np.ones((4 * max(steps) + 64, given.shape[1]))
            found[name][list(steps)] = given
        for axis, length in zip(
            reversed(domain.axes), reversed(found[name].shape if name in found else ()), strict=False
        ):
            if axis.op == "variable":
                found.setdefault(axis.name, np.array(float(length)))
    for name, domain in variables.items():
        lengths = [found.get(axis.name) if axis.op == "variable" else axis.value for axis in domain.axes]
        if name not in found and None not in map(_whole, lengths) and (name == START_FACTOR or domain.kind == "masks"):
            shape = tuple(int(length or 0) for length in map(_whole, lengths))
            found[name] = np.zeros(shape) if name == START_FACTOR else np.ones((1, *shape))
    return found


def _whole(length: object) -> int | None:
    return None if length is None else int(np.asarray(length, dtype=float))


def assess_instances(
    traced: TracedClaim,
    instances: Sequence[Mapping[str, object]],
    copies: int = 2,
    spent: Callable[[float], None] | None = None,
) -> Assessment:
    """Return the claim on instances of any sizes, in floats or fractions. Those of equal sizes form one batch.

    An instance that lacks a variable, or is too large, is neither met nor unmet. `spent` is told each batch's work.
    """
    shared, groups = layout_variables(traced), dict[object, list[tuple[int, dict[str, Floats]]]]()
    for place, given in enumerate(instances):
        values = float_instance(given, traced.variables)
        if values.keys() >= traced.variables.keys():
            key = *(values[name].shape for name in traced.variables), *(values[name].item() for name in shared)
            groups.setdefault(key, []).append((place, values))
    flags = [np.zeros(len(instances), dtype=bool) for _ in fields(Assessment)[:-1]]
    total = Assessment(*flags, np.full(len(instances), -math.inf))  # type: ignore[call-arg]
    for group in groups.values():
        arrays = {name: np.array([values[name] for _, values in group]) for name in traced.variables}
        arrays |= {name: arrays[name][:1] for name in shared}
        batch = FloatBatch(arrays, len(group), len(group), copies, _MAX_STEPS, _MAX_WORK)
        try:
            found = assess(FloatReader(batch, traced.variables, traced.places), traced).assessment
        except TooCostlyError:
            continue
        finally:
            if spent is not None:
                spent(batch.effort.work + 20 * len(group) * len(arrays))
        for field in fields(Assessment):
            getattr(total, field.name)[[place for place, _ in group]] = getattr(found, field.name)
    return total
