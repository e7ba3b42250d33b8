"""The terms that a proof may hold. Anyone can build a Term, so the kernel checks each before it reads any."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, is_dataclass

from verify.checker.language.terms import BINDERS, COMPARATORS, CONNECTIVES, Term, subterms
from verify.checker.language.tracing import TracedClaim

from .proofs import ProofError

HOLE = " hole"
"""How the name of a variable starts that stands for any index of a sum. Only the kernel may speak of it."""
PROPOSITIONS = (*COMPARATORS, *CONNECTIVES, "has_value", "regular", "stable")

_BY_ARITY = {
    0: "number rounded variable bound identity zero infinity",
    1: "draw neg T floor ceil abs sqrt exp log norm trace inverse pseudo_inverse diag min_eigenvalue max_eigenvalue "
    "eigenvalues spectral_radius target target_covariance fixed_point limit scaled_limit column group named "
    "eigenvector has_value regular stable not",
    2: "+ - * / @ // % power outer hadamard kronecker schedule threshold mean second_moment cross_moment covariance "
    "expected_norm operator gram drift transfer < <= == != << iff implies",
    3: "sum min_over max_over expect",
    5: "iterate",
    None: "min max array stack entries range random scheme steps run and or",
}
_ARITY = {op: arity for arity, ops in _BY_ARITY.items() for op in ops.split()}


def check_terms(*parts: object) -> None:
    """Refuse claims and proofs that hold a term which is not well formed."""
    for term in subterms(_terms(parts), with_shapes=True):
        if not _is_well_formed(term):
            raise ProofError(f"A term with the operation {term.op} is not well formed.")


def _terms(root: object) -> Iterator[Term]:
    waiting, seen = [root], set()
    while waiting:
        if isinstance(part := waiting.pop(), Term):
            yield part
        elif isinstance(part, TracedClaim):
            if any(name != name.strip() for name in part.variables):
                raise ProofError("The prover keeps names that start or end with a space for itself.")
            waiting += [part.hypotheses, part.statements, *part.variables.values()]
        elif isinstance(part, tuple | list):
            waiting += part
        elif is_dataclass(part) and id(part) not in seen:
            seen.add(id(part))
            waiting += [getattr(part, field.name) for field in fields(part)]


def _is_well_formed(term: Term) -> bool:
    if term.op not in _ARITY or _ARITY[term.op] not in (None, len(term.args)) or len(term.shape) > 2:
        return False
    if (term.value is not None) != (term.op == "number"):
        return False
    if any((part.op in PROPOSITIONS) != (term.op in CONNECTIVES) for part in term.args):
        return False
    if term.op == "variable":
        return isinstance(term.data, str) and not term.data.startswith(HOLE)
    # An index is whole, and the mask of a mean or the state of an iteration is not.
    wholes = {"expect": [False], "iterate": [True, False]}.get(term.op, [True] * (term.op in BINDERS))
    return all(
        variable.op == "bound"
        and type(variable.data) is int
        and variable.whole == whole
        and not (whole and variable.shape)
        for variable, whole in zip(term.args, wholes, strict=False)
    )
