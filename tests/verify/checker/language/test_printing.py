"""Claims in print."""

import pytest

from symbolic import FixedBatch, GradientDescent, Momentum, SingleRow
from verify import Claim
from verify.checker.language.presentation import present


def printed(side, **fields):
    return present(Claim("A claim", statement=lambda c: side(c) == side(c), **fields))


def A(c):
    return c.real("A", "d", "d")


@pytest.mark.parametrize(
    ("side", "text"),
    [
        (lambda c: c.G + (-1) * (A(c) + A(c).T), "𝕏 − (A + Aᵀ)"),
        (lambda c: c.G - c.alpha * (-A(c)) @ A(c).T, "𝕏 + α A Aᵀ"),
        (lambda c: c.alpha - (-2) * (c.p - c.alpha), "α + 2 (p − α)"),
        (lambda c: c.alpha + (-1) * (c.p - c.alpha), "α − (p − α)"),
        (lambda c: c.alpha - (-1) * (c.p - c.alpha), "α + p − α"),
        (lambda c: c.exp(-c.k * c.alpha * c.G), "exp(−k α 𝕏)"),
        (lambda c: (-c.p * c.alpha) ** 2, "(−p α)²"),
        (lambda c: -(c.p + c.alpha) * c.k, "−(p + α) k"),
        (lambda c: c.k * (-c.p) * (-c.alpha), "k p α"),
        (lambda c: c.alpha / (-c.p * c.k), "α/(−p k)"),
        (lambda c: 2 * c.alpha * c.k * (c.trace(A(c)) / 2), "α k tr(A)"),
        (lambda c: 3 * c.alpha * (c.trace(A(c)) / 2), "3 α tr(A)/2"),
        (lambda c: c.p / (c.alpha * (c.k / 2)), "p/(α k/2)"),
        (lambda c: (c.alpha * (c.k / 2)) ** 2, "(α k/2)²"),
        (lambda c: (2 * c.y) @ (3 * c.y), "6 ‖y‖²"),
        (lambda c: (1 - c.p) * (1 - c.p), "(1 − p)²"),
        (lambda c: 0.95 * c.p + c.array("33/32"), "0.95 p + 33/32"),
        (lambda c: c.p / c.exp(1), "p/e"),
        (lambda c: c.real("e") * c.exp(1), "e exp(1)"),
    ],
)
def test_a_formula_reads_as_expected(side, text):
    assert printed(side).statements[0].text == f"{text} = {text}"


@pytest.mark.parametrize(
    ("step", "text"),
    [
        (lambda c: 2 * c.k + 1, "μ_{2k+1}"),
        (lambda c: c.ceil(c.norm(c.G) / c.alpha * c.log(1 / c.p)), "μ_{⌈(‖𝕏‖/α) log(1/p)⌉}"),
    ],
)
def test_a_subscript_keeps_the_spaces_between_its_factors(step, text):
    assert printed(lambda c: c.mean(step(c)), scheme=GradientDescent).statements[0].text == f"{text} = {text}"


@pytest.mark.parametrize(
    ("scheme", "text"),
    [
        (FixedBatch(2), "FixedBatch(2)"),
        (FixedBatch(2, replace=True), "FixedBatch(2, replace=True)"),
        (Momentum(SingleRow("norm"), 0.5), "Momentum(SingleRow(probabilities=norm), 1/2)"),
    ],
)
def test_a_word_or_a_truth_value_in_a_scheme_has_its_keyword(scheme, text):
    assert printed(lambda c: c.mean(c.k), scheme=scheme).runs[0].scheme.text == text


def test_an_iteration_is_a_sequence_that_is_defined_once():
    def path(c, count):
        return c.iterate(lambda w, step: w - c.alpha * c.mask("D", "d", step) @ w, c.beta0, count)

    shown = present(Claim("A path", statement=lambda c: path(c, c.k + 1) == c.sum(lambda i: path(c, i), c.k)))
    assert shown.statements[0].text == "u_{k+1} = Σ_{0 ≤ i ≤ k−1} u_i"
    assert [line.text for line in shown.definitions] == ["u_0 = β_0", "u_{l+1} = u_l − α D_l u_l"]
    assert shown.definitions[1].latex == r"u_{l+1} = u_{l} - \alpha D_{l} u_{l}"


def test_an_iteration_that_starts_from_an_outer_index_is_spelt_out():
    shown = printed(lambda c: c.sum(lambda i: c.iterate(lambda w, _: c.p * w, c.alpha * i, c.k), c.n))
    assert "iterate_k(" in shown.statements[0].text
    assert not shown.definitions
