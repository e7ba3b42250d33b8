"""Follow the recipes of `analyze` in real PyTorch and scikit-learn: python -m audit.recipes.

The code and the promised MSE are read from the printed screen. Exits with 1 if training lands elsewhere, or if a
verdict on a step size is wrong.
"""

import re
import sys
import textwrap
import time
import warnings

import numpy as np
import torch
from sklearn import datasets
from sklearn.linear_model import SGDRegressor

import verify

MOST_RUNS, FEWEST_RUNS, STEPS_IN_ALL = 200, 6, {"torch": 30_000, "sklearn": 3e7}
STANDARD_ERRORS = 4
PRINTED = 5e-4
"""How far a number of four digits can be from what it stands for."""


def tables():
    """Return (X, y, weights) by name: scikit-learn's bundled tables, and made-up ones with a difficulty each."""
    rng = np.random.default_rng(0)

    def with_target(X, noise=1.0, offset=0.0):
        return X, (X / X.std(0)) @ rng.normal(size=X.shape[1]) + offset + noise * rng.normal(size=len(X)), None

    wine, iris = datasets.load_wine().data, datasets.load_iris().data
    towns = np.eye(4)[rng.choice(4, 500, p=[0.6, 0.3, 0.08, 0.02])][:, 1:]
    weighted = with_target(rng.normal(size=(300, 4)))
    shared = rng.normal(size=(400, 1))
    return {
        "diabetes, 442×10": (*datasets.load_diabetes(return_X_y=True, scaled=False), None),
        "wine's alcohol, 178×12": (wine[:, 1:], wine[:, 0], None),
        "iris's petal width, 150×3": (iris[:, :3], iris[:, 3], None),
        "a last batch of one row, 65×8": with_target(rng.normal(size=(65, 8))),
        "heavy tails, 1,000×5": with_target(rng.standard_t(3, size=(1000, 5))),
        "prices with rare categories, 500×5": with_target(np.c_[rng.lognormal(5, 0.4, (500, 2)), towns], 0.5, 300),
        "correlated columns, 400×6": with_target(shared + 0.3 * rng.normal(size=(400, 6)), 0.3),
        "sample weights, 300×4": (*weighted[:2], rng.lognormal(0, 1, 300)),
        "long, 20,001×6": with_target(rng.normal(3, 1, (20_001, 6)) * np.geomspace(0.01, 100, 6)),
        "wide, 300×40": with_target(rng.normal(size=(300, 40)), 2),
    }


VARIANTS = [
    ("diabetes, 442×10", {"like": "torch", "momentum": 0.9}),
    ("iris's petal width, 150×3", {"like": "torch", "scheme": "descent", "momentum": 0.8, "nesterov": True}),
    ("wine's alcohol, 178×12", {"like": "torch", "dropout": 0.2, "standardize": True}),
    ("a last batch of one row, 65×8", {"like": "torch", "scheme": "shuffle:32,drop", "weight_decay": 0.1}),
    ("sample weights, 300×4", {"like": "torch", "scheme": "batch:16", "intercept": False}),
    ("wide, 300×40", {"like": "torch", "batch_size": 8, "alpha": 0.002}),
    ("correlated columns, 400×6", {"like": "sklearn", "weight_decay": 0.1, "alpha": 0.01}),
]


def mse_of(model, X, y, w):
    if isinstance(model, torch.nn.Module):
        predicted = model(torch.tensor(X, dtype=next(model.parameters()).dtype)).detach().numpy()[:, 0]
    else:
        predicted = model.predict(X)
    return np.average((predicted - y) ** 2, weights=w)


def followed(code, X, y, w, seed):
    torch.manual_seed(seed)
    np.random.seed(seed)  # SGDRegressor draws from it unless it has a random_state.
    names = {"X": X, "y": y, "w": w}
    exec(code, names)
    return mse_of(names["model"], names["X"], y, w)


def misses(name, X, y, w, options):
    start, result = time.perf_counter(), verify.analyze(X, y, weights=w, **options)
    screen = repr(result)
    code = textwrap.dedent(next(part for part in screen.split("\n\n") if part.startswith("    ")))
    promised = float(re.search(r"Expect +MSE ([\d,.]+)", screen)[1].replace(",", ""))
    outcome = result.recipe.outcome
    runs = int(np.clip(STEPS_IN_ALL[result.like] / outcome.steps, FEWEST_RUNS, MOST_RUNS))
    reached = np.array([followed(code, X, y, w, seed) for seed in range(runs)])
    error = np.hypot(reached.std(ddof=1) / np.sqrt(runs), outcome.mse_error)
    right = abs(reached.mean() - promised) <= STANDARD_ERRORS * error + PRINTED * promised
    print(
        f"{name}, {options}: step {result.recipe.step:g} for {outcome.epochs:,} epochs promises {promised:.4g}; "
        f"{runs} runs give {reached.mean():.5g} ± {error:.1g}, at worst {reached.max():.4g} "
        f"({time.perf_counter() - start:.0f} s) {'ok' if right else 'WRONG'}",
        flush=True,
    )
    return not right


def wrong_default_stop(name, X, y, w):
    """SGDRegressor as it comes must blow up if that is the verdict, and else stop at the MSE that was forecast."""
    verdict = verify.analyze(X, y, weights=w, like="sklearn").default_verdict
    with warnings.catch_warnings(action="ignore"):
        models = [SGDRegressor(random_state=seed).fit(X, y, sample_weight=w) for seed in range(20)]
    reached = np.array([mse_of(model, X, y, w) for model in models])
    if verdict.answer == "diverges":
        right, forecast = np.median(reached) > 100 * y.var(), "a blow-up"
    elif stop := verdict.default_stop:
        error = np.hypot(reached.std(ddof=1) / np.sqrt(len(reached)), stop.mse_error)
        right = abs(reached.mean() - stop.mse) <= STANDARD_ERRORS * error + PRINTED * stop.mse
        forecast = f"{stop.mse:.4g} after {stop.epochs} epochs"
    else:
        print(f"{name}, SGDRegressor(): {verdict.answer}, with no forecast of where it stops")
        return False
    print(
        f"{name}, SGDRegressor(): {verdict.answer}, {forecast}; fits give {reached.mean():.4g} after "
        f"{np.median([model.n_iter_ for model in models]):.0f} epochs {'ok' if right else 'WRONG'}",
        flush=True,
    )
    return not right


def main():
    torch.set_num_threads(1)
    data = tables()
    recipes = [(name, {"like": like}) for name in data for like in ("torch", "sklearn")] + VARIANTS
    missed = sum(misses(name, *data[name], options) for name, options in recipes)
    wrong = sum(wrong_default_stop(name, *table) for name, table in data.items())
    print(f"{len(recipes) - missed} of {len(recipes)} recipes and {len(data) - wrong} of {len(data)} verdicts hold")
    return int(bool(missed or wrong))


if __name__ == "__main__":
    sys.exit(main())
