"""The published results hold, and each check notices a small slip in its formula."""

import importlib
import inspect

import pytest

from verify import check
from verify.claims import catalogue

P, S = "proved", "supported"
# The claim, and its related claims in order.
EXPECTED = {
    "mask-expectations": (P,),
    "dropout-limit": (P, P),
    "simplified-dropout": (P, P),
    "batch-threshold": (S, S),
    "single-row-step": (P, P),
    "kaczmarz": (P,),
}
# The claim, which of its parts breaks, a piece of its source, and what replaces that piece.
SLIPS = [
    ("mask-expectations", 0, '"d") == c.p * A_p,', '"d") == c.p**2 * A,'),
    ("mask-expectations", 0, "c.diag(A_bar @ B),", "c.diag(A @ B),"),
    ("mask-expectations", 0, "B_bar.T", "B_bar"),
    ("dropout-limit", 0, "c.norm(c.G) ** 2", "c.norm(c.G)"),
    ("dropout-limit", 1, "(3 * c.norm", "(0.9 * c.norm"),
    ("simplified-dropout", 0, "c.diag(c.G @ A @ c.G)", "c.G @ c.diag(A) @ c.G"),
    ("simplified-dropout", 1, "<= c.min_eigenvalue", "<= 1.1 * c.min_eigenvalue"),
    ("batch-threshold", 0, "(size * (c.n - 1))", "(size * (c.n - 0.99))"),
    ("batch-threshold", 1, "return size * c.threshold", "return c.threshold"),
    ("single-row-step", 0, "return 2 /", "return 1.99 /"),
    ("single-row-step", 1, 'SingleRow("norm",', 'SingleRow("uniform",'),
    ("kaczmarz", 0, "rate**c.k", "rate ** (1.01 * c.k)"),
    ("kaczmarz", 0, 'SingleRow("norm",', 'SingleRow("uniform",'),
]


def parts(claim):
    return claim, *claim.related


def test_every_published_claim_has_an_expected_verdict():
    assert [entry.id for entry in catalogue.entries() if entry.group == "published"] == list(EXPECTED)


@pytest.mark.parametrize("claim_id", EXPECTED)
def test_verdicts(claim_id):
    verdicts = [check(part, 60) for part in parts(catalogue.find(claim_id).load())]
    assert tuple(found.verdict for found in verdicts) == EXPECTED[claim_id]
    assert all("for every size" in found.reason for found in verdicts if found.verdict == P)


@pytest.mark.parametrize(("claim_id", "part", "right", "wrong"), SLIPS)
def test_a_slip_is_refuted(claim_id, part, right, wrong):
    module = importlib.import_module(catalogue.find(claim_id).module)
    source = inspect.getsource(module)
    assert source.count(right) == 1
    slipped = {"__name__": module.__name__, "__package__": module.__package__}
    exec(source.replace(right, wrong), slipped)
    assert check(parts(slipped["claim"])[part]).verdict == "refuted"
