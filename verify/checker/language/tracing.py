"""Running a claim's functions once, to get its hypotheses and statement as terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from symbolic.model import (
    Averaged,
    FixedBatch,
    GradientDescent,
    InputError,
    LimitError,
    Minibatch,
    Momentum,
    SimplifiedDropout,
    SingleColumn,
    layers,
    settings,
)

from .context import NO_SCHEME, Context, Setting
from .domains import Domain
from .errors import ClaimError, NeedsUnrolling, NeedsValue, UndefinedError, located, place_of
from .printing import Names
from .recording import Oracle, Recorder
from .templates import SchemeTemplate
from .terms import COMPARATORS, FALSE, Term, conjuncts, subterms
from .values import Relation, Value, proposition

Conditions = Callable[[Context], Relation | bool | Iterable[Relation | bool]]

MAX_TERMS = 200_000
_ON_LEAST_SQUARES = (GradientDescent, Minibatch, FixedBatch, SimplifiedDropout, SingleColumn, Momentum, Averaged)


class Traceable(Protocol):
    """The parts of a Claim that decide what it says."""

    @property
    def statement(self) -> Conditions: ...
    @property
    def hypotheses(self) -> Conditions: ...
    @property
    def scheme(self) -> object: ...
    @property
    def noise(self) -> bool: ...
    @property
    def random_start(self) -> bool: ...
    @property
    def files(self) -> set[str]: ...


class BranchesError(Exception):
    """The claim branches or loops in Python on a variable, so no one term says what it does."""

    def __init__(self, place: str, hypotheses: TracedClaim | None) -> None:
        super().__init__(f"It branches or loops in Python on a variable{f' ({place})' if place else ''}")
        self.place, self.hypotheses = place, hypotheses


@dataclass(frozen=True)
class TracedClaim:
    """A claim as terms: for all values of the variables that meet the hypotheses, each statement holds."""

    variables: Mapping[str, Domain]
    """All that were declared, sizes included. An integer's range holds only variables that come before it."""
    hypotheses: tuple[Term, ...]
    statements: tuple[Term, ...]
    guards: tuple[Term, ...] = ()
    """The branches that Python took, in order. The terms are the claim only where all of these hold."""
    names: Names = field(default_factory=dict, compare=False)
    """What `c.let` calls some of the terms."""
    places: Mapping[Term, str] = field(default_factory=dict, compare=False)
    """The file and line that made each term."""


def trace(claim: Traceable, oracle: Oracle | None = None) -> TracedClaim:
    """Return the claim as terms. A mistake in it raises ClaimError, which names the line.

    If it branches or loops on a variable this raises BranchesError, unless an oracle gives the values of one instance.
    The oracle is asked about the hypotheses before the statement runs; where they fail, there are no statements. What
    the oracle raises passes through, and so does UndefinedError where Python's own arithmetic fails on the instance.
    """
    setting = Setting(claim.scheme, claim.noise, claim.random_start)
    traced, context = _traced(claim, setting, oracle)
    if not context.asked_without_scheme:
        return traced
    scheme = _default_scheme(context)
    return traced if scheme is None else _traced(claim, replace(setting, scheme=scheme), oracle)[0]


def traced_value(formula: Callable[[Context], Value]) -> Term:
    """Return the term of a formula in the variables of a claim, given y."""
    return formula(Context(Setting(), Recorder())).term


def _default_scheme(context: Context) -> Term | None:
    """Return the scheme of `c.target` and the like in a claim without `scheme=`, or None for least squares."""
    named, asks_target = list(context.named_schemes), context.asked_without_scheme <= {"target", "target_covariance"}
    if asks_target and all(map(_targets_least_squares, named)):
        return None
    if len(named) == 1 and named[0].op != "steps":
        return named[0]
    several = "The claim names several schemes. Say which is its own with scheme=, or use c.moments(...).target."
    raise ClaimError(": ".join(filter(None, (context.place_without_scheme, several if named else NO_SCHEME))))


def _targets_least_squares(scheme: Term) -> bool:
    if scheme.op != "scheme":
        return True
    rule = SchemeTemplate.of(scheme).scheme
    has_lists = any(hasattr(setting, "shape") for setting in settings(rule))
    return not has_lists and all(type(layer) in _ON_LEAST_SQUARES for layer in layers(rule))


class _FromOracle(BaseException):
    """Carries what the oracle raised past the claim's own code."""


def _traced(claim: Traceable, setting: Setting, oracle: Oracle | None) -> tuple[TracedClaim, Context]:
    def ask(term: Term, variables: dict[str, Domain]) -> bool | int:
        assert oracle is not None
        try:
            return oracle(term, variables)
        except Exception as error:
            raise _FromOracle(error) from None

    files = claim.files
    recorder = Recorder(files, oracle and ask)
    context = Context(setting, recorder)
    so_far: TracedClaim | None = None
    try:
        hypotheses = _propositions(claim.hypotheses, context)
        so_far = _recorded(recorder, hypotheses, ())
        recorder.size_hypotheses = [one for one in hypotheses if _is_about_sizes(one)]
        if recorder.oracle is not None and not recorder.oracle(Term("and", hypotheses), dict(recorder.variables)):
            return replace(so_far, guards=(*so_far.guards, Term("not", (Term("and", hypotheses),)))), context
        statements = _propositions(claim.statement, context)
    except _FromOracle as carried:
        raise carried.args[0] from None
    except NeedsValue as need:
        raise BranchesError(place_of(need, files), so_far) from None
    except NeedsUnrolling as need:
        raise ClaimError(f"{place_of(need, files)}: An index is used outside its sum.") from None
    except Exception as error:
        if oracle is None and isinstance(error, InputError) and not isinstance(error, ClaimError):
            if any(term.whole for term in recorder.placeholders.values()):
                # A scheme may need one of its settings as a number.
                raise BranchesError(place_of(error, files), so_far) from None
        elif oracle and isinstance(error, ArithmeticError | IndexError | InputError) and type(error) is not ClaimError:
            raise UndefinedError(located(error, files)) from error
        raise ClaimError(located(error, files)) from error
    # A statement that compares nothing says nothing, and must not pass for true.
    traced = _recorded(recorder, hypotheses if statements else (*hypotheses, FALSE), statements)
    if any(term.free for term in (*hypotheses, *statements)):
        raise ClaimError("An index or a mask is used outside the c.sum, c.iterate or c.expect that it belongs to.")
    if len(subterms([*hypotheses, *statements])) > MAX_TERMS:
        raise LimitError(f"The claim has more than {MAX_TERMS:,} operations. Write long sums with c.sum.")
    return traced, context


def _recorded(recorder: Recorder, hypotheses: tuple[Term, ...], statements: tuple[Term, ...]) -> TracedClaim:
    notes = dict(recorder.names), dict(recorder.places)
    return TracedClaim(_ordered(recorder.variables), hypotheses, statements, tuple(recorder.guards), *notes)


def _ordered(variables: Mapping[str, Domain]) -> dict[str, Domain]:
    """Return the variables, each after those that its shape and its range hold."""
    done: dict[str, Domain] = {}

    def add(name: str, waiting: tuple[str, ...]) -> None:
        if name in waiting:
            raise ClaimError(f"The range of {name} depends on {name} itself. Write it as a hypothesis.")
        domain = variables[name]
        for term in subterms(filter(None, (*domain.axes, domain.low, domain.high))):
            if term.op == "variable" and term.name not in done:
                add(term.name, (*waiting, name))
        done[name] = domain

    for name in variables:
        add(name, ())
    return done


def _propositions(conditions: Conditions, context: Context) -> tuple[Term, ...]:
    returned: object = conditions(context)
    parts = list(returned) if isinstance(returned, Iterable) and not isinstance(returned, Value | str) else [returned]
    for part in parts:
        if not isinstance(part, Relation | bool):
            code = getattr(conditions, "__code__", None)
            place = f"{Path(code.co_filename).name}, line {code.co_firstlineno}: " if code else ""
            raise ClaimError(f"{place}The function must return comparisons such as a <= b; got {part!r}.")
    terms = list(map(proposition, parts))
    return tuple(conjuncts(terms) or terms[:1])


def _is_about_sizes(hypothesis: Term) -> bool:
    comparisons = [term for term in subterms([hypothesis]) if term.op in COMPARATORS]
    return bool(comparisons) and all(side.whole for comparison in comparisons for side in comparison.args)
