"""Terms in floating point, on batches of instances. Floats guide the search; they decide nothing."""

from .assessment import Assessment, assess, assess_instances
from .batch import FloatBatch, MissingKind, MissingValue
from .reader import FloatReader

__all__ = ["Assessment", "FloatBatch", "FloatReader", "MissingKind", "MissingValue", "assess", "assess_instances"]
