"""From a suspect in floats to a witness that is certain, small and readable."""

import json
import pickle
from fractions import Fraction

import numpy as np
import pytest

from symbolic import GradientDescent, Minibatch, ShuffledEpochs
from verify import Claim
from verify.checker.evaluation.instance import spelt
from verify.checker.evaluation.outcome import certify
from verify.checker.search.witnesses import exactly, examine, replayed
from verify.checker.search.witnesses.repairs import orthonormal_rows


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def run(n, d, **more):
    return {"n": n, "d": d, "X": normal(n, d), "y": normal(n), "beta0": normal(d, seed=1), "p": 0.3712, **more}


def witness_of(statement, suspect, **fields):
    claim = Claim("A claim", statement=statement, **fields)
    witness = examine(claim, suspect).witness
    assert certify(claim, witness.values).broken is not None
    return witness


def test_what_plays_no_part_is_plain_and_left_out_in_print():
    def commutes(c):
        step = c.moments(Minibatch(c.p)).target
        return c.norm(c.X @ step) >= c.norm(c.y)

    witness = witness_of(commutes, run(6, 3, alpha=0.00037))
    assert list(witness.essential) == ["X", "y"]
    assert {name: witness.values[name] for name in witness.omitted} == {"beta0": ["0"], "alpha": "1", "p": "1/2"}
    assert str(witness).startswith("At X = [[0]], y = [1] it asserts 1 <= 0 (")


def test_small_whole_numbers_and_the_least_sizes_are_found():
    def never_grows(c):
        return c.trace(c.second_moment(c.k + 1)) <= c.trace(c.second_moment(c.k))

    def hypotheses(c):
        return [c.full_rank, c.residual == 0, c.alpha * c.p * c.norm(c.G) < 1]

    suspect = run(5, 3, k=17, p=0.0713)
    suspect |= {"y": suspect["X"] @ normal(3), "alpha": 13 / np.linalg.norm(suspect["X"], 2) ** 2}
    values = witness_of(never_grows, suspect, hypotheses=hypotheses, scheme=Minibatch).values
    assert (values["X"], values["k"]) == ([["1"]], 0)
    assert all(len(text) <= 3 for text in (*values["y"], *values["beta0"], values["alpha"], values["p"]))


@pytest.mark.parametrize(
    ("statement", "suspect", "values"),
    [
        (lambda c: c.alpha + 25 / c.alpha > 10, {"alpha": 5.00000001}, {"alpha": "5"}),
        (lambda c: 27 * c.p * (1 - c.p) ** 2 < 4, {"p": 0.33333334}, {"p": "1/3"}),
        (lambda c: c.real("x") ** 2 > 0, {"x": 3e-9}, {"x": "0"}),
        (lambda c: (c.alpha - 137 / c.array(91)) ** 2 > 0, {"alpha": 1.50549451}, {"alpha": "137/91"}),
        (lambda c: c.alpha * c.p != 7, {"alpha": 7 / 0.6180339887, "p": 0.6180339887}, {"alpha": "14", "p": "1/2"}),
    ],
)
def test_an_isolated_tie_is_rounded_to_its_fraction(statement, suspect, values):
    witness = witness_of(statement, suspect)
    assert (witness.values, witness.is_tie) == (values, True)


@pytest.mark.parametrize("seed", range(6))
def test_a_tie_on_the_irrational_edge_of_a_hypothesis_is_found_in_other_axes(seed):
    X = normal(3, 2, seed=seed)
    witness = witness_of(
        lambda c: c.norm(c.I - c.alpha * c.G) < 1,
        {"X": X, "alpha": 2 / np.linalg.norm(X, 2) ** 2},
        hypotheses=lambda c: [c.full_rank, c.alpha * c.norm(c.G) <= 2],
    )
    assert witness.values == {"X": [["1"]], "alpha": "2"}


ORTHONORMAL = np.linalg.qr(normal(4, 2))[0]
UNIT_ROWS = normal(4, 2) / np.linalg.norm(normal(4, 2), axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("equation", "changes"),
    [
        (lambda c: c.G == c.I, {"X": ORTHONORMAL}),
        (lambda c: c.diag(c.G) == c.G, {"X": ORTHONORMAL * [1.7, 0.3]}),
        (lambda c: c.diag(c.X @ c.X.T) == c.identity("n"), {"X": UNIT_ROWS}),
        (lambda c: c.trace(c.G) == 1, {"X": normal(4, 2) / np.linalg.norm(normal(4, 2))}),
        (lambda c: c.norm(c.y) == 1, {"y": normal(4) / np.linalg.norm(normal(4))}),
        (lambda c: c.min_eigenvalue(c.G) == 0, {"X": np.outer(normal(4), normal(2))}),
        (lambda c: c.residual == 0, {"y": normal(4, 2) @ normal(2)}),
        (lambda c: c.beta0 == c.target, {"beta0": np.linalg.lstsq(normal(4, 2), normal(4))[0]}),
        (lambda c: [c.X.T @ c.y == 0, c.G == c.I], {"X": ORTHONORMAL, "y": np.linalg.svd(ORTHONORMAL)[0][:, 3]}),
        (lambda c: c.alpha == 1 / c.trace(c.G), {"alpha": 1 / np.sum(normal(4, 2) ** 2)}),
    ],
)
def test_fractions_near_a_suspect_meet_its_equations(equation, changes):
    claim = Claim(
        "A claim", hypotheses=equation, statement=lambda c: c.X.T @ c.y == c.alpha * c.beta0, scheme=Minibatch
    )
    suspect = run(4, 2, alpha=0.1) | changes
    found = exactly(claim, suspect, 1e-6)
    assert certify(claim, found).met
    assert all(np.allclose(found[name].astype(float), suspect[name], atol=1e-3) for name in changes)


def test_rational_orthonormal_rows_stay_near_the_given_ones():
    rows = orthonormal_rows(np.frompyfunc(lambda one: Fraction(one).limit_denominator(1000), 1, 1)(ORTHONORMAL.T), None)
    assert (rows @ rows.T == np.eye(2)).all()
    assert np.abs(rows - ORTHONORMAL.T).max() < 1e-2


@pytest.mark.parametrize(
    ("statement", "text"),
    [
        (lambda c: (c.p < 0.3) == (c.p**2 < 0.3), "p < 3/10 ⟺ p² < 3/10, but 1/2 < 3/10 fails and 1/4 < 3/10 holds."),
        (lambda c: (c.p < 0.1) | (c.p > 0.9), "p < 1/10 or p > 9/10, but 1/2 < 1/10 fails and 9/10 < 1/2 fails."),
        (lambda c: not c.p < 1, "1 <= 1/2 (p ≥ 1)."),
        (lambda c: c.sqrt(3 * c.p) <= 1, "≈1.22474 <= 1 ("),
    ],
)
def test_a_witness_shows_the_formula_and_the_values_of_its_sides(statement, text):
    witness = witness_of(statement, {"p": 0.41})
    assert str(witness).startswith(f"At p = 1/2 it asserts {text}")
    assert repr(witness) == str(witness)


def test_a_witness_is_plain_data_with_every_variable():
    claim = Claim("Sizes", statement=lambda c: c.X[0, 0] + c.k + c.n <= c.size("m") + c.real("a") + 0 * c.alpha)
    witness = replayed(claim, {"a": "1/2", "k": 2, "m": 3, "X": [[1]], "alpha": 1, "unused": 5})
    assert str(witness).startswith("At m = 3, X = [[1]], k = 2, a = 1/2 it asserts 4 <= 7/2 (")
    assert witness.values == {"m": 3, "X": [["1"]], "alpha": "1", "k": 2, "a": "1/2"}
    violation = json.loads(json.dumps(witness.as_json()))["violation"]
    assert violation.items() >= {"lhs": "4", "relation": "<=", "rhs": "7/2", "between": None}.items()
    assert pickle.loads(pickle.dumps(witness)) == witness
    assert replayed(claim, {**witness.values, "k": 0}) is None


@pytest.mark.parametrize("scale", ["1", "1e-9", "1e9"])
@pytest.mark.parametrize("gap", ["1", "1e-12", "1e-60"])
def test_rounded_sides_show_enough_digits_to_differ(gap, scale):
    claim = Claim("Close", statement=lambda c: c.sqrt(2 + c.alpha) * c.array(scale) <= c.sqrt(2) * c.array(scale))
    witness = replayed(claim, {"alpha": gap})
    lhs, rhs = (Fraction(side.removeprefix("≈")) for side in (witness.lhs, witness.rhs))
    assert lhs > rhs
    assert float(rhs) == pytest.approx(2**0.5 * float(scale), rel=1e-5)
    if witness.between is not None:
        assert 2 < (Fraction(witness.between) / Fraction(scale)) ** 2 < 2 + Fraction(gap)


def test_the_members_of_a_sequence_of_masks_are_named():
    def statement(c):
        return (
            c.iterate(lambda v, step: c.mask("D", "d", step + 1) @ v, c.beta0, c.k + 2) == c.mask("D", "d", 1) @ c.beta0
        )

    masks = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]], dtype=float)
    witness = witness_of(statement, {"d": 3, "k": 9, "beta0": normal(3), "D": masks})
    assert witness.values == {"d": 1, "beta0": ["1"], "k": 0, "D_1": ["1"], "D_2": ["0"]}


def test_a_late_step_and_a_large_design_shrink_to_where_the_claim_starts_to_fail():
    late = witness_of(lambda c: (1 - c.array("1e-7")) ** c.k >= 0.5, {"k": 10**9})
    assert 6_931_472 <= late.values["k"] <= 7_200_000
    wide = witness_of(lambda c: c.trace(c.G) <= 40 * c.norm(c.G), {"n": 64, "d": 64, "X": 0.731 * np.eye(64)})
    assert str(wide).startswith("At X = (41×41, with 1 on the diagonal and 0 elsewhere) it asserts 41 <= 40 (")


def test_shuffled_epochs_with_many_equal_rows_are_certified():
    def floor(c):
        return c.trace(c.limit()) <= c.alpha**2 * (c.residual @ c.residual) / c.n

    suspect = {"n": 96, "d": 1, "X": np.ones((96, 1)), "y": np.tile([1.0, -1], 48), "beta0": [0.3], "alpha": 1 / 192.1}
    witness = witness_of(floor, suspect, scheme=ShuffledEpochs(1), hypotheses=lambda c: 2 * c.alpha * c.trace(c.G) <= 1)
    assert 48 <= len(witness.values["y"]) <= 60
    assert len(str(witness)) < 200


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (["1", "-1"] * 30, "[1, -1] * 30"),
        (["1", "2"] + ["0"] * 30, "[1, 2] + [0] * 30"),
        ([["1"] * 20] * 100, "[[1] * 20] * 100"),
        (
            [["6"] * 20, *np.eye(19, 20, dtype=int).astype(str).tolist()],
            "[[6] * 20] above (19×20, with 1 on the diagonal and 0 elsewhere)",
        ),
        ([["1", "0"], ["0", "1"]], "[[1, 0], [0, 1]]"),
        ((np.eye(20, dtype=int) + 1).astype(str).tolist(), "(20×20, with 2 on the diagonal and 1 elsewhere)"),
    ],
)
def test_a_large_array_is_printed_by_its_structure(value, text):
    assert spelt(value) == text


def test_a_suspect_is_dismissed_doubted_or_found_to_have_no_limit():
    def outcome(statement, suspect, **fields):
        return examine(Claim("A claim", statement=statement, **fields), suspect)

    assert outcome(lambda c: c.p**2 <= c.p, {"p": 0.999999}) == outcome(lambda c: 1 / (c.p - c.p) < 0, {"p": 0.3})
    rounded = outcome(lambda c: (1 - 0.9 - 0.1) * c.alpha >= 0, {"alpha": 0.37})
    assert rounded.witness is None
    assert "-2.7755575615628914e-17" in rounded.doubt
    unsolved = outcome(lambda c: c.alpha < 1, {"alpha": 2**0.5}, hypotheses=lambda c: c.alpha**2 == 2)
    assert "no fractions nearby meet its equations" in unsolved.doubt
    unstable = outcome(lambda c: c.trace(c.limit()) >= 0, run(2, 1, alpha=1e4), scheme=GradientDescent())
    assert "the limit does not exist" in unstable.unstable
