"""A scheme's step as a SymPy expression, from calling `update` on placeholders."""

from __future__ import annotations

import copy
import math
import re
import reprlib
from dataclasses import dataclass
from fractions import Fraction

import sympy as sp

from .errors import InputError
from .laws import Law
from .numbers import exact_number
from .scheme import Scheme, State

_FRACTION = re.compile(r"-?\d+/\d+")
_SHORT_DENOMINATOR = 10**5
# With one symbol for alpha, steps that differ only in their laws have equal formulas, and can share what is derived.
_ALPHA = sp.Dummy("alpha", positive=True)


class _StatePart(sp.MatrixSymbol):  # type: ignore[misc]
    """SymPy simplifies both sides of a sum again and again, so a rule that is traced often gains from its cache."""

    __add__, __sub__ = sp.cacheit(sp.MatrixSymbol.__add__), sp.cacheit(sp.MatrixSymbol.__sub__)


@dataclass(frozen=True, eq=False)
class TracedStep:
    """`initial` is the first state in terms of `beta0`; `updated` is the next one in terms of the other fields."""

    X: sp.MatrixSymbol
    y: sp.MatrixSymbol
    alpha: sp.Dummy
    beta0: sp.MatrixSymbol
    state: State
    masks: dict[sp.MatrixSymbol, Law]
    initial: State
    updated: State

    @property
    def diagonal_masks(self) -> tuple[sp.MatrixSymbol, ...]:
        return tuple(mask for mask, law in self.masks.items() if law.diagonal)


def trace_step(scheme: Scheme, n: int, d: int) -> TracedStep:
    """Return one step of `scheme` on a design with n rows and d columns, with fractions in place of its floats."""
    scheme = _with_exact_settings(scheme)
    X, y, beta0 = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("y", n, 1), sp.MatrixSymbol("beta_0", d, 1)
    alpha, laws = _ALPHA, scheme.masks(n, d)
    if not isinstance(laws, dict) or not all(isinstance(law, Law) for law in laws.values()):
        raise InputError(f'{type(scheme).__name__}.masks must return laws by name, as {{"W": Bernoulli(n, p)}}.')
    masks = {name: sp.MatrixSymbol(f"mask_{name}", *law.shape) for name, law in laws.items()}
    initial = _columns(scheme.initial(beta0), scheme, "initial")
    state = tuple(_StatePart(f"state_{index}", *part.shape) for index, part in enumerate(initial))
    try:
        updated = _columns(scheme.update(state, X, y, alpha, masks), scheme, "update")
    except (TypeError, AttributeError, KeyError, sp.ShapeError) as error:
        raise InputError(
            f"{type(scheme).__name__}.update failed on SymPy matrices, with X of shape ({n}, {d}): {error!r}."
        ) from error
    if floats := sp.Tuple(*updated).atoms(sp.Float):
        if _columns(scheme.update(state, X, y, alpha, masks), scheme, "update") != updated:
            raise InputError(
                f"{type(scheme).__name__}.update gives another step each time. It is called once, to get a formula, "
                "so name all randomness in masks, as with symbolic.Normal(d, 1)."
            )
        meant = {number: _meant(float(number)) for number in floats}
        updated = tuple(part.xreplace(meant) for part in updated)
    shapes, new_shapes = [part.shape for part in state], [part.shape for part in updated]
    if new_shapes != shapes or shapes[0] != (d, 1):
        raise InputError(f"{type(scheme).__name__}.update turns a state of shapes {shapes} into {new_shapes}.")
    return TracedStep(X, y, alpha, beta0, state, {masks[name]: law for name, law in laws.items()}, initial, updated)


def _with_exact_settings(scheme: Scheme) -> Scheme:
    """Return a copy whose floats are fractions, so that `update` does not round as it calculates with them."""
    exact = copy.copy(scheme)
    for name, value in getattr(scheme, "__dict__", {}).items():
        if isinstance(value, Scheme):
            vars(exact)[name] = _with_exact_settings(value)
        elif (isinstance(value, float) and math.isfinite(value)) or (
            isinstance(value, str) and _FRACTION.fullmatch(value)
        ):
            vars(exact)[name] = exact_number(value, name)
    return exact


def _meant(number: float) -> sp.Expr:
    """Return the short fraction that rounds to this float, as 10/3 does for X / 0.3, or else its decimal."""
    short = Fraction(number).limit_denominator(_SHORT_DENOMINATOR)
    return exact_number(short if math.isclose(short, number, rel_tol=1e-15) else number, "A constant of the rule")


def _columns(state: object, scheme: Scheme, method: str) -> State:
    if not isinstance(state, tuple) or not state or not all(getattr(part, "cols", None) == 1 for part in state):
        raise InputError(
            f"{type(scheme).__name__}.{method} must return a tuple of SymPy columns, as (beta,); "
            f"got {reprlib.repr(state)}."
        )
    return tuple(sp.sympify(part) for part in state)
