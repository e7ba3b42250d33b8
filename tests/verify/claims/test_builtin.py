"""The built-in claims get the verdicts, and have the witnesses, that were worked out independently."""

import pytest
from flint import fmpq

from verify import check
from verify.checker.evaluation.outcome import certify
from verify.claims import catalogue

P, S, R = "proved", "supported", "refuted"
# As printed, corrected, and the related claims in order.
EXPECTED = {
    "orthogonal-columns": (P, None, R),
    "eq-5": (P, None),
    "eq-6": (P, None),
    "eq-7": (R, P),
    "eq-8": (P, None, R),
    "dropout-decomposition": (P, None),
    "theorem-3.2": (P, None, P, R),
    "eq-10": (R, P, R),
    "minibatch-loss": (P, None),
    "eq-11": (P, None),
    "lemma-4.2": (P, None, R, P),
    "eq-12": (P, None),
    "theorem-4.3": (P, None, P, P),
    "lemma-4.4": (R, P),
    "eq-14": (P, None, R, P),
    "recursion-b": (P, None, P, P, P),
    "recursion-a": (R, P, R, P),
    "theorem-4.5": (R, P, P, P, P),
    "lemma-4.6": (P, None, P, R, P, P, P),
    "theorem-4.7": (R, P, P, P, P),
    "theorem-4.7-covariance": (R, P),
    "theorem-4.7-trace": (R, P),
    "lemma-a.1": (P, None),
    "dropout-slower": (R, P),
    "step-necessary": (R, P),
    "assumptions-sufficient": (P, None, R),
    "singular-design": (R, S, P),
    "spectral-radius": (R, P, R, S),
    "square-design": (S, None),
    "minibatches-faster": (R, P, R),
    "minibatches-variance": (R, P, R),
    "exact-threshold": (S, None),
    "operator-norm": (P, None),
    "sharper-limit": (P, None, R),
    "sharper-step": (P, None),
    "convexity": (R, P, P),
}
ONE = {"X": [[1]], "beta_star": [0], "beta0": [0], "alpha": "1/2", "p": "1/2", "k": 1}
TWO_ROWS = {"X": [[1], [2]], "y": [2, -1], "alpha": "1/10", "p": "1/2"}


@pytest.mark.parametrize("claim_id", EXPECTED)
def test_verdicts(claim_id):
    claim = catalogue.find(claim_id).load()
    assert claim.id == claim_id
    parts = zip((claim, claim.correction, *claim.related), EXPECTED[claim_id], strict=True)
    found = tuple(part and check(part, 4000 if expected == R else 40).verdict for part, expected in parts)
    assert found == EXPECTED[claim_id]


def test_every_claim_has_an_expected_verdict():
    assert {entry.id for entry in catalogue.entries() if entry.group != "published"} == set(EXPECTED)


@pytest.mark.parametrize(
    ("claim_id", "variation", "values", "lhs", "rhs"),
    [
        ("eq-7", None, {"X": [[1]], "y": [0], "beta": [1], "p": "1/2"}, "1/2", "3/4"),
        ("eq-10", None, {**ONE, "y": [1], "k": 0, "D_1": [1]}, "1/2", "0"),
        ("lemma-4.4", None, {"A": [[1]], "u": [1], "v": [1], "p": "1/2"}, "0", "1"),
        ("eq-14", 0, {**TWO_ROWS, "beta0": [1], "k": 0}, "131/200", "119/200"),
        ("recursion-a", None, ONE, "5/128", "25/1024"),
        ("theorem-4.5", None, ONE, "75/512", "0"),
        ("sharper-limit", 0, {**TWO_ROWS, "beta0": ["1/3"], "k": 1}, "265/5688", "43/948"),
        ("lemma-4.2", 0, {"X": [[1, 1]], "alpha": "1/2", "p": "1/2"}, "1", "1"),
        ("dropout-slower", None, {"X": [[2, 1], [1, 2]], "alpha": "1/10", "p": "1/2"}, "9/10", "17/20"),
    ],
)
def test_known_witnesses_give_their_known_sides(claim_id, variation, values, lhs, rhs):
    claim = catalogue.find(claim_id).load()
    found = certify(claim if variation is None else claim.related[variation], values)
    sides = [found.reader.array(side).item() for side in found.broken.args]
    assert sides == [fmpq(lhs), fmpq(rhs)]
