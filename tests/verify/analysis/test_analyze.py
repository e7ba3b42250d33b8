"""The findings, against the dense definitions written out here and against values that can be had by hand."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
import verify
from numeric.crossings import last_crossing
from symbolic.model import InputError
from tests.enumeration import DropConnect
from verify.cli.main import main as cli

RNG = np.random.default_rng(3)
FEATURES = RNG.normal(size=(40, 2)).round(3)
Y = (FEATURES @ [2, -1] + 1 + RNG.normal(size=40)).round(3)
X = np.c_[np.ones(40), FEATURES]


def values(coefficients):
    return np.array(list(coefficients.values()))


def words(result):
    return " ".join(repr(result).split())


class Enumerated:
    """Batches of two rows, by summing over every batch. The state is (e, 1)."""

    def __init__(self, X, y, alpha):
        self.X, self.fit = X, np.linalg.lstsq(X, y)[0]
        augmented = np.c_[X, X @ self.fit - y]
        steps = [np.eye(X.shape[1] + 1) for _ in itertools.combinations(X, 2)]
        for step, rows in zip(steps, itertools.combinations(range(len(X)), 2), strict=True):
            step[:-1] -= alpha * X[list(rows)].T @ augmented[list(rows)]
        self.mean_map, self.map = np.mean(steps, axis=0), np.mean([np.kron(step, step) for step in steps], axis=0)
        self.start = np.r_[-self.fit, 1]

    def mean(self, k):
        return (np.linalg.matrix_power(self.mean_map, k) @ self.start)[:-1]

    def second(self, k):
        flat = np.linalg.matrix_power(self.map, k) @ np.kron(self.start, self.start)
        return flat.reshape(len(self.start), -1)[:-1, :-1]

    def excess(self, k):
        return np.trace(self.X @ self.second(k) @ self.X.T) / 2

    def radius(self):
        size = len(self.start)
        return np.abs(
            np.linalg.eigvals(self.map.reshape([size] * 4)[:-1, :-1, :-1, :-1].reshape((size - 1) ** 2, -1))
        ).max()


def test_threshold_floor_and_counts_equal_the_sum_over_all_batches():
    result = verify.analyze(FEATURES, Y, "batch:2")
    assert Enumerated(X, Y, result.max_step.sum).radius() == pytest.approx(1, abs=1e-9)
    assert result.mean_max_step.sum == pytest.approx(2 / (2 / 40 * np.linalg.norm(X, 2) ** 2))
    assert (result.max_step.mean, result.max_step.torch) == (2 * result.max_step.sum, result.max_step.sum)
    truth = Enumerated(X, Y, result.recommended_step.sum)
    least = np.sum((Y - X @ truth.fit) ** 2) / 2
    assert values(result.coefficients) == pytest.approx(truth.fit, rel=1e-12)
    assert result.least_squares_loss == pytest.approx(least)
    assert (result.recommended_by, truth.excess(10**6)) == ("noise floor", pytest.approx(least / 100, rel=1e-5))
    k = result.plan.loss.steps
    assert np.sum((X @ truth.mean(k)) ** 2) / 2 <= least / 100
    assert truth.excess(k) <= 2 * least / 100 < truth.excess(k - 1)
    assert result.plan.loss.epochs == pytest.approx(k / 20)
    k = result.plan.coefficients.steps
    level, limit = truth.fit @ truth.fit / 100**2, np.trace(truth.second(10**6))
    before, after = (max(truth.mean(j) @ truth.mean(j), np.trace(truth.second(j)) - limit) for j in (k - 1, k))
    assert after <= level < before
    assert result.simulation.verdict == "agrees"


def test_near_the_threshold_the_mean_square_sets_the_count_and_the_floor_is_named():
    alpha = 0.95 * verify.analyze(FEATURES, Y, "batch:2").max_step.sum
    result, truth = verify.analyze(FEATURES, Y + 99, "batch:2", alpha), Enumerated(X, Y + 99, alpha)
    k, bound = result.given.loss.steps, truth.excess(10**5) + result.least_squares_loss / 100
    assert truth.excess(k) <= bound < truth.excess(k - 1)
    assert result.verdict.answer == "noisy"


def test_an_unstable_step_is_reported_without_saying_that_every_run_diverges():
    result = verify.analyze(FEATURES, Y, "batch:2", 5, convention="torch")
    assert (result.given.stable, result.given.loss, result.given.step.torch) == (False, None, 5)
    assert result.plan is result.recommended
    assert repr(result).splitlines()[0] == "lr=5 does not work: training diverges."
    assert "single runs may still converge" in words(result)


def test_a_row_that_sets_the_threshold_is_named_with_the_threshold_without_it():
    features = FEATURES.copy()
    features[7] *= 40
    features[2, 0] = np.nan
    result = verify.analyze(features, Y, "batch:4")
    without = numeric.max_step(np.delete(X, [2, 7], axis=0), symbolic.FixedBatch(4))
    assert list(result.cause.rows) == [7]
    assert result.cause.max_step_without_rows.sum == pytest.approx(without)
    assert (result.rows, result.left_out_rows) == (39, 1)


def test_a_badly_scaled_column_is_named_and_standardising_comes_first():
    table = {"small": FEATURES[:, 0], "large": 1e6 * FEATURES[:, 1], "price": Y}
    raw, scaled = (verify.analyze(table, "price", "descent", standardize=each) for each in (False, True))
    assert raw.cause.column == "large"
    assert raw.plan.loss.steps > 10**12
    assert raw.recipe == scaled.recipe
    assert raw.standardized.plan == scaled.plan
    assert values(scaled.coefficients_in_original_units) == pytest.approx(values(raw.coefficients), rel=1e-9)
    assert "tandardis" not in words(verify.analyze(FEATURES, Y))


@pytest.mark.parametrize("scheme", ["coordinate", "kaczmarz", symbolic.SingleColumn("uniform", "norm")], ids=str)
def test_no_column_is_blamed_for_the_threshold_of_a_projection(scheme):
    result = verify.analyze(FEATURES * np.geomspace(0.1, 1, FEATURES.shape[1]), Y, scheme)
    assert result.max_step.sum == pytest.approx(2)
    assert result.cause is None


def test_the_conditions_of_the_thesis():
    result = verify.analyze([[1, 0], [0, 2], [0, 0]], [1, 1, 1], "minibatch:0.5", intercept=False)
    steps = {name: step.sum for name, step in result.thesis_max_steps.items()}
    assert steps == pytest.approx({"Assumption 3.1": 1 / 2, "Lemma 4.6": 1 / 24})


def test_dropout_approaches_another_fit():
    result = verify.analyze([0, 1, 2], [1, 2, 2], "dropout:0.5")
    fit, least_squares = np.array([64 / 51, 14 / 17]), np.array([7 / 6, 1 / 2])
    assert values(result.coefficients) == pytest.approx(fit)
    assert result.distance_from_least_squares == pytest.approx(
        np.hypot(*(fit - least_squares)) / np.hypot(*least_squares)
    )
    assert result.max_step.sum == pytest.approx(0.34275636174)


def test_weight_decay_follows_the_convention_at_every_batch_size():
    result = verify.analyze(FEATURES, Y, "batch:8", weight_decay=0.5, momentum=0.5, convention="torch")
    assert values(result.coefficients) == pytest.approx(np.linalg.solve(X.T @ X / 20 + 0.5 * np.eye(3), X.T @ Y / 20))
    other = verify.analyze(FEATURES, Y, "batch:32", weight_decay=0.5, momentum=0.5, convention="torch")
    assert other.max_step in [limit for limit, _ in result.by_batch_size]


def test_zero_residuals_have_no_floor_and_half_the_threshold():
    result = verify.analyze(FEATURES, X @ [0.1, 0.7, 1 / 3], "batch:2")
    assert (result.least_squares_loss, result.plan.noise_floor, result.recommended_by) == (0, 0, "threshold")
    assert result.recommended_step.sum == result.max_step.sum / 2
    truth, k = Enumerated(X, X @ [0.1, 0.7, 1 / 3], result.recommended_step.sum), result.plan.loss.steps
    assert truth.excess(k) <= 1e-6 * truth.excess(0) < truth.excess(k - 1)


@pytest.mark.parametrize("standardize", [False, True])
def test_dependent_columns_get_the_nearest_fit_and_a_reason(standardize):
    a, b = FEATURES.T
    table = {"a": a, "copy": a, "b": b, "twice": 2 * b, "one": np.full(40, 0.1), "none": 0 * a}
    result = verify.analyze(table, Y, standardize=standardize)
    design = np.c_[np.ones(40), *table.values()]
    assert result.rank == 3
    assert design @ values(result.coefficients_in_original_units) == pytest.approx(X @ np.linalg.lstsq(X, Y)[0])
    if not standardize:
        assert values(result.coefficients) == pytest.approx(np.linalg.pinv(design) @ Y)
        assert result.dependence[:2] == ["'none' is zero", "'one' is constant, like the intercept"]
    tie = "the same" if standardize else "linearly dependent"
    assert result.dependence[-2:] == ["'a' and 'copy' are the same", f"'b' and 'twice' are {tie}"]
    assert result.plan.coefficients.steps < 1000


def test_centring_does_not_hide_a_dependence():
    a, b = (FEATURES + 1e5).T
    assert verify.analyze(np.c_[a, b, a + b], Y, "descent", standardize=True).rank == 3


def test_more_coefficients_than_rows():
    wide = RNG.normal(size=(4, 9))
    result = verify.analyze(wide, Y[:4], "batch:2", intercept=False)
    assert values(result.coefficients) == pytest.approx(np.linalg.pinv(wide) @ Y[:4])
    assert "more coefficients (9) than rows (4)" in words(result)


def test_a_polynomial_that_rounded_powers_would_spoil():
    x = [Fraction(-3000 - 137 * i, 1000) for i in range(30)]
    y = [Fraction(int(value * 1000), 1000) for value in Y[:30]]
    powers = sp.Matrix([[entry**power for power in range(10)] for entry in x])
    exact = (powers.T @ powers).LUsolve(powers.T @ sp.Matrix(y))
    result = verify.analyze(np.array(x, float), np.array(y, float), "descent", degree=9)
    assert values(result.coefficients) == pytest.approx(np.array(exact, float).ravel(), rel=1e-9)


def test_shuffling_is_compared_and_a_short_last_batch_is_warned_of():
    short, even = (verify.analyze(FEATURES, Y, scheme).shuffled for scheme in ("batch:13", "batch:10"))
    assert (short.last_batch_size, short.last_batch_warning, even.last_batch_warning) == (1, True, False)
    assert even.independent.share == pytest.approx(0.01, rel=1e-5)
    assert even.independent.share > 3 * even.last_batch["sum"].share


NAMED = {
    "replace:8": symbolic.FixedBatch(8, replace=True),
    "input-dropout:0.8": symbolic.InputDropout(symbolic.FixedBatch(32), [1, 0.8, 0.8]),
    "simplified-dropout:1/2": symbolic.SimplifiedDropout(0.5),
    "dropout-minibatch:0.8,0.5": symbolic.DropoutMinibatch(0.8, 0.5),
    "row": symbolic.SingleRow(),
    "importance": symbolic.SingleRow("norm", "unbiased"),
    "kaczmarz": symbolic.SingleRow("norm", "norm"),
    "column": symbolic.SingleColumn(),
    "coordinate": symbolic.SingleColumn("norm", "norm"),
}


@pytest.mark.parametrize("name", NAMED)
def test_every_scheme_has_a_name(name):
    result = verify.analyze(FEATURES, Y, name)
    assert result.max_step.sum == pytest.approx(numeric.max_step(X, NAMED[name]))
    assert not result.disagrees


def test_a_rule_of_the_user():
    result = verify.analyze(FEATURES[:6], Y[:6], DropConnect(0.8))
    assert result.max_step.sum == pytest.approx(numeric.max_step(X[:6], DropConnect(0.8)))
    assert result.plan.noise_floor_share == pytest.approx(0.01, rel=1e-5)
    assert result.simulation.verdict == "agrees"


def test_averaging_is_told_beside_the_last_iterate():
    result = verify.analyze(FEATURES, Y, "replace:1", average=True)
    averaged = numeric.moments(X, Y, symbolic.Averaged(symbolic.FixedBatch(1)), result.recommended_step.sum)
    assert result.averaging_constant == pytest.approx(
        1e9 * averaged.excess_loss(10**9) / result.least_squares_loss, 1e-2
    )


def test_an_oscillation_is_followed_to_its_last_crossing():
    def swinging(k):
        return 0.99**k * np.cos(k / 5) ** 2

    assert last_crossing(swinging, 0.01) == 1 + max(k for k in range(2000) if swinging(k) > 0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "bacth:3"}, "Did you mean 'batch'"),
        ({"scheme": "dropout"}, "dropout:0.8"),
        ({"scheme": "descent:3"}, "too many"),
        ({"scheme": "batch:99"}, "does not fit"),
        ({"scheme": "dropout:print(1)"}, "finite real number"),
        ({"alpha": "2**-3"}, "finite real number"),
        ({"alpha": 0}, "positive"),
        ({"alpha": lambda k: 1 / (k + 1)}, "numeric.moments"),
        ({"degree": 2}, "one feature"),
        ({"nesterov": True}, "needs a momentum"),
        ({"convention": "keras"}, "convention"),
        ({"like": "keras"}, '"torch" or "sklearn"'),
        ({"like": "torch", "convention": "sum"}, "sets the convention"),
        ({"like": "torch", "scheme": "kaczmarz"}, "--convention torch"),
        ({"like": "sklearn", "momentum": 0.9}, "Leave out --momentum"),
        ({"scheme": "descent", "batch_size": 4}, "--batch-size is for"),
        ({"dropout": 1}, "probability of dropping"),
        ({"optimizer": "Adam"}, "Adam has no exact answer"),
        ({"scheme": "rmsprop"}, "RMSprop has no exact answer"),
        ({"loss": "log_loss"}, "logistic loss has no exact answer"),
        ({"scheme": "logistic"}, "logistic loss has no exact answer"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        verify.analyze(FEATURES, Y, **options)


def test_the_command_writes_a_report_in_which_names_stay_text(tmp_path, capsys):
    names = ["**b** $\\frac{1$ <img src=x>", "#panic() [l](u) | `c`\x1b[31m"]
    rows = [[*names, "price"], *np.c_[FEATURES, Y].tolist()]
    (tmp_path / "t.tsv").write_text("\n".join("\t".join(map(str, row)) for row in rows))
    command = ["analyze", str(tmp_path / "t.tsv"), "--out", str(tmp_path / "out"), "--json", "--target"]
    assert cli([*command, "price"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert results == json.loads((tmp_path / "out/results.json").read_text())
    assert (results["rows"], results["features"]) == (40, [names[0], names[1].replace("\x1b", "")])
    assert values(results["coefficients"]) == pytest.approx(np.linalg.lstsq(X, Y)[0])
    assert set(results["max_step"]) == {"sum", "mean", "torch"}
    markdown = (tmp_path / "out/report.md").read_text()
    assert not any(markup in markdown for markup in ("**b**", " <img src=x>", " [l](u)"))
    assert (tmp_path / "out/report.pdf").read_bytes().startswith(b"%PDF")

    assert cli([*command, "prize"]) == 2
    assert capsys.readouterr().err == "error: There is no column 'prize'. Did you mean 'price'?\n"
    assert (tmp_path / "out/report.md").read_text() == markdown


@pytest.mark.parametrize("decay", [0.1, 1])
def test_under_weight_decay_the_loss_itself_has_settled_at_the_count(decay):
    result = verify.analyze(FEATURES, Y, "batch:4", weight_decay=decay)
    scheme = symbolic.WeightDecay(symbolic.FixedBatch(4), decay)
    exact = numeric.moments(X, Y, scheme, result.recommended_step.sum)
    fit_loss = np.sum((Y - X @ exact.target) ** 2) / 2

    def gap(k):
        loss = np.sum((Y - X @ (exact.target + exact.mean(k))) ** 2) / 2 + np.trace(X @ exact.covariance(k) @ X.T) / 2
        return abs(loss - fit_loss - result.recommended.noise_floor) / result.least_squares_loss

    steps = result.recommended.loss.steps
    assert gap(steps - 2) > 0.01 >= max(gap(k) for k in range(steps, 2 * steps))
