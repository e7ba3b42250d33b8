"""What an analysis finds, as plain data. A loss is always half the (weighted) sum of the squared residuals.

A field that ends in `_error` is a standard error, and is 0 for an exact figure.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from verify.agreement import Agreement

from .conventions import Convention, Library, StepSize

LEVEL = 0.01
"""The part of the least-squares loss, and of the initial coefficient error, that counts as small."""

StepRule = Literal["threshold", "noise floor", "fewest epochs"]


@dataclass(frozen=True)
class ReferenceLoss:
    """The loss of which excess losses are given as parts: that of least squares, unless that is zero."""

    loss: float
    kind: Literal["least squares", "fit", "start"]
    level: float = LEVEL
    """The part of it under which the transient counts as over."""


@dataclass(frozen=True)
class Duration:
    """How long training takes until an error has settled."""

    steps: int
    epochs: float
    mean_only: bool
    """Whether only the average over runs was followed, which makes the count a lower bound."""
    steps_error: float = 0
    extrapolated: bool = False
    """Whether the count lies past the end of the runs that it is estimated from."""


@dataclass(frozen=True)
class Float32Stall:
    """A coefficient whose updates are lost to rounding in float32 before it reaches the fit."""

    coefficient: str
    near: float
    """The value at which it stops."""
    in_place_of: float
    loss: float
    """The loss at which training then stays, or more."""
    mse: float


@dataclass(frozen=True)
class StepForecast:
    """What training with one step size does. An unstable one has no floor and no durations."""

    step: StepSize
    rows_per_step: float
    stable: bool
    noise_floor: float | None = None
    """The limit of E|X e|^2 / 2, for the distance e from the fit."""
    noise_floor_share: float | None = None
    """The same as a part of the reference loss."""
    coefficient_noise: float | None = None
    """The limit of the root mean square of |e|, as a part of |e| at the start."""
    loss: Duration | None = None
    """Until the transient's excess loss is under the reference's level."""
    coefficients: Duration | None = None
    """Until the transient's coefficient error is under 1% of the initial one."""
    noise_floor_share_error: float = 0


@dataclass(frozen=True)
class TrainingOutcome:
    """The mean squared error and R² to expect on the training rows after a number of epochs."""

    epochs: int
    steps: int
    mse: float
    r2: float | None
    """None if the target is constant."""
    mse_error: float = 0


@dataclass(frozen=True)
class LossCurve:
    """The expected excess loss on the way to the floor, or only that of the average over runs."""

    k: Sequence[int]
    excess_loss: Sequence[float]
    mean_only: bool


@dataclass(frozen=True)
class ThresholdCause:
    """The rows and the column that weigh most in the direction that turns unstable at the threshold."""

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
class SimulationCheck:
    """Simulated runs set against the computed moments, with the excess loss at each recorded step."""

    verdict: Agreement
    reason: str
    false_alarm: float | None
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
class NoiseFloor:
    """The excess loss that remains for ever, as a part of the reference loss. It is infinite if runs diverge."""

    share: float
    standard_error: float = 0


@dataclass(frozen=True)
class ShufflingComparison:
    """What a step that was chosen for independent batches does if the batches come from shuffled epochs."""

    batch_size: int
    last_batch_size: int
    """0 if the batches divide the rows."""
    independent: NoiseFloor
    last_batch: dict[str, NoiseFloor]
    """For shuffled epochs whose short last batch is summed ("sum"), averaged ("mean") or left out ("drop")."""
    last_batch_warning: bool
    """Whether averaging the short last batch, as a DataLoader with a mean loss does, spoils the step."""
    safe_step: StepSize | None = None
    """The step to take then."""
    safe_outcome: TrainingOutcome | None = None


@dataclass(frozen=True)
class StepVerdict:
    """Whether a step size works on the features as they were given, and what comes of it."""

    step: float
    """In the user's convention."""
    answer: Literal["works", "diverges", "noisy", "slow", "stalls", "stops early"]
    outcome: TrainingOutcome | None
    """Once the loss has settled, or after as many epochs as one would wait."""
    settles_after: Duration | None
    float32_stall: Float32Stall | None
    default_stop: TrainingOutcome | None
    """Where SGDRegressor's default `tol` ends the fit."""


@dataclass(frozen=True)
class TrainingRecipe:
    """One way to train that can be followed as it stands, and what it gives."""

    standardize: bool
    start: Literal["zero", "intercept at the mean", "nn.Linear"]
    intercept_start: float
    step: float
    """In the user's convention, as it is printed."""
    is_given: bool
    """Whether the step is the user's own."""
    outcome: TrainingOutcome
    settles_after: Duration
    """Later than the outcome only if that is too long to wait for."""
    noise_floor: NoiseFloor | None
    max_step: float
    max_step_error: float
    fit_mse: float
    """That of the fit which the iterates approach, on the features as the recipe prepares them."""
    float32_stall: Float32Stall | None
    shuffled: ShufflingComparison | None
    course: LossCurve
    reference_loss: ReferenceLoss
    code: str | None
    """For a library: the program, given the features X and the target y as arrays, and the weights w if any."""


@dataclass(frozen=True, repr=False)
class AnalysisFindings:
    """All that `analyze` finds. Apart from `recipe` and `standardized`, it holds for the features as asked for."""

    target: str
    rows: int
    features: Sequence[str]
    weights: str | None
    """The name of the sample weights."""
    scheme: str
    convention: Convention
    like: Library | None
    standardize: bool
    verdict: StepVerdict | None
    """On the user's step size."""
    default_verdict: StepVerdict | None
    """On the library's default step size, if the user gave none."""
    recipe: TrainingRecipe
    coefficients: dict[str, float]
    """The fit that the iterates approach."""
    coefficients_in_original_units: dict[str, float]
    least_squares_coefficients: dict[str, float]
    distance_from_least_squares: float
    """As a part of the length of the least-squares coefficients."""
    least_squares_loss: float
    least_squares_mse: float
    least_squares_r2: float | None
    loss_of_fit: float
    reference_loss: ReferenceLoss
    rank: int
    dependence: Sequence[str]
    """Why the rank is less than the number of coefficients, in words."""
    condition_number: float
    """Of the Gram matrix on its range."""
    max_step: StepSize
    max_step_error: StepSize
    mean_max_step: StepSize | None
    thesis_max_steps: dict[str, StepSize | None]
    """The largest step under each of the thesis's conditions, or None if the data meet it at no step."""
    cause: ThresholdCause | None
    recommended_step: StepSize
    recommended_step_error: StepSize
    recommended_by: StepRule
    recommended: StepForecast
    given: StepForecast | None
    """For the user's own step size."""
    float32_stall: Float32Stall | None
    """At the step of `plan`."""
    course: LossCurve
    by_step_size: Sequence[StepForecast]
    by_batch_size: Sequence[tuple[StepSize, StepForecast]]
    """The threshold, and the forecast at the recommended step, for other batch sizes."""
    standardized: Standardized | None
    averaging_constant: float | None
    """The limit of k times the excess loss of the averaged iterates, as a part of the reference loss."""
    sampled_epochs: int | None
    """From how many epochs' maps the figures are estimated: 0 if from all there are, None without shuffling."""
    simulation: SimulationCheck | None
    shuffled: ShufflingComparison | None
    place_word: str
    left_out_columns: dict[str, str]
    left_out_rows: int
    left_out_row_places: Sequence[int]
    indicators: dict[str, list[str]]
    sentinels: dict[str, dict[float, int]]
    notes: Sequence[str]
    """What was left out, changed or found suspicious."""
    warnings: Sequence[str]
    """The notes that cast doubt on the fit."""
    unanswered: Sequence[str]
    """Why figures that are None could not be had."""
    seed: int

    @property
    def plan(self) -> StepForecast:
        """The forecast for the user's step size if that is stable, or else for the recommended one."""
        return self.given if self.given and self.given.stable else self.recommended
