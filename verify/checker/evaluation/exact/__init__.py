"""Terms in fractions and intervals, on the symbolic route. Only this can refute."""

from .errors import InstanceError, UndefinedTermError
from .reader import ExactReader

__all__ = ["ExactReader", "InstanceError", "UndefinedTermError"]
