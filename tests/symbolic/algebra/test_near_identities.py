"""Statements that almost fit a rule of the normal form, or that no witness can tell from an identity."""

import itertools

import pytest
import sympy as sp

from symbolic.algebra import expectation, same
from symbolic.algebra.evaluation import evaluate
from symbolic.algebra.normal_form.normalising import Normaliser
from symbolic.model import Diag, Mask, Subset

n, p = sp.symbols("n p", positive=True)
k = sp.Symbol("k", integer=True, nonnegative=True)
A, B, C = (sp.MatrixSymbol(name, n, n) for name in "ABC")
W, I = Mask(n, p), sp.Identity(n)


@pytest.mark.parametrize("between", [W, Diag(C)], ids=["mask", "diagonal"])
def test_a_product_cancels_against_its_inverse_only_with_nothing_between_its_factors(between):
    inverse = sp.Inverse(A * B + C)
    assert same(A * B * inverse, I - C * inverse)
    assert same(A * between * B * inverse, sp.Trace(between) * (I - C * inverse)).status == "refuted"
    interrupted = sp.MatMul(A, between, B, inverse)
    assert str(same(interrupted, 0).difference) == str(interrupted)


def test_a_whole_step_is_split_off_a_symbolic_power_only_if_the_rest_cannot_be_negative():
    assert same(sp.MatPow(A, k + 2), sp.MatMul(A, A, sp.MatPow(A, k), evaluate=False))
    assert same(sp.MatPow(A + B, k + 1), A * sp.MatPow(A + B, k) + B * sp.MatPow(A + B, k))
    assert not same(sp.MatPow(A + B, 1 - k), A * sp.MatPow(A + B, -k) + B * sp.MatPow(A + B, -k))


@pytest.mark.parametrize("factor", [sp.Function("f")(p), 1 / (1 + sp.Function("f")(p))])
def test_at_a_concrete_size_the_lack_of_a_witness_is_no_proof(factor):
    M = sp.MatrixSymbol("M", 2, 2)
    assert same(factor * M, M).status == "undecided"
    assert same(factor * sp.Trace(M), sp.Trace(M)).status == "undecided"
    corner = sp.ImmutableMatrix([[1, 0], [0, factor]])
    assert same(corner, sp.eye(2)).status == "undecided"


def test_an_identity_of_entries_is_proved_across_denominators():
    M = sp.MatrixSymbol("M", 2, 2)
    assert same(M**2 / (1 + p), (sp.Trace(M) * M - sp.Determinant(M) * sp.Identity(2)) * (1 - p / (1 + p)))


def test_explicit_sides_differ_by_an_explicit_matrix():
    left, right = sp.ImmutableMatrix([[p, 1], [0, 2]]), sp.ImmutableMatrix([[1, 1], [0, 3]])
    assert same(left, right).difference == left - right


def test_blocks_are_equal_only_if_every_block_is():
    assert same(sp.BlockMatrix([[W * W, A]]), sp.BlockMatrix([[W, A]]))
    assert same(sp.BlockMatrix([[W * W, A]]), sp.BlockMatrix([[W, A.T]])).status == "refuted"


@pytest.mark.parametrize("leading", [A * B, A * A, sp.HadamardProduct(A, B)], ids=str)
def test_only_the_very_product_that_was_inverted_cancels(leading):
    inverse = sp.Inverse(leading + I)
    entries = {A: [[1, 2], [3, 5]], B: [[7, 1], [4, 2]]}
    values = {symbol: sp.ImmutableMatrix(rows) for symbol, rows in entries.items()} | {n: sp.Integer(2)}
    for left, right, join in itertools.product([A, A.T], [A, B, B.T], [sp.MatMul, sp.HadamardProduct]):
        for product in (join(left, right) * inverse, inverse * join(right, left)):
            assert evaluate(Normaliser(product).tidied(product), values) == evaluate(product, values)


def test_an_expectation_leaves_a_fixed_sum_as_it_was_written():
    assert expectation(sp.MatMul(W, A + B)).has(A + B)


def test_an_explicit_expectation_multiplies_its_roots_out():
    D, M = Mask(2, "1/2"), sp.ImmutableMatrix([[sp.sqrt(2), sp.sqrt(3)], [sp.sqrt(6), p]])
    assert expectation(sp.MatMul(M, D, M)) == (M * M / 2).expand()


def test_a_product_with_a_diagonal_is_not_taken_for_an_entrywise_one():
    inverse = sp.Inverse(sp.HadamardProduct(A, B) + I)
    assert same(A * Diag(B) * inverse, I - inverse).status == "refuted"


def test_inverses_are_cleared_from_a_row():
    row = sp.MatrixSymbol("row", 1, n)
    assert same(row * (A * B + I).inv() * A, row * A * (B * A + I).inv())


def test_the_many_terms_of_a_batch_of_all_rows_cancel():
    D, M = sp.MatrixSymbol("D", 3, 3), sp.MatrixSymbol("M", 3, 3)
    entries = sp.ImmutableMatrix([[1, 2, 3], [5, 7, 11], [13, 17, 19]])
    assert evaluate(expectation((D * M) ** 4, {D: Subset(3, 3)}), {M: entries}) == entries**4
