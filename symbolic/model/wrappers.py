"""Changes that fit around any scheme: input dropout, weight decay, momentum and averaging."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from .errors import InputError
from .fields import with_fields
from .laws import BernoulliEntries, Law, UnitRows, keep_probabilities
from .numbers import Numbers, positive_number, whole_number
from .scheme import Masks, Scheme, State
from .schemes import FixedBatch, GradientDescent, OnePass

_BETA = sp.MatrixSymbol("beta", 1, 1)


@dataclass(frozen=True)
class Wrapper(Scheme):
    """A rule that is built on the steps of another scheme."""

    scheme: Scheme

    def __post_init__(self) -> None:
        name = type(self).__name__
        if not isinstance(self.scheme, Scheme):
            raise InputError(f"{name} goes around a scheme, as in {name}(Minibatch(0.5), ...); got {self.scheme!r}.")
        if isinstance(self.scheme, Averaged):
            raise InputError(f"Averaged must be outermost: write Averaged({name}(...)).")

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return self.scheme.masks(n, d)

    def initial(self, beta0: sp.MatrixExpr) -> State:
        return self.scheme.initial(beta0)

    def for_design(self, X: Numbers) -> Scheme:
        return self._around(self.scheme.for_design(X))

    def at(self, k: int) -> Scheme:
        return self._around(self.scheme.at(k))

    @property
    def steady(self) -> Scheme:
        return self._around(self.scheme.steady)

    def _around(self, scheme: Scheme) -> Scheme:
        return self if scheme is self.scheme else with_fields(self, scheme=scheme)


@dataclass(frozen=True)
class InputDropout(Wrapper):
    """Keep each entry of a step's rows with probability p, or p[j] in column j, and divide it by that probability.

    This is torch.nn.Dropout(1 - p) on the inputs. A row that a batch holds twice gets two masks.
    """

    p: sp.Expr | Numbers

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.scheme, Wrapper):
            name = type(self.scheme).__name__
            order = "multiply the probabilities" if name == "InputDropout" else f"write {name}(InputDropout(...), ...)"
            raise InputError(f"InputDropout goes directly around the sampling of rows, not around {name}: {order}.")
        object.__setattr__(self, "p", keep_probabilities(self.p))

    def masks(self, n: int, d: int) -> dict[str, Law]:
        sampling = self.scheme
        if type(sampling) is OnePass:
            return {**sampling.masks(n, d), "inputs": BernoulliEntries(sampling.size, d, self.p)}
        if type(sampling) is FixedBatch and sampling.replace:
            return {"Z": UnitRows(sampling.size, n), "inputs": BernoulliEntries(sampling.size, d, self.p)}
        if "inputs" in (laws := sampling.masks(n, d)):
            raise InputError(f'InputDropout calls its mask "inputs", and so does {sampling}. Rename that one.')
        return {**laws, "inputs": BernoulliEntries(n, d, self.p)}

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        sampling = self.scheme
        if type(sampling) is OnePass or (type(sampling) is FixedBatch and sampling.replace):
            # These form their batch as Z X, and the mask falls on that.
            alpha = alpha / X.rows if type(sampling) is OnePass else alpha
            sampling, X, y = GradientDescent(), masks["Z"] @ X, masks["Z"] @ y
        kept = sp.HadamardProduct(masks["inputs"], X)
        scale = sp.DiagMatrix(sp.ImmutableMatrix(1 / self.p.exact)) if isinstance(self.p, Numbers) else 1 / self.p
        return sampling.update(state, kept * scale, y, alpha, masks)


@dataclass(frozen=True)
class WeightDecay(Wrapper):
    """Also subtract alpha * decay * beta at every step.

    Momentum(WeightDecay(...)) is what PyTorch does; WeightDecay(Momentum(...)) keeps the decay out of the velocity.
    """

    decay: sp.Expr

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "decay", positive_number(self.decay, "decay", or_zero=True))

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        stepped, *rest = self.scheme.update(state, X, y, alpha, masks)
        return (stepped - alpha * self.decay * state[0], *rest)


@dataclass(frozen=True)
class Momentum(Wrapper):
    """Momentum in PyTorch's convention, for the gradient g that the inner scheme subtracts at alpha = 1.

    The velocity v starts at 0 and becomes momentum * v + g. Then beta falls by alpha * v (heavy ball), or by
    alpha * (g + momentum * v) (Nesterov).
    """

    momentum: sp.Expr
    nesterov: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        momentum = positive_number(self.momentum, "momentum", or_zero=True)
        if momentum.p >= momentum.q if momentum.is_Rational else (momentum - 1).is_nonnegative:
            raise InputError(f"momentum must lie in [0, 1); got {self.momentum}.")
        if len(self.scheme.initial(_BETA)) != 1:
            raise InputError(f"Momentum goes around a rule whose state is beta alone; {self.scheme} has more.")
        object.__setattr__(self, "momentum", momentum)

    def initial(self, beta0: sp.MatrixExpr) -> State:
        return (beta0, sp.ZeroMatrix(*beta0.shape))

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        beta, velocity = state
        gradient = beta - self.scheme.update((beta,), X, y, sp.S.One, masks)[0]
        velocity = self.momentum * velocity + gradient
        direction = gradient + self.momentum * velocity if self.nesterov else velocity
        return (beta - alpha * direction, velocity)


@dataclass(frozen=True)
class RunningAverage(Wrapper):
    """One step of Averaged: the average, which comes first in the state, moves by `weight` towards the new iterate."""

    weight: sp.Expr

    def initial(self, beta0: sp.MatrixExpr) -> State:
        return (beta0, *self.scheme.initial(beta0))

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        stepped = self.scheme.update(state[1:], X, y, alpha, masks)
        return ((1 - self.weight) * state[0] + self.weight * stepped[0], *stepped)


@dataclass(frozen=True)
class Averaged(Wrapper):
    """Report the mean of beta_start, ..., beta_k in place of beta_k, and beta_k itself until k = start.

    start = 0 is Ruppert–Polyak averaging; a later start is tail averaging.
    """

    start: int | sp.Expr = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "start", whole_number(self.start, "start"))

    def initial(self, beta0: sp.MatrixExpr) -> State:
        return self.at(0).initial(beta0)

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        raise InputError("The step of Averaged depends on k. Ask for one step with .at(k).")

    def at(self, k: int) -> Scheme:
        return RunningAverage(self.scheme.at(k), sp.Rational(1, max(1, k + 2 - self.start)))

    @property
    def steady(self) -> Scheme:
        return self.scheme.steady
