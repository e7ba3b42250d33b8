"""A scheme's step as a SymPy expression, from calling `update` on placeholders."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import sympy as sp

from .errors import InputError
from .fields import settings_key, with_settings
from .laws import Law
from .matrices import subexpressions
from .numbers import exact_number
from .scheme import Scheme, State

_FRACTION = re.compile(r"-?\d+/\d+")
_SHORT_DENOMINATOR = 10**5
# With one symbol for alpha, steps that differ only in their laws have equal formulas, and can share what is derived.
_ALPHA = sp.Dummy("alpha", positive=True)

# Each + and @ of SymPy simplifies all that is nested in its sides again, which costs an inner loop ten times more with
# every step. SymPy's own cache changes no result, and makes that linear.
sp.MatAdd.doit, sp.MatMul.doit = sp.cacheit(sp.MatAdd.doit), sp.cacheit(sp.MatMul.doit)


@dataclass(frozen=True, eq=False)
class TracedStep:
    """One step of a scheme as SymPy formulas, with the laws of the masks in them.

    `initial` is the first state in terms of `beta0`; `updated` is the next one in terms of the other fields.
    """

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

    @property
    def formula_key(self) -> Hashable:
        """Equal for two steps that differ at most in the laws of their masks."""
        return self.X, tuple(self.masks), self.diagonal_masks, self.initial, self.updated

    @cached_property
    def key(self) -> Hashable:
        """Equal for two steps only if their formulas and their laws are."""
        return self.formula_key, settings_key(list(self.masks.values()))

    def under(self, laws: Iterable[Law]) -> TracedStep:
        """Return the same formula with other laws for its masks, in their order."""
        masks = dict(zip(self.masks, laws, strict=True))
        return TracedStep(self.X, self.y, self.alpha, self.beta0, self.state, masks, self.initial, self.updated)


def laws_of(scheme: Scheme, n: int, d: int) -> dict[str, Law]:
    """Return the masks of a scheme, after checking that they are laws by name."""
    laws = scheme.masks(n, d)
    if not isinstance(laws, dict) or not all(isinstance(law, Law) for law in laws.values()):
        raise InputError(f'{type(scheme).__name__}.masks must return laws by name, as {{"W": Bernoulli(n, p)}}.')
    return laws


def trace_update(scheme: Scheme, laws: dict[str, Law], n: int, d: int) -> TracedStep:
    """Call `initial` and `update` on placeholders, for a design with n rows and d columns."""
    X, y, beta0 = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("y", n, 1), sp.MatrixSymbol("beta_0", d, 1)
    masks = {name: sp.MatrixSymbol(f"mask_{name}", *law.shape) for name, law in laws.items()}
    initial = with_fractions(_columns(scheme.initial(beta0), scheme, "initial"))
    state = tuple(sp.MatrixSymbol(f"state_{index}", *part.shape) for index, part in enumerate(initial))
    try:
        written = _columns(scheme.update(state, X, y, _ALPHA, masks), scheme, "update")
    except (TypeError, AttributeError, KeyError, sp.ShapeError) as error:
        hint = " Write symbolic.PseudoInverse(A) for A.pinv()." if getattr(error, "name", None) == "pinv" else ""
        raise InputError(
            f"{type(scheme).__name__}.update failed on SymPy matrices, with X of shape ({n}, {d}): {error!r}.{hint}"
        ) from error
    updated = with_fractions(written)
    if updated is not written and _columns(scheme.update(state, X, y, _ALPHA, masks), scheme, "update") != written:
        raise InputError(
            f"{type(scheme).__name__}.update gives another step each time. It is called once, to get a formula, "
            "so name all randomness in masks, as with symbolic.Normal(d, 1)."
        )
    shapes, new_shapes = [part.shape for part in state], [part.shape for part in updated]
    if new_shapes != shapes or shapes[0] != (d, 1):
        raise InputError(f"{type(scheme).__name__}.update turns a state of shapes {shapes} into {new_shapes}.")
    return TracedStep(X, y, _ALPHA, beta0, state, {masks[name]: law for name, law in laws.items()}, initial, updated)


def with_exact_settings(scheme: Scheme) -> Scheme:
    """Return a copy whose floats are fractions, so that `update` does not round as it calculates with them."""
    return with_settings(scheme, _exact_setting)


def _exact_setting(value: object) -> object:
    is_number = (
        math.isfinite(value) if isinstance(value, float) else isinstance(value, str) and _FRACTION.fullmatch(value)
    )
    return exact_number(value, "A setting of the rule") if is_number else value


def with_fractions(state: State) -> State:
    """Return the state with a fraction for each float, or the very same if it has none."""
    meant = {number: _meant(float(number)) for number in subexpressions(state) if isinstance(number, sp.Float)}
    return tuple(part.xreplace(meant) for part in state) if meant else state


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
