"""Why a plot shows a bound failing in its first steps, and how long the real transient lasts."""

from .results import WarmUp, warm_up

__all__ = ["WarmUp", "warm_up"]
