"""Does the default search refute every planted error, each in under ten seconds, and no true statement?

Run as `python -m audit.planted_errors [SEED]`. The unseen errors are only counted, since nothing was tuned on them.
"""

import json
import sys
import time
from pathlib import Path

from verify import check
from verify.checker.evaluation.outcome import certify

from .planted.errors import ERRORS
from .planted.unseen import UNSEEN

SECONDS = 10
WITNESSES = json.loads((Path(__file__).parent / "planted" / "witnesses.json").read_text(encoding="utf-8"))


def timed(claim, seed):
    start = time.perf_counter()
    verdict = check(claim, seed=seed)
    return verdict, time.perf_counter() - start


def search(name, claim, witness, seed):
    """Return how long the search took to refute the claim, or None if it did not."""
    if certify(claim, witness).broken is None:
        raise SystemExit(f"{name}: its known witness does not refute it.")
    verdict, seconds = timed(claim, seed)
    print(f"{name:<44}{verdict.verdict:<11}{verdict.tried:>5} instances {seconds:5.1f} s", flush=True)
    return seconds if verdict.verdict == "refuted" else None


def main(seed):
    times = [search(name, true(**change), WITNESSES[name], seed) for name, (true, change) in ERRORS.items()]
    unseen = [search(f"unseen: {name}", wrong, witness, seed) for name, (_, wrong, witness) in UNSEEN.items()]
    truths = {true.__name__: true() for true, _ in ERRORS.values()} | {name: parts[0] for name, parts in UNSEEN.items()}
    wronged = []
    for name, claim in truths.items():
        verdict, seconds = timed(claim, seed)
        print(f"true: {name:<38}{verdict.verdict:<11}{verdict.tried:>5} instances {seconds:5.1f} s", flush=True)
        wronged += [] if verdict.holds else [name]
    found = [seconds for seconds in times if seconds is not None]
    print(f"Refuted {len(found)} of {len(times)} planted errors; the slowest took {max(found):.1f} s.")
    print(f"Refuted {sum(seconds is not None for seconds in unseen)} of {len(unseen)} unseen errors.")
    print(f"{len(truths) - len(wronged)} of {len(truths)} true statements are proved or supported. {' '.join(wronged)}")
    return int(len(found) < len(times) or max(found) > SECONDS or bool(wronged))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 0))
