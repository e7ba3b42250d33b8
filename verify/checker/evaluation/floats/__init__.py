"""Terms in floating point, on batches of instances. Floats guide the search; they decide nothing."""

from .assessment import Assessment, assess, assess_instances
from .batch import FloatBatch, Gap, GapKind
from .reader import FloatReader

__all__ = ["Assessment", "FloatBatch", "FloatReader", "Gap", "GapKind", "assess", "assess_instances"]
