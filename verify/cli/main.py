"""The command line. Exit 0: the work was done. Exit 1: a check failed. Exit 2: bad input."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NoReturn

from verify.checker.disagreement import DisagreementError

from . import commands
from .garbage import collect_less_often
from .interruption import ending_on_ctrl_c

BROKEN_PIPE = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See '{self.prog} --help'.\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="sgd-verify", description="Check theorems about gradient descent in the linear model.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        if hasattr(command, "run"):
            subparser = subparsers.add_parser(found.name, help=command.__doc__, description=command.__doc__)
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code. Without `argv` the process is the command's own, and Ctrl-C ends it."""
    if argv is None:
        collect_less_often()
    try:
        with ending_on_ctrl_c() if argv is None else nullcontext():
            return _run(argv)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return BROKEN_PIPE
    except MemoryError:
        print("error: there is not enough memory for this. Use a smaller input, or fewer runs.", file=sys.stderr)
        return 2
    except (ValueError, OSError, DisagreementError) as error:
        print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 1 if isinstance(error, DisagreementError) else 2


def _run(argv: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every pipe takes Greek letters.
    try:
        arguments = _parser().parse_args(argv)
        return int(arguments.run(arguments))
    finally:
        _flush()


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
