"""Expectations of expressions in masks, and identities between matrix expressions, for every size at once."""

from .averaging import MAX_COPIES, expectation
from .expressions import IndexSum, Symmetric, off_diagonal, rescaled
from .identities import IdentityCheck, same
from .printing.notation import latex, text
from .witnesses import Counterexample

__all__ = [
    "MAX_COPIES",
    "Counterexample",
    "IdentityCheck",
    "IndexSum",
    "Symmetric",
    "expectation",
    "latex",
    "off_diagonal",
    "rescaled",
    "same",
    "text",
]
