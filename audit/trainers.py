"""Check real PyTorch and scikit-learn training with `check_trainer`: python -m audit.trainers [WORDS].

With WORDS, only the trainers whose description holds them are run.
Exits with 1 if a diagnosis is wrong, or if a step size of `analyze` does not mean in PyTorch what its label says.
"""

import sys
import time
import warnings

import numpy as np
import torch
from sklearn.linear_model import SGDRegressor

import numeric
import verify
from symbolic import Dropout, FixedBatch, InputDropout, Minibatch, Momentum, ShuffledEpochs, WeightDecay

RNG = np.random.default_rng(0)
X = np.c_[np.ones(18), RNG.normal(size=(18, 2))]
Y = X @ [1, 2, -1] + RNG.normal(size=18)
N, D = X.shape
BATCH, STEPS, RATE, KEEP = 8, 9, 0.1, 0.8
RUNS = 1000

LOSSES = {
    "sum": lambda predicted, y: 0.5 * ((predicted - y) ** 2).sum(),
    "mean": lambda predicted, y: 0.5 * ((predicted - y) ** 2).mean(),
    "torch": torch.nn.MSELoss(),
}


def fresh_batches(x, y):
    while True:
        rows = torch.randperm(N)[:BATCH]
        yield x[rows], y[rows]


def batches_with_replacement(x, y):
    while True:
        rows = torch.randint(N, (BATCH,))
        yield x[rows], y[rows]


def data_loader(x, y):
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), batch_size=BATCH, shuffle=True)
    while True:
        yield from loader


def all_rows(x, y):
    while True:
        yield x, y


def kept_rows(keep):
    def batches(x, y):
        while True:
            rows = torch.rand(N) < keep
            yield x[rows], y[rows]

    return batches


def kept_columns(keep, scale=1, reuse=False):
    def batches(x, y):
        mask = torch.rand(D) < keep
        while True:
            yield scale * x * mask, y
            mask = mask if reuse else torch.rand(D) < keep

    return batches


def dropout_layer(x, y):
    layer = torch.nn.Dropout(1 - KEEP)
    while True:
        yield layer(x), y


def pytorch(batches, loss="torch", lr=RATE, steps=STEPS, dtype=torch.float32, start=None, **options):
    """Return a function that trains torch.nn.Linear from zero, or from `start`, with torch.optim.SGD."""
    x, y = torch.tensor(X, dtype=dtype), torch.tensor(Y, dtype=dtype)

    def train(seed):
        torch.default_generator.manual_seed(seed)
        model = torch.nn.Linear(D, 1, bias=False, dtype=dtype)
        (start or torch.nn.init.zeros_)(model.weight)
        optimiser = torch.optim.SGD(model.parameters(), lr=lr, **options)
        for _, (rows, targets) in zip(range(steps), batches(x, y), strict=False):
            optimiser.zero_grad()
            LOSSES[loss](model(rows)[:, 0], targets).backward()
            optimiser.step()
        return model.weight

    return train


def usual_loop(fault=None, optimiser=torch.optim.SGD, zero_start=False, dropout=0, with_start=False, **options):
    """Return a function that trains nn.Linear with a bias from its own start, on shuffled batches of six."""
    x, y = torch.tensor(X[:, 1:]).float(), torch.tensor(Y).float()

    def train(seed):
        torch.default_generator.manual_seed(seed)
        layer = torch.nn.Linear(D - 1, 1)
        model = torch.nn.Sequential(torch.nn.Dropout(dropout), layer).train(fault != "eval")
        for parameter in layer.parameters() if zero_start else ():
            torch.nn.init.zeros_(parameter)
        start = torch.cat([layer.bias, layer.weight[0]])
        descent = optimiser(model.parameters(), lr=RATE, **options)
        loss = torch.nn.L1Loss() if fault == "L1Loss" else torch.nn.MSELoss()
        for _ in range(STEPS // 3):
            for rows in (torch.arange(N) if fault == "no shuffling" else torch.randperm(N)).split(6):
                if fault != "no zero_grad":
                    descent.zero_grad()
                loss(model(x[rows]), y[rows] if fault == "broadcast" else y[rows, None]).backward()
                if fault == "clipping":
                    torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
                descent.step()
        parts = [layer.bias, layer.weight[0]]
        end = torch.cat(parts[::-1] if fault == "bias last" else parts)
        return torch.stack([start, end]) if with_start else end

    return train


def orthogonal_start(seed):
    torch.default_generator.manual_seed(seed)
    return torch.nn.init.orthogonal_(torch.empty(1, D))


def scikit_learn(**options):
    def train(seed):
        settings = {"penalty": None, "learning_rate": "constant", "eta0": RATE, "max_iter": 2, "tol": None}
        return SGDRegressor(fit_intercept=False, random_state=seed, **settings | options).fit(X, Y).coef_

    return train


def manual_recipe(x, y, epochs, eta0, penalty):
    """Return SGDRegressor as the manual states it, and the arguments of `check_trainer` after the trainer."""

    def train(seed):
        model = SGDRegressor(alpha=penalty, eta0=eta0, max_iter=epochs, tol=None, random_state=seed).fit(x[:, 1:], y)
        return np.r_[model.intercept_, model.coef_]

    return train, x, y, f"sklearn:{penalty}", lambda k: eta0 / (k + 1) ** 0.25, epochs * len(y)


def trials_from_zero():
    """Yield a description, the arguments of `check_trainer` after X and y, the trainer, and the right diagnosis."""
    batch, dropout = (FixedBatch(BATCH), RATE, STEPS, "torch"), (Dropout(KEEP), RATE, STEPS, "torch")
    yield "torch, fresh batches", batch, pytorch(fresh_batches), "agrees"
    yield "torch, MSELoss taken for the mean gradient", (*batch[:3], "mean"), pytorch(fresh_batches), "step scale"
    yield "torch, a step that is 1.3 times too long", batch, pytorch(fresh_batches, lr=1.3 * RATE), "step scale"
    yield "torch, randint for randperm", batch, pytorch(batches_with_replacement), "with replacement"
    yield "torch, DataLoader taken for fresh batches", batch, pytorch(data_loader), "shuffled epochs"
    # Just after the short last batch, its noise hides how the rows were drawn, and the check says "inconclusive".
    shuffled = (ShuffledEpochs(BATCH, "mean"), RATE, STEPS - 1, "torch")
    yield "torch, DataLoader", shuffled, pytorch(data_loader, steps=STEPS - 1), "agrees"
    heavy = Momentum(WeightDecay(FixedBatch(BATCH), 0.5), 0.7, nesterov=True)
    trainer = pytorch(fresh_batches, momentum=0.7, nesterov=True, weight_decay=0.5)
    yield "torch, Nesterov momentum and weight decay", (heavy, *batch[1:]), trainer, "agrees"
    yield "torch, a column mask", dropout, pytorch(kept_columns(KEEP)), "agrees"
    yield "torch, the drop rate taken for p", dropout, pytorch(kept_columns(1 - KEEP)), "p for 1-p"
    yield "torch, a rescaled mask", dropout, pytorch(kept_columns(KEEP, 1 / KEEP)), "inverted dropout"
    yield "torch, a mask drawn before the loop", dropout, pytorch(kept_columns(KEEP, reuse=True)), "reused mask"
    yield "torch, nn.Dropout", dropout, pytorch(dropout_layer), "inverted dropout per row"
    yield "torch, a row mask", (Minibatch(0.3), 0.02, STEPS, "sum"), pytorch(kept_rows(0.3), "sum", 0.02), "agrees"
    one_row = (RATE, 2 * N, "sum")
    yield "SGDRegressor taken for random rows", (FixedBatch(1), *one_row), scikit_learn(), "same permutation"
    yield "SGDRegressor at a constant step", ("sklearn", *one_row), scikit_learn(), "agrees"
    yield "SGDRegressor, shuffle=False", ("sklearn", *one_row), scikit_learn(shuffle=False), "no shuffling"


def trials():
    """Yield a description, the arguments and the options of `check_trainer`, and the right diagnosis."""
    for description, (*stated, convention), train, expected in trials_from_zero():
        yield description, (train, X, Y, *stated), {"convention": convention}, expected

    def loop(*fault, scheme="shuffle:6,mean", beta0="torch", **options):
        steps = [0, STEPS] if "with_start" in options else STEPS
        return (usual_loop(*fault, **options), X, Y, scheme, RATE, steps), {"convention": "torch", "beta0": beta0}

    yield "nn.Linear's start", *loop(), "agrees"
    yield "nn.Linear's start, not stated", *loop(beta0=None), "start"
    yield "nn.Linear's start, returned", *loop(beta0=None, with_start=True), "agrees"
    yield (
        "nn.Linear's start, returned, no shuffling",
        *loop("no shuffling", beta0=None, with_start=True),
        "no shuffling",
    )
    for fault, cause in [
        ("no zero_grad", "no zero_grad"),
        ("broadcast", "broadcast loss"),
        ("no shuffling", "no shuffling"),
        ("bias last", "coefficient order"),
        ("L1Loss", "disagrees"),
        ("clipping", "disagrees"),
    ]:
        yield f"nn.Linear, {fault}", *loop(fault), cause
        yield f"nn.Linear from zero, {fault}", *loop(fault, beta0=None, zero_start=True), cause
    for optimiser in (torch.optim.Adam, torch.optim.AdamW, torch.optim.RMSprop, torch.optim.Adagrad):
        yield f"nn.Linear, {optimiser.__name__}", *loop(None, optimiser), "adaptive optimiser"
    yield "nn.Linear, momentum that is not stated", *loop(momentum=0.9), "momentum"
    yield "nn.Linear, no zero_grad, the start not stated", *loop("no zero_grad", beta0=None), "no zero_grad"
    dropping = {"scheme": InputDropout(ShuffledEpochs(6), [1, KEEP, KEEP]), "dropout": 1 - KEEP}
    yield "nn.Linear after nn.Dropout", *loop(zero_start=True, beta0=None, **dropping), "agrees"
    yield "nn.Linear after nn.Dropout, in eval mode", *loop("eval", **dropping), "no dropout"
    stated = (pytorch(fresh_batches, start=torch.nn.init.orthogonal_), X, Y, FixedBatch(BATCH), RATE, STEPS)
    yield "torch, an orthogonal start", stated, {"convention": "torch", "beta0": orthogonal_start}, "agrees"
    x, y = np.c_[np.ones(8), np.arange(8) / 4 - 1], np.array([1, 0, 2, 1, 4, 2, 3, 5.0])
    for epochs in (1, 2, 6, 12):
        for penalty in (0, 0.3):
            description = f"SGDRegressor as in the manual, max_iter={epochs}, alpha={penalty}"
            yield description, manual_recipe(x, y, epochs, 0.1, penalty), {}, "agrees"
    yield "SGDRegressor with its default step", manual_recipe(X, Y, 6, 0.01, 1e-4), {}, "agrees"


def wrong_diagnoses(chosen):
    wrong = 0
    for description, arguments, options, expected in trials():
        if chosen not in description:
            continue
        start = time.perf_counter()
        result = verify.check_trainer(*arguments, **options, runs=RUNS)
        found = result.explanation or result.verdict
        wrong += found != expected
        mark = "ok" if found == expected else f"WRONG, expected {expected}. {result.reason}"
        print(f"{description}: {found} ({time.perf_counter() - start:.1f} s) {mark}", flush=True)
    return wrong


def wrong_conventions():
    """Full batches leave no randomness, so each convention must give the exact iterates, and the exact threshold."""
    analysis = verify.analyze(X, Y, scheme="descent", intercept=False)
    exact = numeric.moments(X, Y, FixedBatch(N), analysis.recommended_step.sum)
    wrong = 0
    for loss in LOSSES:

        def error(lr, steps, loss=loss):
            return pytorch(all_rows, loss, lr, steps, torch.float64)(0).detach().numpy()[0] - exact.target

        same = np.allclose(error(getattr(analysis.recommended_step, loss), 3), exact.mean(3), rtol=1e-10, atol=1e-13)
        below, above = (np.linalg.norm(error(part * getattr(analysis.max_step, loss), 1000)) for part in (0.99, 1.01))
        right = same and below < 1e-6 and above > 1e6
        wrong += not right
        print(
            f"{loss}: error {below:.1g} at 0.99 and {above:.1g} at 1.01 of the threshold {'ok' if right else 'WRONG'}"
        )
    return wrong


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "Using a target size")
    sys.exit(1 if wrong_diagnoses(" ".join(sys.argv[1:])) + wrong_conventions() else 0)
