"""The moments of one run, as a claim sees them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

from .domains import whole_sum
from .errors import ClaimError
from .functions import Functions
from .recording import Recorder
from .terms import ONE, Moment, RunArguments, Term
from .values import Operand, Value


@dataclass(frozen=True)
class RunDescription:
    """The arguments of a run. A schedule that branches on k is no single term, so it is listed step by step."""

    arguments: RunArguments
    vectors: tuple[tuple[str, Value, int], ...]
    """The response and the start by name, each with the axis of X that it must fit."""
    scheme_at: Callable[[int], Term] | None = None
    alpha_at: Callable[[int], Term] | None = None


class MomentsOf(Functions):
    """The moments of e_k = beta_k - target, with r = y - X target. A step is a whole number, such as c.k + 1."""

    @abstractmethod
    def _described(self, name: Moment | None) -> RunDescription: ...

    def _run(self, name: Moment | None, steps: Term = ONE) -> RunArguments:
        run = self._described(name)
        design = Value(self._recorder, run.arguments.X)
        # A threshold needs neither, so it may be asked of a design that they do not fit.
        for role, vector, axis in run.vectors if name else ():
            if not self._recorder.same_shape(vector.term.shape, design.term.shape[axis : axis + 1]):
                raise ClaimError(
                    f"{role} is {vector.described}, but X is {design.described}. Give c.moments its {role}."
                )
        listed = {
            part: Term("steps", tuple(at(k) for k in self._unrolled(steps) or [0]))
            for part, at in (("scheme", run.scheme_at), ("alpha", run.alpha_at))
            if at is not None
        }
        return replace(run.arguments, **listed)

    def _moment(self, name: Moment, axes: str, *arguments: Term, steps: Term = ONE) -> Value:
        run = self._run(name, steps)
        sizes = dict(zip("nd", run.X.shape, strict=True))
        return self._value(name, run.term, *arguments, shape=tuple(sizes[axis] for axis in axes))

    def _at(self, name: Moment, axes: str, k: Operand) -> Value:
        if self.array(k).shape:
            raise ClaimError(f"{name} takes a step, such as c.k; got {self.array(k).described}.")
        step = whole_sum((1, self.array(k).as_whole("A step")))
        return self._moment(name, axes, step, steps=step)

    @property
    def target(self) -> Value:
        """What the iterates approach; over the noise, its mean."""
        return self._moment("target", "d")

    @property
    def target_covariance(self) -> Value:
        """The covariance of the target, which is zero given y."""
        return self._moment("target_covariance", "dd")

    def mean(self, k: Operand) -> Value:
        """E[e_k]."""
        return self._at("mean", "d", k)

    def second_moment(self, k: Operand) -> Value:
        """E[e_k e_k^T]."""
        return self._at("second_moment", "dd", k)

    def cross_moment(self, k: Operand) -> Value:
        """E[e_k r^T]."""
        return self._at("cross_moment", "dn", k)

    def covariance(self, k: Operand) -> Value:
        """Cov(beta_k)."""
        return self._at("covariance", "dd", k)

    def expected_norm(self, k: Operand) -> Value:
        """E|e_k|, which lies between |E e_k| and the root of E|e_k|^2."""
        return self._at("expected_norm", "", k)

    def excess_loss(self, k: Operand) -> Value:
        """E|X e_k|^2 / 2, which is the loss above its minimum when the target is least squares."""
        X = Value(self._recorder, self._described("second_moment").arguments.X)
        return self.trace(X.T @ X @ self.second_moment(k)) / 2

    def fixed_point(self) -> Value:
        """The second moment that a step leaves unchanged, whether or not the iterates approach it."""
        return self._moment("fixed_point", "dd")

    def limit(self) -> Value:
        """The limit of the second moment, which exists only below the threshold."""
        return self._moment("limit", "dd")

    def scaled_limit(self) -> Value:
        """The limit of k times the second moment of an averaged scheme."""
        return self._moment("scaled_limit", "dd")

    def operator(self, matrix: Operand) -> Value:
        """The linear part of the map that takes one second moment to the next, applied to a symmetric matrix."""
        given, run = self._square(matrix, "operator"), self._run("operator")
        if self._recorder.same_shape(given.term.shape[:1], run.X.shape[1:]):
            return self._value("operator", run.term, given.term, shape=given.term.shape)
        raise ClaimError(f"operator needs a matrix with a row for each column of X; got {given.described}.")

    def threshold(self) -> Value:
        """The step size below which the second moment converges from every start."""
        run = self._run(None)
        return self._value("threshold", run.X, run.scheme)


class Run(MomentsOf):
    """The moments of a run that `Context.moments` describes."""

    def __init__(self, recorder: Recorder, description: RunDescription) -> None:
        super().__init__(recorder)
        self._description = description

    def _described(self, name: Moment | None) -> RunDescription:
        return self._description
