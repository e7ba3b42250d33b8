"""The table of what each scheme supports, in docs/schemes.md, against the engines."""

from pathlib import Path

import pytest
import sympy as sp

import numeric
import symbolic
from numeric.simulation.user_rule.simulator import GeneralJob
from symbolic import model
from symbolic.exact import threshold
from tests.enumeration import DropConnect
from tests.own_rules import RULES

PAGE = (Path(__file__).parents[3] / "docs" / "schemes.md").read_text(encoding="utf-8")
SECTION = PAGE.split("## What each supports")[1].split("\n## ")[0]
ROWS = [line.strip("| ").split(" | ") for line in SECTION.splitlines() if line.startswith("| `")]
X, Y = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]


class Saturating(model.Minibatch):
    def update(self, state, X, y, alpha, masks):
        return (state[0] + alpha * X.T @ masks["W"] @ (y - X @ state[0]).applyfunc(sp.tanh),)


NAMES = {name: getattr(model, name) for name in model.__all__} | {
    **dict.fromkeys(("p", "p_rows", "decay", "momentum"), "1/3"),
    "size": 2,
    "scheme": model.FixedBatch(1),
    "alpha_of_k": lambda k: sp.Rational(1, 20 + k),
    "scheme_of_k": lambda k: model.Dropout(sp.Rational(k + 1, k + 2)),
    "own_affine_rule": DropConnect("1/2"),
    "own_pseudo_inverse_rule": RULES["block Kaczmarz"],
    "own_other_rule": Saturating("1/2"),
}


def answers(question):
    try:
        question()
    except model.InputError:
        return "no"
    return "yes"


@pytest.mark.parametrize("row", ROWS, ids=[row[0] for row in ROWS])
def test_the_row_is_what_the_engines_do(row, monkeypatch):
    given = eval(row[0].strip("`"), dict(NAMES))
    scheme, alpha = given if isinstance(given, tuple) else (given, "1/20")
    moments, limit, has_threshold, scaled_limit = (cell.split(",")[0] for cell in row[1:5])
    for route in (symbolic, numeric):
        for y in (Y, model.LinearModel([1, 2])):

            def ask(name, *k, route=route, y=y):
                return answers(lambda: getattr(route.moments(X, y, scheme, alpha), name)(*k))

            assert [ask("second_moment", 2), ask("limit"), ask("scaled_limit")] == [moments, limit, scaled_limit]
    assert answers(lambda: numeric.moments(X, Y, scheme, alpha).max_step()) == has_threshold
    assert answers(lambda: threshold(X, scheme)) == has_threshold

    general, original = [], GeneralJob.of
    monkeypatch.setattr(GeneralJob, "of", lambda *arguments: general.append(True) or original(*arguments))
    numeric.simulate(X, Y, scheme, alpha, steps=3, runs=10**4)
    assert ("general" if general else "compiled") == row[5]


def test_every_built_in_scheme_and_law_is_on_the_page():
    kinds = (getattr(symbolic, name) for name in symbolic.__all__)
    public = [kind for kind in kinds if isinstance(kind, type) and kind not in (model.Scheme, model.Law)]
    assert [kind for kind in public if issubclass(kind, model.Scheme) and f"`{kind.__name__}(" not in SECTION] == []
    assert [kind for kind in public if issubclass(kind, model.Law) and f"`{kind.__name__}(" not in PAGE] == []
