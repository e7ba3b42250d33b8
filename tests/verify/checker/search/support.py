"""The search without the prover."""

from verify import SearchRanges
from verify.checker.search.searching import WitnessSearch
from verify.checker.verdicts import concluded, mistakes_located, traced_or_branching


def searched(claim, instances, seed=0, executor=None, ranges=None):
    with mistakes_located(claim):
        search = WitnessSearch(claim, traced_or_branching(claim), ranges or SearchRanges(), seed, executor)
        for stage in (search.glance, search.open, search.widen):
            stage(instances)
        return concluded(claim, search, None)
