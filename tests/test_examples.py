"""Each file in examples/ gets the verdicts that its mathematics calls for."""

import json
from pathlib import Path

import pytest

from verify import check
from verify.checker import verdicts
from verify.cli.claim_files import load_claims
from verify.cli.main import main

EXAMPLES = Path(__file__).parents[1] / "examples"
P, S, R = "proved", "supported", "refuted"
# Each claim of a file, followed by its correction and its variations. Only those marked P go to the prover.
EXPECTED = {
    "block_kaczmarz": (S,),
    "every_path": (S, R),
    "expected_error": (R, S),
    "gradient_flow": (S, R),
    "input_dropout": (P, R, P),
    "invariant": (P,),
    "leave_one_out": (S,),
    "lemma": (P, P),
    "local_sgd": (S, R),
    "one_more_row": (S, S, R),
    "one_pass": (S,),
    "source_condition": (S,),
    "step_count": (S, R),
    "with_replacement": (S,),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_verdicts(name, monkeypatch):
    claims = load_claims(EXAMPLES / f"{name}.py")
    parts = [part for claim in claims for part in (claim, claim.correction, *claim.related) if part]
    for part, expected in zip(parts, EXPECTED[name], strict=True):
        with monkeypatch.context() as patch:
            if expected != P:
                patch.setattr(verdicts, "prove", lambda *_, **__: None)
            assert check(part, 500 if expected == R else 20).verdict == expected, part.title


def test_every_example_is_checked_and_listed():
    names = {path.stem for path in EXAMPLES.glob("*.py")}
    assert names == set(EXPECTED)
    page = (EXAMPLES.parent / "docs" / "own-theorem.md").read_text(encoding="utf-8")
    assert [name for name in names if f"(../examples/{name}.py)" not in page] == []


def test_the_command_runs_an_example(tmp_path, capsys):
    assert main(["claim", str(EXAMPLES / "invariant.py"), "--instances", "20", "--json", "--out", str(tmp_path)]) == 0
    assert [claim["as_printed"]["verdict"] for claim in json.loads(capsys.readouterr().out)["claims"]] == [P]
