"""Analysing generated tables, whose columns differ widely in mean and scale."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.case import Case


def saved(path, X, y):
    names = ",".join([*(f"x{j}" for j in range(X.shape[1])), "y"])
    np.savetxt(path, np.c_[X, y], fmt="%.8g", delimiter=",", header=names, comments="")
    return path


def write_table(folder, rows, features):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(rows, features)) + rng.normal(size=features)) * np.exp(rng.normal(size=features))
    return saved(Path(folder, f"{rows}x{features}.csv"), X, X @ rng.normal(size=features) + 3 * rng.normal(size=rows))


def write_badly_scaled_table(folder, rows):
    """Hourly rows: the time in hours, which year, day and hour nearly determine, and scales from 10⁻⁹ to 10⁶."""
    rng, hours = np.random.default_rng(0), np.arange(rows)
    calendar = np.c_[hours + rng.random(rows), 2015 + hours // 8760, hours % 8760 // 24, hours % 24]
    others = rng.normal(5, 1, (rows, 8)) * np.geomspace(1e-9, 1e6, 8)
    y = 50 + 1e9 * others[:, 0] + rng.normal(size=rows)
    return saved(Path(folder, "badly_scaled.csv"), np.c_[calendar, others], y)


def command(path, *options):
    """Run the whole command in a process of its own, start-up and report included."""
    arguments = ["analyze", path, "--target", "y", "--out", path.with_suffix(""), *options]
    subprocess.run([sys.executable, "-m", "verify", *arguments], check=True, stdout=subprocess.DEVNULL)


def cases():
    with tempfile.TemporaryDirectory() as folder:
        for rows, features, seconds in [(1600, 11, 5), (40_000, 12, 5), (2000, 300, None), (100_000, 50, 7.3)]:
            path = write_table(folder, rows, features)
            work = f"`analyze`, {rows:,}×{features}, report included"
            yield Case(work, partial(command, path), seconds=seconds, warm=rows == 1600)
        path = write_badly_scaled_table(folder, 40_000)
        for options in ([], ["--like", "torch"], ["--like", "sklearn"]):
            work = f"`{' '.join(['analyze', *options])}`, 40,000×12, badly scaled and nearly dependent"
            yield Case(work, partial(command, path, *options), seconds=5, warm="sklearn" in options)
