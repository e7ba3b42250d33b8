"""The judge of simulations, and the chapters that rest on it."""

from functools import partial

import numeric
import verify
from benchmarks.case import Case
from symbolic import Minibatch
from verify import agreement
from verify.writeup.thesis.comparison import chapter as comparison
from verify.writeup.thesis.routes import chapter as routes
from verify.writeup.thesis.warm_up import chapter as warm_up

PROBLEM = [[1, 0], [1, 1], [1, 2]], [1, 2, 2], Minibatch(0.3), 0.1


def cases():
    run = numeric.simulate(*PROBLEM, steps=1000, runs=1000)
    yield Case("`judge`, 1,000 recorded steps at 3×2", partial(agreement.judge, run, *PROBLEM))
    yield Case("`compare` at 3×2", partial(agreement.compare, *PROBLEM))
    yield Case("`warm_up` at 3×2", partial(verify.warm_up, *PROBLEM))
    for title, part in (("routes", routes), ("warm-up", warm_up), ("schemes", comparison)):
        yield Case(f"the report's chapter on the {title}", partial(part.chapter, 0), warm=False)
