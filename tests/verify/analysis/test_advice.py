"""Verdicts and recipes, against training that is written out here."""

import numpy as np
import pytest

import numeric
import symbolic
import verify
from symbolic.model import NoExactAnswerError
from verify.cli.main import main as cli


def table(n, d, seed=0, intercept=0.0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n, d)).round(2)
    return features, (features @ np.linspace(3, -2, d) + intercept + rng.normal(size=n)).round(2)


def with_ones(features):
    return np.c_[np.ones(len(features)), features]


def values(coefficients):
    return np.array(list(coefficients.values()))


def words(result):
    return " ".join(repr(result).split())


class LastBatchOfOne:
    """33 rows in batches of 32 under MSELoss: an epoch is fixed by the row that is left over."""

    FEATURES, Y = table(33, 4)

    def __init__(self, lr):
        X = with_ones(self.FEATURES)
        fit = np.linalg.lstsq(X, self.Y)[0]
        rows = np.c_[X, X @ fit - self.Y]

        def step(batch):
            return np.eye(6) - np.vstack([2 * lr / len(batch) * batch[:, :-1].T @ batch, np.zeros(6)])

        epochs = [step(rows[[i]]) @ step(np.delete(rows, i, axis=0)) for i in range(33)]
        self.radius = np.abs(np.linalg.eigvals(np.mean([np.kron(M[:5, :5], M[:5, :5]) for M in epochs], 0))).max()
        self._map, self._rows = np.mean([np.kron(M, M) for M in epochs], 0), rows
        self._start = np.kron(np.r_[-fit, 1], np.r_[-fit, 1])
        self.least = np.mean(rows[:, -1] ** 2)

    def mse(self, epochs):
        second = (np.linalg.matrix_power(self._map, epochs) @ self._start).reshape(6, 6)
        return np.trace(self._rows @ second @ self._rows.T) / 33

    @property
    def floor(self):
        return self.mse(10**6) / self.least - 1


def test_shuffled_epochs_get_their_own_threshold_floor_and_recipe():
    case = LastBatchOfOne
    result = verify.analyze(case.FEATURES, case.Y, "shuffle:32", 0.2, convention="torch")
    assert (result.sampled_epochs, result.max_step_error.torch) == (0, 0)
    assert case(result.max_step.torch).radius == pytest.approx(1, abs=1e-6)
    assert result.given.noise_floor_share == pytest.approx(case(0.2).floor, rel=1e-6)
    assert case(result.recommended_step.torch).floor == pytest.approx(0.01, rel=1e-4)
    truth, epochs = case(result.recommended_step.torch), result.recommended.loss.epochs
    assert truth.mse(epochs) <= 1.02 * truth.least
    assert truth.mse(round(0.9 * epochs)) > 1.02 * truth.least
    assert result.recipe.outcome.mse == pytest.approx(case(result.recipe.step).mse(result.recipe.outcome.epochs))
    assert repr(result).splitlines()[0] == "lr=0.2 does not work well: it is stable, but too noisy."
    assert result.simulation.verdict == "agrees"


def test_the_default_scheme_gives_the_safe_step_beside_one_that_a_short_last_batch_spoils():
    case = LastBatchOfOne
    result = verify.analyze(case.FEATURES, case.Y, convention="torch")
    found = result.recipe.shuffled
    assert found.last_batch["mean"].share == pytest.approx(case(result.recommended_step.torch).floor, rel=1e-6)
    assert case(found.safe_step.torch).floor == pytest.approx(0.01, rel=0.01)
    assert found.safe_outcome.mse == pytest.approx(case(found.safe_step.torch).mse(found.safe_outcome.epochs))
    lines = repr(result).splitlines()
    step = next(index for index, line in enumerate(lines) if line.startswith("  Step"))
    assert lines[step + 1].startswith("  Careful")
    assert f"take lr={found.safe_step.torch:.3g}" in words(result)
    given = verify.analyze(case.FEATURES, case.Y, alpha=0.1, convention="torch")
    assert "but not with a shuffled DataLoader" in repr(given).splitlines()[0]


def test_a_short_last_batch_that_makes_an_exact_fit_diverge_is_warned_of():
    features = table(33, 20)[0]
    result = verify.analyze(features, features.sum(axis=1), convention="torch")
    assert result.shuffled.last_batch["mean"].share == np.inf
    assert result.shuffled.safe_step.torch < result.recommended_step.torch / 2


def trained(X, y, recipe, runs=300, size=32, keep=1, weights=None):
    """The MSE of each run of nn.Linear with a shuffled DataLoader."""
    rng, (n, d) = np.random.default_rng(5), X.shape
    beta = rng.uniform(-1, 1, (runs, d)) / np.sqrt(d - 1)
    weights = np.ones(n) if weights is None else weights
    for _ in range(recipe.outcome.epochs):
        for batch in np.split(rng.permuted(np.tile(np.arange(n), (runs, 1)), axis=1), range(size, n, size), axis=1):
            rows = X[batch]
            rows[..., 1:] *= (rng.random(rows[..., 1:].shape) < keep) / keep
            residuals = weights[batch] * (np.einsum("rbd,rd->rb", rows, beta) - y[batch])
            beta -= recipe.step * 2 * np.einsum("rb,rbd->rd", residuals, rows) / batch.shape[1]
    return (beta @ X.T - y) ** 2 @ weights / weights.sum()


def assert_lands(reached, outcome):
    error = np.hypot(reached.std() / np.sqrt(len(reached)), outcome.mse_error)
    assert error < 4e-3 * outcome.mse
    assert reached.mean() == pytest.approx(outcome.mse, abs=4 * error)


def test_the_recipe_standardises_and_gives_the_step_for_that():
    features, y = table(200, 3, intercept=50)
    features[:, 0] = 20 + 5 * features[:, 0]
    result = verify.analyze(features, y, alpha=0.01, like="torch")
    recipe = result.recipe
    assert repr(result).splitlines()[0] == "lr=0.01 does not work: training diverges."
    assert (recipe.standardize, recipe.start, recipe.step > 10 * result.max_step.torch) == (True, "nn.Linear", True)
    assert 0 < result.max_step_error.torch < 0.02 * result.max_step.torch
    assert_lands(trained(with_ones((features - features.mean(0)) / features.std(0)), y, recipe), recipe.outcome)
    assert recipe.outcome.r2 == pytest.approx(1 - recipe.outcome.mse / y.var())
    assert f"lr={recipe.step})" in recipe.code
    assert f"range({recipe.outcome.epochs})" in recipe.code
    assert "thesis" not in words(result)


def test_dropout_on_the_inputs_spares_the_intercept_and_weights_count():
    (features, y), weights = table(100, 3, intercept=50), np.arange(100) % 4
    result, X = verify.analyze(features, y, like="torch", dropout=0.2, weights=weights), with_ones(features)
    gram = X.T * weights @ X
    fit = np.linalg.solve(gram + np.diag([0, 0.25, 0.25, 0.25] * np.diag(gram)), X.T @ (weights * y))
    assert values(result.coefficients) == pytest.approx(fit)
    assert_lands(trained(X, y, result.recipe, keep=0.8, weights=weights), result.recipe.outcome)


def test_weights_scale_the_rows_of_independent_batches():
    (features, y), weights = table(40, 2), np.arange(1, 41) / 10
    result = verify.analyze(
        {"a": features[:, 0], "b": features[:, 1], "w": weights, "y": y}, "y", "batch:8", weights="w"
    )
    scaled = with_ones(features) * np.sqrt(weights)[:, None]
    assert result.features == ["a", "b"]
    assert result.max_step.sum == pytest.approx(numeric.max_step(scaled, symbolic.FixedBatch(8)))
    residuals = y - with_ones(features) @ np.linalg.lstsq(scaled, y * np.sqrt(weights))[0]
    assert result.least_squares_mse == pytest.approx(np.average(residuals**2, weights=weights))


def test_sgd_regressor_does_not_decay_its_intercept():
    features, y = table(100, 3, intercept=50)
    result, X = verify.analyze(features, y, like="sklearn", weight_decay=0.1), with_ones(features)
    fit = np.linalg.solve(X.T @ X / 100 + np.diag([0, 0.1, 0.1, 0.1]), X.T @ y / 100)
    assert values(result.coefficients) == pytest.approx(fit)
    assert result.recipe.outcome.mse == pytest.approx(np.mean((X @ fit - y) ** 2), abs=0.011 * result.least_squares_mse)
    assert f"eta0={result.recipe.step}, max_iter={result.recipe.outcome.epochs}, tol=None, alpha=0.1" in words(result)


@pytest.mark.parametrize(
    ("scale", "shrink", "answer"), [(1, 1, "works"), (300, 1, "diverges"), (1, 1e-3, "stops early")]
)
def test_the_verdict_on_sgd_regressor_as_it_comes(scale, shrink, answer):
    features, y = table(60, 3)
    assert verify.analyze(scale * features, shrink * y, alpha=0.01, like="sklearn").verdict.answer == answer


def test_a_step_that_works_is_the_recipes_and_a_tiny_one_is_too_slow():
    good, tiny = (verify.analyze(*table(64, 2), alpha=lr, convention="torch") for lr in (0.01, 1e-6))
    assert (repr(good).splitlines()[0], good.recipe.step) == ("lr=0.01 works.", 0.01)
    assert (tiny.verdict.answer, tiny.recipe.step) == ("slow", pytest.approx(tiny.recommended_step.torch, rel=5e-3))


def test_a_stall_in_float32_is_where_float32_stalls():
    x = 1000 + 21.0 * np.arange(20)
    y = 500 + x / 2 + 2 * np.sin(x)
    result = verify.analyze(x, y, "descent")
    stall, X = result.float32_stall, with_ones(x)
    assert (stall.coefficient, stall.near) == ("intercept", pytest.approx(64, rel=0.03))
    assert stall.loss > 100 * result.least_squares_loss
    assert "float32 would stall" in words(result)

    def moves(intercept):
        residuals = y - intercept - x * (x @ (y - intercept)) / (x @ x)
        return np.float32(intercept) + np.float32(result.recommended_step.sum * X[:, 0] @ residuals) > intercept

    assert (moves(63), moves(64)) == (True, False)
    assert result.recipe.float32_stall is None
    assert verify.analyze(*table(64, 2, intercept=50)).float32_stall is None


def test_a_recipe_that_float32_cannot_follow_asks_for_float64():
    features, y = table(64, 2, intercept=1e9)
    assert "float64" in verify.analyze(features, y, like="torch").recipe.code


def test_an_exact_fit_far_from_the_start_is_trained_to_a_high_r2():
    features = table(20, 2)[0]
    assert verify.analyze(features, 1e6 + features.sum(axis=1), "descent").recipe.outcome.r2 > 0.999


def test_a_shuffling_rule_of_the_user_gets_no_other_schemes_figures():
    class Own(symbolic.ShuffledEpochs):
        pass

    with pytest.raises(NoExactAnswerError, match="rule of your own"):
        verify.analyze(*table(20, 2), Own(4))


def test_the_command_speaks_the_librarys_names_and_says_first_what_it_changed(tmp_path, capsys):
    features, y = table(40, 1)
    lines = [
        "id,a,w,y",
        *(f"{i},{a},{1 + i % 2},{int(b > 0)}" for i, a, b in zip(range(1, 41), features[:, 0], y, strict=True)),
    ]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    options = ["--target", "y", "--weights", "w", "--like", "torch", "--lr", "0.01", "--batch-size", "8"]
    assert cli(["analyze", str(tmp_path / "t.csv"), *options, "--out", str(tmp_path / "out")]) == 0
    top = capsys.readouterr().out.partition("Recipe")[0]
    report = (tmp_path / "out/report.md").read_text().partition("Recipe")[0]
    assert top.startswith("lr=0.01 works.\n")
    assert all(word in text for word in ("logistic", "'id'", "'w'") for text in (top, report))


def test_the_threshold_of_a_few_shuffled_rows_is_the_first_of_several():
    assert verify.analyze([12, 29], [1, 5], "shuffle:1", intercept=False).max_step.sum == pytest.approx(0.00391266)


def test_a_large_state_is_followed_for_many_epochs():
    features, y = table(20, 22, intercept=5)
    result = verify.analyze(features, y, "shuffle:20", weight_decay=0.05, intercept=False)
    scheme = symbolic.WeightDecay(symbolic.GradientDescent(), 0.05)
    exact = numeric.moments(features, y, scheme, result.recipe.step)
    beta = exact.target + exact.mean(result.recipe.outcome.steps)
    assert result.recipe.outcome.mse == pytest.approx(np.mean((y - features @ beta) ** 2), rel=1e-6)
    assert result.max_step.sum == pytest.approx(exact.max_step(), rel=1e-3)


def test_the_epochs_are_those_of_the_rounded_step():
    x = 1e6 * table(12, 1)[0][:, 0]
    result = verify.analyze(x, x + np.sin(x), "descent", intercept=False)
    assert (result.recommended.loss.steps, result.recipe.outcome.steps > 1) == (1, True)
    assert result.recipe.outcome.mse < 1.01 * result.least_squares_mse
