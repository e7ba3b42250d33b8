"""Check the whole thesis by three routes, and write the report."""

import argparse
from pathlib import Path

from . import options
from .ending import finish


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--full", action="store_true", help="search longer, sharpen constants, and run every experiment"
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="with --full: the folder of the four MNIST files")
    options.add_out(parser, "out")
    options.add_seed(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from reports import check_writable
    from verify.cli.second_process import second_process

    if arguments.data is not None and not (arguments.full and arguments.data.is_dir()):
        raise ValueError(f"--data needs --full and an existing folder; got {arguments.data}.")
    out, seed = arguments.out or Path("out"), arguments.seed
    check_writable(out)
    # Started ahead of the imports, so that both processes load at once.
    with second_process("verify.writeup.thesis.full_report") as share:
        from reports.chapter import publish
        from reports.tasks import in_order
        from reports.terminal import text_table
        from verify.writeup.thesis import full_report
        from verify.writeup.thesis.document import thesis_document

        effort = full_report.FULL if arguments.full else full_report.STANDARD
        parts = full_report.check_thesis(effort, seed, arguments.data, in_order if effort.quick else share)
        document, results = thesis_document(parts, effort.budget, seed), full_report.results(parts, effort.budget)
        stored = publish(document, results, seed, out, share)
    rows = [["claim", "as printed", "corrected"]]
    for claim in parts.all_claims:
        corrected = f"{claim.corrected.verdict.verdict} ({claim.corrected.title})" if claim.corrected else ""
        rows.append([claim.id, claim.printed.verdict.verdict, corrected])
    return finish(stored, text_table(rows), parts.failures, out, arguments.json)
