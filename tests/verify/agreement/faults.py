"""Faults to plant inside the real engines. Each takes pytest's monkeypatch."""

from dataclasses import replace

import numpy as np
import sympy as sp

from numeric.analytic import target
from numeric.analytic.builtin import decomposition as recipe
from numeric.analytic.builtin import noise, sampling
from numeric.analytic.solvers import finite_step as path
from numeric.simulation import instance, timeline
from numeric.simulation.builtin import compiled
from numeric.simulation.user_rule import simulator as general
from symbolic import model
from symbolic.exact import transition, walk


def wrap(patch, owner, name, change):
    """Replace owner.name by a function of the original and its arguments."""
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments, **options: change(original, *arguments, **options))


def symbolic_sign(patch):
    wrap(patch, transition.Transition, "coupled", lambda f, *a: f(*a) - f(*a) - f(*a))


def symbolic_p_for_p_squared(patch):
    wrap(patch, model.Bernoulli, "moment", lambda f, law, powers: f(law, dict(list(powers.items())[:1])))


def symbolic_missing_cross_term(patch):
    wrap(patch, transition.Transition, "coupled", lambda f, *a: f(*a) - f(*a))


def symbolic_shifted_step(patch):
    wrap(patch, walk.Walk, "at", lambda f, self, k: f(self, k + 1))


def _with_cross_terms_times(factor):
    def change(original, self, joint):
        is_state = np.arange(joint.shape[-1]) < 2
        return original(self, joint * np.where(is_state[:, None] == is_state, 1, factor))

    return change


def numeric_sign(patch):
    wrap(patch, noise.RowNoise, "__call__", _with_cross_terms_times(-1))


def numeric_missing_cross_term(patch):
    wrap(patch, noise.RowNoise, "__call__", _with_cross_terms_times(0))


def numeric_p_for_p_squared(patch):
    """The variance p (1 - p) is held as a multiple of p^2; this divides by p instead."""
    wrap(patch, recipe, "_odds_against", lambda f, p: f(p) * p.p / p.q)


def numeric_shifted_step(patch):
    wrap(patch, path.MomentSequence, "at", lambda f, self, k: f(self, k + 1))


def numeric_wrong_target(patch):
    """Dropout's penalty is too large. The simulation then measures from the wrong point too."""

    def change(original, self, *arguments):
        original(self, *arguments)
        self.penalty = None if self.penalty is None else self.penalty * 5 / 4

    wrap(patch, sampling.MeanGradient, "__init__", change)


def numeric_wrong_reference(patch):
    """The numeric moments are right, and only the target that is handed to the simulation is off."""
    wrap(patch, instance, "target_map", lambda f, problem: replace(f(problem), mean=f(problem).mean + 0.05))


def _with_probability(patch, change):
    def changed(law):
        return replace(law, p=change(law.p)) if isinstance(getattr(law, "p", None), sp.Expr) else law

    wrap(patch, compiled, "_probabilities", lambda f, laws, *a: f(list(map(changed, laws)), *a))


def simulation_biased_mask(patch):
    _with_probability(patch, lambda p: p * 103 / 100)


def simulation_p_squared_for_p(patch):
    _with_probability(patch, lambda p: p**2)


def simulation_sign(patch):
    wrap(patch, timeline, "_alpha", lambda f, *a: -f(*a))


def simulation_shifted_step(patch):
    """The first step is left out."""

    def change(original, problem, steps):
        return original(replace(problem, alpha=lambda k: problem.step(k)[1] if k else 0), steps)

    wrap(patch, timeline.Timeline, "of", change)


def _with_masks(patch, change):
    patch.setattr(compiled.CompiledJob, "of", lambda *_: None)
    wrap(patch, general, "masks_of", lambda f, *a: change(f(*a)))


def simulation_mask_reused_by_steps(patch):
    def drawn_once(source):
        source.draw()
        return source._replace(draw=lambda: None)

    _with_masks(patch, drawn_once)


def simulation_mask_reused_by_runs(patch):
    _with_masks(patch, lambda source: source._replace(mask=source.mask[..., :1]))


def numeric_wrong_slope(patch):
    """The target that is handed to the simulation follows the noise too steeply; its mean is right."""
    wrap(patch, target, "_of_noise", lambda f, engine: 1.2 * f(engine))


def numeric_slightly_wrong_variance(patch):
    wrap(patch, recipe, "_odds_against", lambda f, p: f(p) * 100001 / 100000)
