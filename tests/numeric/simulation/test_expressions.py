"""`estimate`, and with it the evaluator of users' rules, against SymPy's own arithmetic on every mask."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from numeric import estimate
from symbolic.model import Diag, InputError, LimitError, Mask
from tests.numeric.simulation.support import assert_close

A, B = sp.ImmutableMatrix([[2, -1], [3, "1/2"]]), sp.ImmutableMatrix([[1, 0, 2], [-1, 3, 1]])
v, I, x = sp.ImmutableMatrix([1, -2]), sp.Identity(2), sp.Dummy()
D, E = Mask(2, "1/3"), Mask(2, "3/4", name="E")

EXPRESSIONS = {
    "sandwich": D * A * D,
    "two masks": 3 * D * A * E * A.T * D - E * D,
    "all subtracted": -D * A - E,
    "repeated term": sp.MatAdd(-D * A, -D * A),
    "wide": v.T * D * B * B.T * E * B,
    "inner constants": sp.MatMul(D, B, B.T, E, v),
    "transpose": sp.Transpose(A * D * B),
    "diagonal part": Diag(A * D * A) * E + Diag(D),
    "column as a diagonal": sp.DiagMatrix(A * D * v) * A,
    "hadamard": sp.HadamardProduct(A * D, E * A) + sp.HadamardProduct(D, A),
    "hadamard power": sp.HadamardPower(A * D, 3),
    "power": sp.MatPow(A * D + E, 5) + sp.MatPow(2 * D + I, -2),
    "inverse": sp.Inverse(A * D * A.T + I) * v,
    "elementwise": ElementwiseApplyFunction(sp.Lambda(x, sp.Max(sp.tanh(x), sp.S.Half) * D[0, 0]), A * E),
    "kronecker": sp.KroneckerProduct(D * v, E * A),
    "blocks": sp.BlockMatrix([[D, E * v], [v.T, sp.OneMatrix(1, 1)]]),
    "slice": sp.MatrixSlice(A * D * B, (0, 2), (1, 3)),
    "explicit": (D * A * D).as_explicit().as_mutable(),
    "trace": sp.Trace(D * A * E) ** 2 - sp.sqrt(2),
    "scaled by a trace": sp.Trace(D) * A,
    "determinant": sp.Determinant(A * D + E),
    "loss": ((v - A * D * v).T * (v - A * D * v))[0, 0] / 2,
    "piecewise": sp.Piecewise((sp.exp(D[0, 0]), D[1, 1] > E[0, 0]), (-1, True)),
}


def explicit_value(expression, values):
    value = expression.xreplace(values).doit()
    return np.array(value.as_explicit().doit() if isinstance(value, sp.MatrixExpr) else value, dtype=float)


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_mean_and_standard_error_agree_with_the_sum_over_all_masks(name):
    expression, mean, square = EXPRESSIONS[name], 0, 0
    masks = sorted(expression.atoms(Mask), key=str)
    for bits in itertools.product(itertools.product((0, 1), repeat=2), repeat=len(masks)):
        draws = dict(zip(masks, bits, strict=True))
        chance = float(math.prod(mask.p if bit else 1 - mask.p for mask, kept in draws.items() for bit in kept))
        value = explicit_value(expression, {mask: sp.ImmutableMatrix(sp.diag(*kept)) for mask, kept in draws.items()})
        mean, square = mean + chance * value, square + chance * value**2
    result = estimate(expression, runs=50_001, seed=2)
    assert np.shape(result.mean) == np.shape(mean)
    assert_close(result.mean, result.se, mean)
    np.testing.assert_allclose(result.se**2 * result.runs, square - mean**2, rtol=0.1, atol=1e-12)


def test_products_of_large_random_matrices():
    mask, ones = Mask(9, "1/2"), sp.ImmutableMatrix(sp.ones(9))
    result = estimate(sp.MatPow(ones * mask + sp.Identity(9), 2), runs=2000)
    assert_close(result.mean, result.se, np.eye(9) + 3.5)


def test_what_is_not_random_has_no_error():
    result = estimate(sp.Matrix([sp.pi, Mask(1, 1, "F")[0, 0] / 3, D[0, 0]]), runs=10**5)
    assert result.mean[:2, 0].tolist() == [math.pi, 1 / 3]
    assert result.se[:2, 0].tolist() == [0, 0]
    assert estimate(sp.Integer(2), runs=5).mean == 2


def test_a_large_offset_costs_the_standard_error_no_digits():
    plain, offset = estimate(D[0, 0]), estimate(D[0, 0] + 10**12)
    assert offset.se == pytest.approx(plain.se, rel=1e-6)


def test_printing():
    assert repr(estimate(D[0, 0] * 0 + 2, runs=10)) == "Mean ± standard error of 10 runs: 2 ± 0"
    assert r"\cdot 10^{-5}" in estimate(D / 10**5 * 6, runs=100)._repr_latex_()
    assert repr(estimate(Mask(40, 1), runs=2)).count("\n") == 9


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (Mask(2, sp.Symbol("p")), "numbers for p"),
        (D * sp.MatrixSymbol("A", 2, 2), "numbers for A"),
        (D + Mask(2, "1/2"), "own name"),
        ("D * A * D", "SymPy expression"),
        (sp.Inverse(D), "singular"),
        (sp.Inverse(A * D), "singular"),
        (sp.Inverse(sp.MatMul(A / 7, sp.ImmutableMatrix([[1, 0], [0, 0]]) * Mask(2, 1), A.T / 11)), "singular"),
        (D[0, 0] / D[1, 1], "no real value"),
        (sp.I * D[0, 0], "complex"),
        (sp.sqrt(D[0, 0] - 1), "no real value"),
        (sp.MatPow(A * D, sp.S.Half), "MatPow cannot be simulated"),
        (sp.Function("f")(D[0, 0]), "cannot be simulated"),
        (sp.elliptic_pi(D[0, 0] / 2, 0.5), "cannot be simulated"),
    ],
)
def test_bad_expressions_are_refused(expression, message):
    with pytest.raises(InputError, match=message):
        estimate(expression, runs=100)


def test_a_huge_mask_is_refused():
    with pytest.raises(LimitError, match=r"symbolic\.expectation"):
        estimate(Mask(10**6, "1/2"))
