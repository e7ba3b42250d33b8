"""The command `all`, which has a second process: memory, the same numbers from either process, signals, progress."""

import re
import shlex
import signal
import sys
import time
from itertools import zip_longest

from .interrupts import EARLY, PROMPT, SENDERS, at_shares, interrupt, interrupt_at
from .running import VERIFY, last_line, run, watched

MEMORY = 10**9
_ALL = (*VERIFY, "all")
_QUICK = """
from verify.cli.main import main
from verify.writeup.thesis import full_report
full_report.STANDARD = full_report.ReportBudget(full_report.Budget(5, 100), (), quick=True)
raise SystemExit(main())
"""
_BAR = re.compile(r"Working \d+/\d+ \|[^|]*\| [\d:]+|[\w-]+: +\d+%\|[^|]*\| \d+/\d+ \[[^][]*\]")


def trials(folder):
    out = folder / "out"
    with watched([*_ALL, "--json", "--out", out], folder) as first:
        first.wait()
    results = (out / "results.json").read_text(encoding="utf-8")
    alone = first.process.returncode == 0 and first.output() == [results, ""]
    yield alone, f"all --json prints results.json alone, and no progress: {first.seconds:.0f} s"
    yield first.peak_memory < MEMORY, f"all: at most {first.peak_memory / 1e6:.0f} MB, summed over its processes"

    for sender, share in zip(SENDERS, (0.15, 0.4), strict=True):
        yield interrupt_at("all", _ALL, out, EARLY, sender)
        yield interrupt("all, as its second process starts", _ALL, out, lambda job: job.workers(), sender)
        yield interrupt_at("all", _ALL, out, share * first.cpu_seconds, sender)
    # Late on, only the writing is left, which the smallest effort reaches sooner.
    yield from at_shares("all at the smallest effort", (sys.executable, "-c", _QUICK, "all"), folder / "quick", [0.9])
    yield killed(folder)
    yield on_a_terminal(folder)

    with watched([*_ALL, "--out", out], folder) as again:
        again.wait(again.workers)
        again.workers()[0].kill()
        again.wait()
    lines = zip_longest(results.splitlines(), (out / "results.json").read_text(encoding="utf-8").splitlines())
    changed = [(number, old, new) for number, (old, new) in enumerate(lines, 1) if old != new]
    code = again.process.returncode
    told = f"exit {code}, and {len(changed)} lines of results.json differ {changed[:3]}. {last_line(again.output()[1])}"
    yield code == 0 and not changed, f"all, second process killed so that the first checks every claim: {told}"


def killed(folder):
    with watched([*_ALL, "--out", folder / "never"], folder) as job:
        job.wait(lambda: any(worker.cpu_times().user > 3 for worker in job.workers()))
        job.process.send_signal(signal.SIGKILL)
        sent = job.seconds
        left = job.wait(lambda: job.seconds > sent + PROMPT)
        return not left and job.output() == ["", ""], f"all, killed: nothing is left after {job.seconds - sent:.2f} s"


def on_a_terminal(folder):
    """Every line on the screen must be one whole bar, until a few parts are done."""
    tmux = ("tmux", "-u", "-S", folder / "tmux")
    command = shlex.join([*_ALL, "--out", str(folder / "never")])
    run(*tmux, "new-session", "-d", "-x", 80, "-y", 24, command)
    lines = set()
    try:
        while not any(re.match(r"Working ([7-9]|\d\d)/", line) for line in lines):
            if (screen := run(*tmux, "capture-pane", "-p")).returncode:
                break
            lines |= set(screen.stdout.splitlines()) - {""}
            time.sleep(0.2)
    finally:
        run(*tmux, "kill-server")
    garbled = sorted(line for line in lines if not _BAR.fullmatch(line))
    return bool(lines) and not garbled, f"all on a terminal: {len(lines)} states of its bars, garbled: {garbled[:3]}"
