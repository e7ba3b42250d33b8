"""The values of the terms that only proofs use, and of the kernel's normal forms, on one instance."""

import string
from dataclasses import replace

import numpy as np
from flint import arb, fmpq

from symbolic.algebra.normal_form.networks import COLUMN, DELTA, ROW, labels_of
from symbolic.algebra.normal_form.scalars import Laurent
from symbolic.intervals.linalg import matrices
from symbolic.model import InputError
from verify.checker.evaluation.exact import ExactReader, UndefinedTermError
from verify.checker.language.errors import UndefinedError
from verify.checker.language.terms import ONE, RunArguments, Term, number
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.knowledge import SignNeededError
from verify.checker.proving.kernel.proofs import ProofError
from verify.checker.proving.tactics.spelling import Speller

TOLERANCE = 1e-9
SOURCES = ("one", "noise", "start")
_ALIASES = {"gamma ": "alpha", "y ": "y", "beta0 ": "beta0"}
_WIDTH = 8
"""The most entries of a source. The samples hold 1, the noise, the start and what the masks add, one after another."""


class NoMeaningError(Exception):
    """The attack cannot give this term a value."""


NO_VALUE = (NoMeaningError, ProofError, UndefinedError, InputError)


def floats(array):
    return np.asarray(np.frompyfunc(lambda entry: float(arb(entry).mid()), 1, 1)(array), dtype=float)


def enclosed(array):
    """Return balls around floats."""
    radius = TOLERANCE * max(1, np.abs(array).max())
    return np.asarray(np.frompyfunc(lambda entry: arb(entry, radius), 1, 1)(array), dtype=object)


def with_signs(context, step, argument):
    """Return a context in which the kernel takes this step, with whatever signs it asks for, or else None."""
    for _ in range(6):
        try:
            step(context, argument)
        except SignNeededError as needed:
            sign = s.nonnegative(Speller(context.letters).number(needed.number), needed.sign == ">")
            context = context.assuming(Term("!=", sign.args) if needed.sign == "!=" else sign)
        except ProofError:
            return None
        else:
            return context
    return None


class ProofReader(ExactReader):
    """The exact reader, for proofs too. A moment of random vectors is the kernel's formula, at exact moments."""

    def __init__(self, values, context):
        super().__init__({**values, s.SAMPLES.name: 4 * _WIDTH})
        self.context = context
        self.instance |= {new: self.instance[old] for new, old in _ALIASES.items() if old in self.instance}

    def holds(self, proposition):
        """Return whether a proposition holds. Sides that agree in all the digits that were carried are equal."""
        truth = self.truth(proposition)
        return proposition.op in ("<=", "<<", "==") if truth is None else truth

    def truth(self, proposition):
        op, args = proposition.op, proposition.args
        if op == "has_value":
            return self._has_value(_of_run("target", args[0]) if args[0].op == "run" else args[0])
        if op in ("regular", "stable"):
            # The target moves with the start exactly where the mean step has several fixed points.
            given = RunArguments.of(args[0])
            moving = replace(given, start_covariance=s.identity(given.X.shape[1]))
            moving = replace(moving, response=s.product(given.X, given.response), sigma=None) if given.sigma else moving
            spread = _of_run("target_covariance", _with_vector(moving))
            is_regular = self._has_value(spread) and np.abs(floats(self.array(spread))).max() < TOLERANCE
            return bool(is_regular and (op == "regular" or self._has_value(_of_run("limit", args[0]))))
        if op in ("<", "<=", "<<") and any(side.shape for side in args):
            gap = s.matrix(s.subtract(*map(s.matrix, args[::-1])))
            least = s.scalar("min_eigenvalue", s.add(gap, s.transposed(gap)))
            return super().truth(s.nonnegative(least, strict=op == "<"))
        if op in ("==", "!=") and args[0].shape != args[1].shape:
            return super().truth(Term(op, tuple(map(s.matrix, args))))
        return super().truth(proposition)

    def _has_value(self, term):
        try:
            self.array(term)
        except UndefinedTermError as error:
            if not error.is_certain and term.op != "target":
                raise
            return False
        return True

    def array(self, root, scope=None):
        if root.op in ("random", "gram", "drift", "transfer") and root not in self._root.known:
            self._root.known[root] = enclosed(self._random(root) if root.op == "random" else self.by_kernel(root))
            self._root.known[root] = self._root.known[root].reshape([self.integer(size) for size in root.shape])
        if root not in self._root.known:
            self._prepare(root)
        return super().array(root, scope)

    def _prepare(self, root):
        """Give the moments of random vectors their values first, since their arguments have none of their own."""
        waiting, seen = list(root.args), set()
        while waiting:
            if (term := waiting.pop()) in seen or term in self._root.known:
                continue
            seen.add(term)
            if term.op in ("random", "gram", "drift", "transfer"):
                self.array(term)
            else:
                waiting += term.args

    def _computed(self, term, scope):
        args = term.args
        match term.op:
            case "column":
                return self.array(args[0], scope).reshape(self._shape(term, scope))
            case "group" | "named":
                return self.array(args[0], scope)
            case "T" if len(args[0].shape) < 2:
                return self.array(args[0], scope).reshape(1, -1)
            case "trace" | "norm" | "min_eigenvalue" | "max_eigenvalue" | "spectral_radius" if not args[0].shape:
                return self.array(s.scalar(term.op, s.matrix(args[0])), scope)
            case "inverse" if not args[0].shape:
                return self.array(s.divided(ONE, args[0]), scope)
            case "diag" if len(args[0].shape) == 2 and args[0].shape[1] is ONE:
                return matrices.diagonal_matrix(self.array(args[0], scope)[:, 0])
            case "+" | "-" | "*" if len({len(part.shape) for part in args} - {0}) > 1:
                return self.array(Term(term.op, tuple(map(s.matrix, args)), s.axes(term)), scope)
            case "range" if len(args) == 3:
                start, stop, length = (self._whole(end, scope) for end in args)
                return matrices.identity(length)[:, start:stop]
            case "sum" if term.data:
                entries = (self.array(args[2], scope.inner({args[0]: at})) for at in self._indices(args[1], scope))
                return matrices.diagonal_matrix(np.array([entry.item() for entry in entries]))
            case "eigenvector":
                vectors = np.linalg.eigh(np.atleast_2d(floats(self.array(args[0], scope))))[1]
                return enclosed(vectors[:, :1] if term.data == "min_eigenvalue" else vectors[:, -1:])
            case "variable" if term.name not in self.instance and term.name not in self.context.domains:
                return self._arbitrary(term)
            case "infinity":
                raise NoMeaningError
        found = super()._computed(term, scope)
        is_shaped = found.ndim == len(term.shape) or term.op == "range"
        return found if is_shaped else found.reshape(self._shape(term, scope))

    def _arbitrary(self, variable):
        shape = [self.integer(size) for size in variable.shape]
        entries = np.random.default_rng(0).integers(-99, 100, shape)
        return np.asarray(np.frompyfunc(lambda entry: fmpq(int(entry), 7), 1, 1)(entries), dtype=object)

    def _random(self, term):
        """Return the matrix U of a random vector u, with E[u v^T] = U V^T."""
        rows = self.integer(term.shape[0])
        if term.data in SOURCES:
            return np.eye(rows, 4 * _WIDTH, _WIDTH * SOURCES.index(term.data))
        if term.data == "target":
            return self._by_sources("target", term.args[0])
        run, step = term.args
        if step is not s.INFINITY and not self.integer(step):
            return self.by_kernel(s.random_vector(term.data, run, number(0)))
        if len(self.context.rule(RunArguments.of(run).scheme).step.state) > 1 and term.data:
            raise NoMeaningError
        if step is s.INFINITY:
            mean, second = np.zeros((rows, 4 * _WIDTH)), _of_run("fixed_point", run)
        else:
            mean, second = self._by_sources("mean", run, step), _of_run("second_moment", run, step)
        spread, axes = np.linalg.eigh(floats(self.array(second)) - mean @ mean.T)
        if spread.min() < -TOLERANCE * max(1, np.abs(mean).max() ** 2, spread.max()):
            raise NoMeaningError
        return mean + axes * np.sqrt(spread.clip(0)) @ np.eye(rows, 4 * _WIDTH, 3 * _WIDTH)

    def _by_sources(self, op, run, *step):
        """Return how a mean depends on the sources, from runs that are given each of their entries in turn."""
        given = RunArguments.of(run)
        response = s.product(given.X, given.response) if given.sigma else given.response
        plain = replace(given, response=response, sigma=None, start_covariance=None)

        def mean(**changes):
            return floats(self.array(_of_run(op, _with_vector(replace(plain, **changes)), *step)))

        found = np.zeros((self.integer(given.X.shape[1]), 4 * _WIDTH))
        found[:, 0] = mean()
        for row in range(self.integer(given.X.shape[0]) if given.sigma else 0):
            shift = s.times(given.sigma, s.matrix(s.unit_vector(number(row), given.X.shape[0])))
            found[:, _WIDTH + row] = mean(response=s.add(response, shift)) - found[:, 0]
        for column in range(len(found) if given.start_covariance else 0):
            shift = s.product(given.start_covariance.args[0], s.unit_vector(number(column), given.X.shape[1]))
            found[:, 2 * _WIDTH + column] = mean(beta0=s.add(s.matrix(given.beta0), shift)) - found[:, 0]
        return found

    def by_kernel(self, term):
        """Return the kernel's normal form of a term in floats, with an exact value for each of its letters."""
        value = self.context.read(term)
        shape = [self.integer(size) for size in s.axes(term)]
        with np.errstate(all="ignore"):
            terms = (self._number(weight) * self._network(network, shape) for network, weight in value.form)
            return sum(terms, np.zeros(shape))

    def _number(self, polynomial):
        products = (float(c) * np.prod([self._unknown(u) ** e for u, e in monomial]) for monomial, c in polynomial)
        return sum(products, 0.0)

    def _unknown(self, unknown):
        meaning = self.context.letters.unknowns[unknown]
        if isinstance(meaning, Laurent):
            return np.float64(self._number(meaning))
        if not isinstance(meaning, Term):
            return self._network(meaning, [1, 1])[0, 0]
        if isinstance(meaning.data, Laurent):
            return {"abs": np.abs, "exp": np.exp}[meaning.op](self._number(meaning.data))
        return floats(self.array(meaning)).reshape(())[()]

    def _network(self, network, shape):
        letters = self.context.letters
        names = dict(zip(dict.fromkeys([ROW, COLUMN, *labels_of(network)]), string.ascii_letters, strict=False))
        factors, lengths = [(np.ones(shape), (ROW, COLUMN))], dict(zip((ROW, COLUMN), shape, strict=True))
        for label in letters.indices.keys() & names.keys():
            index, lengths[label] = map(self.integer, letters.indices[label])
            factors.append((np.eye(lengths[label])[index], (label,)))
        for atom, labels in network:
            if atom == DELTA:
                factors.append((np.eye(lengths[labels[0]]), labels))
                continue
            value = np.atleast_2d(floats(self.array(s.matrix(letters.terms[atom]))))
            assert not atom.symmetric or np.allclose(value, value.T), f"{letters.terms[atom]} is not symmetric"
            assert not atom.diagonal or np.allclose(value, np.diag(value.diagonal())), "A letter is not diagonal"
            kept = [length for length, size in zip(value.shape, atom.matrix.shape, strict=True) if size != 1]
            factors.append((value.diagonal().reshape(kept[:1]) if atom.diagonal else value.reshape(kept), labels))
        formula = ",".join("".join(names[label] for label in labels) for _, labels in factors)
        return np.einsum(f"{formula}->ab", *(value for value, _ in factors), optimize=len(names) > 6 and "greedy")


def _of_run(op, run, *step):
    columns = RunArguments.of(run).X.shape[1:]
    return Term(op, (run, *step), columns * (1 if op in ("target", "mean") else 2))


def _with_vector(given):
    """Return the run with its response and its start as vectors, where they have become columns."""
    vectors = {name: getattr(given, name) for name in ("response", "beta0")}
    return replace(given, **{name: Term("column", (one,), one.shape[:1]) for name, one in vectors.items()}).term
