"""A claim: its scheme, hypotheses and statement, written once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from inspect import signature
from typing import TYPE_CHECKING, TypedDict, Unpack

from symbolic.model import Scheme

from .context import Context, SchemeArgument
from .errors import ClaimError
from .presentation import present
from .tracing import Conditions
from .values import Operand, Relation

if TYPE_CHECKING:
    from reports import Text


def _no_hypotheses(_: Context) -> list[Relation]:
    return []


def _takes_a_context(function: object) -> bool:
    try:
        return callable(function) and signature(function).bind(None) is not None
    except (TypeError, ValueError):
        return False


class ClaimChanges(TypedDict, total=False):
    """The fields of a Claim that a variation may change."""

    statement: Conditions
    hypotheses: Conditions
    scheme: SchemeArgument | Callable[[Context], SchemeArgument] | None
    noise: bool
    random_start: bool
    using: Sequence[Claim]
    invariant: Conditions | None
    id: str
    source: str
    latex: str | Sequence[str]
    assuming: Text
    note: Text
    derivation: str
    correction: Claim | None
    related: Sequence[Claim]
    example: Mapping[str, Operand] | None


@dataclass(frozen=True, repr=False)
class Claim:
    """A statement that is said to hold for every instance that meets the hypotheses.

    `statement` and `hypotheses` take a `Context` and return a comparison, or a list of them.
    """

    title: str
    _: KW_ONLY
    statement: Conditions
    hypotheses: Conditions = _no_hypotheses
    scheme: SchemeArgument | Callable[[Context], SchemeArgument] | None = None
    """A scheme, a function from the context to a scheme, or a class such as Minibatch, which is given c.p."""
    noise: bool = False
    """Whether moments are over y = X beta_star + N(0, I) too. Otherwise y is given."""
    random_start: bool = False
    """Whether beta_0 has any covariance. Otherwise it is fixed."""
    using: Sequence[Claim] = ()
    """Lemmas for the prover. Each is proved before it is used."""
    invariant: Conditions | None = None
    """A stronger statement for the prover to show first, under the same hypotheses."""
    id: str = "claim"
    source: str = ""
    latex: str | Sequence[str] = ()
    """The wording as printed in the source, which the report shows beside the formula that was checked."""
    assuming: Text = ""
    """The hypotheses in words, for the report."""
    note: Text = ""
    derivation: str = ""
    """The name of a derivation of `symbolic.derive` for the report to show."""
    correction: Claim | None = None
    related: Sequence[Claim] = ()
    """Variations that the report checks beside it, such as the same statement without a hypothesis."""
    example: Mapping[str, Operand] | None = None
    """Values of the variables on which the report follows both sides, at every step up to its k."""

    def __post_init__(self) -> None:
        for name in ("statement", "hypotheses", *(() if self.invariant is None else ("invariant",))):
            if not _takes_a_context(getattr(self, name)):
                raise ClaimError(f"{name} must be a function of the context, as in {name}=lambda c: c.alpha < 1.")
        if not (self.scheme is None or isinstance(self.scheme, Scheme | type) or _takes_a_context(self.scheme)):
            raise ClaimError(f"scheme must be like Minibatch, Minibatch(0.5) or lambda c: ...; got {self.scheme!r}.")
        for name in ("title", "id", "source"):
            if not isinstance(getattr(self, name), str):
                raise ClaimError(f"{name} must be text; got {getattr(self, name)!r}.")
        if not isinstance(self.using, Sequence) or not all(isinstance(lemma, Claim) for lemma in self.using):
            raise ClaimError("using must be a list of Claims, as in using=[lemma].")
        if not all(isinstance(other, Claim) for other in (*self.related, self.correction or self)):
            raise ClaimError("correction and related must be Claims, such as claim.but('title', noise=True).")

    def but(self, title: str, **changes: Unpack[ClaimChanges]) -> Claim:
        """Return a variation with another title and the given changes, without this claim's own variations."""
        cleared: ClaimChanges = {"correction": None, "related": (), "note": "", "derivation": ""}
        if "statement" in changes:
            cleared |= {"latex": (), "invariant": None}
        if "hypotheses" in changes:
            cleared |= {"assuming": ""}
        return replace(self, title=title, **cleared | changes)

    def beside(self, *related: Claim, correction: Claim | None = None) -> Claim:
        """Return this claim with its correction and related claims attached."""
        return replace(self, correction=correction, related=related)

    @property
    def files(self) -> set[str]:
        """The files that its functions were written in."""
        given = self.statement, self.hypotheses, self.scheme, getattr(self.scheme, "update", None)
        functions = [getattr(function, "func", function) for function in given]
        own = (one for one in functions if not str(getattr(one, "__module__", "")).startswith("symbolic."))
        return {code.co_filename for one in own if (code := getattr(one, "__code__", None))} - {__file__}

    def __repr__(self) -> str:
        return f"{self.title}\n{present(self).text}"

    def _repr_markdown_(self) -> str:
        return present(self).markdown(self.title)
