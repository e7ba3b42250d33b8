"""Check one built-in claim, or the claims in your own Python file."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from . import options
from .ending import finish

RUNS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("claim", metavar="ID|FILE.py", help="an id that 'list' shows, or a file that defines claims")
    parser.add_argument(
        "--instances",
        type=options.count,
        metavar="N",
        help="the search's budget for each statement, in units of about 1 ms of work",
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
    from verify.writeup.checking import Budget, check_claim
    from verify.writeup.documents import claims_document

    path = Path(arguments.claim)
    is_own = path.suffix.lower() == ".py"
    claims = load_claims(path) if is_own else [catalogue.find(arguments.claim).load()]
    out = arguments.out or Path("out", "claims", path.stem if is_own else claims[0].id)
    reports.check_writable(out)
    budget = Budget(DEFAULT_INSTANCES if arguments.instances is None else arguments.instances, RUNS)
    with redirect_stdout(sys.stderr):
        checked = [
            check_claim(claim, budget, arguments.seed, FALSE_ALARM / len(claims), always_plot=True) for claim in claims
        ]

    failures = [failure for claim in checked for failure in claim.failures]
    results = {
        "instances": budget.instances,
        "claims": [claim.results for claim in checked],
        "failures": failures,
    }
    stored = publish(claims_document(checked, budget, arguments.seed, is_own), results, arguments.seed, out)
    lines = []
    for claim in checked:
        lines += [claim.title, f"  {claim.printed.verdict}"]
        if claim.corrected:
            lines.append(f"  correction ({claim.corrected.title}) {claim.corrected.verdict}")
        lines += [f"  {other.title}: {other.verdict.verdict}" for other in claim.variations]
    code = finish(stored, "\n".join(lines), failures, out, arguments.json)
    return code or int(is_own and any(claim.printed.verdict.witness for claim in checked))
