"""Losses, recursions and step-by-step derivations for every size, from a scheme's update and the laws of its masks."""

from .catalogue import DERIVATIONS, derive
from .chains import Derivation, DerivationLine
from .equations import Equation
from .losses import averaged_loss
from .moment_recursions import Recursions, Symbols, recursions

__all__ = [
    "DERIVATIONS",
    "Derivation",
    "DerivationLine",
    "Equation",
    "Recursions",
    "Symbols",
    "averaged_loss",
    "derive",
    "recursions",
]
