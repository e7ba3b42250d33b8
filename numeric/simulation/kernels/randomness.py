"""Random words, Bernoulli bits and choices, from eight SFC64 generators that step side by side."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

from .compiling import inlined, kernel, part
from .vectors import (
    LANES,
    PACK,
    Vector,
    Words,
    aligned_zeros,
    any_bit,
    fill_pack,
    floor,
    load_pack,
    store,
    where,
    whole_packs,
)

_State = tuple[Vector, Vector, Vector, Vector]

ALL_BITS = np.uint64(2**64 - 1)
_NO_BITS, _HALF, _LOW_HALF = np.uint64(0), np.uint64(32), np.uint64(2**32 - 1)
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float64)
_LEAST_GUIDE = 1024
# These digits decide a whole pack four times in five. Always drawing them is cheaper than a mispredicted branch.
_USUAL_DIGITS = 11


def new_streams(rng: np.random.Generator) -> Words:
    """Return the state of the generators, a column each, seeded from `rng`."""
    streams = aligned_zeros((4, PACK)).view(np.uint64)
    streams[:3] = rng.bit_generator.random_raw((3, PACK))
    return streams


def probability_row(probabilities: Floats | float) -> Floats:
    """Return probabilities as `draw_bits` reads them: whole packs, of which one is enough if all are the same."""
    if np.ndim(probabilities) == 0:
        return np.full(PACK, probabilities)
    *rows, size = np.shape(probabilities)
    padded = np.zeros((*rows, whole_packs(size)))
    padded[..., :size] = probabilities
    return padded


def choice_tables(probabilities: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Return each row's cumulative probabilities, and where a search in them starts for 2^m equal intervals."""
    cumulative = np.cumsum(probabilities, axis=1)
    cumulative /= cumulative[:, -1:]
    rows, size = cumulative.shape
    # A fine guide saves a mispredicted branch, which pays only if many steps share it.
    intervals = max(_LEAST_GUIDE, 8 << size.bit_length()) if rows == 1 else 2 << size.bit_length()
    # A search passes over an entry in every interval that starts at it or beyond.
    first_passed = np.ceil(cumulative * intervals).astype(np.intp) + (intervals + 1) * np.arange(rows)[:, None]
    passed = np.bincount(first_passed.ravel(), minlength=rows * (intervals + 1)).reshape(rows, -1)
    return cumulative, passed[:, :-1].cumsum(axis=1)


@inlined
def _load_state(streams: Words) -> _State:
    return load_pack(streams, 0), load_pack(streams, 1), load_pack(streams, 2), load_pack(streams, 3)


@inlined
def _save_state(streams: Words, state: _State) -> None:
    for row in range(4):
        store(streams, row, state[row])


@inlined
def _next_words(state: _State) -> tuple[Vector, _State]:
    a, b, c, counter = state
    words = a + b + counter
    return words, (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + words, counter + 1)


@part
def draw_words(streams: Words, words: Words, count: int) -> None:
    """Fill words[:count], and the rest of its last pack, with uniform bits."""
    state = _load_state(streams)
    for start in range(0, count, PACK):
        drawn, state = _next_words(state)
        store(words, start, drawn)
    _save_state(streams, state)


@kernel
def draw_bits(streams: Words, probabilities: Floats, words: Words) -> None:
    """Set each bit of words[i] with exactly the probability of i, independently.

    A bit is set if a uniform number is below p. Its binary digits are drawn until one differs from the digit of p.
    """
    state = _load_state(streams)
    for start in range(0, len(words), PACK):
        shifted = load_pack(probabilities, start if len(probabilities) > PACK else 0)
        kept, undecided = where(shifted >= 1.0, fill_pack(ALL_BITS), _NO_BITS), fill_pack(ALL_BITS)
        rest, digits = shifted - floor(shifted), 0
        while True:
            # Doubling and taking the fractional part are exact, so these are the digits of the float itself.
            digit, shifted = rest >= 0.5, shifted + shifted
            rest = shifted - floor(shifted)
            drawn, state = _next_words(state)
            differs = undecided & drawn
            kept = where(digit, kept | differs, kept)
            undecided = undecided ^ differs
            digits += 1
            if not any_bit(where(rest > 0.0, undecided | (ALL_BITS if digits < _USUAL_DIGITS else _NO_BITS), _NO_BITS)):
                break
        store(words, start, kept)
    _save_state(streams, state)


@kernel
def draw_mask(streams: Words, probabilities: Floats, words: Words, mask: Floats) -> None:
    """Do `draw_bits`, and write each bit into the flat `mask` as 0 or 1, in the order of `np.unpackbits`."""
    draw_bits(streams, probabilities, words)
    for index in range(len(mask) // LANES):
        word = words[index]
        for byte in range(LANES // PACK):
            bits = (word >> np.uint64(PACK * byte)) & np.uint64(255)
            store(mask, LANES * index + PACK * byte, load_pack(_BITS_OF_BYTE, bits))


@inlined
def first_lanes(runs: int) -> np.uint64:
    """Return the word with a bit for each of the first `runs` lanes."""
    return ALL_BITS >> np.uint64(LANES - runs)


@inlined
def below(word: np.uint64, bound: int) -> np.uint64:
    """Return floor(bound * word / 2^64), for a bound below 2^32: each value has its probability to within 2^-64."""
    scale = np.uint64(bound)
    return ((word >> _HALF) * scale + (((word & _LOW_HALF) * scale) >> _HALF)) >> _HALF


@inlined
def choose(word: np.uint64, cumulative: Floats, guide: NDArray[np.intp]) -> np.uint64:
    """Return an index with the law of `choice_tables`."""
    uniform = np.int64(word >> np.uint64(11)) * 2.0**-53
    index = np.uintp(guide[below(word, len(guide))])
    while cumulative[index] <= uniform:
        index += np.uintp(1)
    return index
