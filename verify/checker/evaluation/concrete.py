"""What floats and exact numbers have in common: they work on one instance, in NumPy arrays."""

from __future__ import annotations

import itertools
import operator
from abc import abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from symbolic.model import LimitError, LinearModel, RandomStart
from verify.checker.evaluation.arithmetic import ClaimArithmetic, Question, Raw
from verify.checker.language.errors import ClaimError
from verify.checker.evaluation.instance import SOLUTION, Domain, Instance

MAX_MASK_SIZE = 5
REMEMBERED = 8


class ConcreteArithmetic(ClaimArithmetic):
    """An arithmetic on the values of `instance`. It remembers recent moments, so a walk along k reuses them."""

    instance: Instance

    def __init__(self) -> None:
        self._recent: list[tuple[object, Any]] = []

    def on(self, instance: Instance) -> Self:
        """Turn to another instance."""
        self.instance = instance
        return self

    @abstractmethod
    def read(self, values: NDArray[Any]) -> Raw:
        """Return the values of a variable."""

    @abstractmethod
    def rearranged(self, function: Callable[..., Any], *arrays: Raw) -> Raw:
        """Apply a NumPy function that only moves, drops or adds entries."""

    @abstractmethod
    def plain(self, raw: Raw) -> Any:
        """Return the numbers in a form that the engines read, and that compares with ==."""

    @abstractmethod
    def fractional_power(self, base: Raw, exponent: Raw) -> Raw: ...

    def size(self, axis: str | int) -> int:
        return self.instance.size(axis)

    def variable(self, name: str, domain: Domain) -> Raw:
        value = self.instance.value(name, domain)
        if domain.kind == "integer":
            return int(value)
        return self.read(np.diag(value) if domain.kind == "mask" else value)

    def response(self, X: Raw) -> Raw:
        if self.instance.interpolates:
            return X @ self.variable(SOLUTION, Domain("real", ("d",)))
        return self.variable("y", Domain("real", ("n",)))

    def identity(self, size: int) -> Raw:
        return self.read(np.eye(size, dtype=int))

    def transpose(self, matrix: Raw) -> Raw:
        return self.rearranged(np.transpose, matrix)

    def trace(self, matrix: Raw) -> Raw:
        return self.rearranged(np.trace, matrix)

    def diag(self, matrix: Raw) -> Raw:
        return matrix * self.identity(self.shape(matrix)[0])

    def outer(self, left: Raw, right: Raw) -> Raw:
        return self.entries(left, np.s_[:, None]) * right

    def kronecker(self, left: Raw, right: Raw) -> Raw:
        blocks = self.entries(left, np.s_[:, None, :, None]) * self.entries(right, np.s_[:, None, :])
        return self.rearranged(lambda entries: entries.reshape(len(entries) * entries.shape[1], -1), blocks)

    def entries(self, array: Raw, index: Any) -> Raw:
        return self.rearranged(lambda entries: entries[index], array)

    def stack(self, parts: Any) -> Raw:
        return self.rearranged(lambda *rows: np.array(rows), *parts)

    def power(self, base: Raw, exponent: Raw | int) -> Raw:
        shape = self.shape(base)
        if not isinstance(exponent, int):
            if shape:
                raise ClaimError("A matrix has whole powers only, such as A**2 or A**c.k.")
            return self.fractional_power(base, exponent)
        if exponent < 0:
            return self.power(self.inverse(base) if shape else self.constant(1) / base, -exponent)
        if not shape:
            return base**exponent
        result = self.identity(shape[0])
        for bit in bin(exponent)[2:]:
            result = result @ result @ base if bit == "1" else result @ result
        return result

    def expect(self, function: Callable[[Raw], Raw], axis: str | int, p: Raw) -> Raw:
        # Summing over the draws serves any function of the mask, and shares nothing with the proofs.
        size = self.size(axis)
        if size > MAX_MASK_SIZE:
            raise LimitError(f"c.expect sums over masks of size up to {MAX_MASK_SIZE}; got {size}.")
        weights = [self.power(p, kept) * self.power(self.constant(1) - p, size - kept) for kept in range(size + 1)]
        draws = itertools.product((0, 1), repeat=size)
        return reduce(operator.add, (weights[sum(bits)] * function(self.read(np.diag(bits))) for bits in draws))

    def remembered(self, key: object, compute: Callable[[], Any]) -> Any:
        """Return compute(), or its result from a recent call with an equal key."""
        for known, result in self._recent:
            if known == key:
                return result
        self._recent = [(key, compute()), *self._recent[: REMEMBERED - 1]]
        return self._recent[0][1]

    def solved(self, question: Question, solve: Callable[..., Any]) -> Any:
        """Return solve(X, y, scheme, alpha, beta0) for the question."""
        given = (
            question.X,
            question.response,
            question.sigma,
            question.alpha,
            question.beta0,
            question.start_covariance,
        )
        plain: list[Any] = [part if part is None or callable(part) else self.plain(part) for part in given]
        X, response, sigma, alpha, beta0, covariance = plain

        def compute() -> Any:
            y = response if sigma is None else LinearModel(response, sigma)
            is_random = covariance is not None and np.any(covariance)
            return solve(X, y, question.scheme, alpha, RandomStart(beta0, covariance) if is_random else beta0)

        return self.remembered((solve, plain, question.scheme), compute)
