"""Whether a user's training code runs the scheme that they think it does, and if not, what it runs."""

from .check import check_trainer
from .orders import OrderedEpochs
from .result import TrainerCheck

__all__ = ["OrderedEpochs", "TrainerCheck", "check_trainer"]
