"""A claim's functions become terms, or an error that names the line."""

from unittest.mock import Mock

import pytest

from symbolic import Dropout, Minibatch
from symbolic.model import LimitError
from verify import Claim, ClaimError, check
from verify.checker.evaluation.outcome import certify
from verify.checker.language import tracing
from verify.checker.language.terms import subterms
from verify.checker.language.tracing import BranchesError, trace
from verify.checker.proving.tactics import certificates


def traced(statement, **fields):
    return trace(Claim("A claim", statement=statement, **fields))


def line_of(function):
    return f"test_tracing.py, line {function.__code__.co_firstlineno}"


def test_the_variables_are_those_used_each_after_its_sizes():
    found = traced(lambda c: c.real("v", c.integer("m", 1, c.n)) == 0, hypotheses=lambda c: c.p < 1)
    assert list(found.variables) == ["p", "n", "m", "v"]
    assert found.variables["m"].is_size


@pytest.mark.parametrize(
    ("statement", "operations"),
    [
        (lambda c: (c.p < 1) & c.all(c.p <= 1, [c.p != 1]), ["<", "<=", "!="]),
        (lambda c: [(c.p < 1) | False, c.any(c.p < 1, c.p > 1), ~(c.p < 1)], ["or", "or", "not"]),
        (lambda c: [(c.p < 1) == (c.p < 2), c.implies(c.p < 1, c.p < 2)], ["iff", "implies"]),
        (lambda c: (c.p < bound for bound in (1, 2)), ["<", "<"]),
    ],
)
def test_connectives_are_terms_and_a_conjunction_is_several_statements(statement, operations):
    assert [one.op for one in traced(statement).statements] == operations


@pytest.mark.parametrize(
    ("binder", "formula"),
    [
        ("sum", lambda c: c.sum(lambda i: c.p**i, c.k)),
        ("min_over", lambda c: c.min(c.y)),
        ("max_over", lambda c: c.max(lambda i: c.norm(c.X[i]), c.n)),
        ("expect", lambda c: c.expect(lambda D: D @ c.G @ D, "d")),
        ("iterate", lambda c: c.iterate(lambda beta, step: c.mask("D", "d", step + 1) @ beta, c.beta0, c.k)),
    ],
)
def test_a_loop_of_any_length_is_one_closed_term(binder, formula):
    side = traced(lambda c: formula(c) == 0).statements[0].args[0]
    assert (side.op, side.free) == (binder, set())


def test_a_path_takes_the_mask_of_each_step_in_turn():
    def statement(c):
        path = c.iterate(lambda beta, step: 2 * beta + c.mask("D", "d", step + 1) @ c.beta0, 0 * c.beta0, c.k)
        return path == c.real("end", "d")

    values = {"beta0": [1, 1], "end": [5, 3], "k": 3, "D_1": [1, 0], "D_2": [0, 1], "D_3": [1, 1]}
    claim = Claim("A path", statement=statement)
    assert certify(claim, values).holds
    assert certify(claim, values | {"D_1": [0, 1], "D_2": [1, 0]}).broken is not None


@pytest.mark.parametrize(
    "statement",
    [
        lambda c: 0 < c.p < 1,
        lambda c: max(c.p, c.alpha) > 0,
        lambda c: sum(c.y) == 0,
        lambda c: [c.p**i < 2 for i in range(c.k)],
        lambda c: c.sum(lambda i: 1 if i % 2 else 0, c.k) <= c.k,
    ],
)
def test_a_branch_in_python_is_named_and_keeps_the_hypotheses(statement):
    with pytest.raises(BranchesError, match=line_of(statement)) as raised:
        traced(statement, hypotheses=lambda c: c.alpha < 1)
    assert [one.op for one in raised.value.hypotheses.hypotheses] == ["<"]


def test_a_claims_own_except_cannot_hide_a_branch():
    def statement(c):
        try:
            return bool(c.p > 2)
        except Exception:
            return True

    with pytest.raises(BranchesError):
        traced(statement)


def test_on_one_instance_the_branches_taken_are_recorded():
    claim = Claim("A claim", statement=lambda c: (c.p if c.p < 0.5 else c.alpha) < 1)
    taken, other = (trace(claim, lambda term, _, way=way: term.op == "and" or way) for way in (True, False))
    assert [one.statements[0].args[0].name for one in (taken, other)] == ["p", "alpha"]
    assert other.guards[0].op == "not"
    assert other.guards[0].args == taken.guards


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda c: c.sum(lambda i: c.p) > 0, "needs a count"),
        (lambda c: c.sum(lambda i: c.p, c.alpha) > 0, "must be a whole number"),
        (lambda c: c.sum(lambda i: c.identity(i + 1), c.k) == 0, "one shape"),
        (lambda c: c.sum(lambda i: c.real("v", i + 1)[0], c.k) > 0, "cannot depend on the index"),
        (lambda c: c.min(lambda i: c.X[i], c.n) > 0, "needs a number"),
        (lambda c: c.iterate(lambda beta, step: c.X @ beta, c.beta0, c.k) == 0, "turns a vector of length d into"),
        (lambda c: c.mask("D", "d", c.k) == c.mask("D_1", "d"), "Rename one"),
        (lambda c: c.implies(c.p, c.p < 1), "Expected a comparison"),
        (lambda c: c.stack(c.X, c.X.T) == 0, "cannot join"),
        (lambda c: c.real("n") > 0, "two kinds"),
        (lambda c: c.mean(1) == 0, "no scheme"),
        (lambda c: c.mean(1) == c.moments(Dropout).mean(1) + c.moments(Minibatch).mean(1), "several schemes"),
        (lambda c: {}["key"], "KeyError"),
    ],
)
@pytest.mark.parametrize("field", ["statement", "hypotheses"])
def test_a_mistake_names_its_line(mistake, cause, field):
    with pytest.raises(ClaimError, match=f"{line_of(mistake)}: .*{cause}"):
        traced(**{"statement": lambda c: c.p < 1, field: mistake})


def test_a_mistake_in_a_function_that_the_claim_calls_names_the_line_there():
    def contraction(c):
        return 1 - c.alpha * c.G

    with pytest.raises(ClaimError, match=f"line {contraction.__code__.co_firstlineno + 1}: Cannot subtract"):
        traced(lambda c: c.norm(contraction(c)) < 1)


def test_an_index_cannot_leave_its_sum():
    seen = []
    with pytest.raises(ClaimError, match="outside"):
        traced(lambda c: c.sum(lambda i: seen.append(i) or i, c.k) >= seen[0])


def test_moments_without_a_scheme_take_the_only_one_that_the_claim_names():
    left, right = traced(lambda c: c.mean(c.k) == c.moments(Dropout).mean(c.k)).statements[0].args
    assert left is right


def test_a_rounded_float_stays_apart_from_a_written_one():
    statements = traced(lambda c: [c.p < 0.1, c.p < 1 - 0.9]).statements
    assert [one.args[1].op for one in statements] == ["number", "rounded"]


def test_a_claim_that_states_nothing_does_not_pass():
    assert check(Claim("Empty", statement=lambda c: []), 20).verdict == "undecided"


def test_a_claim_that_is_too_long_is_refused(monkeypatch):
    def statement(c):
        return sum(c.p**power for power in range(20)) > 0

    monkeypatch.setattr(tracing, "MAX_TERMS", len(subterms(traced(statement).statements)) - 1)
    with pytest.raises(LimitError, match=r"c\.sum"):
        traced(statement)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"statement": True}, "statement must be a function"),
        ({"hypotheses": lambda: []}, "hypotheses must be a function"),
        ({"scheme": "Minibatch"}, "scheme must be like"),
        ({"using": ["lemma"]}, "list of Claims"),
    ],
)
def test_a_field_of_the_wrong_kind_is_refused_at_once(fields, cause):
    with pytest.raises(ClaimError, match=cause):
        Claim("A claim", **{"statement": lambda c: c.p < 1} | fields)


@pytest.mark.parametrize("fault", [TypeError, ValueError, KeyError, AssertionError, ZeroDivisionError])
def test_a_bug_in_the_prover_is_not_taken_for_no_proof(monkeypatch, fault):
    monkeypatch.setattr(certificates, "linprog", Mock(side_effect=fault("a bug")))
    with pytest.raises(fault, match="a bug") as raised:
        check(Claim("A claim", statement=lambda c: c.p**3 <= 7 * c.p), 20)
    assert type(raised.value) is fault
