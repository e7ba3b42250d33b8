"""What the form of a term shows without any values: its variables, its summands, and whether it is diagonal."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from weakref import WeakKeyDictionary

from symbolic.model import is_built_in
from verify.checker.language.templates import SchemeTemplate
from verify.checker.language.terms import ONE, ZERO, RunArguments, Term, subterms

_NAMES: WeakKeyDictionary[Term, frozenset[str]] = WeakKeyDictionary()
_LONGEST_LOOK = 20


def run_of(moment: Term) -> Term:
    """Return the run of a moment. The target of a built-in scheme is the same at every step size."""
    arguments = RunArguments.of(moment.args[0])
    is_target = moment.op in ("target", "target_covariance") and arguments.scheme.op == "scheme"
    if is_target and is_built_in(SchemeTemplate.of(arguments.scheme).scheme):
        return replace(arguments, alpha=ONE).term
    return moment.args[0]


def variables_in(root: Term) -> frozenset[str]:
    """Return the names of the variables that the value of a term depends on."""
    if root not in _NAMES:
        for term in subterms([root], with_shapes=True):
            if term in _NAMES:
                continue
            parts = run_of(term).args if term.op in ("target", "target_covariance") else (*term.args, *term.shape)
            own = frozenset([term.name] if term.op in ("variable", "draw") else [])
            _NAMES[term] = own.union(*(_NAMES.get(part, ()) for part in parts))
    return _NAMES[root]


def layout_terms(terms: Iterable[Term]) -> list[Term]:
    """Return the whole terms that have to be equal throughout a batch: lengths, slices and settings of schemes."""
    found: list[Term] = []
    for term in terms:
        found += term.shape
        found += term.args if term.op == "range" else []
        found += [setting for setting in term.args if setting.whole] if term.op == "scheme" else []
    return found


@lru_cache(maxsize=4096)
def needs_each_index(binder: Term) -> bool:
    """Return whether the body of a binder has to be evaluated for one value of its variable after another."""
    terms = subterms(binder.args[-1:], with_shapes=True)
    rigid = [*layout_terms(terms), *(term for term in terms if term.op in ("run", "threshold"))]
    return any(binder.args[0] in term.free for term in rigid)


def gram_factor(term: Term) -> Term | None:
    """Return A for a term A^T A or A A^T."""
    if term.op == "@":
        for one, other in (term.args, term.args[::-1]):
            if one.op == "T" and one.args[0] is other:
                return other
    return None


def is_diagonal(term: Term, depth: int = 0) -> bool:
    """Return whether a term is a diagonal matrix by its form."""
    if len(term.shape) != 2 or depth > _LONGEST_LOOK:
        return False
    if term.op in ("+", "-", "neg", "*", "/", "@", "T"):
        return all(is_diagonal(part, depth + 4) for part in term.args if part.shape)
    return term.op in ("diag", "identity", "draw")


def is_zero(term: Term) -> bool:
    return term is ZERO or term.op == "zero"


def summands(term: Term) -> list[tuple[int, Term]]:
    """Return the parts of a sum with their signs."""
    found, waiting = [], [(1, term)]
    while waiting:
        sign, part = waiting.pop()
        if part.op in ("+", "-", "neg"):
            signs = {"+": (1, 1), "-": (1, -1), "neg": (-1,)}[part.op]
            waiting += [(sign * inner, one) for inner, one in zip(signs, part.args, strict=True)]
        else:
            found.append((sign, part))
        if len(found) > 1000:
            return [(1, term)]
    return found
