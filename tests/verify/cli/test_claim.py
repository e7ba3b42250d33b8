"""The commands `claim` and `list`, as a user runs them."""

import json
import sys
from pathlib import Path

import pytest

from verify import Claim, check
from verify.checker import verdicts
from verify.claims import catalogue
from verify.cli.claim_files import load_claims
from verify.cli.main import main
from verify.experiments import EXPERIMENTS

IMPORTS = "from symbolic import *\nfrom verify import Claim\n"
TRUE = 'Claim("Squares shrink", statement=lambda c: c.p**2 < c.p)'
FALSE = 'Claim("Squares grow", statement=lambda c: c.p**2 > c.p)'
OWN_RULE = """
import dataclasses
@dataclasses.dataclass(frozen=True)
class Rescaled(Scheme):
    p: object
    def masks(self, n, d):
        return {"W": Bernoulli(n, self.p)}
    def update(self, state, X, y, alpha, masks):
        return (state[0] + alpha / self.p * X.T @ masks["W"] @ (y - X @ state[0]),)
claim = Claim("Shrinks", scheme=lambda c: Rescaled(c.p), statement=lambda c: c.norm(c.mean(c.k)) <= c.norm(c.mean(0)))
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("verify.cli.commands.claim.RUNS", 1000)


def file_with(source):
    Path("mine.py").write_text(IMPORTS + source, encoding="utf-8")
    return Path("mine.py")


def run(source, *options):
    return main(["claim", str(file_with(source)), "--instances", "20", *options])


def test_a_true_claim_exits_with_0_and_leaves_a_report(capsys):
    assert run(f"claim = {TRUE}") == 0
    assert "Squares shrink\n  proved" in capsys.readouterr().out
    assert Path("out/claims/mine/report.pdf").read_bytes().startswith(b"%PDF")


def test_a_refuted_claim_exits_with_1_and_json_stands_alone(capsys):
    title = r"# *a* $x \frac{ #panic() | <b> `c` @d"
    source = f"print('loading')\nclaim = Claim({title!r}, statement=lambda c: print('checking') or c.p > 1)"
    assert run(source, "--json") == 1
    [claim] = json.loads(capsys.readouterr().out)["claims"]
    assert (claim["title"], claim["as_printed"]["verdict"]) == (title, "refuted")


def test_a_users_rule_may_keep_and_calculate_with_a_variable_of_the_claim(capsys):
    assert run(OWN_RULE, "--json") == 1
    assert json.loads(capsys.readouterr().out)["claims"][0]["step_by_step"]


def test_a_built_in_claim_that_is_refuted_exits_with_0(capsys):
    assert main(["claim", "eq-7", "--instances", "20", "--out", "there"]) == 0
    assert "refuted" in capsys.readouterr().out
    assert Path("there/report.md").is_file()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("claim = Claim(", "mine.py, line 3"),
        ("\nclaim = Clam()", "mine.py, line 4: NameError"),
        ("claim = Claim('A', statement=lambda c: c.nrom(c.X) < 1)", "mine.py, line 3: AttributeError"),
        ("claim = Claim('A', statement=lambda: True)", "mine.py, line 3: statement must be a function"),
        ("claim = Claim('A', scheme='dropout', statement=lambda c: True)", "mine.py, line 3: scheme must be"),
        ("claim = Claim('A', scheme=FixedBatch, statement=lambda c: c.mean(1) == 0)", "mine.py, line 3: The batch"),
        ("claim = Claim('A', statement=lambda c: c.p < c.k, example={'k': 3})", "needs a value for p"),
        ("", "defines no claim"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(source, message, capsys):
    assert run(source) == 2
    printed = capsys.readouterr()
    [line] = printed.err.splitlines()
    assert message in line
    assert not printed.out


@pytest.mark.parametrize(("name", "message"), [("absent.py", "no file"), ("absent", "'list' shows the ids")])
def test_an_unknown_claim_exits_with_2(name, message, capsys):
    assert main(["claim", name]) == 2
    assert message in capsys.readouterr().err


def test_claims_in_lists_and_dictionaries_get_ids_of_their_own():
    claims = load_claims(file_with(f"listed = [{TRUE}, {FALSE}]\nkeyed = {{'a': {FALSE}}}"))
    assert [claim.id for claim in claims] == ["listed-1", "listed-2", "keyed-1"]


def test_list_names_every_claim_and_experiment(capsys):
    assert main(["list"]) == 0
    names = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith(" ")}
    assert names == {entry.id for entry in catalogue.entries()} | set(EXPERIMENTS)


def test_a_proof_together_with_a_witness_exits_with_1(monkeypatch, capsys):
    proof = check(Claim("True", statement=lambda c: c.p < 1)).proof
    concluded = verdicts.concluded
    monkeypatch.setattr(verdicts, "concluded", lambda claim, search, _: concluded(claim, search, proof))
    assert main(["claim", "eq-7", "--instances", "20"]) == 1
    assert "a proof and a witness" in capsys.readouterr().err
    assert not Path("out").exists()
