import pytest


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch):
    monkeypatch.setattr("verify.analysis.forecasts.simulations.BUDGET", 1e7)
    monkeypatch.setattr("verify.analysis.forecasts.shuffled.WORK", 2e7)
    monkeypatch.setattr("verify.analysis.forecasts.sgd_regressor.WORK", 2e7)
