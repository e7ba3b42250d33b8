"""The `c` that a claim's functions receive: its variables, its moments, and functions of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from typing import TypeAlias, cast

from symbolic.model import GradientDescent, Scheme

from .domains import START_FACTOR, Domain, Kind, whole_sum
from .errors import ClaimError, NeedsUnrolling
from .functions import Indexed, Size
from .moments import MomentsOf, Run, RunDescription
from .recording import Recorder
from .templates import scheme_term
from .terms import Moment, RunArguments, Term
from .values import Operand, Relation, Value

SchemeArgument: TypeAlias = "Scheme | type[Scheme] | Callable[[Value], Scheme]"
"""A scheme, a class that is given c.p, or a function of k that returns a scheme."""

NO_SCHEME = "The claim uses moments but has no scheme. Add one, as in Claim(..., scheme=Minibatch)."


@dataclass(frozen=True)
class Setting:
    """What a claim says about its own run. `scheme` may also be a function of the context, or a traced scheme."""

    scheme: object = None
    noise: bool = False
    random_start: bool = False


class Context(MomentsOf):
    """The variables and functions of a claim. It is about every value of each variable that it uses."""

    def __init__(self, setting: Setting, recorder: Recorder) -> None:
        super().__init__(recorder)
        self._setting = setting
        self.noise = setting.noise
        self.named_schemes: dict[Term, None] = {}
        self.asked_without_scheme: set[Moment | None] = set()
        self.place_without_scheme = ""

    def _variable(self, name: str, kind: Kind, *sizes: Size) -> Value:
        if len(sizes) > 2:
            raise ClaimError(f"A variable is a number, a vector or a matrix; {name} has {len(sizes)} sizes.")
        axes = tuple(map(self._axis, sizes))
        self._recorder.declare(name, Domain(kind, axes))
        shape = axes * 2 if kind == "mask" else axes
        return Value(self._recorder, self._recorder.term("variable", shape=shape, data=name))

    def real(self, name: str, *sizes: Size) -> Value:
        """Any number; with one size, such as "n", any vector; with two, any matrix."""
        return self._variable(name, "real", *sizes)

    def positive(self, name: str, *sizes: Size) -> Value:
        """Any positive number, or array of them."""
        return self._variable(name, "positive", *sizes)

    def probability(self, name: str, *sizes: Size) -> Value:
        """Any number strictly between 0 and 1, or array of them."""
        return self._variable(name, "probability", *sizes)

    def integer(self, name: str, low: Value | int = 0, high: Value | int | None = None) -> Value:
        """Any whole number from low to high, both included. It is also the size of this name."""
        first, last = (
            None if end is None else whole_sum((1, self.array(end).as_whole("The end of a range")))
            for end in (low, high)
        )
        self._recorder.declare(name, Domain("integer", low=first, high=last))
        return Value(self._recorder, self._recorder.term("variable", data=name, whole=True))

    def mask(self, name: str, size: Size, step: Value | int | None = None) -> Value:
        """Any diagonal matrix of zeros and ones: one draw of a mask. Each `step` has a draw of its own."""
        if step is None:
            return self._variable(name, "mask", size)
        axis, at = self._axis(size), whole_sum((1, self.array(step).as_whole("A step")))
        self._recorder.declare(name, Domain("masks", (axis,)))
        return Value(self._recorder, self._recorder.term("draw", at, shape=(axis, axis), data=name))

    def size(self, name: str) -> Value:
        """The size that has this name."""
        return Value(self._recorder, self._axis(name))

    def expect(self, function: Indexed, size: Size, p: Operand | None = None) -> Value:
        """The mean of function(D), for a diagonal D of independent Bernoulli(p) entries; p defaults to c.p."""
        return self._expect(function, size, self.p if p is None else p)

    @cached_property
    def n(self) -> Value:
        """The number of rows."""
        return self.size("n")

    @cached_property
    def d(self) -> Value:
        """The number of columns."""
        return self.size("d")

    @cached_property
    def k(self) -> Value:
        """Any step from 0 on."""
        return self.integer("k")

    @cached_property
    def X(self) -> Value:
        """The design."""
        return self.real("X", "n", "d")

    @cached_property
    def y(self) -> Value:
        """The response, where it is given."""
        if self.noise:
            raise ClaimError("With noise=True, y is random. Use c.beta_star, or drop noise=True.")
        return self.real("y", self.X.shape[0])

    @cached_property
    def beta_star(self) -> Value:
        """The coefficients of y = X beta_star + noise."""
        return self.real("beta_star", "d")

    @cached_property
    def beta0(self) -> Value:
        """The start, or its mean."""
        return self.real("beta0", "d")

    @cached_property
    def start_covariance(self) -> Value:
        """The covariance of the start, which is zero unless the claim has random_start=True."""
        if not self._setting.random_start:
            return self._value("zero", shape=self.I.term.shape)
        factor = self.real(START_FACTOR, "d", "d")
        return factor @ factor.T

    @cached_property
    def alpha(self) -> Value:
        """Any step size."""
        return self.positive("alpha")

    @cached_property
    def p(self) -> Value:
        """Any probability of keeping."""
        return self.probability("p")

    @cached_property
    def I(self) -> Value:  # noqa: E743
        """The d-by-d identity."""
        return self.identity("d")

    @cached_property
    def G(self) -> Value:
        """The Gram matrix X^T X."""
        return self.X.T @ self.X

    @cached_property
    def full_rank(self) -> Relation:
        """The hypothesis that G is invertible."""
        return self.min_eigenvalue(self.G) > 0

    @cached_property
    def residual(self) -> Value:
        """y - X target."""
        return self.let("r", self.y - self.X @ self.target)

    @cached_property
    def scheme(self) -> SchemeArgument:
        """The claim's scheme."""
        given = self._setting.scheme
        if given is None or isinstance(given, Term):
            raise ClaimError(NO_SCHEME)
        return self._made(given(self) if callable(given) and not isinstance(given, Scheme | type) else given)

    def _made(self, scheme: object) -> SchemeArgument:
        """Return an instance for a class, which is given c.p if it needs an argument."""
        if isinstance(scheme, type):
            needs_p = any(one.name == "p" or one.default is one.empty for one in signature(scheme).parameters.values())
            scheme = scheme(self.p) if needs_p else scheme()
        return cast(SchemeArgument, scheme)

    def moments(
        self,
        scheme: SchemeArgument | None = None,
        alpha: Operand | Indexed | None = None,
        *,
        X: Operand | None = None,
        y: Operand | None = None,
        beta0: Operand | None = None,
        sigma: Operand | None = None,
    ) -> Run:
        """The moments with another scheme, step, design, response, start or noise level; the rest is the claim's.

        As in `symbolic.moments`, the scheme and the step may be functions of k.
        """
        rule, scheme_at = self._rule(scheme)
        step, alpha_at = self._scheduled(self.alpha if alpha is None else alpha, self._step_size)
        is_noisy = y is None and (self.noise or sigma is not None)
        design = self._shaped(self.X if X is None else X, "X", 2)
        response = self._shaped((self.beta_star if is_noisy else self.y) if y is None else y, "y", 1)
        start = self._shaped(self.beta0 if beta0 is None else beta0, "beta0", 1)
        given = (("beta_star" if is_noisy else "y", response, int(is_noisy)), ("beta0", start, 1))
        arguments = RunArguments(
            design.term,
            response.term,
            rule,
            step,
            start.term,
            sigma=self._shaped(1 if sigma is None else sigma, "sigma", 0).term if is_noisy else None,
            start_covariance=self.start_covariance.term if self._setting.random_start and beta0 is None else None,
        )
        return Run(self._recorder, RunDescription(arguments, given, scheme_at, alpha_at))

    def _rule(self, scheme: SchemeArgument | None) -> tuple[Term, Callable[[int], Term] | None]:
        own = self._setting.scheme
        if scheme is None and isinstance(own, Term):
            return own, None
        if scheme is None and own is None:
            # Tracing starts again once it has seen which schemes the claim names.
            self.asked_without_scheme.add(None)
            self.place_without_scheme = self._recorder.place()
            return scheme_term(self._recorder, GradientDescent()), None
        made = self.scheme if scheme is None else self._made(scheme)
        term, listed = self._scheduled(made, lambda rule: scheme_term(self._recorder, rule))
        self.named_schemes[term] = None
        return term, listed

    def _step_size(self, alpha: object) -> Term:
        return self._shaped(cast(Operand, alpha), "alpha", 0).term

    def _scheduled(self, given: object, read: Callable[[object], Term]) -> tuple[Term, Callable[[int], Term] | None]:
        """Return the term of a constant or of a schedule, or else how to list the schedule's steps."""
        if not callable(given) or isinstance(given, Scheme):
            return read(given), None
        schedule = given
        try:
            with self._recorder.binding() as k:
                return self._recorder.term("schedule", k, read(schedule(Value(self._recorder, k)))), None
        except (NeedsUnrolling, Exception):  # A mistake shows again below, where k is a number.
            pass

        def at(k: int) -> Term:
            try:
                return read(schedule(self.array(k)))
            except (ClaimError, TypeError):
                return read(schedule(k))

        return Term("steps", (at(0),)), at

    def _described(self, name: Moment | None) -> RunDescription:
        asked = set(self.asked_without_scheme)
        description = self.moments()._described(name)
        if self._setting.scheme is None:
            self.asked_without_scheme = asked | {name}
        return description

    def threshold(self, scheme: SchemeArgument | None = None, *, X: Operand | None = None) -> Value:
        """The step size below which the second moment converges, for the claim's scheme and design or these."""
        return self._value("threshold", self._shaped(self.X if X is None else X, "X", 2).term, self._rule(scheme)[0])
