"""The moments of one run, as a claim sees them."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from .arithmetic import ClaimArithmetic, Question
from .errors import ClaimError
from .functions import Functions


class MomentsOf(Functions):
    """With e_k = beta_k - target and r = y - X target. Each takes the step k as a whole number, such as c.k + 1."""

    @property
    @abstractmethod
    def _question(self) -> Question: ...

    def _moment(self, name: str, *arguments: Any) -> Any:
        return self._wrap(self._arithmetic.moment(self._question, name, *arguments))

    def _at(self, name: str, k: Any) -> Any:
        if self.array(k).shape:
            raise ClaimError(f"{name} takes a step, such as c.k; got {self.array(k).described}.")
        return self._moment(name, self.array(k).as_index)

    @property
    def target(self) -> Any:
        """What the iterates approach; over the noise, its mean."""
        return self._moment("target")

    @property
    def target_covariance(self) -> Any:
        return self._moment("target_covariance")

    def mean(self, k: Any) -> Any:
        """E[e_k]."""
        return self._at("mean", k)

    def second_moment(self, k: Any) -> Any:
        """E[e_k e_k^T]."""
        return self._at("second_moment", k)

    def cross_moment(self, k: Any) -> Any:
        """E[e_k r^T]."""
        return self._at("cross_moment", k)

    def covariance(self, k: Any) -> Any:
        """Cov(beta_k)."""
        return self._at("covariance", k)

    def excess_loss(self, k: Any) -> Any:
        """E|X e_k|^2 / 2, which is the loss above its minimum when the target is least squares."""
        X = self._wrap(self._question.X)
        return self.trace(X.T @ X @ self.second_moment(k)) / 2

    def fixed_point(self) -> Any:
        """The second moment that a step leaves unchanged, whether or not the iterates approach it."""
        return self._moment("fixed_point")

    def limit(self) -> Any:
        """The limit of the second moment, which exists only below the threshold."""
        return self._moment("limit")

    def scaled_limit(self) -> Any:
        """The limit of k times the second moment of an averaged scheme."""
        return self._moment("scaled_limit")

    def operator(self, matrix: Any) -> Any:
        """The linear part of the map that takes one second moment to the next, applied to a symmetric matrix."""
        return self._moment("operator", self._square(matrix, "operator"))

    def threshold(self) -> Any:
        """The step size below which the second moment converges from every start."""
        return self._wrap(self._arithmetic.threshold(self._question.X, self._question.scheme))


class Run(MomentsOf):
    """The moments of a run that `Context.moments` describes."""

    def __init__(self, arithmetic: ClaimArithmetic, question: Question) -> None:
        super().__init__(arithmetic)
        self._asked = question

    @property
    def _question(self) -> Question:
        return self._asked
