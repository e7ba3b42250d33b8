"""Does the default search refute every planted error, each in under five seconds, and no true statement?

Run as `python -m audit.planted_errors [SEED]`. The errors that the search is not tuned on are only counted.
"""

import json
import sys
import time
from pathlib import Path

from verify import check
from verify.checker.evaluation.outcome import certify

from .planted.blind import BLIND
from .planted.errors import ERRORS
from .planted.far import FAR
from .planted.unseen import UNSEEN

SECONDS = 5
WITNESSES = json.loads((Path(__file__).parent / "planted" / "witnesses.json").read_text(encoding="utf-8"))


def timed(name, claim, seed):
    start = time.perf_counter()
    verdict = check(claim, seed=seed)
    seconds = time.perf_counter() - start
    print(f"{name:<44}{verdict.verdict:<11}{verdict.tried:>9,} instances {seconds:5.1f} s", flush=True)
    return verdict, seconds


def count_blind(seed):
    outcomes = {name: timed(f"blind: {name}", claim, seed) for name, (claim, _) in BLIND.items()}
    found = [seconds for verdict, seconds in outcomes.values() if verdict.verdict == "refuted"]
    in_time = sum(seconds <= SECONDS for seconds in found)
    print(f"Refuted {len(found)} of {len(BLIND)} blind errors, {in_time} within {SECONDS} s.")
    return [name for name, (verdict, _) in outcomes.items() if verdict.verdict == "proved"]


def main(seed):
    known = {name: (true(**change), WITNESSES[name]) for name, (true, change) in ERRORS.items()}
    known |= {name: (wrong, witness) for name, (_, wrong, witness) in UNSEEN.items()}
    for name, (claim, witness) in (known | BLIND).items():
        if certify(claim, witness).broken is None:
            raise SystemExit(f"{name}: its known witness does not refute it.")
    errors = {name: claim for name, (claim, _) in known.items()} | {
        name: true(wrong) for name, (true, wrong) in FAR.items()
    }
    outcomes = [timed(name, claim, seed) for name, claim in errors.items()]
    found = [seconds for verdict, seconds in outcomes if verdict.verdict == "refuted"]
    truths = {true.__name__: true() for true, _ in ERRORS.values()} | {name: parts[0] for name, parts in UNSEEN.items()}
    truths |= {f"far: {true.__name__}": true() for true, _ in FAR.values()}
    wronged = [name for name, claim in truths.items() if not timed(f"true: {name}", claim, seed)[0].holds]
    falsely_proved = count_blind(seed)
    print(f"Refuted {len(found)} of {len(errors)} planted errors; the slowest took {max(found):.1f} s.")
    print(f"{len(truths) - len(wronged)} of {len(truths)} true statements are proved or supported. {' '.join(wronged)}")
    return int(len(found) < len(errors) or max(found) > SECONDS or bool(wronged or falsely_proved))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 0))
