"""From a suspect in floats to a witness that is certified, and small enough to check by hand."""

from .examining import Examination, exactly, examine
from .sides import ComparedSides
from .witness import Witness, replayed

__all__ = ["ComparedSides", "Examination", "Witness", "exactly", "examine", "replayed"]
