"""How far the search goes."""

from __future__ import annotations

from dataclasses import dataclass

from symbolic.model import LimitError, whole_number

_LIMITS = {"n": 100_000, "d": 1000, "k": 10**15, "condition": 10**24}


@dataclass(frozen=True)
class SearchRanges:
    """The most rows, columns and steps that the search tries, and the largest condition number of G that it draws."""

    n: int = 1000
    d: int = 64
    k: int = 10**9
    condition: int = 10**12

    def __post_init__(self) -> None:
        for name, limit in _LIMITS.items():
            value = whole_number(getattr(self, name), f"The range of {name}", minimum=1)
            if value > limit:
                raise LimitError(f"The range of {name} is {value:,}, past the limit of {limit:,}.")
            object.__setattr__(self, name, value)
