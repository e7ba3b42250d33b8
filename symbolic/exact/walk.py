"""The moments of the state at step k."""

from __future__ import annotations

from dataclasses import dataclass

from symbolic.model import NoExactAnswerError, Problem, Shuffle

from .expansion import expand_start
from .inputs import ExactInputs
from .limits import MAX_DIGITS, MAX_VARYING_STEPS, Forecast, check_count, check_work
from .steps import NO_ROWS, Rows, StepTransitions
from .transition import ExactStateMoments, mixture


@dataclass(frozen=True)
class _Place:
    """The moments at step k given each set of used rows, and where in which kind of epoch that is."""

    k: int
    given_rows: dict[Rows, ExactStateMoments]
    position: int = 0
    shuffle: Shuffle | None = None


class Walk:
    """The exact moments of the state at any step, continued from the last step asked for if that is earlier."""

    def __init__(self, problem: Problem, inputs: ExactInputs) -> None:
        self._problem, self._inputs = problem, inputs
        self.is_constant = not problem.varies
        self.first_step = StepTransitions(inputs, *problem.step(0))
        self.start = ExactStateMoments.at(expand_start(inputs, problem.step(0)[0]), inputs)
        self._first = self._last = _Place(0, {NO_ROWS: self.start})

    def at(self, k: int) -> ExactStateMoments:
        """Return the moments after k steps."""
        last = self._last  # Read once: another thread may move it.
        place = last if last.k <= k else self._first
        step = self.first_step
        if self.is_constant and k >= step.period and (step.period == 1 or k - place.k > 2 * step.period):
            place = self._skip_to(self._step_to(place, place.k + -place.k % step.period), k - k % step.period)
        self._last = place = self._step_to(place, k)
        return mixture(list(place.given_rows.values()))

    def _step_to(self, place: _Place, k: int) -> _Place:
        if not self.is_constant:
            check_count(k, MAX_VARYING_STEPS, "steps that differ from each other")
        forecast = Forecast(k - place.k, f"k = {k}")
        while place.k < k:
            step = self._step(place)
            moments = next(iter(place.given_rows.values()))
            forecast.before_round(step.work(moments.second), moments.second.terms)
            given_rows = {
                rows: _tidied(after) for rows, after in step.advance(place.given_rows, place.position).items()
            }
            place = _Place(place.k + 1, given_rows, (place.position + 1) % step.period, step.shuffle)
        return place

    def _step(self, place: _Place) -> StepTransitions:
        step = (
            self.first_step
            if self.is_constant or not place.k
            else StepTransitions(self._inputs, *self._problem.step(place.k))
        )
        if step.size != self.first_step.size or (place.position and step.shuffle != place.shuffle):
            raise NoExactAnswerError(
                f"At k = {place.k} the scheme changes the size of its state, or its batches within an epoch. "
                "Keep them fixed, or use numeric.simulate."
            )
        return step

    def _skip_to(self, place: _Place, k: int) -> _Place:
        """Go through whole periods, squaring their transition for as long as that is cheaper than applying it."""
        moments, transition = place.given_rows[NO_ROWS], self.first_step.cycle
        left = (k - place.k) // self.first_step.period
        maps, width = transition.second_map, transition.second_map.rows + transition.coupling.columns
        bits = k // self.first_step.period * maps.bits
        check_count(bits * 3 // 10, MAX_DIGITS, "digits in an entry")
        while not maps.has_symbols and left**2 > 8 * width:
            check_work(maps.rows**2 * width * bits // 8, f"k = {k}")
            if left % 2:
                moments = moments.then(transition)
            transition, left = transition.then(transition), left // 2
            transition = transition if maps.ring.is_free else transition.reduced()
        forecast = Forecast(left, f"k = {k}")
        for _ in range(left):
            if moments.second.ring.generators:
                forecast.before_round(transition.work(moments.second), moments.second.terms)
            moments = _tidied(moments.then(transition))
        return _Place(k, {NO_ROWS: moments})


def _tidied(moments: ExactStateMoments) -> ExactStateMoments:
    """Cancel only where that keeps the degrees down: elsewhere it costs more than the step."""
    return moments if moments.second.ring.is_free else moments.reduced()
