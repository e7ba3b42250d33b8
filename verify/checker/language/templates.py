"""A scheme inside a term: a snapshot of the rule, with symbols where its settings hold values of the claim."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import sympy as sp

from symbolic.model import Numbers, Quantity, Scheme, settings, settings_key, substituted, with_settings

from .errors import ClaimError
from .recording import Recorder
from .terms import Term


@dataclass(frozen=True)
class SchemeTemplate:
    """A scheme whose settings may hold `symbols`. Two are equal only if all their types and settings are."""

    scheme: Scheme = field(compare=False)
    symbols: tuple[sp.Basic, ...]
    key: Hashable = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", settings_key(self.scheme))

    def __reduce__(self) -> tuple[type[SchemeTemplate], tuple[Scheme, tuple[sp.Basic, ...]]]:
        return SchemeTemplate, (self.scheme, self.symbols)

    def filled(self, values: Sequence[sp.Basic]) -> Scheme:
        """Return the scheme with these numbers or matrices for its symbols. One out of range raises InputError."""
        return substituted(self.scheme, dict(zip(self.symbols, values, strict=True))) if values else self.scheme

    @classmethod
    def of(cls, term: Term) -> SchemeTemplate:
        """Return the template of a `scheme` term."""
        assert isinstance(term.data, SchemeTemplate)
        return term.data


def scheme_term(recorder: Recorder, scheme: object) -> Term:
    """Return the term of a scheme as it is now."""
    if not isinstance(scheme, Scheme):
        raise ClaimError(f"A scheme is like Minibatch(c.p), or a function of k that returns one; got {scheme!r}.")
    snapshot = with_settings(scheme, lambda setting: setting.as_sympy() if isinstance(setting, Quantity) else setting)
    symbols = tuple(dict.fromkeys(_symbols(snapshot, recorder)))
    values = (recorder.placeholders[symbol] for symbol in symbols)
    return recorder.term("scheme", *values, data=SchemeTemplate(snapshot, symbols))


def _symbols(scheme: Scheme, recorder: Recorder) -> Iterator[sp.Basic]:
    for setting in settings(scheme):
        entries = setting.exact.flat if isinstance(setting, Numbers) and setting.has_symbols else [setting]
        for entry in entries:
            if isinstance(entry, sp.Basic | sp.MatrixBase) and (found := entry.free_symbols):
                yield from (symbol for symbol in recorder.placeholders if symbol in found)
