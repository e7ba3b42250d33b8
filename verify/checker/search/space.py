"""The instances of one size as points of a space without constraints, in which the search draws and climbs."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np

from numeric.batched.linalg import Flags, LeastSquares, Places
from symbolic.model import Floats
from verify.checker.evaluation.floats import FloatBatch, FloatReader
from verify.checker.evaluation.floats.assessment import conditions
from verify.checker.evaluation.floats.comparisons import truth
from verify.checker.evaluation.floats.reader import EmptyAxisError
from verify.checker.evaluation.floats.structure import variables_in
from verify.checker.language.domains import START_FACTOR, D, Domain, N
from verify.checker.language.terms import Term
from verify.checker.language.tracing import TracedClaim

from .arrays import SMALL_NUMBERS, ArrayCoordinates, EntryCoordinates, PatternCoordinates, logistic, logits, mixed
from .bounds import scalar_bounds
from .equations import EquationRepair, repairs_for
from .ranges import SearchRanges
from .sizes import Sizes

Family = Literal["small", "entries", "outlier", "halves", "patterns"]
"""Numbers to check by hand; any entries; one row, or two, against many equal ones; two halves; sums of patterns."""

ON_THE_EDGE = 40.0
_INTERPOLANT = " interpolant"
"""The coordinates of w where y = X w. No variable has this name."""
_MASK_STEPS = 7
_X = Term("variable", shape=(N, D), data="X")


@dataclass(frozen=True)
class SearchPoints:
    """Instances by their coordinates, with the choices that were made for each and that a climb keeps."""

    coordinates: Floats
    is_free: Flags
    floors: Floats
    mixing: Places
    """Which matrix turns the columns of X, so that bad conditioning is not only along the axes."""
    fits: Flags
    """Whether y = X w."""
    starts_near: Flags
    """Whether beta_0 is measured from the fit, near which moments cancel."""

    def __len__(self) -> int:
        return len(self.coordinates)

    def __getitem__(self, rows: Places | Flags | slice) -> SearchPoints:
        return SearchPoints(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: SearchPoints) -> SearchPoints:
        return SearchPoints(
            *(np.concatenate([getattr(part, field.name) for part in (self, other)]) for field in fields(self))
        )


class InstanceSpace:
    """Turns coordinates into instances that meet the equations among the hypotheses, and the bounds on numbers."""

    def __init__(self, traced: TracedClaim, sizes: Sizes, family: Family, ranges: SearchRanges, max_steps: int) -> None:
        self.traced, self.sizes, self.family, self.max_steps = traced, sizes, family, max_steps
        self.max_count = ranges.k
        """The most that an integer is drawn above its least value."""
        self.ranges, self.prefers_late_steps = ranges, False
        self._depth = math.log(ranges.condition) / 2
        self._shared = {name: np.full(1, float(value)) for name, value in sizes.items()}
        self._bounds = scalar_bounds(traced, sizes)
        domains = {name: domain for name, domain in traced.variables.items() if domain.axes}
        self._has_design = "X" in domains
        self._mixed = [name for name in ("beta0", "beta_star") if domains.get(name) == Domain("real", (D,))]
        if "y" in domains and self._has_design:
            domains[_INTERPOLANT] = Domain("real", (D,))
        self._arrays = {name: self._coordinates(domain) for name, domain in domains.items()}
        lengths = {name: array.size for name, array in self._arrays.items()} | dict.fromkeys(self._bounds, 1)
        ends = np.cumsum([0, *lengths.values()])
        self.places = {name: slice(start, end) for name, start, end in zip(lengths, ends, ends[1:], strict=False)}
        self.size = int(ends[-1])
        kinds = np.repeat(
            [domains.get(name, traced.variables.get(name, Domain("real"))).kind for name in lengths],
            list(lengths.values()),
        )
        self.is_whole: Flags = np.isin(kinds, ["integer"])
        self.is_discrete: Flags = np.isin(kinds, ["integer", "mask", "masks"])
        self.is_number: Flags = np.repeat([name in self._bounds for name in lengths], list(lengths.values())).astype(
            bool
        )
        self._repairs: list[EquationRepair] = []
        self._always_fits = False
        solved = {bound.hypothesis for bounds in self._bounds.values() for bound in bounds}
        self._open = [one for one in conditions(traced) if one not in solved and not variables_in(one) <= sizes.keys()]
        self.is_steered: Flags = np.array(
            [one in self._open and one.op != "==" for one in conditions(traced)], dtype=bool
        )
        """For each hypothesis, whether the climb has to keep to it by itself."""
        self.work = 0.0

    def _coordinates(self, domain: Domain) -> ArrayCoordinates:
        reader = FloatReader(FloatBatch(self._shared, 1), self.traced.variables)
        shape = tuple(map(reader.uniform, domain.axes))
        if self.family == "patterns" and domain.kind != "masks":
            return PatternCoordinates(domain.kind, shape, self._depth)
        groups = [
            self._groups(length) if axis is not D else None for axis, length in zip(domain.axes, shape, strict=True)
        ]
        if domain.kind == "masks":
            shape, groups = (_MASK_STEPS, *shape), [None, *groups]
        return EntryCoordinates(domain.kind, shape, self._depth, tuple(groups))

    def _groups(self, length: int) -> Places | None:
        if self.family not in ("outlier", "halves") or length < 6:
            return None
        kinds = max(2, self.sizes.get("d", 1) + (self.family == "outlier"))
        return (
            np.minimum(np.arange(length), kinds - 1)
            if self.family == "outlier"
            else np.arange(length) * kinds // length
        )

    def draw(self, rng: np.random.Generator, count: int) -> SearchPoints:
        """Return random points."""
        is_small, coordinates = self.family == "small", np.zeros((count, self.size))
        is_free, floors = np.ones(coordinates.shape, dtype=bool), np.ones((count, len(self._arrays)))
        for column, (name, array) in enumerate(self._arrays.items()):
            coordinates[:, self.places[name]], is_free[:, self.places[name]], floors[:, column] = array.draw(
                rng, count, is_small
            )
            if name == START_FACTOR:
                is_fixed = rng.random(count) < (0.9 if is_small else 0.5)
                coordinates[is_fixed, self.places[name]], is_free[is_fixed, self.places[name]] = 0, False
        for name in self._bounds:
            coordinates[:, self.places[name].start] = self._draw_number(rng, count, name)
        if "alpha" in self._bounds and "k" in self._bounds and not is_small:
            # The iterates depend mostly on alpha k.
            matched = rng.normal(0.5, 1.5, count) - coordinates[:, self.places["k"].start]
            alpha = coordinates[:, self.places["alpha"].start]
            alpha[:] = np.where(rng.random(count) < 0.3, matched, alpha)
        fits = self._always_fits | (rng.random(count) < 0.2)
        if _INTERPOLANT in self.places:
            is_free[fits, self.places["y"]] = is_free[~fits, self.places[_INTERPOLANT]] = False
        mixing = rng.choice([0, 0, 0, 0, 1, 2], count) * (self.family == "entries")
        starts_near = rng.random(count) < (0 if is_small else 0.35)
        self.work += 150 * (1 + len(self._arrays)) + 20 * len(self._bounds) + 0.1 * coordinates.size
        return SearchPoints(coordinates, is_free, floors, mixing, fits, starts_near)

    def _draw_number(self, rng: np.random.Generator, count: int, name: str) -> Floats:
        domain, is_small, plain = self.traced.variables[name], self.family == "small", rng.random(count)
        is_bounded = self.is_bounded(name)
        if domain.kind == "integer":
            few, farthest = np.log1p(rng.choice([0, 1, 1, 1, 2, 2, 3], count)), math.log1p(self.max_count)
            epochs = np.log1p(np.ceil(3 / (plain + 0.05)) * self.sizes.get("n", 1))
            many = mixed(rng, count, (4, few), (3, 4.6 * plain), (0.4, epochs), (2, farthest * plain), (0.3, farthest))
            many = mixed(rng, count, (1, many), (2, farthest * (1 - plain**2 / 3))) if self.prefers_late_steps else many
            return np.asarray(few if is_small else np.minimum(many, farthest))
        if domain.kind == "probability" or (is_bounded and is_small):
            edge = 0.2 if is_bounded else 0
            return mixed(
                rng, count, (1, logits(rng, (count,), is_small)), (edge, ON_THE_EDGE), (edge / 4, -ON_THE_EDGE)
            )
        if is_small:
            numbers = rng.choice(SMALL_NUMBERS, count)
            return np.asarray(np.arcsinh(numbers) if domain.kind == "real" else (numbers - 1) * math.log(2))
        if domain.kind == "real":
            return np.asarray(rng.standard_normal(count) * rng.choice([0.5, 1, 1, 4], count))
        if is_bounded:
            options = (
                (4, rng.logistic(0, 0.8, count)),
                (2, -7 * plain),
                (0.5, -20 * plain),
                (1.5, 2 + 6 * plain),
                (0.7, 8 + 17 * plain),
            )
            return mixed(rng, count, *options, (1, ON_THE_EDGE))
        normal = rng.standard_normal(count)
        if name == "alpha":
            return mixed(rng, count, (4, 3.7 * plain - 2.3), (2, -7 * plain), (1.5, 4 * plain), (1, 6 * normal))
        # Many numbers of one kind are drawn at one width, as the entries of a vector are.
        return np.asarray(normal * np.resize([0.3, 1, 1, 1, 2, 2, 6], count))

    def has(self, points: SearchPoints | None) -> bool:
        """Return whether points of another space have coordinates for this one."""
        return points is not None and (points.coordinates.shape[1], points.floors.shape[1]) == (
            self.size,
            len(self._arrays),
        )

    def is_bounded(self, name: str) -> bool:
        """Return whether the hypotheses set the range of a number."""
        return bool(self._bounds.get(name))

    def limited(self, coordinates: Floats) -> Floats:
        """Return the nearest coordinates that the space has."""
        clipped = np.clip(coordinates, -ON_THE_EDGE, ON_THE_EDGE)
        return np.where(self.is_whole, np.clip(clipped, 0, math.log1p(self.max_count)), clipped)

    def reader(self, points: SearchPoints, checked: int, copies: int = 1, max_work: float = math.inf) -> FloatReader:
        """Return a reader on the instances at these points. The caller counts its work."""
        batch = FloatBatch(self._shared, len(points), checked, copies, self.max_steps, max_work)
        reader = FloatReader(batch, self.traced.variables, self.traced.places)
        entries = sum(math.prod(array.shape) for array in self._arrays.values())
        batch.effort.spend(
            40 + 15 * len(self._arrays) + 8 * len(self._bounds), len(points) * (4 * entries + 10 * self.size)
        )
        with np.errstate(all="ignore"):
            arrays = {
                name: array.values(points.coordinates[:, self.places[name]], points.floors[:, column])
                for column, (name, array) in enumerate(self._arrays.items())
            }
            interpolant = arrays.pop(_INTERPOLANT, None)
            batch.values |= arrays
            for name in self._bounds:
                batch.values[name] = self._number(reader, points, name, is_final=False)
            self._repair(reader, axes=2)
            if self._has_design:
                self._relate_to_design(reader, points, interpolant)
            self._repair(reader, axes=1)
            for name, bounds in self._bounds.items():
                if bounds or name == "alpha" or self.traced.variables[name].kind == "integer":
                    reader.assign(name, self._number(reader, points, name, is_final=True))
            self._repair(reader, axes=0)
        return reader

    def _repair(self, reader: FloatReader, axes: int) -> None:
        """Repair the arrays with so many axes, or with 0 repeat the repairs that the numbers have undone."""
        for repair in self._repairs:
            is_undone = not variables_in(repair.equation).isdisjoint(self._bounds)
            if len(self.traced.variables[repair.name].axes) == axes or (not axes and is_undone):
                repair.apply(reader)

    def _relate_to_design(self, reader: FloatReader, points: SearchPoints, interpolant: Floats | None) -> None:
        values, d = reader.batch.values, self.sizes["d"]
        if d > 1 and points.mixing.any() and not any(repair.name == "X" for repair in self._repairs):
            turned = np.linalg.qr(np.random.default_rng(0).standard_normal((d, d)))[0]
            table = np.array([np.eye(d), np.maximum(np.eye(d), np.eye(d, 1)), turned])
            reader.effort.spend(40, 10 * values["X"].size)
            reader.assign("X", values["X"] @ table[points.mixing])
            inverse = np.linalg.inv(table)[points.mixing]
            interpolant = None if interpolant is None else np.matvec(inverse, interpolant)
            for name in self._mixed:
                reader.assign(name, np.matvec(inverse, values[name]))
        fit = values.get("beta_star") if "beta_star" in self._mixed else None
        if interpolant is not None:
            reader.assign("y", np.where(points.fits[:, None], np.matvec(values["X"], interpolant), values["y"]))
            if "beta0" in self._mixed and (rows := points.starts_near & ~points.fits).any():
                interpolant[rows] = np.matvec(LeastSquares(values["X"][rows], reader.effort).inverse, values["y"][rows])
            fit = interpolant
        if fit is not None and "beta0" in self._mixed:
            reader.assign("beta0", np.where(points.starts_near[:, None], fit, 0) + values["beta0"])

    def _number(self, reader: FloatReader, points: SearchPoints, name: str, is_final: bool) -> Floats:
        domain, coordinate, count = (
            self.traced.variables[name],
            points.coordinates[:, self.places[name].start],
            len(points),
        )
        if not is_final and domain.kind != "integer":
            if domain.kind == "probability":
                return logistic(np.clip(coordinate, -25, 25))
            return np.asarray(np.sinh(coordinate) if domain.kind == "real" else np.exp(coordinate))
        low = np.full(count, -np.inf if domain.kind == "real" else 0.0)
        high = np.full(count, 1.0 if domain.kind == "probability" else np.inf)
        if is_final:
            low, high = (
                end if given is None else np.zeros(count) + reader.value(given).floats[:count]
                for end, given in ((low, domain.low), (high, domain.high))
            )
            for bound in self._bounds[name]:
                low, high = bound.narrowed(reader, low, high, domain.kind == "integer")
        if domain.kind == "integer":
            return np.where(low <= high, np.minimum(low + np.round(np.expm1(coordinate)), high), np.nan)
        unit: Floats | float = 1
        if name == "alpha" and self._has_design and not np.isfinite(high).all():
            unit = 1 / np.maximum(reader.singular_values(_X).floats[:count, 0] ** 2, 1e-100)
            unit = np.where(unit < 1e99, unit, 1)
        between = np.where(
            coordinate > 0, high - (high - low) * logistic(-coordinate), low + (high - low) * logistic(coordinate)
        )
        beyond = np.where(np.isfinite(low), low + unit * np.exp(np.minimum(coordinate, 30)), high - np.exp(-coordinate))
        value = np.where(
            np.isfinite(high - low),
            between,
            np.where(np.isfinite(low) | np.isfinite(high), beyond, np.sinh(coordinate)),
        )
        # Where the hypotheses leave nothing, the value must at least be of its kind.
        is_valid = (domain.kind == "real") | ((value > 0) & ((value < 1) | (domain.kind == "positive")))
        return np.where(is_valid, value, reader.batch.values[name])

    def solve_equations(self, rng: np.random.Generator, max_work: float) -> bool:
        """Find repairs for the equations among the hypotheses, and return whether they all have one."""
        equations = [one for one in self._open if one.op == "==" and not all(side.whole for side in one.args)]
        if not equations:
            return True
        drawn, never = self.draw(rng, 3), np.zeros(3, dtype=bool)
        generic = np.where(self.is_whole, 0.7, rng.uniform(-1, 1, drawn.coordinates.shape))
        sample = replace(drawn, coordinates=generic, floors=drawn.floors**0, mixing=0 * drawn.mixing, starts_near=never)

        def hold(wanted: list[Term]) -> bool:
            reader = self.reader(replace(sample, fits=never | self._always_fits), len(sample), max_work=max_work)
            with np.errstate(all="ignore"):
                found = all((truth(reader, equation).holds > 0).sum() >= 2 for equation in wanted)
            self.work += reader.effort.work
            return found

        def has_repair(wanted: list[Term]) -> bool:
            if _INTERPOLANT in self.places and "y" in variables_in(wanted[-1]) and not self._always_fits:
                self._always_fits = True
                if hold(wanted):
                    return True
                self._always_fits = False
            known = self._repairs
            for repair in repairs_for(wanted[-1], self.reader(sample, 0), equations):
                for self._repairs in ([*known, repair], [repair, *known])[: 1 + bool(known)]:
                    if hold(wanted):
                        return True
            self._repairs = known
            return False

        try:
            return all(hold(equations[:end]) or has_repair(equations[:end]) for end in range(1, len(equations) + 1))
        except EmptyAxisError:
            self._repairs = []
            return False
