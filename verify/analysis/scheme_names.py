"""Schemes as they are typed on the command line, and as they are described in words."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy as sp

from reports import number, percent
from symbolic import model as m
from symbolic.model.laws import LastBatch

from .tables.table import counted

DEFAULT_BATCH = 32


class _Spelling(NamedTuple):
    example: str
    arguments: int
    build: Callable[..., m.Scheme]


_NAMED = {
    "batch": _Spelling("batch:32", 1, m.FixedBatch),
    "replace": _Spelling("replace:32", 1, lambda size: m.FixedBatch(size, replace=True)),
    "shuffle": _Spelling("shuffle:32 or shuffle:32,mean (a short last batch: sum, mean or drop)", 2, m.ShuffledEpochs),
    "minibatch": _Spelling("minibatch:0.5", 1, m.Minibatch),
    "input-dropout": _Spelling("input-dropout:0.8", 2, lambda p, size: m.InputDropout(m.FixedBatch(size), p)),
    "dropout": _Spelling("dropout:0.8", 1, m.Dropout),
    "simplified-dropout": _Spelling("simplified-dropout:0.8", 1, m.SimplifiedDropout),
    "dropout-minibatch": _Spelling("dropout-minibatch:0.8,0.5", 2, m.DropoutMinibatch),
    "descent": _Spelling("descent", 0, m.GradientDescent),
    "row": _Spelling("row", 0, m.SingleRow),
    "importance": _Spelling("importance", 0, lambda: m.SingleRow("norm", "unbiased")),
    "kaczmarz": _Spelling("kaczmarz", 0, lambda: m.SingleRow("norm", "norm")),
    "column": _Spelling("column", 0, m.SingleColumn),
    "coordinate": _Spelling("coordinate", 0, lambda: m.SingleColumn("norm", "norm")),
}
_ALIASES = {"gd": "descent", "full": "descent", "gradient-descent": "descent", "simplified": "simplified-dropout"}
_ALIASES |= {"shuffled": "shuffle"}
_ADAPTIVE = {
    name.lower(): name for name in ("Adam", "AdamW", "Adamax", "NAdam", "RAdam", "RMSprop", "Adagrad", "Adadelta")
}
_CLASSIFYING = ("logistic", "log", "log-loss", "bce", "bceloss", "bcewithlogitsloss", "cross-entropy", "crossentropy")
_SQUARED = ("mse", "mseloss", "squared", "squared-error")
_LAST_BATCH = {"sum": "summed", "mean": "averaged", "drop": "left out"}


def named_scheme(given: str | m.Scheme | None, n: int, last: LastBatch = "sum") -> m.Scheme:
    """Return the scheme that a text such as "dropout:0.8" names, for n rows. Its numbers are never evaluated as code.

    `last` is what shuffled epochs do with a short last batch unless the text says so.

    >>> named_scheme("dropout-minibatch:0.8,1/2", 100), named_scheme(None, 20)
    (DropoutMinibatch(p=4/5, p_rows=1/2), FixedBatch(size=20, replace=False))
    """
    if isinstance(given, m.Scheme):
        return given
    if not isinstance(given, str | None):
        raise m.InputError(f'scheme must be a name such as "batch:32", or a symbolic.Scheme; got {given!r}.')
    name, _, rest = (given or "batch").strip().lower().replace("_", "-").partition(":")
    name = _ALIASES.get(name, name)
    if name in _ADAPTIVE:
        check_optimizer(name)
    if name in _CLASSIFYING:
        check_loss(name)
    if name not in _NAMED:
        close = "".join(f" Did you mean {found!r}?" for found in difflib.get_close_matches(name, _NAMED, n=1))
        raise m.InputError(f"There is no scheme {name!r}.{close} The schemes are {', '.join(_NAMED)}.")
    form = _NAMED[name]
    arguments: list[object] = [part.strip() for part in rest.replace(":", ",").split(",")] if rest else []
    if not arguments and name in ("batch", "replace", "shuffle"):
        arguments = [min(DEFAULT_BATCH, n)]
    if len(arguments) == 1 and name in ("shuffle", "input-dropout"):
        arguments.append(last if name == "shuffle" else min(DEFAULT_BATCH, n))
    if len(arguments) != form.arguments:
        raise m.InputError(f"The scheme {given!r} is not complete or has too many parts. Write it as {form.example}.")
    return form.build(*arguments)


def check_optimizer(name: str) -> None:
    """Refuse any optimiser but SGD, and say why."""
    if (plain := name.strip().lower()) == "sgd":
        return
    if plain in _ADAPTIVE:
        raise m.NoExactAnswerError(
            f"{_ADAPTIVE[plain]} has no exact answer: it scales each step by past gradients, so the step is not "
            "linear in the coefficients, and no threshold, noise floor or count for SGD carries over to it. "
            "Only SGD is analysed, with --momentum if you like."
        )
    raise m.NoExactAnswerError(f"There is no exact answer for the optimiser {name!r}. Only 'sgd' is analysed.")


def check_loss(name: str) -> None:
    """Refuse any loss but the squared one, and say why."""
    if (plain := name.strip().lower().replace("_", "-")) not in _SQUARED:
        subject = "The logistic loss" if plain in _CLASSIFYING else f"The loss {name!r}"
        raise m.NoExactAnswerError(
            f"{subject} has no exact answer: its gradient is not linear in the coefficients, and no threshold, noise "
            "floor or count for least squares carries over to it. Only the squared loss ('mse') is analysed."
        )


def with_decay_times(scheme: m.Scheme, ratio: float) -> m.Scheme:
    """Return the scheme with its weight decay, if it has any, multiplied by `ratio`."""
    if not isinstance(scheme, m.Wrapper) or ratio == 1:
        return scheme
    scheme = replace(scheme, scheme=with_decay_times(scheme.scheme, ratio))
    return replace(scheme, decay=float(scheme.decay) * ratio) if isinstance(scheme, m.WeightDecay) else scheme


def described(scheme: m.Scheme, n: int) -> str:
    """Return a scheme for n rows in plain words.

    >>> described(m.Momentum(m.ShuffledEpochs(32, "mean"), 0.9), 70)
    'shuffled epochs in batches of 32 rows (the last, of 6, averaged), with momentum 0.9'
    """
    match scheme:
        case m.Momentum():
            kind = "Nesterov momentum" if scheme.nesterov else "momentum"
            return f"{described(scheme.scheme, n)}, with {kind} {number(scheme.momentum)}"
        case m.WeightDecay():
            return f"{described(scheme.scheme, n)}, with weight decay {number(scheme.decay)}"
        case m.InputDropout():
            chances = {*np.atleast_1d(scheme.p.floats if isinstance(scheme.p, m.Numbers) else float(scheme.p))} - {1}
            layer = f"nn.Dropout({number(1 - chances.pop())})" if len(chances) == 1 else "dropout"
            return f"{described(scheme.scheme, n)}, with {layer} on the inputs"
        case m.Averaged():
            return f"{described(scheme.scheme, n)}, averaged from step {scheme.start:,}"
    return _described_sampling(scheme, n) if m.is_built_in(scheme) else f"the rule {type(scheme).__name__}"


def _described_sampling(scheme: m.Scheme, n: int) -> str:
    match scheme:
        case m.ShuffledEpochs():
            short = f" (the last, of {n % scheme.size:,}, {_LAST_BATCH[scheme.last]})" if n % scheme.size else ""
            return f"shuffled epochs in batches of {counted(scheme.size, 'row')}{short}"
        case m.FixedBatch():
            how = " drawn with replacement" if scheme.replace else ""
            return f"random batches of {counted(scheme.size, 'row')}{how}"
        case m.Minibatch():
            return f"minibatches that keep each row with {_chance(scheme.p)}"
        case m.Dropout():
            return f"dropout that keeps each column with {_chance(scheme.p)}"
        case m.SimplifiedDropout():
            return f"dropout that keeps each entry of the gradient with {_chance(scheme.p)}"
        case m.DropoutMinibatch():
            return f"dropout that keeps each column with {_chance(scheme.p)} and each row with {_chance(scheme.p_rows)}"
        case m.GradientDescent():
            return "gradient descent on all rows"
        case m.SingleRow() | m.SingleColumn():
            kind = "row" if type(scheme) is m.SingleRow else "column"
            is_plain = (scheme.probabilities, scheme.weights) == ("uniform", "one")
            return f"one {'random' if is_plain else 'weighted random'} {kind} per step"
    return f"the rule {type(scheme).__name__}"


def _chance(p: object) -> str:
    return f"probability {percent(p)}" if isinstance(p, sp.Expr) else "its own probability"
