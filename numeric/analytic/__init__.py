"""The numeric route: moments, limits and thresholds in closed form, in float64 or to any number of digits."""

from .functions import best_step, max_step, moments
from .results import CriticalMode, Moments
from .target import TargetMap, target_map

__all__ = ["CriticalMode", "Moments", "TargetMap", "best_step", "max_step", "moments", "target_map"]
