import itertools

import pytest
import sympy as sp

from symbolic import model
from symbolic.algebra import MAX_COPIES, IndexSum, expectation, off_diagonal, rescaled, same
from symbolic.algebra.evaluation import evaluate
from symbolic.model import Diag, InputError, LimitError, Mask, NoExactAnswerError
from tests.enumeration import outcomes
from tests.symbolic.algebra.random_expressions import NUMBERS, Builder, d, enumerated, n, p, q

D = Mask(n, p)
A, B, C = (sp.MatrixSymbol(name, n, n) for name in "ABC")


def over_all_draws(function, size, keep):
    draws = (sp.diag(*bits) for bits in itertools.product((0, 1), repeat=size))
    terms = [keep ** draw.trace() * (1 - keep) ** (size - draw.trace()) * function(draw) for draw in draws]
    return sum(terms[1:], terms[0]).expand()


@pytest.mark.parametrize("seed", range(80))
def test_random_expressions_equal_enumeration_at_symbolic_and_at_explicit_size(seed):
    builder = Builder(seed)
    expression, function = builder.expression(2 + seed % 5)
    truth = enumerated(expression, function)
    assert evaluate(expectation(expression), builder.assignment) == truth
    assert evaluate(expectation(expression.xreplace(builder.assignment)), {}) == truth


@pytest.mark.parametrize("seed", range(0, 60, 5))
def test_results_can_be_made_explicit(seed):
    builder = Builder(seed)
    expression, function = builder.expression(3)
    entries = {key.xreplace(NUMBERS): value for key, value in builder.assignment.items() if key.is_Matrix}
    explicit = expectation(expression).xreplace(NUMBERS).as_explicit()
    assert explicit.xreplace(entries).doit() == enumerated(expression, function)


def test_lemma_16_of_clara_langer_and_schmidt_hieber():
    Ap, Bp, Cp = (rescaled(matrix, p) for matrix in (A, B, C))
    A_, B_, C_ = map(off_diagonal, (A, B, C))
    crossing = sp.HadamardProduct(A, B_.T, C)
    bracket = Diag(A_ * Bp * C_) + Ap * Diag(B_ * C) + Diag(A * B_) * Cp + (1 - p) * crossing
    assert same(expectation(D * A * D), p * Ap)
    assert same(expectation(D * A * D * B * D), p * Ap * Bp + p**2 * (1 - p) * Diag(A_ * B))
    assert same(expectation(D * A * D * B * D * C * D), p * Ap * Bp * Cp + p**2 * (1 - p) * bracket)


def test_a_network_with_no_formula_becomes_an_index_sum():
    x = sp.MatrixSymbol("x", n, n)
    masks = [Mask(n, p, name) for name in "abcd"]
    # This walk goes along every edge between four vertices, so no step in series or in parallel is left.
    walk = sp.MatMul(*(part for at in (0, 1, 2, 0, 3, 1, 2, 3) for part in (masks[at], x)))
    mean = expectation(walk)
    assert mean.has(IndexSum)
    numbers = sp.ImmutableMatrix([[1, 2], [-3, 5]])
    values = {n: sp.Integer(2), p: sp.Rational(1, 3), x: numbers}
    truth = 0 * numbers
    for bits in itertools.product((0, 1), repeat=8):
        draws = {mask: sp.ImmutableMatrix(sp.diag(*bits[2 * at : 2 * at + 2])) for at, mask in enumerate(masks)}
        truth += values[p] ** sum(bits) * (1 - values[p]) ** (8 - sum(bits)) * evaluate(walk, values | draws)
    assert evaluate(mean, values) == truth
    for term in mean.atoms(IndexSum):
        explicit = term.xreplace({n: 2}).as_explicit()
        assert explicit.xreplace({x.xreplace({n: 2}): numbers}) == evaluate(term, values)
    assert same(mean.T, expectation(walk.T))
    assert same(sp.Trace(mean), expectation(sp.Trace(walk)))
    assert same(mean, mean.T).status == "refuted"


def test_explicit_symbols_give_exactly_what_sympy_expands_to():
    a, b, c = (sp.Matrix(3, 3, sp.symbols(f"{name}:9")) for name in "abc")
    mask = Mask(3, p)
    truth = over_all_draws(lambda draw: draw * a * draw * b * draw * c * draw, 3, p)
    assert expectation(mask * a * mask * b * mask * c * mask) == truth


def test_explicit_entries_may_be_any_formula():
    a = sp.Matrix([[sp.sqrt(2), 1 / (1 + q)], [0.5, sp.exp(q)]])
    mask = Mask(2, p)
    truth = over_all_draws(lambda draw: draw * a * draw * a, 2, p).replace(lambda x: x.is_Float, sp.nsimplify)
    assert (expectation(mask * a * mask * a) - truth).applyfunc(sp.simplify).is_zero_matrix


def test_polynomials_in_mask_entries():
    mask, other = Mask(3, p), Mask(3, q, "W")
    assert expectation((mask[0, 0] + mask[1, 1]) ** 2 * other[0, 0]) == 2 * p * q + 2 * p**2 * q
    a = sp.Matrix(3, 3, range(9))
    assert expectation(mask.as_explicit() * a * mask) == over_all_draws(lambda draw: draw * a * draw, 3, p)
    assert expectation(sp.det(mask.as_explicit())) == p**3


def test_blocks_and_slices():
    blocks = expectation(sp.BlockMatrix([[D, D * A * D]]))
    assert same(blocks, sp.BlockMatrix([[p * sp.Identity(n), p * rescaled(A, p)]]))
    mask, a = Mask(3, p), sp.ImmutableMatrix(3, 3, range(9))
    assert expectation(sp.MatrixSlice(mask * a * mask, (1, 2), (0, 2))) == sp.Matrix([[3 * p**2, 4 * p]])


def test_entries_at_symbolic_size():
    i, j = sp.symbols("i j", integer=True, nonnegative=True)
    assert expectation(D[0, 0] ** 2 * D[1, 1]) == p**2
    assert sp.expand(expectation(D[i, i] * D[j, j]) - p**2 - p * (1 - p) * sp.KroneckerDelta(i, j)) == 0
    assert same(expectation(sp.Sum(D[i, i] * A[i, i], (i, 0, n - 1))), p * sp.Trace(A))
    assert expectation((D * A * D)[0, 1]) == p**2 * A[0, 1]
    assert same(expectation(sp.Trace(D) ** 2), n * p * (1 - p) + n**2 * p**2)


def test_parts_without_masks_stay_as_written():
    k = sp.Symbol("k", integer=True, positive=True)
    assert expectation((A + B) ** k * D * (A + C).inv()) == sp.MatMul(p, (A + B) ** k, (A + C).inv())


@pytest.mark.parametrize("law", [model.Subset(3, 2), model.Multinomial(3, 2), model.Subset(2, 1)])
def test_exchangeable_laws(law):
    W, a = sp.MatrixSymbol("W", law.size, law.size), sp.Matrix(law.size, law.size, lambda i, j: 1 + i - 3 * j)
    terms = [chance * (sp.diag(*draw) * a) ** 3 * sp.diag(*draw) ** 2 for chance, draw in outcomes(law)]
    assert expectation((W * a) ** 3 * W * W, {W: law}) == sum(terms[1:], terms[0])


def test_normal_entries():
    Z = sp.MatrixSymbol("Z", n, d)
    assert same(expectation(Z.T * Z * Z.T * Z, {Z: model.Normal(n, d)}), n * (n + d + 1) * sp.Identity(d))


@pytest.mark.parametrize(
    "expression",
    [
        (A + D).inv(),
        sp.exp(sp.Trace(D)),
        A / (1 + sp.Trace(D)),
        sp.Determinant(A + D),
        (D * A) ** sp.Symbol("k", integer=True),
        sp.sqrt(Mask(2, p)[0, 0] + 1),
        sp.Sum(D[sp.Symbol("i"), sp.Symbol("i")], (sp.Symbol("i"), 0, n - 2)),
    ],
    ids=str,
)
def test_a_mask_inside_something_else_is_refused(expression):
    with pytest.raises(NoExactAnswerError, match="not a polynomial"):
        expectation(expression)


def test_too_many_copies_are_refused_but_neighbours_count_once():
    with pytest.raises(LimitError, match=f"the limit is {MAX_COPIES}"):
        expectation((D * A) ** (MAX_COPIES + 1))
    assert expectation(D**30) == p * sp.Identity(n)


def test_one_name_must_mean_one_mask():
    with pytest.raises(InputError, match="Two different things are named D"):
        expectation(D * A * Mask(n, q))


def test_a_mask_of_the_wrong_symbolic_size_is_refused():
    with pytest.raises(InputError, match="do not fit"):
        expectation(Mask(d, p) * A)
