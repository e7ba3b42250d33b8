"""From the options of `analyze` to the training that they describe."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias, get_args

import sympy as sp

from symbolic import model as m

from .conventions import Convention, Library, factor
from .design import PreparedDesign
from .scheme_names import described, named_scheme, with_decay_times

RealLike: TypeAlias = float | str | Fraction | sp.Expr

DEFAULT_STEPS: dict[Library, float] = {"torch": 1e-3, "sklearn": 1e-2}
"""`lr` of torch.optim.SGD and `eta0` of SGDRegressor."""
_CONVENTIONS: dict[Library, Convention] = {"torch": "torch", "sklearn": "mean"}
_SKLEARN_DECAY = 1e-4
_IN_TORCH = (m.ShuffledEpochs, m.FixedBatch, m.GradientDescent)


@dataclass(frozen=True)
class TrainingOptions:
    """The options of `analyze` that say how the model is trained, as the user gave them."""

    scheme: str | m.Scheme | None
    like: Library | None
    convention: Convention | None
    batch_size: int | None
    dropout: RealLike | None
    momentum: RealLike | None
    nesterov: bool
    weight_decay: RealLike | None
    average: bool


@dataclass(frozen=True)
class TrainingSetup:
    """A checked way of training: a scheme, the convention of its step size, and perhaps the library that runs it."""

    as_written: m.Scheme
    """With the weight decay in the user's convention."""
    convention: Convention
    like: Library | None
    ratio: float
    """A step size in the convention, divided by the same step on the summed loss."""
    description: str

    @classmethod
    def of(cls, options: TrainingOptions, design: PreparedDesign) -> TrainingSetup:
        like, convention = options.like, _convention(options)
        if like == "sklearn":
            _check_for_sklearn(options)
            decay = _SKLEARN_DECAY if options.weight_decay is None else options.weight_decay
            options = replace(options, scheme=m.ShuffledEpochs(1), weight_decay=decay)
        scheme = _wrapped(_sampling(options, convention, design), options)
        rows = m.rows_per_step(m.read_scheme(scheme, design.X), design.n, design.d)
        words = described(scheme, design.n)
        if like == "sklearn":
            penalty = float(scheme.decay) if isinstance(scheme, m.WeightDecay) else 0
            words = f"SGDRegressor(alpha={penalty:g}): shuffled single rows, and a step of eta0 / t^0.25"
        return cls(scheme, convention, like, factor(convention, rows), words)

    @property
    def scheme(self) -> m.Scheme:
        """The scheme on the summed loss."""
        return with_decay_times(self.as_written, self.ratio)

    def on_summed_loss(self, alpha: RealLike) -> float:
        """Return a step size that the user gave as one on the summed loss."""
        if callable(alpha) and not isinstance(alpha, sp.Basic):
            raise m.InputError("analyze takes one constant step size. For a schedule, use numeric.moments.")
        return m.as_float(m.positive_number(alpha, "alpha"), "alpha") / self.ratio


def _convention(options: TrainingOptions) -> Convention:
    like, given = options.like, options.convention
    if like is None:
        return given or "sum"
    if like not in get_args(Library):
        raise m.InputError(f'like must be "torch" or "sklearn"; got {like!r}.')
    if given not in (None, _CONVENTIONS[like]):
        raise m.InputError(f"--like {like} sets the convention, so leave out --convention {given}.")
    return _CONVENTIONS[like]


def _check_for_sklearn(options: TrainingOptions) -> None:
    given = {
        "--scheme": options.scheme is not None,
        "--batch-size": options.batch_size not in (None, 1),
        "--dropout": options.dropout is not None,
        "--momentum": options.momentum is not None,
        "--average": options.average,
    }
    if extra := [name for name, is_given in given.items() if is_given]:
        raise m.InputError(
            f"--like sklearn follows SGDRegressor's last iterate, on shuffled single rows without momentum or dropout. "
            f"Leave out {' and '.join(extra)}, or leave out --like."
        )


def _sampling(options: TrainingOptions, convention: Convention, design: PreparedDesign) -> m.Scheme:
    """Return how a step's rows are drawn and masked."""
    is_torch = options.like == "torch"
    default = "shuffle" if is_torch else "batch"
    scheme = named_scheme(options.scheme or default, design.n, "sum" if convention == "sum" else "mean")
    keep = None
    if isinstance(options.scheme, str) and isinstance(scheme, m.InputDropout):
        keep = scheme.p
        scheme = named_scheme(default, design.n, "mean")
    if options.batch_size is not None and options.like != "sklearn":
        if not isinstance(scheme, m.FixedBatch | m.ShuffledEpochs):
            raise m.InputError(f"--batch-size is for batch, replace and shuffle, not {described(scheme, design.n)}.")
        scheme = replace(scheme, size=options.batch_size)
    if isinstance(scheme, m.ShuffledEpochs) and scheme.last == "mean" and convention != "sum":
        # A DataLoader makes one batch of a table that is smaller than its batch size.
        scheme = replace(scheme, size=min(scheme.size, design.n))
    if is_torch and (type(scheme) not in _IN_TORCH or getattr(scheme, "last", None) == "sum"):
        raise m.InputError(
            f"--like torch goes with the schemes shuffle (mean or drop), batch, replace and descent, not with "
            f"{described(scheme, design.n)}. For that, give --convention torch in its place."
        )
    if options.dropout is not None:
        if keep is not None:
            raise m.InputError("--dropout and --scheme input-dropout say the same. Give one of them.")
        keep = 1 - m.positive_number(options.dropout, "dropout", or_zero=True)
        if keep <= 0:
            raise m.InputError(f"--dropout is the probability of dropping, under 1; got {options.dropout}.")
    if keep is None or keep == 1:
        return scheme
    return m.InputDropout(scheme, [1, *[keep] * (design.d - 1)] if design.has_intercept else keep)


def _wrapped(scheme: m.Scheme, options: TrainingOptions) -> m.Scheme:
    if options.nesterov and options.momentum is None:
        raise m.InputError("--nesterov needs a momentum, as in --momentum 0.9.")
    if options.weight_decay is not None and m.positive_number(options.weight_decay, "weight decay", or_zero=True):
        scheme = m.WeightDecay(scheme, options.weight_decay)
    if options.momentum is not None and m.positive_number(options.momentum, "momentum", or_zero=True):
        scheme = m.Momentum(scheme, options.momentum, options.nesterov)
    return m.Averaged(scheme) if options.average else scheme
