"""The kernels of OnePass and InputDropout, against their update rules as the general simulator runs them."""

import numpy as np
import pytest

from numeric import simulate
from numeric.simulation.builtin.compiled import CompiledJob
from numeric.simulation.user_rule.simulator import GeneralJob
from symbolic import model as m
from tests.numeric.simulation.support import assert_close

RUNS, STEPS = 20_000, 4
N, D = 11, 3
PER_COLUMN = [0.9, 0.5, 0.7]
SCHEMES = {
    "descent": m.InputDropout(m.GradientDescent(), 0.6),
    "minibatch": m.InputDropout(m.Minibatch(0.4), PER_COLUMN),
    "rare-rows": m.InputDropout(m.Minibatch(np.linspace(0.01, 0.1, N)), 0.6),
    "batch": m.InputDropout(m.FixedBatch(9), PER_COLUMN),
    "repeated-rows": m.InputDropout(m.FixedBatch(17, replace=True), 0.6),
    "shuffled": m.InputDropout(m.ShuffledEpochs(4, last="mean"), 0.6),
    "one-row": m.InputDropout(m.SingleRow("norm", "unbiased"), 0.7),
    "columns-too": m.InputDropout(m.DropoutMinibatch(0.7, 0.5), PER_COLUMN),
    "wrapped": m.Averaged(m.Momentum(m.WeightDecay(m.InputDropout(m.ShuffledEpochs(5), 0.6), 2), 0.5, True)),
    "schedule": lambda k: m.InputDropout(m.FixedBatch(k + 1), PER_COLUMN if k else 0.5) if k < 3 else m.FixedBatch(2),
    "one-pass": m.OnePass(1),
    "one-pass-wrapped": m.Momentum(m.OnePass(5), 0.5),
    "one-pass-dropped": m.InputDropout(m.OnePass(9), PER_COLUMN),
    "one-pass-schedule": lambda k: m.OnePass(2 * k + 1),
    "row-weights": lambda k: m.SingleRow(np.roll(np.arange(N), k) / 55, np.roll(np.arange(N) / 3, -k)),
    "column-weights": lambda k: m.SingleColumn("norm", np.roll([1, 2, 0.5], k)),
}


def assert_same_law(X, y, scheme, monkeypatch):
    options = {"steps": STEPS, "runs": RUNS, "beta0": np.linspace(-1, 2, len(X[0])), "cross_moment": True}
    with monkeypatch.context() as patch:
        patch.setattr(GeneralJob, "of", None)
        compiled = simulate(X, y, scheme, 0.02, seed=1, **options)
    monkeypatch.setattr(CompiledJob, "of", lambda *_: None)
    general = simulate(X, y, scheme, 0.02, seed=2, **options)
    for name in ("mean", "second_moment", "cross_moment"):
        error = np.hypot(getattr(compiled, f"{name}_se"), getattr(general, f"{name}_se"))
        assert_close(getattr(compiled, name), error, getattr(general, name))


@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.parametrize("noisy", [False, True])
def test_a_kernel_has_the_law_of_its_rule(name, noisy, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((N, D)) + 0.5, m.LinearModel([1, -1, 2], 2) if noisy else 3 * rng.standard_normal(N)
    assert_same_law(X, y, SCHEMES[name], monkeypatch)


@pytest.mark.parametrize("X", [[[2]], [[1], [2]], [[1, 2], [2, 4], [0, 0]], [[1, 0, 2, 1], [1, 1, 0, -2]]])
@pytest.mark.parametrize("scheme", [m.OnePass(3), m.InputDropout(m.OnePass(3), 0.7)])
def test_gaussian_rows_on_singular_and_wide_designs(X, scheme, monkeypatch):
    assert_same_law(X, m.LinearModel(np.ones(len(X[0])), 3), scheme, monkeypatch)


def test_a_list_of_probabilities_must_fit_the_columns_at_every_step():
    with pytest.raises(m.InputError, match="3 probabilities"):
        simulate([[1, 2]], [1], lambda k: m.InputDropout(m.OnePass(1), PER_COLUMN if k else 1), 0.1, steps=2)
