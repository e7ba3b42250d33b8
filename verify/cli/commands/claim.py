"""Check one built-in claim, or the claims in your own Python file."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from . import options

RUNS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("claim", metavar="ID|FILE.py", help="an id that 'list' shows, or a file that defines claims")
    parser.add_argument(
        "--instances", type=options.count, metavar="N", help="the budget of the search on each statement"
    )
    options.add_out(parser, "out/claims/NAME")
    options.add_seed(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    import reports
    from reports.chapter import publish
    from verify.agreement import FALSE_ALARM
    from verify.checker.verdicts import DEFAULT_INSTANCES
    from verify.claims import catalogue
    from verify.cli.claim_files import load_claims
    from verify.writeup.claim_section import Budget, write_up
    from verify.writeup.documents import claims_document

    path = Path(arguments.claim)
    is_own = path.suffix.lower() == ".py"
    claims = load_claims(path) if is_own else [catalogue.find(arguments.claim).load()]
    out = arguments.out or Path("out", "claims", path.stem if is_own else claims[0].id)
    reports.check_writable(out)
    budget = Budget(DEFAULT_INSTANCES if arguments.instances is None else arguments.instances, RUNS)
    with redirect_stdout(sys.stderr):
        written = [
            write_up(claim, budget, arguments.seed, FALSE_ALARM / len(claims), always_plot=True) for claim in claims
        ]

    failures = [failure for claim in written for failure in claim.chapter.failures]
    results = {
        "instances": budget.instances,
        "claims": [claim.chapter.results for claim in written],
        "failures": failures,
    }
    stored = publish(claims_document(written, budget, arguments.seed, is_own), results, arguments.seed, out)
    if arguments.json:
        print(reports.to_json(stored))
    else:
        for claim in written:
            print(f"{claim.title}\n  {claim.printed}")
            if claim.corrected is not None:
                print(f"  correction ({claim.correction}) {claim.corrected}")
            for other in claim.chapter.results["related"]:
                print(f"  {other['title']}: {other['verdict']}")
        print(f"Report: {out / 'report.pdf'}")
    for failure in failures:
        print("failed:", failure, file=sys.stderr)
    return int(bool(failures) or (is_own and any(claim.printed.verdict == "refuted" for claim in written)))
