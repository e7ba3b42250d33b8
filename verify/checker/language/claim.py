"""A claim: its scheme, hypotheses and statement, written once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from inspect import signature
from typing import TYPE_CHECKING, Any

from symbolic.model import Scheme

from .errors import ClaimError

if TYPE_CHECKING:
    from reports import Text

    from .context import Context
    from .values import Relation

    Conditions = Callable[[Context], Relation | bool | Iterable[Relation | bool]]


def _no_hypotheses(_: Context) -> list[Relation]:
    return []


def _takes_a_context(function: Any) -> bool:
    try:
        signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True


@dataclass(frozen=True)
class Claim:
    """A statement that is said to hold for every instance that meets the hypotheses.

    `statement` and `hypotheses` take a `Context` and return a comparison, or a list of them.
    """

    title: str
    _: KW_ONLY
    statement: Conditions
    hypotheses: Conditions = _no_hypotheses
    scheme: Any = None
    """A scheme, a function from the context to a scheme, or a class such as Minibatch, which is given c.p."""
    noise: bool = False
    """Whether moments are over y = X beta_star + N(0, I) too. Otherwise y is given."""
    random_start: bool = False
    """Whether beta_0 has any covariance. Otherwise it is fixed."""
    id: str = "claim"
    source: str = ""
    latex: str | Sequence[str] = ()
    """The statement for the report, as one formula or several."""
    assuming: Text = ""
    """The hypotheses in words, for the report."""
    note: Text = ""
    derivation: str = ""
    """The name of a derivation of `symbolic.derive` for the report to show."""
    correction: Claim | None = None
    related: Sequence[Claim] = ()
    """Variations that the report checks beside it, such as the same statement without a hypothesis."""
    example: Mapping[str, Any] | None = None
    """Values of the variables on which the report follows both sides, at every step up to its k."""

    def __post_init__(self) -> None:
        for name in ("statement", "hypotheses"):
            if not _takes_a_context(getattr(self, name)):
                raise ClaimError(f"{name} must be a function of the context, as in {name}=lambda c: c.alpha < 1.")
        if not (self.scheme is None or isinstance(self.scheme, Scheme | type) or _takes_a_context(self.scheme)):
            raise ClaimError(f"scheme must be like Minibatch, Minibatch(0.5) or lambda c: ...; got {self.scheme!r}.")
        for name in ("title", "id", "source"):
            if not isinstance(getattr(self, name), str):
                raise ClaimError(f"{name} must be text; got {getattr(self, name)!r}.")
        if not all(isinstance(other, Claim) for other in (*self.related, self.correction or self)):
            raise ClaimError("correction and related must be Claims, such as claim.but('title', noise=True).")

    def but(self, title: str, **changes: Any) -> Claim:
        """Return a variation with another title and the given changes, without this claim's own variations."""
        cleared: dict[str, Any] = {"correction": None, "related": (), "note": "", "derivation": ""}
        cleared |= {"latex": ()} if "statement" in changes else {}
        cleared |= {"assuming": ""} if "hypotheses" in changes else {}
        return replace(self, title=title, **cleared | changes)

    def beside(self, *related: Claim, correction: Claim | None = None) -> Claim:
        """Return this claim with its correction and related claims attached."""
        return replace(self, correction=correction, related=related)

    @property
    def files(self) -> set[str]:
        """The files that its functions were written in."""
        given = self.statement, self.hypotheses, self.scheme, getattr(self.scheme, "update", None)
        functions: list[Any] = [getattr(function, "func", function) for function in given]
        own = (one for one in functions if hasattr(one, "__code__") and not one.__module__.startswith("symbolic."))
        return {function.__code__.co_filename for function in own} - {__file__}
