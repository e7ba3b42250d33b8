"""The generators against NumPy's, and the draws against their definitions in exact arithmetic."""

from fractions import Fraction

import numba
import numpy as np
import pytest
from scipy import stats

from numeric.simulation.kernels import normals, randomness
from numeric.simulation.kernels.vectors import LANES, PACK


def numpy_words(streams, count):
    """Return the next words of each of our generators, by NumPy's SFC64."""
    words = []
    for state in streams.T:
        generator = np.random.SFC64()
        generator.state = generator.state | {"state": {"state": state.copy()}}
        words.append(generator.random_raw(count).tolist())
    return words


@pytest.mark.parametrize("p", [0.3, 0.5, 1.0, 1 / 3, 1 - 2**-53, 0.01, 5e-324, [0.1, 1, 0.75, 0.999, 0.3]])
def test_a_bit_is_set_exactly_when_its_uniform_number_is_below_p(p):
    streams, probabilities = randomness.new_streams(np.random.default_rng(1)), randomness.probability_row(p)
    digits, words = numpy_words(streams, 64), np.empty(PACK, np.uint64)
    randomness.draw_bits(streams, probabilities, words)
    for word, column, probability in zip(words.tolist(), digits, probabilities, strict=True):
        for lane in range(LANES):
            # A set bit of a random word says that the uniform number's digit differs from that of p.
            flips = int("".join(str(digit >> lane & 1) for digit in column), 2)
            uniform = Fraction(min(int(Fraction(probability) * 2**64), 2**64 - 1) ^ flips, 2**64)
            assert (word >> lane & 1) == (uniform < probability)


def test_bits_are_independent_across_lanes_words_and_calls():
    streams, words = randomness.new_streams(np.random.default_rng(2)), np.empty((20_000, PACK), np.uint64)
    for pack in words:
        randomness.draw_bits(streams, randomness.probability_row(0.3), pack)
    bits = np.unpackbits(words.view(np.uint8), axis=1).reshape(10_000, -1)[:, ::3]
    scores = (bits - 0.3) / np.sqrt(0.21)
    assert np.abs(scores.sum(axis=0)).max() / 100 < 5
    assert np.abs(scores.T @ scores / 10_000 - np.eye(bits.shape[1])).max() * 100 < 5.7


@pytest.mark.parametrize("steps", [1, 2])
def test_bounded_numbers_and_choices_follow_their_definitions(steps):
    @numba.njit
    def draws(word, bound, cumulative, guide):
        return randomness.below(word, bound), randomness.choose(word, cumulative, guide)

    laws = np.array([[1, 0, 0, 0, 0, 0], [0, 0.1, 1e-4, 0, 0.8999, 0]])
    cumulative, guide = (table[-1] for table in randomness.choice_tables(laws[-steps:]))
    for word in [0, 2**64 - 1, int(0.10005 * 2**64), *np.random.SFC64(3).random_raw(200).tolist()]:
        place, choice = draws(np.uint64(word), 2**32 - 5, cumulative, guide)
        assert place == word * (2**32 - 5) >> 64
        assert choice == sum(Fraction(word >> 11, 2**53) >= edge for edge in cumulative)
        assert choice in (1, 2, 4)


def test_normal_numbers_are_the_box_muller_transform_of_their_words_to_rounding():
    words, drawn = np.empty((2000, LANES), np.uint64), np.empty((2000, LANES))
    normals.draw_normals(randomness.new_streams(np.random.default_rng(4)), words.ravel(), drawn)
    radius = np.sqrt(-2 * np.log((words[::2] | 1) / 2.0**64)) * np.where(words[1::2] & 1, -1, 1)
    angle = np.pi * (words[1::2] / 2.0**64 - 0.5)
    np.testing.assert_allclose(drawn[::2], radius * np.cos(angle), rtol=0, atol=1e-14)
    np.testing.assert_allclose(drawn[1::2], radius * np.sin(angle), rtol=0, atol=1e-14)
    assert stats.kstest(drawn.ravel(), "norm").pvalue > 0.001
