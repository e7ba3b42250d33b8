"""The edges of the model that all three routes share, where a fault would mislead them alike."""

import numpy as np
import pytest
import sympy as sp

from symbolic import model as m


def filled_in(scheme, X):
    return scheme.for_design(m.Numbers(X, "X", 2))


def test_a_finite_law_has_equal_probabilities_by_default():
    law = m.Finite([[[1, 2]], [[3, 0]], [[5, 1]]])
    assert (law.shape, law.moment({(0, 0): 1}), law.moment({(0, 0): 1, (0, 1): 2})) == ((1, 2), 3, 3)


@pytest.mark.parametrize(
    "law",
    [m.BernoulliEntries(2, 3, "1/4"), m.Normal(2, 3, 3), m.Finite([[[1, 2]], [[3, 0]]], ["1/4", "3/4"])],
    ids=lambda law: type(law).__name__,
)
@pytest.mark.parametrize("powers", [{(0, 1): 1}, {(0, 1): 2}, {(0, 0): 3}, {(0, 0): 2, (0, 1): 2}])
def test_the_samples_of_a_dense_law_have_its_moments(law, powers):
    draws = law.sample(np.random.default_rng(0), 20_000)
    values = np.prod([draws[:, i, j] ** power for (i, j), power in powers.items()], axis=0)
    assert draws.shape[1:] == law.shape
    mean, square = law.moment(powers), law.moment({entry: 2 * power for entry, power in powers.items()})
    assert abs(values.mean() - mean) <= 5 * sp.sqrt((square - mean**2) / len(values))


@pytest.mark.parametrize(
    ("size", "last", "batches"),
    [
        (7, "sum", [(5, 1), (2, 1)]),
        (7, "mean", [(5, 1), (2, sp.Rational(5, 2))]),
        (7, "drop", [(5, 1)]),
        (10, "mean", [(5, 1), (5, 1)]),
        (5, "sum", [(5, 1)]),
    ],
)
def test_the_last_batch_of_an_epoch_has_its_weight(size, last, batches):
    assert m.ShuffledEpochs(5, last).masks(size, 1)["W"].batches == batches


@pytest.mark.parametrize(
    ("X", "probabilities", "weights"),
    [
        ([[1, 1], [1, 1]], "[1/2, 1/2]", "[1/2, 1/2]"),
        ([[-1], [-1]], "[1/2, 1/2]", "[1, 1]"),
        ([[0, 0], [0, 2]], "[0, 1]", "[1, 1/4]"),
        ([[-3, 0], [0, -1]], "[9/10, 1/10]", "[1/9, 1]"),
    ],
)
def test_a_choice_by_norm_takes_its_law_from_any_design_that_is_not_zero(X, probabilities, weights):
    by_rows, by_columns = m.SingleRow("norm", "norm"), m.SingleColumn("norm", "norm")
    for scheme in (filled_in(by_rows, X), filled_in(by_columns, np.transpose(X))):
        assert scheme.probabilities.exact.tolist() == sp.sympify(probabilities)
        assert scheme.weights.exact.tolist() == sp.sympify(weights)


def test_the_ends_of_each_range_are_allowed():
    assert m.Dropout(1 / sp.sqrt(2)).p == 1 / sp.sqrt(2)
    assert m.WeightDecay(m.Dropout(1), 0).decay == m.Momentum(m.Dropout(1), 0).momentum == m.Normal(1, 1, 0).sigma == 0
    assert m.SingleRow([0, 1], [1, 0]).masks(2, 1)["W"].moment({(1, 1): 1}) == 0
    assert filled_in(m.SingleRow(), [[0], [0]]).probabilities.exact.tolist() == [sp.S.Half] * 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: m.Dropout(sp.sqrt(2)), r"\(0, 1\]"),
        (lambda: m.Dropout(1 - sp.sqrt(2)), r"\(0, 1\]"),
        (lambda: m.Dropout([0.5, 2]), r"\(0, 1\]"),
        (lambda: m.DropoutMinibatch(0.5, 2), "p_rows"),
        (lambda: m.Bernoulli(1, [0.5, 0.5]), "2 probabilities"),
        (lambda: m.FixedBatch(0), "at least 1"),
        (lambda: m.ShuffledEpochs(2, "keep"), "last must be"),
        (lambda: m.ShuffledEpochs(3).masks(2, 1), "does not fit"),
        (lambda: m.SingleRow([1.5, -0.5]), "each probability"),
        (lambda: m.SingleRow(weights=[1, -1]), "each weight"),
        (lambda: m.SingleRow("equal"), "probabilities must be"),
        (lambda: m.SingleRow(weights="two"), "weights must be"),
        (lambda: m.SingleRow([0.5, 0.5]).masks(2, 1), "concrete design"),
        (lambda: m.SingleRow(weights=[1, 1]).masks(2, 1), "concrete design"),
        (lambda: filled_in(m.SingleRow("norm"), [[0], [0]]), "X is zero"),
        (lambda: filled_in(m.SingleRow([1]), [[1], [2]]), "1 probabilities for 2 rows"),
        (lambda: filled_in(m.SingleColumn([0.5, 0.5]), [[1], [2]]), "2 probabilities for 1 columns"),
        (lambda: m.OneOf([1], [1, 2]), "but 2 weights"),
        (lambda: m.OneOf([0.5, 0.5], [1]), "but 1 weights"),
        (lambda: m.Finite([[[1]], [[1, 2]]]), "one shape"),
        (lambda: m.Finite([[[1]], [[2]]], [1]), "2 outcomes but 1"),
        (lambda: m.Momentum(m.Dropout(1), 1), r"\[0, 1\)"),
        (lambda: m.Momentum(m.Momentum(m.Dropout(1), 0.5), 0.5), "beta alone"),
        (lambda: m.WeightDecay(m.Dropout, 1), "goes around a scheme"),
    ],
)
def test_what_lies_past_them_is_refused(make, cause):
    with pytest.raises(m.InputError, match=cause):
        make()


def test_a_few_draws_with_replacement_fill_every_place():
    draws = m.Multinomial(50, 2).sample(np.random.default_rng(0), 3)
    assert (draws.shape, draws.sum(axis=1).tolist()) == ((3, 50), [2, 2, 2])


def test_one_place_is_drawn_with_its_own_probability_and_weight():
    law = m.OneOf(["1/4", "3/4"], [2, 3])
    assert [law.moment({(0, 0): 2}), law.moment({(1, 1): 1}), law.moment({(0, 0): 1, (1, 1): 1})] == [1, sp.S(9) / 4, 0]


@pytest.mark.parametrize("count", [2, 6])
def test_every_subset_is_equally_likely(count):
    draws = m.Subset(7, count).sample(np.random.default_rng(0), 21_000)
    subsets, times = np.unique(draws, axis=0, return_counts=True)
    assert set(subsets.sum(axis=1)) == {count}
    assert len(subsets) == sp.binomial(7, count)
    assert np.abs(times - times.mean()).max() < 5 * np.sqrt(times.mean())
