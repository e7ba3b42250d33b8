"""A rule has a formula for every size only if it takes the same branch at each."""

from dataclasses import dataclass

import pytest
import sympy as sp

from symbolic import Scheme
from symbolic.derivations.any_size import WatchedSymbol, step_at_any_size
from symbolic.model import NoExactAnswerError


@dataclass(frozen=True)
class Branching(Scheme):
    condition: str

    def masks(self, n, d):
        return {}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        doubled = CONDITIONS[self.condition](X)
        return (beta + (2 if doubled else 1) * alpha * X.T @ (y - X @ beta),)


CONDITIONS = {
    "never": lambda X: False,
    "square": lambda X: X.is_square,
    "even": lambda X: X.shape[0].is_even,
    "one row": lambda X: X.shape[0].equals(sp.S.One),
}
N, D = (WatchedSymbol(name, integer=True, positive=True) for name in "nd")


@pytest.mark.parametrize("condition", ["square", "even", "one row"])
def test_a_branch_on_what_symbols_leave_open_is_refused(condition):
    with pytest.raises(NoExactAnswerError, match="it branches on"):
        step_at_any_size(Branching(condition), N, D)


def test_a_rule_without_such_a_branch_is_traced():
    assert step_at_any_size(Branching("never"), N, D).X.shape == (N, D)
