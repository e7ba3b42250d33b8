"""Check the whole thesis by three routes, and write the report."""

import argparse
import sys
from pathlib import Path

from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="search longer, and run every experiment")
    parser.add_argument("--data", type=Path, metavar="DIR", help="with --full: the folder of the four MNIST files")
    options.add_out(parser, "out")
    options.add_seed(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    import reports
    from reports.chapter import publish
    from verify.writeup.thesis import full_report

    if arguments.data is not None and not (arguments.full and arguments.data.is_dir()):
        raise ValueError(f"--data needs --full and an existing folder; got {arguments.data}.")
    out = arguments.out or Path("out")
    reports.check_writable(out)
    report = full_report.full_report(
        full_report.FULL if arguments.full else full_report.STANDARD, arguments.seed, arguments.data
    )
    stored = publish(report.document, report.results, arguments.seed, out)
    if arguments.json:
        print(reports.to_json(stored))
    else:
        print(f"{'claim':<26}{'as printed':<12}corrected")
        for claim in (claim for group in report.claims.values() for claim in group):
            corrected = "" if claim.corrected is None else f"{claim.corrected.verdict} ({claim.correction})"
            print(f"{claim.id:<26}{claim.printed.verdict:<12}{corrected}".rstrip())
        print(f"\nWrote report.pdf, report.md, figures/ and results.json in {out}.")
    for failure in report.failures:
        print("failed:", failure, file=sys.stderr)
    return int(bool(report.failures))
