from .analytic import best_step as best_step
from .analytic import max_step as max_step
from .analytic import moments as moments
from .simulation import estimate as estimate
from .simulation import simulate as simulate
