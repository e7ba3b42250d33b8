"""How a printed proof names the kernel's facts."""

from collections.abc import Sequence
from dataclasses import dataclass

from verify.checker.language.terms import Term


@dataclass(frozen=True)
class Citation:
    """The words by which a printed proof gives a reason, with a pair of braces for each of the `terms`."""

    words: str
    terms: tuple[Term, ...] = ()
    is_label: bool = False
    """Whether it points to a statement of the proof itself."""


def listed(citations: Sequence[Citation], last: str = " and ") -> Citation:
    """Return several citations as one."""
    distinct = list(dict.fromkeys(citations))
    words = [citation.words for citation in distinct]
    joined = last.join(filter(None, (", ".join(words[:-1]), *words[-1:])))
    return Citation(joined, tuple(term for citation in distinct for term in citation.terms))


INDUCTION_HYPOTHESIS = Citation("the induction hypothesis", is_label=True)
THIS_CASE = Citation("this case")

FACT_WORDS = {
    "restated": "what was shown",
    "contradiction": "contradiction",
    "excluded_middle": "the two cases",
    "alternative": "one of the alternatives",
    "trichotomy": "the order of the reals",
    "invertible": "the signs of its factors",
    "not_zero": "its not being zero",
    "antisymmetry": "both inequalities",
    "next_integer": "both being whole",
    "both_sides": "multiplying an equation",
    "equal_traces": "taking traces",
    "definition": "the definition",
    "square_root_order": "taking square roots",
    "extreme": "the definition of the extreme",
    "rounding": "the definition of rounding",
    "power_order": "the order of powers",
    "positive_power": "a power of a positive number",
    "square_root": "the definition of the root",
    "exponential": "1 + x ≤ exp(x)",
    "logarithm": "1 − 1/x ≤ log(x) ≤ x − 1",
    "radius_below_norm": "the spectral radius being at most the norm",
    "square": "a square",
    "congruence": "a congruence",
    "diagonal": "the diagonal of a semidefinite matrix",
    "trace_of_product": "the trace of a product of semidefinite matrices",
    "commuting_product": "commuting factors",
    "schur_product": "Schur's product theorem",
    "below_trace": "no eigenvalue exceeding the trace",
    "cauchy_schwarz": "the Cauchy–Schwarz inequality",
    "vanishing": "expanding its squared norm",
    "spectrum": "the range of the eigenvalues",
    "eigenvector": "the choice of the eigenvector",
    "at_eigenvalue": "an extreme eigenvalue",
    "definite": "its least eigenvalue",
    "norm_attained": "the norm being an extreme eigenvalue",
    "semidefinite_norm": "the norm being the greatest eigenvalue",
    "listed_eigenvalues": "the spectral theorem",
    "norm_of_gram": "‖BᵀB‖ = ‖BBᵀ‖ = ‖B‖²",
    "trace_below_norm": "|tr M| ≤ d‖M‖",
    "triangle": "the triangle inequality",
    "positive_map": "complete positivity",
    "inverse": "the definition of the inverse",
    "pseudo_inverse": "the definition of the pseudo-inverse",
    "unit_columns": "the definition of a slice",
    "blocks": "the definition of a stack",
    "sources": "independence",
    "second_moment": "a second moment being semidefinite",
    "target": "the equation of the target",
    "same_target": "the runs having one target",
    "regular": "the mean step being invertible",
    "lyapunov": "Lyapunov's criterion for {}",
    "stable_is_regular": "convergence",
    "below_threshold": "the step being below the threshold",
    "above_threshold": "a step not shrinking {}",
    "settled": "the equation of the limit",
    "transfer": "a step keeping the semidefinite order",
    "average": "Jensen's inequality for the average",
    "expected_norm": "Jensen's inequality",
}
"""A pair of braces stands for the last of the fact's terms."""
TRANSPARENT = (
    "congruence",
    "diagonal",
    "trace_of_product",
    "square",
    "both_sides",
    "equal_traces",
    "invertible",
    "alternative",
    "at_eigenvalue",
    "definite",
    "regular",
    "antisymmetry",
)
"""Facts whose use is plain from the shape of the term."""
QUOTED = ("spectrum", "norm_of_gram", "below_trace", "trace_below_norm", "exponential", "logarithm", "rounding")
"""Facts that are cited by the formula of their instance, if that is short."""
UNSPOKEN = ("norm_of_gram", "square_root", "definition")
"""Facts whose equations are mentioned beside a sum, and not among its terms."""
SILENT = (
    "sources",
    "inverse",
    "pseudo_inverse",
    "square_root",
    "unit_columns",
    "blocks",
    "semidefinite_norm",
    "stable_is_regular",
)
"""Equations that a reader uses without being told."""
DEFINING = {
    "target": "The mean step vanishes at the target:",
    "same_target": "Both runs have the same target.",
    "settled": "A step leaves the limit unchanged:",
}
"""How the equations that define the target and the limit are introduced."""
