"""What a trainer may be doing in place of what its author meant."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from symbolic import model as m
from symbolic.model import Floats
from symbolic.model.laws import LastBatch, keep_probabilities

from . import loops
from .orders import DependentDraws, OrderedEpochs, RowOrder
from .starts import ones_column, usual_starts
from .training import Training

_MOST_STEPS_AS_EPOCHS = 2000
_ORDERS: dict[RowOrder, tuple[str, str]] = {
    "unshuffled": ("no shuffling", "it goes through the rows in the table's order, without shuffling"),
    "shuffled once": ("shuffled once", "it shuffles once, and keeps that order in every epoch"),
    "same permutation": (
        "same permutation",
        "it applies the same permutation before every epoch, as scikit-learn's SGDRegressor does "
        '(the scheme "sklearn")',
    ),
}


@dataclass(frozen=True)
class Mistake:
    """A way in which a trainer may depart from the scheme, with the training that it then runs."""

    name: str
    """A short key that stays the same, for programs."""
    words: str
    training: Training
    common: bool = False
    """Whether it has to be ruled out before a trainer is said to agree."""
    is_scale: bool = False
    """Whether only the step's size differs, which matters however little it shows in runs that have settled."""


def mistakes(meant: Training) -> Iterator[Mistake]:
    """Yield the mistakes that can be made in writing this training, apart from those of its start."""
    yield from _scales(meant)
    if isinstance(scheme := meant.scheme, m.Scheme):
        for kind in (_probabilities, _column_dropout, _input_dropout, _sampling, _reuse, _momentum, _loop, _adaptive):
            yield from kind(meant, scheme)
    for shift, word in ((1, "more"), (-1, "fewer")):
        if len(steps := sorted({k and k + shift for k in meant.steps})) == len(meant.steps) and (
            steps[0] or not meant.steps[0]
        ):
            shifted = replace(meant, steps=steps)
            yield Mistake("step count", f"it takes one step {word} than stated", shifted)
    yield from _intercept_moved(meant)


def other_starts(meant: Training) -> Iterator[Mistake]:
    """Yield the training from each usual start, that of nn.Linear first."""
    yield from (Mistake("start", words, replace(meant, start=start)) for words, start in usual_starts(meant.X))
    yield Mistake("start", "it starts at zero", replace(meant, start=np.zeros(meant.X.shape[1])))


def scaled(meant: Training, ratio: float, cause: str = "", common: bool = False) -> Mistake:
    words = f"its step is {ratio:.3g} times the one stated{f' ({cause})' if cause else ''}"
    return Mistake("step scale", words, meant.with_steps_times(ratio), common, is_scale=True)


def _scales(meant: Training) -> Iterator[Mistake]:
    rows = meant.rows_per_step
    yield scaled(meant, 2, "as when the loss lacks its factor 1/2, like torch's MSELoss", common=True)
    yield scaled(meant, 1 / 2, "as when the loss has a factor 1/2 too many", common=True)
    causes = {
        1 / len(meant.X): "as when the loss is divided by the number of all rows",
        1 / rows: "as when the loss is averaged over the batch, not summed",
        2 / rows: "as under torch's MSELoss, which is the mean of the squares, not half their sum",
        rows: "as when the loss is summed over the batch, not averaged",
        rows / 2: "as when the loss is half the sum of the squares, not their mean",
    }
    yield from (scaled(meant, ratio, cause) for ratio, cause in causes.items() if ratio not in (1, 2, 1 / 2))


def _swapped(meant: Training, scheme: m.Scheme, inner: m.Scheme) -> Training:
    return replace(meant, scheme=m.with_innermost(scheme, inner))


def _wrapped(meant: Training, scheme: m.Scheme, wrap: Callable[[m.Scheme], m.Scheme]) -> Training:
    """Return the training with a wrapper around its scheme, but inside any averaging."""
    wrapped = wrap(m.unaveraged(scheme))
    return replace(meant, scheme=replace(scheme, scheme=wrapped) if type(scheme) is m.Averaged else wrapped)


def _floats(p: sp.Expr | m.Numbers) -> Floats:
    return p.floats if isinstance(p, m.Numbers) else np.array(float(p))


def _probabilities(meant: Training, scheme: m.Scheme) -> Iterator[Mistake]:
    sampling = loops.sampling_of(scheme)
    if type(sampling) in (m.Minibatch, m.Dropout, m.SimplifiedDropout, m.DropoutMinibatch, m.InputDropout):
        for field in ("p", "p_rows") if isinstance(sampling, m.DropoutMinibatch) else ("p",):
            p = _floats(getattr(sampling, field))
            if not np.array_equal(other := np.where(p == 1, 1, 1 - p), p):
                swapped = m.with_fields(sampling, **{field: keep_probabilities(other.tolist())})
                words = f"it drops with probability {field}, where the scheme keeps with it"
                yield Mistake("p for 1-p", words, replace(meant, scheme=loops.with_sampling(scheme, swapped)), True)


def _column_dropout(meant: Training, scheme: m.Scheme) -> Iterator[Mistake]:
    inner = m.innermost(scheme)
    if isinstance(inner, m.Dropout | m.DropoutMinibatch) and inner is loops.sampling_of(scheme):
        p = _floats(inner.p)
        words = "it divides what it keeps by p (inverted dropout)"
        yield Mistake("inverted dropout", words, replace(meant, X=meant.X / p), common=True)
        rows = m.Minibatch(inner.p_rows) if isinstance(inner, m.DropoutMinibatch) else m.GradientDescent()
        each, words = _swapped(meant, scheme, m.InputDropout(rows, inner.p)), "it draws a mask of its own for every row"
        yield Mistake("mask per row", words, replace(each, X=meant.X * p))
        words += " and divides what it keeps by p, as torch.nn.Dropout does (inverted dropout)"
        yield Mistake("inverted dropout per row", words, each)
        if (spared := _sparing_intercept(meant.X, p)) is not None:
            each = _swapped(meant, scheme, m.InputDropout(rows, spared))
            yield Mistake("inverted dropout per row", f"{words}, and never drops the intercept", each)
            each = _swapped(meant, scheme, replace(inner, p=spared))
            yield Mistake("intercept kept", "it never drops the intercept", each)
    if isinstance(inner, m.Dropout):
        words = "it masks the gradient but not the prediction"
        yield Mistake("simplified dropout", words, _swapped(meant, scheme, m.SimplifiedDropout(inner.p)))
    if isinstance(inner, m.SimplifiedDropout):
        words = "it masks the prediction as well as the gradient"
        yield Mistake("full dropout", words, _swapped(meant, scheme, m.Dropout(inner.p)))
    if isinstance(inner, m.SimplifiedDropout | m.Minibatch) and isinstance(inner.p, sp.Expr) and inner.p != 1:
        words = "it divides what it keeps by p (inverted dropout), so its step is 1/p times the one stated"
        yield Mistake("inverted dropout", words, meant.with_steps_times(1 / float(inner.p)), common=True)


def _input_dropout(meant: Training, scheme: m.Scheme) -> Iterator[Mistake]:
    if not isinstance(dropout := loops.sampling_of(scheme), m.InputDropout):
        return
    p, without = _floats(dropout.p), replace(meant, scheme=loops.with_sampling(scheme, dropout.scheme))
    yield Mistake("no dropout", "it drops nothing, as a model does after eval()", without, common=True)
    yield Mistake("no rescaling", "it does not divide what it keeps by p", replace(meant, X=meant.X * p), common=True)
    if (spared := _sparing_intercept(meant.X, p)) is not None:
        other = replace(meant, scheme=loops.with_sampling(scheme, replace(dropout, p=spared)))
        yield Mistake("intercept kept", "it never drops the intercept", other)


def _sparing_intercept(X: Floats, p: Floats) -> list[float] | None:
    """Return the probabilities of keeping with 1 for the column of ones, unless that changes nothing."""
    each, ones = np.broadcast_to(p, X.shape[1]).tolist(), ones_column(X)
    return None if ones is None or each[ones] == 1 else [*each[:ones], 1, *each[ones + 1 :]]


def _sampling(meant: Training, scheme: m.Scheme) -> Iterator[Mistake]:
    inner, n = m.innermost(scheme), len(meant.X)
    is_uniform = isinstance(inner, m.Minibatch) and isinstance(inner.p, sp.Expr)
    if not (is_uniform or isinstance(inner, m.FixedBatch | m.ShuffledEpochs)):
        return
    size = max(1, round(meant.rows_per_step))
    if isinstance(inner, m.ShuffledEpochs) and n % size == 0:
        inner = replace(inner, last="sum")
    for name, words, other, is_common in _ways_to_batch(size, n) if size <= n else ():
        # How the order of one epoch follows from that of the last shows too faintly to be ruled out.
        is_faint = isinstance(inner, OrderedEpochs) and type(other) is m.ShuffledEpochs
        if other != inner:
            yield Mistake(name, words, _swapped(meant, scheme, other), is_common and not is_faint)
    if size < n:
        whole = _swapped(meant, scheme, m.GradientDescent()).with_steps_times(size / n)
        yield Mistake("full batch", "it uses all rows in every step", whole)
        if not is_uniform:
            words = "it keeps each row independently, so its batches vary in size"
            yield Mistake("varying batch size", words, _swapped(meant, scheme, m.Minibatch(sp.Rational(size, n))))
        epoch = n // size if isinstance(inner, m.ShuffledEpochs) and inner.last == "drop" else -(-n // size)
        if epoch > 1 and meant.steps[-1] * epoch <= _MOST_STEPS_AS_EPOCHS:
            words = f"`steps` was given in epochs: it counts batches, of which an epoch has {epoch}"
            yield Mistake("step count", words, replace(meant, steps=[k * epoch for k in meant.steps]))


def _ways_to_batch(size: int, n: int) -> Iterator[tuple[str, str, m.Scheme, bool]]:
    """Yield the name and the words of each way, its scheme, and whether it is a common mistake."""
    if size > 1:
        yield "with replacement", "it draws its rows with replacement", m.FixedBatch(size, replace=True), True
    rows = f"{size} different rows" if size > 1 else "a row"
    yield "independent batches", f"it draws {rows} afresh at every step", m.FixedBatch(size), True
    endings: dict[LastBatch, str] = {"sum": ""}
    if n % size:
        endings |= {"mean": ", and averages over a short last batch", "drop": ", and drops a short last batch"}
    for last, ending in endings.items() if size < n else ():
        yield "shuffled epochs", f"it goes through shuffled epochs{ending}", m.ShuffledEpochs(size, last), True
        for order, (name, words) in _ORDERS.items():
            if order != "same permutation" or size == 1:
                yield name, words + ending, OrderedEpochs(size, last, order), order == "unshuffled"


def _reuse(meant: Training, scheme: m.Scheme) -> Iterator[Mistake]:
    laws = scheme.for_design(m.Numbers(meant.X, "X", 2)).masks(*meant.X.shape).values()
    is_fresh = not any(isinstance(law, m.Shuffle | DependentDraws) for law in laws)
    if is_fresh and any(law.diagonal for law in laws) and not m.changes_with_k(m.unaveraged(scheme)):
        words = "it draws its mask or batch once, and reuses it at every step"
        yield Mistake("reused mask", words, _wrapped(meant, scheme, loops.ReusedMasks), common=True)


def _momentum(meant: Training, scheme: m.Scheme) -> Iterator[Mistake]:
    if isinstance(scheme, m.Momentum):
        other = replace(meant, scheme=replace(scheme, nesterov=not scheme.nesterov))
        yield Mistake("momentum", f"its momentum is {'heavy-ball' if scheme.nesterov else 'Nesterov'} momentum", other)
        yield Mistake("momentum", "it has no momentum", replace(meant, scheme=scheme.scheme))
    elif _keeps_only_beta(m.unaveraged(scheme)):
        yield Mistake("momentum", "it has momentum 0.9", _wrapped(meant, scheme, lambda inner: m.Momentum(inner, 0.9)))


def _keeps_only_beta(scheme: m.Scheme) -> bool:
    return len(scheme.initial(sp.MatrixSymbol("beta", 1, 1))) == 1


def _loop(meant: Training, scheme: m.Scheme) -> Iterator[Mistake]:
    if not m.is_built_in(scheme) and not isinstance(m.innermost(scheme), OrderedEpochs):
        return
    words = "it never calls zero_grad(), so each step follows the sum of all gradients so far"
    yield Mistake("no zero_grad", words, _wrapped(meant, scheme, loops.AccumulatedGradients), common=True)
    if (rows := meant.rows_per_step) > 1:
        words = (
            "its loss is broadcast: predictions of shape (rows, 1) meet targets of shape (rows,), or the reverse, "
            "so each is compared with every target of its batch"
        )
        broadcast = _wrapped(meant, scheme, loops.BroadcastLoss)
        yield Mistake("broadcast loss", words, broadcast, common=True)
        yield Mistake("broadcast loss", f"{words}, and all these are summed", broadcast.with_steps_times(rows))


def _adaptive(meant: Training, scheme: m.Scheme) -> Iterator[Mistake]:
    plain = m.unaveraged(scheme)
    plain = plain.scheme if isinstance(plain, m.Momentum) else plain
    if not _keeps_only_beta(plain):
        return
    optimisers = [
        ("Adam", loops.Adam(plain)),
        ("Adam", loops.Adam(plain, decay=sp.Rational(1, 100))),
        ("RMSprop", loops.RootMeanSquare(plain, sp.Rational(99, 100), sp.Rational(1, 100))),
        ("Adagrad", loops.RootMeanSquare(plain, sp.S.One, sp.S.One)),
    ]
    for name, optimiser in optimisers:
        words = f"it uses an adaptive optimiser such as {name}, for which there is no exact answer, and not plain SGD"
        yield Mistake("adaptive optimiser", words, replace(meant, scheme=optimiser, alpha=meant.stated_alpha))


def _intercept_moved(meant: Training) -> Iterator[Mistake]:
    d, ones = meant.X.shape[1], ones_column(meant.X)
    if d > 1 and ones in (0, d - 1):
        words = f"it returns the intercept {'first' if ones else 'last'}, where X has it {'last' if ones else 'first'}"
        order = np.roll(np.arange(d), 1 if ones else -1).tolist()
        yield Mistake("coefficient order", words, replace(meant, returned=order))
