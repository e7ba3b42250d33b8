"""Epochs whose order of rows is not drawn afresh, as under shuffle=False and in scikit-learn."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import sympy as sp

from symbolic import model as m
from symbolic.model.laws import Powers

RowOrder = Literal["unshuffled", "shuffled once", "same permutation"]


@dataclass(frozen=True)
class OrderedEpochs(m.ShuffledEpochs):
    """Epochs in batches of `size` whose order is not drawn afresh. They can be simulated, but have no exact moments.

    "same permutation" applies one random permutation again before every epoch, as scikit-learn does. "shuffled once"
    keeps the first random order, and "unshuffled" that of the table.
    """

    order: RowOrder = "same permutation"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order not in get_args(RowOrder):
            raise m.InputError(f"order must be one of {get_args(RowOrder)}; got {self.order!r}.")

    def masks(self, n: int, d: int) -> dict[str, m.Law]:
        return {"W": _OrderedBatches(m.Shuffle(n, self.size, self.last), self.order)}


@dataclass(frozen=True)
class DependentDraws(m.Law):
    """A mask of the shape that `law` gives it, whose draws at different steps depend on each other."""

    law: m.Law

    @property
    def shape(self) -> tuple[int, int]:
        return self.law.shape

    def moment(self, powers: Powers) -> sp.Expr:
        raise m.NoExactAnswerError("The masks of different steps depend on each other. Use numeric.simulate.")

    def sample(self, rng: np.random.Generator, runs: int) -> m.Floats:
        raise m.InputError("Masks that depend on each other need a scheme that is the same at every step.")


@dataclass(frozen=True)
class _OrderedBatches(DependentDraws):
    law: m.Shuffle
    order: RowOrder

    def draws(self, rng: np.random.Generator, runs: int) -> Iterator[m.Floats]:
        rows = np.tile(np.arange(self.law.size), (runs, 1))
        rows = permutation = rows if self.order == "unshuffled" else rng.permuted(rows, axis=1)
        batches = self.law.batches
        while True:
            for index, (length, weight) in enumerate(batches):
                mask = np.zeros(rows.shape)
                np.put_along_axis(mask, rows[:, index * self.law.count :][:, :length], float(weight), axis=1)
                yield mask
            if self.order == "same permutation":
                rows = np.take_along_axis(rows, permutation, axis=1)
