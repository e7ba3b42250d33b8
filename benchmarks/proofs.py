"""Finding a proof, and giving up. Each tuning bound is timed once, and the rows repeat the median and the slowest."""

import time
from functools import partial

from audit.bounds import TUNING
from benchmarks.case import Case
from verify.checker.proving import prover


def attempt(claim):
    # A proof that is remembered would cost nothing.
    prover._PROVED.clear()
    return prover.prove(claim)


def cases():
    timed = {True: [], False: []}
    for claim in TUNING:
        start = time.perf_counter()
        is_proved = attempt(claim).proof is not None
        timed[is_proved].append((time.perf_counter() - start, claim))
    proved, missed = ([claim for _, claim in sorted(timed[kind], key=lambda pair: pair[0])] for kind in (True, False))
    yield Case(f"the median of {len(proved)} proofs", partial(attempt, proved[len(proved) // 2]), seconds=1)
    yield Case("the slowest proof", partial(attempt, proved[-1]))
    if missed:
        yield Case(f"giving up, the slowest of {len(missed)} bounds", partial(attempt, missed[-1]), seconds=5)
