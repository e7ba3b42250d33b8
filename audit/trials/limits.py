"""Input past each main limit, in a process with a cap on memory and time."""

import sys

from .running import last_line, run

MEMORY, CPU_SECONDS, PROMPT = 3 * 2**30, 30, 1.0
_PROGRAM = f"""
import resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY}, {MEMORY}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
import numpy as np, sympy as sp
from numeric import estimate, moments as fast, simulate
from symbolic import *
from symbolic import moments as exact
from verify import Claim, analyze, check
from verify.analysis import read_table

def design(n, d):
    return np.random.default_rng(0).integers(-9, 10, (n, d)), np.arange(n) % 7

small, half, (alpha, p, k, n) = design(4, 2), Minibatch(0.5), sp.symbols("alpha p k n", positive=True)
D, A = Mask(n, p), sp.MatrixSymbol("A", n, n)
start = time.monotonic()
try:
    CALL
except (LimitError, NoExactAnswerError) as error:
    sys.exit(print(time.monotonic() - start, error))
sys.exit("It was not refused.")
"""
# What is too large, the call, and the way out that the refusal must name.
CASES = [
    ("exact: rows", "exact(*design(10**5, 3), half, 0.001).limit()", "numeric.moments"),
    ("exact: columns", "exact(*design(60, 40), half, 0.001).limit()", "numeric.moments"),
    ("exact: a limit in two symbols, d = 12", "exact(*design(20, 12), Minibatch(p), alpha).limit()", "numeric.moments"),
    ("exact: a limit in two symbols, d = 20", "exact(*design(28, 20), Minibatch(p), alpha).limit()", "numeric.moments"),
    (
        "exact: every entry a symbol",
        "exact(sp.Matrix(6, 4, sp.symbols('x:24')), [1] * 6, Minibatch(p), alpha).limit()",
        "numeric.moments",
    ),
    ("exact: k", "exact(*small, half, 0.001).second_moment(10**9)", "numeric.moments"),
    ("exact: k with symbols", "exact(*small, Minibatch(p), alpha).second_moment(10**4)", "numeric.moments"),
    ("exact: k of a schedule", "exact(*small, half, lambda k: 0.001).second_moment(10**6)", "numeric.moments"),
    ("exact: a formula in k", "exact(*design(20, 10), half, 0.001).second_moment(k)", "numeric.moments"),
    ("exact: shuffled rows", "exact(*design(100, 2), ShuffledEpochs(10), 0.001).limit()", "numeric.simulate"),
    ("algebra: copies of a mask", "expectation(sp.MatMul(*[D, A] * 20))", "numeric.estimate"),
    ("numeric: columns", "fast(np.ones((3, 10**5)), [1, 2, 3], half, 0.001).limit()", "fewer columns"),
    ("numeric: k of a schedule", "fast(*small, half, lambda k: 0.001).second_moment(10**12)", "constant step"),
    (
        "numeric: k with averaging",
        "fast(*design(200, 100), Averaged(half), 1e-5).second_moment(10**12)",
        "limit()",
    ),
    ("numeric: digits", "fast(*small, half, 0.001, digits=10**7).limit()", "fewer"),
    ("numeric: shuffled rows", "fast(*design(100, 2), ShuffledEpochs(10), 0.001).limit()", "numeric.simulate"),
    ("simulation: runs", "simulate(*small, half, 0.001, steps=10, runs=10**13)", "numeric.moments"),
    ("simulation: steps", "simulate(*small, half, 0.001, steps=10**12, at=[1])", "numeric.moments"),
    ("simulation: recorded steps", "simulate(*small, half, 0.001, steps=10**8)", "at=[...]"),
    ("simulation: kept runs", "simulate(*small, half, 0.001, steps=10, runs=10**9, keep_runs=True)", "keep_runs"),
    ("estimate: size of a mask", "estimate(sp.Trace(Mask(10**5, 0.5)))", "symbolic.expectation"),
    ("search: instances", "check(Claim('', statement=lambda c: c.p < 1), instances=10**9)", "several seeds"),
    ("analyze: coefficients", "analyze(*design(10, 3000))", "--features"),
    ("analyze: size of the file", "read_table(sys.argv[1])", "verify.analyze(X, y)"),
    ("numbers: exponent", "exact([['1e999999999']], [1], half, 0.001).limit()", "Rescale"),
]


def trials(folder):
    huge = folder / "huge.csv"
    with huge.open("wb") as file:
        file.truncate(5 * 10**9)  # Sparse: it takes no room on the disk.
    for name, call, way_out in CASES:
        done = run(sys.executable, "-c", _PROGRAM.replace("CALL", call), huge)
        if done.returncode:
            yield False, f"{name}: exit {done.returncode}. {last_line(done.stderr)}"
        else:
            seconds, message = done.stdout.strip().split(" ", 1)
            yield float(seconds) < PROMPT and way_out in message, f"{name}: {float(seconds):.2f} s. {message}"
