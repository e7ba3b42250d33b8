"""Proofs in print, and the manual's list of what they rest on."""

import re
from pathlib import Path

from verify.checker.proving.kernel.facts import FACTS
from verify.checker.proving.wording import FACT_WORDS

MANUAL = Path(__file__).parents[4] / "docs" / "proofs.md"


def test_the_manual_lists_exactly_the_facts_of_the_kernel():
    table = MANUAL.read_text(encoding="utf-8").partition("### Facts")[2]
    assert sorted(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == sorted(FACTS)


def test_every_fact_has_its_words():
    assert FACT_WORDS.keys() == FACTS.keys()
