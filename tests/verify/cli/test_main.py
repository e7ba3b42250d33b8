import json
import os
import signal
import subprocess
import sys
import time
from fractions import Fraction
from functools import partial

import pytest

from verify.claims import catalogue
from verify.cli.main import main
from verify.cli.second_process import second_process
from verify.writeup.checking import Budget
from verify.writeup.thesis import full_report

FILES = {"report.pdf", "report.md", "results.json"}
VERDICTS = {"proved", "refuted", "supported", "undecided"}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def exit_code(arguments):
    try:
        return main(arguments)
    except SystemExit as stop:
        return stop.code


def test_all_writes_results_in_the_stated_format(here, monkeypatch, capsys):
    monkeypatch.setattr(full_report, "STANDARD", full_report.ReportBudget(Budget(5, 100), (), quick=True))
    few = [
        entry for entry in catalogue.entries() if entry.id in ("eq-7", "theorem-4.3", "theorem-4.5", "step-necessary")
    ]
    monkeypatch.setattr(catalogue, "entries", lambda: few)
    assert main(["all", "--seed", "3", "--json"]) == 0
    assert {path.name for path in (here / "out").iterdir()} == {*FILES, "figures"}
    printed = capsys.readouterr()
    assert (printed.out, printed.err) == ((here / "out/results.json").read_text(encoding="utf-8"), "")
    results = json.loads(printed.out, parse_constant=pytest.fail)
    assert (results["format"], results["seed"], results["failures"]) == (1, 3, [])
    assert {"python", "sympy", "numpy"} <= set(results["versions"])
    claims = results["claims"]
    assert [claim["id"] for claim in claims] == [entry.id for entry in few]
    for claim in claims:
        assert claim["as_printed"]["verdict"] in VERDICTS
        assert (claim["as_printed"]["witness"] is not None) == (claim["as_printed"]["verdict"] == "refuted")
        assert claim["corrected"] is None or claim["corrected"]["verdict"] in VERDICTS - {"refuted"}
    witnesses = [claim["as_printed"]["witness"] or {} for claim in claims]
    about_iterates = [witness for witness in witnesses if {"k", "p"} <= set(witness)]
    assert about_iterates
    for witness in about_iterates:
        assert {"X", "alpha", "beta0"} <= set(witness)
        assert {"y", "beta_star"} & set(witness)
        fractions = [witness["alpha"], witness["p"], *witness["beta0"], *witness["X"][0]]
        assert fractions == [str(Fraction(entry)) for entry in fractions]


def test_list_loads_no_engine():
    code = (
        "import sys, verify.cli.main as cli; cli.main(['list']); sys.exit(bool({'numpy', 'sympy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "COMMAND"),
        ("all --seed -1", "whole number"),
        ("all --data .", "needs --full"),
        ("all --out table.csv", "cannot write the report into table.csv"),
        ("claim eq-7 --instances 1000000000", "limit of 10,000,000"),
        ("analyze missing.csv --target y", "no file 'missing.csv'"),
        ("analyze table.csv --target y --alpha open('ran','w')", "alpha"),
        ("analyze table.csv --target y --scheme minibatch:open('ran','w')", "open("),
        ("experiment descent --function open('ran','w')", "open"),
        ("experiment step-size-bound --set p=open('ran','w')", "open("),
    ],
)
def test_bad_input_gets_one_line_and_makes_no_file(arguments, message, here, capsys):
    (here / "table.csv").write_text("x,y\n1,2\n2,3\n3,5\n")
    assert exit_code(arguments.split()) == 2
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert message in line
    assert not printed.out
    assert {path.name for path in here.iterdir()} == {"table.csv"}


@pytest.mark.skipif(os.name != "posix", reason="It sends a signal.")
@pytest.mark.parametrize(
    "work",
    [
        "press()",
        "try: press()\nexcept KeyboardInterrupt: raise ImportError",
        "try: press()\nexcept KeyboardInterrupt: time.sleep(99)",
        "class Dropped: __del__ = press\nDropped()\ntime.sleep(99)",
        "threading.Thread(target=time.sleep, args=[99]).start()\npress()",
    ],
    ids=["plain", "turned into another error", "caught", "dropped by a callback", "with a busy thread"],
)
def test_ctrl_c_ends_the_process_with_one_word(work):
    code = f"""
import signal, threading, time
from verify.cli import main as cli
from verify.cli.commands import list
def press(*_): signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
list.run = lambda _: exec({work!r}, globals())
cli.main()
"""
    done = subprocess.run([sys.executable, "-c", code, "list"], capture_output=True, text=True, timeout=50, check=False)
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, "Stopped.\n")


def wait_for(path):
    for _ in range(5000):
        if path.exists():
            return
        time.sleep(0.01)
    pytest.fail("The second process did not get this far.")


def test_the_second_process_takes_each_list_from_its_start_and_this_one_from_its_end(tmp_path):
    with second_process("json") as share:
        for begun in (tmp_path / "first list", tmp_path / "second list"):
            first, *_, last = share([os.getpid, begun.touch, partial(wait_for, begun), os.getpid])
            assert first != last == os.getpid()


def test_a_task_that_fails_in_the_second_process_is_done_here(tmp_path):
    begun = tmp_path / "begun"
    with second_process("json") as share:
        with pytest.raises(ValueError, match="one"):
            share([begun.touch, partial(int, "one"), partial(wait_for, begun)])
        assert share([os.getpid]) == [os.getpid()]
