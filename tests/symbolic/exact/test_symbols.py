"""Formulas, evaluated at a point, equal the fractions that enumeration or the rational engine gives there."""

import pytest
import sympy as sp

import symbolic
from symbolic import LinearModel, RandomStart
from symbolic import model as m
from symbolic.exact import is_stable, threshold
from tests.cases import CASES, STEADY
from tests.enumeration import DropConnect, enumerate_moments, random_instance

alpha, p, q, sigma, x, t = sp.symbols("alpha p q sigma x t")
k = sp.Symbol("k", integer=True, nonnegative=True)
R = sp.Rational
POINT = {alpha: R(1, 30), p: R(2, 5), q: R(1, 3), sigma: R(3, 2), x: R(-2, 3), t: R(5, 7)}
X, y = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]


def at_point(value):
    return sp.Matrix(value).xreplace(POINT)


@pytest.mark.parametrize(
    "scheme",
    [
        lambda p, q: m.Minibatch([p, q, 1]),
        lambda p, q: m.DropoutMinibatch(q, p),
        lambda p, q: m.SingleRow("norm", "norm"),
        lambda p, q: m.WeightDecay(m.SimplifiedDropout(q), p),
        lambda p, q: m.Momentum(m.Minibatch(q), p, nesterov=True),
        lambda p, q: m.Averaged(m.Dropout(p)),
        lambda p, q: m.WeightDecay(m.ShuffledEpochs(2), q),
    ],
)
def test_any_entry_may_be_a_symbol(scheme):
    design, beta_star, mean, spread = [[x, 1], [1, -1], [2, 3]], [t, 1], [1 / x, 2], [[q, 0], [0, 1]]
    formulas = symbolic.moments(design, LinearModel(beta_star, sigma), scheme(p, q), alpha, RandomStart(mean, spread))
    judge = enumerate_moments(
        at_point(design),
        LinearModel(at_point(beta_star), POINT[sigma]),
        scheme(POINT[p], POINT[q]),
        POINT[alpha],
        1,
        RandomStart(at_point(mean), at_point(spread)),
    )
    assert at_point(formulas.target) == judge.target
    for name in ("mean", "second_moment", "cross_moment", "covariance"):
        assert at_point(getattr(formulas, name)(1)) == getattr(judge, name)


@pytest.mark.parametrize("scheme", [m.Minibatch, m.Dropout, m.SimplifiedDropout, DropConnect])
def test_later_steps_and_the_limit_in_alpha_and_p(scheme):
    X, y, beta0 = random_instance(1)
    formulas = symbolic.moments(X, y, scheme(p), alpha, beta0)
    numbers = symbolic.moments(X, y, scheme(POINT[p]), POINT[alpha], beta0)
    assert at_point(formulas.second_moment(3)) == numbers.second_moment(3)
    assert at_point(formulas.limit()) == numbers.limit()


def test_formulas_are_in_lowest_terms_and_in_sympys_own_form():
    for entry in symbolic.moments(X, y, m.Minibatch(p), alpha).limit():
        top, bottom = sp.fraction(entry)
        assert sp.gcd(top, bottom) == 1
        assert top == sp.Poly(top, alpha, p).as_expr()
        assert bottom == sp.Poly(bottom, alpha, p).as_expr()


def test_the_order_in_which_symbols_appear_does_not_matter():
    first, second = (symbolic.moments([[1], [2]], [b, -a], m.Minibatch(a), b).limit() for a, b in [(p, q), (q, p)])
    assert sp.cancel(first[0].xreplace({p: q, q: p}) - second[0]) == 0


def test_a_schedule_may_bring_a_new_symbol_or_root_at_every_step():
    steps = sp.symbols("a:3")
    formula = symbolic.moments(X, y, m.Minibatch("1/3"), lambda k: steps[k]).second_moment(3)
    roots = symbolic.moments(X, y, m.Minibatch("1/3"), lambda k: 1 / sp.sqrt(k + 1)).second_moment(3)
    assert formula.xreplace({step: 1 / sp.sqrt(k + 1) for k, step in enumerate(steps)}).expand() == roots


@pytest.mark.parametrize(
    ("a", "b", "product"),
    [
        (sp.sqrt(2), sp.sqrt(2), 2),
        (sp.sqrt(2), sp.sqrt(3), sp.sqrt(6)),
        (sp.sqrt(3 + 2 * sp.sqrt(2)), 1, 1 + sp.sqrt(2)),
        (sp.sqrt(p), sp.sqrt(p), p),
        (sp.sin(t), sp.sin(t), 1 - sp.cos(t) ** 2),
    ],
)
def test_a_design_that_is_singular_only_by_a_relation_is_seen_as_singular(a, b, product):
    target = symbolic.moments([[1, a], [b, product]], [1, 0], m.Minibatch("1/3"), "1/100").target
    least_norm = sp.Matrix([1, a]) / ((1 + a**2) * (1 + b**2))
    assert at_point(target - least_norm).evalf(40, chop=1e-30) == sp.zeros(2, 1)


def test_a_design_that_is_nearly_singular_is_not():
    close = R(sp.sqrt(2).evalf(80))
    assert symbolic.moments([[1, sp.sqrt(2)], [1, close]], [1, 1], m.Minibatch("1/3"), "1/9").target == sp.Matrix(
        [1, 0]
    )


def test_stability_is_decided_for_algebraic_numbers():
    design, scheme = [[1, 0], [1, sp.sqrt(2)], [1, 2]], m.Minibatch("1/2")
    rounded = threshold([[1, 0], [1, R(sp.sqrt(2).evalf(30))], [1, 2]], scheme)
    assert float(threshold(design, scheme)) == pytest.approx(float(rounded), rel=1e-15)
    edge = 4 - sp.sqrt(10)  # The least eigenvalue of X^T X, which is 6 over the greatest.
    assert threshold(X, m.GradientDescent()) == edge / 3
    assert not is_stable(X, m.GradientDescent(), edge / 3)
    assert is_stable(X, m.GradientDescent(), edge / 3 - R(1, 10**40))


def test_symbols_in_the_response_do_not_hide_an_unstable_step():
    with pytest.raises(m.UnstableStepError):
        symbolic.moments(X, [x, t, 1], m.Minibatch("1/2"), 1).limit()


def assert_closed_forms(exact, names=("mean", "second_moment"), steps=(0, 1, 13)):
    for name in names:
        formula = getattr(exact, name)(k)
        for step in steps:
            assert at_point(formula.subs(k, step)).expand() == at_point(getattr(exact, name)(step))


@pytest.mark.parametrize("name", ["descent", "minibatch", "dropout", "kaczmarz", "heavy-ball"])
def test_formulas_in_k(name):
    X, y, beta0 = random_instance(name)
    assert_closed_forms(symbolic.moments(X, y, *CASES[name], beta0))


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(([[1], [2]], [2, -1], m.Minibatch(p), alpha, [t]), id="symbols"),
        pytest.param((X, LinearModel([1, 2]), STEADY["batch"], "1/9"), id="over the noise"),
        pytest.param(([[1, 0], [0, 1]], [2, -1], m.GradientDescent(), 1), id="zero eigenvalues"),
        pytest.param(([[1]], [2], m.Momentum(m.GradientDescent(), "1/4"), "1/4"), id="a Jordan block"),
        pytest.param(([[1], [1]], [1, -1], m.Minibatch("1/2"), "4/3"), id="linear growth at the threshold"),
        pytest.param(([[1, 2]], [1], m.SimplifiedDropout("1/3"), "1/9", [1, 1]), id="singular"),
        pytest.param(([[1], [sp.sqrt(2)]], [1, 0], m.Minibatch("1/3"), "1/9"), id="algebraic"),
    ],
)
def test_formulas_in_k_in_special_cases(arguments):
    names = ("mean", "second_moment", "cross_moment", "covariance")
    assert_closed_forms(symbolic.moments(*arguments), names, steps=(0, 1, 2, 7))


@pytest.mark.parametrize("name", ["step-schedule", "averaged", "shuffled"])
def test_steps_that_differ_have_no_formula_in_k(name):
    with pytest.raises(m.NoExactAnswerError, match="whole number"):
        symbolic.moments(X, y, *CASES[name]).mean(k)
