"""Results as JSON that every parser accepts."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping
from numbers import Integral, Rational
from pathlib import PurePath

import numpy as np


def to_json(results: object) -> str:
    """Return strict JSON. Fractions become strings, infinities the strings "inf" and "-inf", and NaN null.

    >>> from fractions import Fraction
    >>> json.loads(to_json({"p": Fraction(1, 2), "A": np.array([1.5, np.inf, np.nan])}))
    {'p': '1/2', 'A': [1.5, 'inf', None]}
    """
    return json.dumps(_plain(results), indent=2, allow_nan=False)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Rational | PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(entry) for entry in value]
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    raise TypeError(
        f"results must be plain data; got a {type(value).__name__}: {value!r}. Convert it with str or float."
    )
