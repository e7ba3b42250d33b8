"""Exact moments, limits and thresholds, from a scheme's update rule and the moments of its masks alone."""

from .linalg.algebraic import RealRoot
from .results import ExactMoments, moments
from .stability import is_stable, threshold

__all__ = ["ExactMoments", "RealRoot", "is_stable", "moments", "threshold"]
