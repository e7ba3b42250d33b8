import random

import pytest
import sympy as sp

from symbolic.algebra import Symmetric, expectation, off_diagonal, rescaled, same
from symbolic.algebra.evaluation import evaluate
from symbolic.algebra.normal_form.normalising import Normaliser
from symbolic.model import Diag, InputError, Mask
from tests.symbolic.algebra.random_expressions import MASKS, NUMBERS, Builder, d, n, p

D, W, In, Id = Mask(d, p), Mask(n, p, "W"), sp.Identity(n), sp.Identity(d)
A, B, C = (sp.MatrixSymbol(name, n, n) for name in "ABC")
X, u, v, b = (
    sp.MatrixSymbol("X", n, d),
    sp.MatrixSymbol("u", n, 1),
    sp.MatrixSymbol("v", n, 1),
    sp.MatrixSymbol("b", d, 1),
)
S, G = Symmetric("S", n), X.T * X
Gp, P = rescaled(G, p), X * G.inv() * X.T
alpha, x = sp.Symbol("alpha", positive=True), sp.Symbol("x")
i, k = sp.symbols("i k", integer=True, nonnegative=True)
tr, had = sp.Trace, sp.HadamardProduct
target = Gp.inv() * X.T * u
small = sp.MatrixSymbol("M", 2, 2)

TRUE = {
    "idempotent": (W * W.T * Diag(A) * W, Diag(A * W)),
    "cyclic": (tr(A * B * C), tr(B.T * A.T * C.T)),
    "hadamard": (u.T * had(A, B) * v, tr(sp.DiagMatrix(u) * A * sp.DiagMatrix(v) * B.T)),
    "symmetric": (Diag(A * S), Diag(S * A.T)),
    "one by one": (u.T * v * u.T * v, tr(v * u.T) ** 2),
    "size": (tr(In) * A, n * A),
    "projection": ((In - P) * (In - P).T, In - P),
    "rank": (tr(P), d),
    "normal equations": (X.T * (u - P * u), 0),
    "inverse of a sum": (Gp * target, X.T * u),
    "symmetric inverse": (sp.Transpose(Gp.inv()), Gp.inv()),
    "scaled inverse": (sp.Inverse(alpha * p * Gp), Gp.inv() / (alpha * p)),
    "transposed inverse": (sp.Transpose((A + B.T).inv()), (A.T + B).inv()),
    "diagonal inverse": (sp.Inverse(Diag(A)) * W * Diag(A * W), W),
    "scalar inverse": (tr(u.T * v) * A / tr(u * v.T), A),
    "resolvent": (A.inv() - (A + B).inv(), A.inv() * B * (A + B).inv()),
    "push through": (X * (G + alpha * Id).inv(), (X * X.T + alpha * In).inv() * X),
    "decomposition": (
        b + alpha * D * X.T * (u - X * D * b) - target,
        (Id - alpha * D * G * D) * (b - target) + alpha * D * off_diagonal(G) * (p * Id - D) * target,
    ),
    "inside a function": (sp.exp(tr(A * B)), sp.exp(tr(B * A))),
    "symbolic power": ((In - p * S) ** (k + 1), (In - p * S) * sp.Transpose((In - p * S) ** k)),
    "fractions": (A / p + A / (1 - p), A / (p * (1 - p))),
    "decimals": (0.1 * A + 0.2 * A * In * 1.5, sp.Rational(2, 5) * A),
    "always kept": (Mask(n, 1), In),
    "only at this size": (small**2, tr(small) * small - sp.Determinant(small) * sp.Identity(2)),
    "explicit": (Mask(2, p) * sp.Matrix([[1, 0], [0, x]]) * Mask(2, p), sp.Matrix([[1, 0], [0, x]]) * Mask(2, p)),
}

FALSE = {
    "commuting": (A * B, B * A),
    "reversed trace": (tr(A * B * C), tr(C * B * A)),
    "mask": (W * A * W, W * A),
    "two masks": (W, Mask(n, p, "V")),
    "p for p squared": (expectation(W * A * W), p * A),
    "true at one half": (expectation(W * A * W), (1 - p) * rescaled(A, p)),
    "projection is not the identity": (P, In),
    "inverse is not symmetric": (A.inv(), A.inv().T),
    "inverse on the wrong side": (A.T * A.inv(), In),
    "inverse inside Diag": (Diag(A) * A.inv(), In),
    "inverse under ⊙": (had(A, A.inv().T), In),
    "shared index": (A * W * A.inv(), W),
    "Gram matrix with a mask inside": (X.T * W * X * G.inv(), Id),
    "true up to size 2": (
        tr(A) ** 3 - 3 * tr(A) * tr(A**2) + 2 * tr(A**3),
        0,
    ),
    "sign of a root": (sp.sqrt(x**2) * A, x * A),
    "part of an axis": (sp.Sum(A[i, i], (i, 0, n - 2)), tr(A)),
    "index outside the axis": (sp.Sum(sp.KroneckerDelta(i, 2) * A[0, 0], (i, 0, n - 1)), A[0, 0]),
    "weighted sum": (sp.Sum(i * A[i, i], (i, 0, n - 1)), tr(A)),
    "sizes": (tr(In), tr(Id)),
}


@pytest.mark.parametrize("name", TRUE)
def test_true_identities_are_proved(name):
    result = same(*TRUE[name])
    assert result
    assert (result.status, result.witness) == ("proved", None)


@pytest.mark.parametrize("name", FALSE)
def test_false_identities_get_a_witness_that_sympy_confirms(name):
    lhs, rhs = FALSE[name]
    result = same(lhs, rhs)
    assert not result
    assert result.status == "refuted"
    witness = result.witness
    assert witness.lhs != witness.rhs
    assert lhs.xreplace(witness.values).doit() == witness.lhs
    gap = evaluate(result.difference, witness.values)
    assert gap == witness.lhs - witness.rhs


def test_the_witness_is_small_and_repeatable():
    witness = same(expectation(W * A * W), p * A).witness
    assert (witness[n], witness["p"], sorted(witness[A])) == (2, sp.S.Half, [0, 0, 0, 1])
    assert witness == same(expectation(W * A * W), p * A).witness


@pytest.mark.parametrize(
    ("lhs", "rhs"),
    [
        ((sp.sin(p) ** 2 + sp.cos(p) ** 2) * A, A),
        (sp.Function("f")(p) * A, A),
        (sp.Determinant(A * B), sp.Determinant(B * A)),
        (sp.prod(n - size for size in range(1, 9)) * A, 0),
    ],
)
def test_unequal_forms_without_a_witness_are_undecided(lhs, rhs):
    result = same(lhs, rhs)
    assert (bool(result), result.status, result.witness) == (False, "undecided", None)


def test_a_coefficient_that_vanishes_at_one_size_is_never_divided_by():
    inverse = ((n - 1) * A * A + B).inv()
    assert Normaliser(inverse).tidied(A * A * inverse).xreplace({n: 1}).has(sp.zoo, sp.nan) is False


@pytest.mark.parametrize("seed", range(100, 140))
def test_the_normal_form_keeps_the_value_and_is_its_own_normal_form(seed):
    builder = Builder(seed)
    expression, function = builder.expression(2 + seed % 6)
    draws = {mask: sp.diag(*(builder.rng.choice((0, 1, 1)) for _ in range(NUMBERS[mask.rows]))) for mask in MASKS}
    tidied = Normaliser(expression).tidied(expression)
    truth = function({mask: sp.matrix2numpy(draw) for mask, draw in draws.items()})
    assert evaluate(tidied, builder.assignment | draws) == sp.Matrix(truth)
    assert same(tidied.T, sp.Transpose(expression))


@pytest.mark.parametrize("seed", range(40))
def test_cancelling_inverses_keeps_the_value(seed):
    rng = random.Random(seed)
    pieces = [A, A.T, B, S, W, In, Diag(A), Diag(A * B), A * B, A.T * A, u * v.T, had(A, B), sp.OneMatrix(n, n)]
    M = sp.MatAdd(
        *(
            rng.choice([1, 2, p, 1 - p, -n]) * piece
            for piece in [rng.choice(pieces[:10]), *rng.sample(pieces[10:] + pieces[:1], rng.randint(0, 2))]
        )
    )
    inverse = sp.Inverse(M)
    factors = [M, M.T, inverse, inverse, sp.Transpose(inverse), *M.args, Diag(inverse), rng.choice(pieces)]
    product = sp.MatMul(*rng.choices(factors, k=3))
    expression = rng.choice([product, Diag(product), tr(product) * A, sp.OneMatrix(1, n) * product, had(product, B)])
    values = {n: sp.Integer(2), p: sp.Rational(1, 3), W: sp.ImmutableMatrix([[1, 0], [0, 1]])}
    values |= {
        m: sp.ImmutableMatrix(2, m.cols if m.cols == 1 else 2, lambda *_: rng.randint(1, 99)) for m in (A, B, u, v)
    }
    values[S] = values[A] + values[B] + (values[A] + values[B]).T
    assert evaluate(Normaliser(expression).tidied(expression), values) == evaluate(expression, values)
    if not M.has(sp.OneMatrix, -n):
        assert same(sp.MatMul(C, M, inverse, C), C * C)
        assert same(tr(sp.MatMul(inverse, M, C)), tr(C))


def test_a_large_concrete_witness_is_shrunk():
    left, right = sp.MatrixSymbol("L", 12, 12), sp.MatrixSymbol("R", 12, 12)
    witness = same(left * right, right * left).witness
    assert witness[left].values() == witness[right].values() == [1]


@pytest.mark.parametrize(
    ("lhs", "rhs", "message"),
    [
        (A, G, "shapes"),
        (A, 1, "shapes"),
        (W, Mask(n, "1/2", "W"), "named W"),
        (p * A, sp.Symbol("p") * A, "named p"),
        (S, sp.MatrixSymbol("S", n, n), "named S"),
        (sp.Eq(A, B), A, "pass its .lhs"),
        ("A", A, "finite real number"),
        (sp.Inverse(sp.MatAdd(W * W, -W)), A, "no inverse"),
    ],
)
def test_bad_input_is_refused(lhs, rhs, message):
    with pytest.raises(InputError, match=message):
        same(lhs, rhs)
