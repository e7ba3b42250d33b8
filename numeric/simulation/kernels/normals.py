"""Standard normal numbers for a tile of runs, by the method of Box and Muller.

The C library has no logarithm or sine for vectors, so these are Taylor series, which are accurate to rounding here.
"""

from __future__ import annotations

import math

import numpy as np

from symbolic.model import Floats

from .compiling import inlined, kernel
from .randomness import draw_words
from .vectors import (
    LANES,
    Vector,
    Words,
    bits_of,
    fill_lanes,
    floats_with_bits,
    fma,
    load_lanes,
    nearest_floats,
    sqrt,
    store,
)

_POWERS = range(11, -1, -1)
_ARTANH = tuple(1 / (2 * j + 1) for j in _POWERS)
_SINE = tuple((-1) ** j / math.factorial(2 * j + 1) for j in _POWERS)
_COSINE = tuple((-1) ** j / math.factorial(2 * j) for j in _POWERS)
_ROOT_OF_HALF = np.float64(math.sqrt(0.5)).view(np.uint64)
_LOG_2 = math.log(2)


@inlined
def _even_series(coefficients: tuple[float, ...], x: Vector) -> Vector:
    square, value = x * x, fill_lanes(coefficients[0])
    for index in range(1, len(coefficients)):
        value = fma(value, square, coefficients[index])
    return value


@inlined
def _log_of_uniform(words: Vector) -> Vector:
    """Return log(word / 2^64), for odd words. A word is 2^e m, with m within a factor of sqrt(2) of 1."""
    bits = bits_of(nearest_floats(words))
    exponent = (bits - _ROOT_OF_HALF) >> 52
    mantissa = floats_with_bits(bits - (exponent << 52))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return fma(nearest_floats(exponent) - 64.0, _LOG_2, ratio * _even_series(_ARTANH, ratio) * 2.0)


@kernel
def draw_normals(streams: Words, words: Words, normals: Floats) -> None:
    """Fill an even number of rows with independent standard normals. `words` is room for one word for each."""
    draw_words(streams, words, len(normals) * LANES)
    for i in range(0, len(normals), 2):
        first, second = load_lanes(words, i * LANES), load_lanes(words, (i + 1) * LANES)
        # The angle covers half a circle, and a spare bit gives the radius its sign.
        radius = floats_with_bits(bits_of(sqrt(_log_of_uniform(first | 1) * -2.0)) ^ (second << 63))
        angle = (nearest_floats(second >> 11) - 2.0**52 + 0.5) * (math.pi * 2.0**-53)
        store(normals, i, radius * _even_series(_COSINE, angle))
        store(normals, i + 1, radius * angle * _even_series(_SINE, angle))
