"""What `simulate` and `estimate` return."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

_SHOWN_STEPS = 8
_SHOWN_ENTRIES = 8
_SQUARED_ROUNDING = 1e-28


class _ReadOnlyArrays:
    """A result whose arrays cannot be written to, so that all who share it see the same numbers."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(_ReadOnlyArrays):
    """The sample mean of an expression in masks, with its standard error.

    Both are floats for a scalar expression, and arrays for a matrix. An entry that was infinite in some run, of
    either sign, is inf.
    """

    mean: float | Floats
    se: float | Floats
    runs: int
    seed: int

    def __repr__(self) -> str:
        title = f"Mean ± standard error of {self.runs:,} runs:"
        return title + ("\n" if np.ndim(self.mean) else " ") + _text_table(self._cells())

    def _repr_latex_(self) -> str:
        if np.ndim(self.mean) == 0:
            return f"${_latex_rows(self._cells())}$"
        return rf"$\begin{{bmatrix}}{_latex_rows(self._cells())}\end{{bmatrix}}$"

    def _cells(self) -> list[list[str]]:
        mean, se = np.atleast_2d(self.mean, self.se)
        rows, columns = (_ends(size, _SHOWN_ENTRIES) for size in mean.shape)
        return [["…" if i is None or j is None else _with_error(mean[i, j], se[i, j]) for j in columns] for i in rows]


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(_ReadOnlyArrays):
    """The sample moments of many independent runs of a scheme, with their standard errors.

    All are of the error e = beta - target; r = y - X target is the residual. Row i of each array belongs to step k[i].
    An entry that overflowed is inf.
    """

    k: NDArray[np.int64]
    target: Floats
    """E[target]. Each run is measured from its own target."""
    mean: Floats
    mean_se: Floats
    second_moment: Floats
    second_moment_se: Floats
    cross_moment: Floats | None
    """The mean of e r^T, if it was asked for."""
    cross_moment_se: Floats | None
    squared_error: Floats
    """The mean of |e|^2."""
    squared_error_se: Floats
    excess_loss: Floats
    """The mean of |X e|^2 / 2, which is the loss above the least one if the target is the least-squares fit."""
    excess_loss_se: Floats
    errors: Floats | None
    """e itself, by step and run, if it was asked for. A run that overflowed holds inf or NaN."""
    over_noise: bool
    """Whether each run drew its own y, from a LinearModel."""
    runs: int
    seed: int
    from_least_squares: bool
    """Whether the least-squares fit stands in for the target, as it does when the rule is not affine."""
    diverged_at: int | None
    """The first recorded step at which a run was so far off that a mean or a variance overflowed float64."""

    @property
    def heavy_tailed(self) -> NDArray[np.bool_]:
        """For each recorded step, whether so few runs carry the mean of |e|^2 that it is only a lower estimate.

        Rarer runs, which the sample lacks, may carry far more. That stays so if the few runs then die out too.
        """
        mean, se, runs = self.squared_error, self.squared_error_se, self.runs
        with np.errstate(all="ignore"):
            # (sum x)^2 / sum x^2, which is m if m runs have one value and the others none.
            effective_runs = runs / (1 + (runs - 1) * (se / mean) ** 2)
            died_out = mean <= _SQUARED_ROUNDING * (self.target @ self.target + np.maximum.accumulate(mean))
        few = (effective_runs < min(runs / 10, runs**0.75)) & np.isfinite(se)
        return np.asarray(few | (np.logical_or.accumulate(few) & died_out & np.isfinite(mean)))

    @property
    def diverged(self) -> bool:
        return self.diverged_at is not None

    def __repr__(self) -> str:
        table = _text_table([["k", "E|e|²", "E|Xe|²/2"], *self._cells()])
        return "\n".join([f"{self._title()}, ± standard errors", table, *self._notes()])

    def _repr_latex_(self) -> str:
        head = r"k & \mathbb{E}\|e_k\|^2 & \mathbb{E}\|Xe_k\|^2/2 \\ \hline "
        table = rf"\begin{{array}}{{rrr}}{head}{_latex_rows(self._cells())}\end{{array}}"
        lines = [rf"\text{{{self._title()}}}", table, *(rf"\text{{{note}}}" for note in self._notes())]
        return r"$\begin{array}{l}" + r" \\ ".join(lines) + r"\end{array}$"

    def _title(self) -> str:
        meaning = "over the noise" if self.over_noise else "given y"
        return f"Simulation of {self.runs:,} runs {meaning}"

    def _notes(self) -> list[str]:
        notes = []
        if self.from_least_squares:
            notes.append("No target is known for this scheme, so e is measured from least squares.")
        if self.heavy_tailed[[i for i in _ends(len(self.k), _SHOWN_STEPS) if i is not None]].any():
            notes.append("Where no error is given, rare runs carry the mean: the true one may be far larger.")
        if self.diverged:
            notes.append(f"Diverged: float64 overflowed by step {self.diverged_at}.")
        return notes

    def _cells(self) -> list[list[str]]:
        columns = (self.squared_error, self.squared_error_se), (self.excess_loss, self.excess_loss_se)
        heavy = self.heavy_tailed

        def cells(i: int) -> list[str]:
            return [f"≳ {mean[i]:.2g}" if heavy[i] else _with_error(mean[i], se[i]) for mean, se in columns]

        return [["…"] * 3 if i is None else [str(self.k[i]), *cells(i)] for i in _ends(len(self.k), _SHOWN_STEPS)]


def _ends(count: int, shown: int) -> list[int | None]:
    """Return the indices to show, with None for the gap."""
    return [*range(count)] if count <= shown else [*range(shown // 2), None, *range(count - shown // 2, count)]


def _with_error(mean: float, error: float) -> str:
    return "inf" if np.isinf(mean) else f"{mean:.6g} ± {error:.2g}"


def _text_table(cells: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("   ".join(map(str.rjust, row, widths)) for row in cells)


def _latex(cell: str) -> str:
    words = {"±": r"\pm", "≳": r"\gtrsim", "…": r"\cdots", "inf": r"\infty"}
    return " ".join(words.get(word) or _latex_number(word) for word in cell.split())


def _latex_number(text: str) -> str:
    digits, _, exponent = text.partition("e")
    return rf"{digits} \cdot 10^{{{int(exponent)}}}" if exponent else digits


def _latex_rows(cells: list[list[str]]) -> str:
    return r" \\ ".join(" & ".join(map(_latex, row)) for row in cells)
