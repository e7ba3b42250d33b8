"""Small exact instances of any claim, on which designs are often singular and hypotheses often met."""

import random
from fractions import Fraction

import numpy as np

from verify.checker.evaluation.exact import ExactReader
from verify.checker.evaluation.outcome import certify

STEPS = [Fraction(1, 400), Fraction(1, 40), Fraction(1, 10), Fraction(1, 3), Fraction(1), Fraction(2)]
SHARES = [Fraction(1, 10), Fraction(1, 3), Fraction(1, 2), Fraction(9, 10)]
ENTRIES = [Fraction(entry) for entry in (-2, -1, -1, 0, "1/2", 1, 1, 2, 3)]
_CHOICES = {"real": ENTRIES, "positive": STEPS, "probability": SHARES, "mask": [0, 1], "masks": [0, 1]}


def instance(variables, seed):
    """Return values for the variables. They may lie outside a range that is empty at the sizes drawn."""
    rng, values = random.Random(seed), {}
    for name, domain in variables.items():
        size = ExactReader(values).integer
        if domain.kind == "integer":
            low = max(int(domain.is_size), size(domain.low) if domain.low else 0)
            high = size(domain.high) if domain.high else low + (1 if name == "d" else 2)
            values[name] = rng.randint(low, max(low, high))
            continue
        shape = [*[3] * (domain.kind == "masks"), *(max(1, size(axis)) for axis in domain.axes)]
        entries = [rng.choice(_CHOICES[domain.kind]) for _ in range(int(np.prod(shape)))]
        values[name] = np.array(entries, dtype=object).reshape(shape)
    if {"X", "y"} <= values.keys() and rng.random() < 0.4:
        values["y"] = values["X"] @ np.array([rng.choice(ENTRIES) for _ in range(values["d"])])
    return values


def admissible(claim, count, tries=60):
    """Yield up to `count` evaluations of a traced claim on instances that meet its hypotheses."""
    for seed in range(tries):
        if count and (found := certify(claim, instance(claim.variables, seed))).met and not found.error:
            count -= 1
            yield found
