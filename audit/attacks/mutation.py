"""Do the tests notice when the kernel is changed?

Run as `python -m audit.attacks.mutation [COUNT [FILE ...]]`. Each mutant differs from the kernel in one place, and runs
in a forked process against the tests that reach that line, the quickest first. It needs a system with `fork`.
"""

import ast
import gc
import json
import multiprocessing
import random
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType

import pytest
from _pytest.runner import runtestprotocol

from verify.checker.proving import kernel

KERNEL = Path(kernel.__file__).parent
TESTS = Path(__file__).parents[2] / "tests" / "verify" / "checker" / "proving"
EXPLAINED = json.loads((Path(__file__).parent / "survivors.json").read_text(encoding="utf-8"))
"""Why each known survivor cannot lead to a false proof. These reasons are model-labelled."""
SECONDS = 120
_SWAPPED = {
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
    ast.Add: ast.Sub, ast.Sub: ast.Add,
}  # fmt: skip


@dataclass(frozen=True)
class Mutant:
    """The kernel with one node of one function replaced. `is_check` if that removes or weakens a check."""

    path: Path
    function: str
    node: ast.AST
    new: str
    is_check: bool

    @property
    def name(self):
        return f"{self.path.stem}.{self.function}: {ast.unparse(self.node)[:90]} -> {self.new[:90]}"

    def install(self):
        """Give the function its changed code, wherever it has been imported."""
        lines, node = self.path.read_bytes().splitlines(keepends=True), self.node
        new = self.new if isinstance(node, ast.stmt) else f"({self.new})"
        changed = (
            lines[node.lineno - 1][: node.col_offset] + new.encode() + lines[node.end_lineno - 1][node.end_col_offset :]
        )
        source = b"".join([*lines[: node.lineno - 1], changed, *lines[node.end_lineno :]])
        codes = {code.co_qualname: code for code in _codes(compile(source, str(self.path), "exec"))}
        for function in gc.get_objects():
            is_kernel = type(function) is FunctionType and function.__code__.co_filename == str(self.path)
            if is_kernel and function.__qualname__.rpartition(".")[2] == self.function:
                function.__code__ = codes[function.__qualname__]


def _codes(code):
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from (inner, *_codes(inner))


def _changes(node, is_fact):
    """Yield each replacement of a node, and whether it removes or weakens a check."""
    match node:
        case ast.Raise() | ast.Expr(ast.Call()) if not ast.unparse(node).startswith("super()"):
            yield "pass", True
        case ast.List(elts) if is_fact:
            yield from ((ast.unparse(ast.List(elts[:at] + elts[at + 1 :])), True) for at in range(len(elts)))
        case ast.BoolOp(op, values):
            rests = (values[:at] + values[at + 1 :] for at in range(len(values)))
            yield from ((ast.unparse(ast.BoolOp(op, rest)), False) for rest in rests)
        case ast.Constant(bool(value)):
            yield str(not value), False
        case ast.Constant(int(value)):
            yield str(value + 1), False
        case ast.Compare(left, [op], rights) if type(op) in _SWAPPED:
            yield ast.unparse(ast.Compare(left, [_SWAPPED[type(op)]()], rights)), False
        case ast.BinOp(left, op, right) if type(op) in _SWAPPED:
            yield ast.unparse(ast.BinOp(left, _SWAPPED[type(op)](), right)), False


def mutants(paths):
    """Yield every mutant of the functions and methods in these files."""
    for path in paths:
        tops = ast.parse(path.read_bytes()).body
        members = (member for top in tops for member in (top.body if isinstance(top, ast.ClassDef) else [top]))
        for function in (member for member in members if isinstance(member, ast.FunctionDef)):
            for node in (node for statement in function.body for node in ast.walk(statement)):
                for new, is_check in _changes(node, path.stem == "facts"):
                    yield Mutant(path, function.name, node, new, is_check)


def _forked(work, seconds):
    """Return what the work gives in a process of its own, or None if it takes too long or dies."""
    receiving, sending = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=lambda: sending.send(work()))
    process.start()
    sending.close()
    try:
        return receiving.recv() if receiving.poll(seconds) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()


def _passes(test):
    return all(report.passed for report in runtestprotocol(test, log=False))


def _reach(tests):
    """Return for each test whether it passes, how long it takes, and the lines of the kernel that it runs."""
    found = []
    for test in tests:
        lines = set()

        def note(frame, event, _, lines=lines):
            if not frame.f_code.co_filename.startswith(str(KERNEL)):
                return None
            lines.add((frame.f_code.co_filename, frame.f_lineno))
            return note

        start = time.process_time()
        sys.settrace(note)
        passed = _passes(test)
        sys.settrace(None)
        found.append((passed, time.process_time() - start, lines))
    return found


class MutationRun:
    """A plugin for pytest that runs the tests against each mutant, and not just once."""

    def __init__(self, chosen):
        self.chosen, self.survivors = chosen, None

    def pytest_runtestloop(self, session):
        tests = session.items
        reach = _forked(lambda: _reach(tests), 10 * SECONDS)
        if reach is None or not all(passed for passed, _, _ in reach):
            raise SystemExit("The tests fail on the kernel as it is.")
        self.survivors = []
        for mutant in self.chosen:
            lines = {(str(mutant.path), line) for line in range(mutant.node.lineno, mutant.node.end_lineno + 1)}
            reaching = sorted((seconds, at) for at, (_, seconds, run) in enumerate(reach) if lines & run)

            def survives(mutant=mutant, reaching=reaching):
                mutant.install()
                return all(_passes(tests[at]) for _, at in reaching)

            if _forked(survives, SECONDS):
                self.survivors.append(mutant)
                print(f"{'explained' if mutant.name in EXPLAINED else 'SURVIVED '} {mutant.name}", flush=True)
        return True


def run(count, names=()):
    """Try every mutant that removes a check and `count` of the others, and return how many survive unexplained."""
    every = list(mutants(path for path in sorted(KERNEL.glob("*.py")) if not names or path.stem in names))
    checks, others = ([mutant for mutant in every if mutant.is_check == kind] for kind in (True, False))
    plugin = MutationRun([*checks, *random.Random(0).sample(others, min(count, len(others)))])
    pytest.main([str(TESTS), "-s", "-p", "no:terminal", "-p", "no:cacheprovider"], plugins=[plugin])
    if plugin.survivors is None:
        raise SystemExit("The tests could not be run.")
    unexplained = sum(mutant.name not in EXPLAINED for mutant in plugin.survivors)
    print(
        f"Of {len(every)} mutants, all {len(checks)} that remove a check and {len(plugin.chosen) - len(checks)} others "
        f"were tried: {len(plugin.survivors)} survive, {unexplained} of them unexplained."
    )
    return unexplained


if __name__ == "__main__":
    sys.exit(int(bool(run(int(sys.argv[1]) if sys.argv[1:] else 0, sys.argv[2:]))))
