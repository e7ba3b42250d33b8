"""The sum over rows has several methods, chosen by size and by use. Each must give the plain sum."""

import numpy as np
import pytest

from numeric.analytic.linalg.rank_one import RankOneSum
from tests.numeric.analytic.compare import assert_close


@pytest.mark.parametrize("extra", [1, 3])
@pytest.mark.parametrize(
    ("size", "repeats", "stacks"),
    [
        (2, True, [(), (3,), ()]),
        (2, False, [(3,), ()]),
        (16, True, [(), (2,), (3,), ()]),
        (101, True, [(), (2,)]),
        (195, True, [(), (2,)]),
    ],
)
@pytest.mark.parametrize("order", [(False, True, False), (True, False, True)])
def test_every_method_gives_the_plain_sum_whatever_was_asked_before(order, size, repeats, stacks, extra):
    rng = np.random.default_rng(0)
    b, v = rng.normal(size=(30, size + extra)), rng.random(30)
    a = b[:, :size] if repeats else rng.normal(size=(30, size))
    total = RankOneSum(lambda extended: iter([(a, b if extended else b[:, :size], v)]), len(a), size, repeats)
    for stack in stacks:
        for extended in order:
            rows = b if extended else b[:, :size]
            half = rng.normal(size=(*stack, rows.shape[1], rows.shape[1]))
            joint = half + half.mT
            weights = v * ((rows @ joint) * rows).sum(axis=-1)
            assert_close(total(joint), (a.T * weights[..., None, :]) @ a)
