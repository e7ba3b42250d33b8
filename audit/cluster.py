"""Simulate, sweep and search on a local Dask cluster, and check that the results have the bits of one machine.

Run as `python -m audit.cluster`. It exits with 1 on a failure.
"""

import sys
from concurrent.futures import Executor

import numpy as np
import sympy as sp
from distributed import Client, LocalCluster

import numeric
import reports
import symbolic
import verify
from tests.enumeration import DropConnect
from verify.claims.thesis import theorem_4_5
from verify.experiments.thesis.drop_rate.chapter import drop_rate

X = np.random.default_rng(0).standard_normal((60, 9))
NOISY = symbolic.LinearModel(np.ones(9))
D = symbolic.Mask(3, "1/3")


def simulation(scheme, runs):
    return lambda **where: numeric.simulate(X, NOISY, scheme, lambda k: 0.1 / (k + 20), steps=100, runs=runs, **where)


WORK = {
    "minibatches with momentum": simulation(symbolic.Momentum(symbolic.Minibatch(0.3), 0.5), 200_000),
    "shuffled epochs": simulation(symbolic.ShuffledEpochs(16), 50_000),
    "a user's rule": simulation(DropConnect(0.5), 5_000),
    "a user's rule with p(k)": simulation(lambda k: DropConnect(0.5 + 1 / (k + 2)), 2_000),
    "an expression": lambda **where: numeric.estimate(D * sp.Matrix(3, 3, range(9)) * D, runs=10**7, **where),
}


def verdict(claim):
    return lambda **where: verify.check(claim, instances=400, **where).as_json()


# Functions defined in the main script travel to the workers by value, as those in a user's own file do.
OWN_CLAIM = verify.Claim(
    "The second moment bounds the mean",
    scheme=symbolic.Minibatch,
    statement=lambda c: c.norm(c.mean(c.k)) ** 2 <= c.trace(c.second_moment(c.k)),
)
STUDIES = {
    "the search for a witness": verdict(theorem_4_5.printed),
    "a search that finds none": verdict(OWN_CLAIM),
    "the drop-rate sweeps": lambda **where: (
        drop_rate(steps=1000, runs=200, intervals=10, dimensions=[2], **where).results
    ),
}


class LosingAWorker(Executor):
    """Passes calls on to the cluster, and kills one of its workers while a dozen of them are under way."""

    def __init__(self, client, cluster):
        self.executor, self.cluster, self.futures, self.unfinished = client.get_executor(), cluster, [], 0

    def submit(self, call):
        self.futures.append(self.executor.submit(call))
        if len(self.futures) == 12:
            self.futures[0].result()
            self.unfinished = sum(not future.done() for future in self.futures)
            nanny = next(iter(self.cluster.workers.values()))
            self.cluster.sync(nanny.process.process.kill)
        return self.futures[-1]


def same_bits(first, second):
    arrays = {name: value for name, value in vars(first).items() if isinstance(value, np.ndarray)}
    return all(value.tobytes() == getattr(second, name).tobytes() for name, value in arrays.items())


def main():
    alone = {name: work(workers=1) for name, work in WORK.items()}
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        checks = {name: same_bits(alone[name], work(executor=client.get_executor())) for name, work in WORK.items()}
        for name, study in STUDIES.items():
            # A function that is sent by value loses the name of its file, which messages quote.
            spread = reports.to_json(study(executor=client.get_executor())).replace("<dynamic-code>", "cluster.py")
            checks[name] = spread == reports.to_json(study())
        name, failing = next(iter(WORK)), LosingAWorker(client, cluster)
        same = same_bits(alone[name], WORK[name](executor=failing))
        checks[f"{name}, a worker killed with {failing.unfinished} blocks unfinished"] = same and failing.unfinished > 0
    for name, passed in checks.items():
        print(f"{'same bits' if passed else 'FAILED':9}  {name}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
