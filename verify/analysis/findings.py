"""What an analysis finds, as plain data. A loss is always half the sum of the squared residuals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from verify.agreement import Agreement

from .conventions import StepSize

LEVEL = 0.01
"""The part of the least-squares loss, and of the initial coefficient error, that counts as small."""


@dataclass(frozen=True)
class ReferenceLoss:
    """The loss that excess losses are parts of: that of least squares, unless that is zero."""

    loss: float
    name: Literal["the least-squares loss", "the loss of the fit", "the initial loss"]
    level: float = LEVEL
    """The part of it under which the transient counts as over."""


@dataclass(frozen=True)
class Duration:
    steps: int
    epochs: float
    mean_only: bool
    """Whether only the average over runs was followed, which makes the count a lower bound."""


@dataclass(frozen=True)
class StepForecast:
    """What one step size does. An unstable one has no floor and no durations."""

    step: StepSize
    rows_per_step: float
    stable: bool
    noise_floor: float | None = None
    """The limit of E|X e|^2 / 2, for the distance e from the fit."""
    noise_floor_share: float | None = None
    """The same as a part of the yardstick."""
    coefficient_noise: float | None = None
    """The limit of the root mean square of |e|, as a part of |e| at the start."""
    loss: Duration | None = None
    """Until the transient's excess loss is under the yardstick's level."""
    coefficients: Duration | None = None
    """Until the transient's coefficient error is under 1% of the initial one."""


@dataclass(frozen=True)
class Course:
    """The exact excess loss on the way to the floor, or only that of the average over runs."""

    k: Sequence[int]
    excess_loss: Sequence[float]
    mean_only: bool


@dataclass(frozen=True)
class ThresholdCause:
    """What sets the threshold."""

    rows: dict[int, float]
    """The share of each row that has more than 5%, by its place in the user's table."""
    max_step_without_rows: StepSize | None
    column: str
    column_share: float


@dataclass(frozen=True)
class Standardized:
    """What standardising the features would give, at the step that is then recommended."""

    matters: bool
    max_step: StepSize
    condition_number: float
    plan: StepForecast


@dataclass(frozen=True)
class Simulated:
    """A simulation against the exact moments, with the excess loss at each recorded step."""

    verdict: Agreement
    reason: str
    false_alarm: float
    runs: int
    step: StepSize
    k: Sequence[int]
    exact: Sequence[float]
    estimate: Sequence[float]
    standard_error: Sequence[float]
    agrees_until: int
    """The last recorded step up to which all agree, or 0."""
    reached: bool
    """Whether it ran for as long as the loss needs to settle."""


@dataclass(frozen=True)
class Noise:
    """A simulated excess loss, as a part of the yardstick."""

    share: float
    standard_error: float

    def is_clearly_above(self, other: Noise) -> bool:
        """Whether it is a fifth above the other, and by more than chance would make it."""
        margin = max(0.2 * other.share, 2.5 * math.hypot(self.standard_error, other.standard_error))
        return math.isinf(self.share) or self.share - other.share > margin


@dataclass(frozen=True)
class Shuffled:
    """The noise of runs that start at the fit, after whole epochs, under each way of making batches."""

    batch_size: int
    last_batch_size: int
    """0 if the batches divide the rows."""
    epochs: int
    runs: int
    independent: Noise
    last_batch: dict[str, Noise]
    """For shuffled epochs whose short last batch is summed ("sum"), averaged ("mean") or left out ("drop")."""
    last_batch_warning: bool
    settled: bool
    """Whether the independent batches came near their floor in that time."""


@dataclass(frozen=True, repr=False)
class Findings:
    target: str
    rows: int
    features: Sequence[str]
    scheme: str
    standardize: bool
    coefficients: dict[str, float]
    """The fit that the iterates approach."""
    coefficients_in_original_units: dict[str, float]
    least_squares_coefficients: dict[str, float]
    distance_from_least_squares: float
    """As a part of the length of the least-squares coefficients."""
    least_squares_loss: float
    loss_of_fit: float
    yardstick: ReferenceLoss
    rank: int
    dependence: Sequence[str]
    """Why the rank is less than the number of coefficients, in words."""
    condition_number: float
    """Of the Gram matrix on its range."""
    max_step: StepSize
    mean_max_step: StepSize
    thesis_max_steps: dict[str, StepSize | None]
    """The largest step under each of the thesis's conditions, or None if the data meet it at no step."""
    cause: ThresholdCause | None
    recommended_step: StepSize
    recommended_by: Literal["threshold", "noise floor"]
    recommended: StepForecast
    given: StepForecast | None
    """For the user's own step size."""
    course: Course
    by_step_size: Sequence[StepForecast]
    by_batch_size: Sequence[tuple[StepSize, StepForecast]]
    """The threshold, and the plan at the recommended step, for other batch sizes."""
    standardized: Standardized | None
    averaging_constant: float | None
    """The limit of k times the excess loss of the averaged iterates, as a part of the yardstick."""
    simulation: Simulated | None
    shuffled: Shuffled | None
    place_word: str
    left_out_columns: dict[str, str]
    left_out_rows: int
    left_out_row_places: Sequence[int]
    notes: Sequence[str]
    unanswered: Sequence[str]
    """Why figures that are None could not be had."""
    seed: int

    @property
    def plan(self) -> StepForecast:
        """The plan for the user's step size if that is stable, or else for the recommended one."""
        return self.given if self.given and self.given.stable else self.recommended
