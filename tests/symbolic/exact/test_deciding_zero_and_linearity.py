"""Decisions on which exact moments rest: whether a pivot is zero, a step affine, and a fixed point unique."""

import pytest
import sympy as sp

import symbolic
from symbolic import model
from symbolic.exact.linalg.zero_test import is_zero


class Squaring(model.GradientDescent):
    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta - alpha * sp.HadamardProduct(beta, beta),)


@pytest.mark.parametrize("sign", [1, -1])
def test_zero_is_decided_where_the_assumptions_of_the_symbols_hold(sign):
    a, b = sp.symbols("a b", **{"positive" if sign > 0 else "negative": True})
    assert is_zero(sp.log(a * b) - sp.log(sign * a) - sp.log(sign * b))
    assert not is_zero(sp.log(a * b) - sp.log(sign * a))


def test_a_square_of_the_state_is_not_taken_for_a_multiple_of_it():
    with pytest.raises(model.NoExactAnswerError):
        symbolic.moments([[1]], [1], Squaring(), "1/10", [2]).mean(1)


def test_a_kernel_of_several_dimensions_does_not_pass_for_a_singular_step():
    wide = symbolic.moments([[1, 0, 0, 0], [2, 0, 0, 0]], [1, 3], model.Minibatch("1/2"), "1/10")
    narrow = symbolic.moments([[1], [2]], [1, 3], model.Minibatch("1/2"), "1/10")
    assert wide.limit() == sp.diag(narrow.limit(), 0, 0, 0)
