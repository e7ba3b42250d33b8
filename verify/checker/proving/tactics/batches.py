"""Telling a full batch from a smaller one, since the moments of pairs of rows have a formula only for n > 1."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from verify.checker.language.terms import ONE, RunArguments, Term
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.proofs import Argument, Cases, ProofError

from .equations import apply
from .scope import Scope, conclusion, fact


def by_batch_size(scope: Scope, terms: list[Term], attempt: Callable[[Scope], Argument | None]) -> Argument | None:
    """Return attempt(scope), in the cases b < n and b = n if a batch of b rows may be drawn from a single one."""
    if (batch := next(_batches(scope, terms), None)) is None:
        return attempt(scope)
    count, size = batch
    split = fact("excluded_middle", s.at_most(count, size, strict=True))
    partial, full = (scope.inner(scope.context.assuming(case)) for case in conclusion(split).args)
    scope.effort.needed.add(partial.use(fact("next_integer", count, size)).proposition)
    several = partial.show(s.at_most(ONE, size, strict=True))
    orders = [full.prove(s.at_most(*sides)) for sides in ((count, size), (size, count))]
    if several is None or not all(orders):
        return None
    scope.effort.needed.add(several.proposition)
    apply(full, fact("antisymmetry", count, size, premises=tuple(filter(None, orders))), count)
    smaller = attempt(partial)
    whole = smaller and attempt(full)
    return scope.closed(smaller and whole and Cases(split, (smaller, whole)))


def _batches(scope: Scope, terms: list[Term]) -> Iterator[tuple[Term, Term]]:
    """Yield each batch size that is a variable, with the size that it is known not to exceed."""
    for term in (term for term in terms if term.op in ("run", "threshold")):
        X, scheme = term.args if term.op == "threshold" else (RunArguments.of(term).X, RunArguments.of(term).scheme)
        with suppress(ProofError):
            bounds = scope.context.ranges(X, scheme) if scheme.op == "scheme" else []
            for count, size in (bound.args for bound in bounds):
                is_batch = count.op == "variable" and count.whole and size in X.shape
                if is_batch and not scope.context.is_evident(scope.number(size) - 1, strict=True):
                    yield count, size
