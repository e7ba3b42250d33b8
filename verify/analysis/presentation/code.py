"""A recipe as a program for its library. It holds numbers only, never a name from the user's table."""

from __future__ import annotations

import numpy as np

from numeric.shuffled.optimizer import Optimizer
from symbolic import model as m
from verify.analysis.design import PreparedDesign
from verify.analysis.findings import TrainingRecipe
from verify.analysis.training import TrainingSetup


def program(recipe: TrainingRecipe, training: TrainingSetup, design: PreparedDesign) -> str | None:
    """Return code that trains `model` on the arrays X and y, with the weights w if there are any."""
    if training.like is None:
        return None
    optimizer = Optimizer.of(training.as_written, design.d)
    assert optimizer
    scaling = _scaling(design) if recipe.standardize else []
    if training.like == "sklearn":
        return "\n".join(
            ["from sklearn.linear_model import SGDRegressor", *scaling, *_sklearn(recipe, optimizer, design)]
        )
    lines = _torch(recipe, optimizer, m.innermost(training.as_written), design)
    return "\n".join(["import torch", *scaling, *lines])


def _scaling(design: PreparedDesign) -> list[str]:
    X = design.X.floats[:, design.has_intercept :]
    if not design.has_intercept:
        guard = "" if X.any(axis=0).all() else " + (X == 0).all(0)"
        return [f"X = X / ((X**2).mean(0){guard}) ** 0.5"]
    if np.ptp(X, axis=0).all():
        return ["X = (X - X.mean(0)) / X.std(0)"]
    return ["X = (X - X.mean(0)) / (X.std(0) + (X == X[0]).all(0))"]


def _sklearn(recipe: TrainingRecipe, optimizer: Optimizer, design: PreparedDesign) -> list[str]:
    arguments = f"eta0={recipe.step!r}, max_iter={recipe.outcome.epochs}, tol=None, alpha={optimizer.decay[0]:.14g}"
    if not design.has_intercept:
        arguments += ", fit_intercept=False"
    return [
        f"model = SGDRegressor({arguments})",
        f"model.fit(X, y{'' if design.weights is None else ', sample_weight=w'})",
    ]


def _torch(recipe: TrainingRecipe, optimizer: Optimizer, sampling: m.Scheme, design: PreparedDesign) -> list[str]:
    dtype = "torch.float64" if recipe.float32_stall else "torch.float32"
    layer = f"torch.nn.Linear({len(design.features)}, 1{'' if design.has_intercept else ', bias=False'})"
    if dropped := 1 - optimizer.keep.min():
        layer = f"torch.nn.Sequential(torch.nn.Dropout({dropped:.14g}), {layer})"
    settings = {"momentum": optimizer.momentum, "weight_decay": optimizer.decay[0]}
    arguments = "".join(f", {name}={value:.14g}" for name, value in settings.items() if value)
    if optimizer.nesterov:
        arguments += ", nesterov=True"
    arrays, names, loss = "X, y", "inputs, targets", "torch.nn.functional.mse_loss(model(inputs)[:, 0], targets)"
    if design.weights is not None:
        arrays, names, loss = "X, y, w", f"{names}, weights", "(weights * (model(inputs)[:, 0] - targets) ** 2).mean()"
    loop = _torch_loop(recipe, sampling, names)
    indent = " " * (8 if isinstance(sampling, m.ShuffledEpochs) else 4)
    return [
        f"tensors = [torch.tensor(array, dtype={dtype}) for array in ({arrays})]",
        "data = torch.utils.data.TensorDataset(*tensors)",
        f"model = {layer}{'.double()' if recipe.float32_stall else ''}",
        f"optimizer = torch.optim.SGD(model.parameters(), lr={recipe.step!r}{arguments})",
        *loop,
        *(indent + line for line in ("optimizer.zero_grad()", f"{loss}.backward()", "optimizer.step()")),
        *(["model.eval()"] if dropped else []),
    ]


def _torch_loop(recipe: TrainingRecipe, sampling: m.Scheme, names: str) -> list[str]:
    if isinstance(sampling, m.ShuffledEpochs):
        drop = ", drop_last=True" if sampling.last == "drop" else ""
        return [
            f"loader = torch.utils.data.DataLoader(data, batch_size={sampling.size}, shuffle=True{drop})",
            f"for epoch in range({recipe.outcome.epochs}):",
            f"    for {names} in loader:",
        ]
    rows = ":"
    if isinstance(sampling, m.FixedBatch):
        size = sampling.size
        rows = f"torch.randint(len(data), ({size},))" if sampling.replace else f"torch.randperm(len(data))[:{size}]"
    return [f"for step in range({recipe.outcome.steps}):", f"    {names} = data[{rows}]"]
