"""One step of a scheme with n, d and its settings left as symbols."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import FrameType

import sympy as sp

from symbolic.algebra.averaging import OnePlace, is_exchangeable
from symbolic.algebra.normal_form.networks import COLUMN, ROW
from symbolic.algebra.normal_form.normalising import Normaliser
from symbolic.model import (
    Diag,
    Minibatch,
    NoExactAnswerError,
    PseudoInverse,
    Scheme,
    SimplifiedDropout,
    SingleColumn,
    SingleRow,
    TracedStep,
    innermost,
    is_built_in,
    layers,
    trace_step,
    with_innermost,
)
from symbolic.model.wrappers import Wrapper

_TESTS = ("__eq__", "__ne__", "__bool__", "__hash__", "__contains__")
_QUERIES = ("getit", "equals")
"""Beside properties such as `is_square`. SymPy answers `n.is_even` in a function named getit."""


class WatchedSymbol(sp.Symbol):  # type: ignore[misc]
    """A SymPy symbol that lets `step_at_any_size` see when a rule tests its truth, as in `if self.decay:`."""

    def __bool__(self) -> bool:
        return True


def step_at_any_size(scheme: Scheme, n: sp.Symbol, d: sp.Symbol) -> TracedStep:
    """Return the step for every value of the symbols, or raise NoExactAnswerError if it has no single formula."""
    sampling = innermost(scheme)
    try:
        if type(sampling) in (SingleRow, SingleColumn) and is_built_in(scheme):
            return _one_at_a_time(scheme, n, d)
        if any(type(layer).for_design not in (Scheme.for_design, Wrapper.for_design) for layer in layers(scheme)):
            raise NoExactAnswerError("it reads the design in for_design")
        with _watching() as tests:
            step = trace_step(scheme, n, d)
        if tests:
            raise NoExactAnswerError(f"it branches on {tests[0]}")
    except Exception as error:  # A user's rule may fail on symbols in any way.
        raise NoExactAnswerError(
            f"{type(scheme).__name__} has no formula for every size, because it fails where n and d are symbols: "
            f"{str(error).rstrip('.')}. Use symbolic.moments on a concrete design."
        ) from error
    return step


def has_formulas(step: TracedStep) -> bool:
    """Return whether the laws of all masks treat their entries alike, or choose one row or column."""
    return all(isinstance(law, OnePlace) or is_exchangeable(law) for law in step.masks.values())


@contextmanager
def _watching() -> Iterator[list[sp.Basic]]:
    """Collect the symbolic values that a user's code tests. `n == 1` is False for a symbol, and would go unnoticed."""
    tests: list[sp.Basic] = []

    def watch(frame: FrameType, event: str, _: object) -> None:
        name = frame.f_code.co_name
        is_query = name in _QUERIES or name.startswith("is_")
        if event == "call" and (is_query or name in _TESTS) and frame.f_back is not None:
            caller = frame.f_back.f_globals.get("__name__", "").partition(".")[0]
            if caller not in ("sympy", "symbolic", "functools", "copy", "dataclasses", "collections"):
                tested = (frame.f_locals.get(variable) for variable in frame.f_code.co_varnames[:2])
                expressions = (one for one in tested if isinstance(one, sp.Expr) and not one.is_number)
                tests.extend(one for one in expressions if is_query or not one.is_Matrix)

    before = sys.getprofile()
    if before is not None and not callable(before):
        raise NoExactAnswerError("a profiler is running")
    sys.setprofile(watch)
    try:
        yield tests
    finally:
        sys.setprofile(before)


def _one_at_a_time(scheme: Scheme, n: sp.Symbol, d: sp.Symbol) -> TracedStep:
    """Return the step of a single row or column, with the weights in the step and a mask that holds a single 1.

    The weight of a zero row or column is taken as 0. It adds nothing to the step, whatever its weight.
    """
    sampling = innermost(scheme)
    assert isinstance(sampling, SingleRow | SingleColumn)
    if not isinstance(sampling.probabilities, str) or not isinstance(sampling.weights, str):
        raise NoExactAnswerError("its probabilities or weights are listed")
    is_row = isinstance(sampling, SingleRow)
    step = trace_step(with_innermost(scheme, (Minibatch if is_row else SimplifiedDropout)(1)), n, d)
    X, size = step.X, n if is_row else d
    norms, total = Diag(X * X.T if is_row else X.T * X), sp.Trace(X.T * X)
    by_norm = sampling.probabilities == "norm"
    unbiased = total * PseudoInverse(norms) if by_norm else size
    weights = {"one": 1, "norm": PseudoInverse(norms), "unbiased": unbiased}[sampling.weights]
    mask = next(iter(step.masks))
    column = Normaliser(X).read(norms if by_norm else sp.Identity(size)).renamed({COLUMN: ROW})
    law = OnePlace(size, tuple(column.scaled(1 / (total if by_norm else size))))
    updated = tuple(part.xreplace({mask: weights * mask}) for part in step.updated)
    return replace(step, masks=step.masks | {mask: law}, updated=updated)
