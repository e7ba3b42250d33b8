"""A proof as users hold it: what the kernel replays, and its steps as text and as LaTeX."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import overload

from verify.checker.language.printing import Shown
from verify.checker.language.tracing import TracedClaim

from .exposition import Exposition
from .kernel.proofs import Argument, ForEveryStep
from .page import ProofStep
from .pruning import parts_of

_INDENT = "  "
_WIDTH = 116


class Proof(Sequence[ProofStep]):
    """The steps of a proof. They are printed from `arguments`, one for each statement, which the kernel replays."""

    def __init__(self, claim: TracedClaim, arguments: tuple[Argument, ...]) -> None:
        self.claim, self.arguments = claim, arguments

    def __reduce__(self) -> tuple[type[Proof], tuple[TracedClaim, tuple[Argument, ...]]]:
        return Proof, (self.claim, self.arguments)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Proof) and self.steps == other.steps

    def __hash__(self) -> int:
        return hash(self.steps)

    @cached_property
    def _exposition(self) -> Exposition:
        return Exposition(self.claim, self.arguments)

    @property
    def steps(self) -> tuple[ProofStep, ...]:
        """The steps in order. A claim under `using` is cited, and its own proof is among the `lemmas`."""
        return tuple(self._exposition.steps)

    @cached_property
    def lemmas(self) -> dict[str, tuple[Proof, ...]]:
        """The proofs of the statements that it takes from other claims, by the title of the claim."""
        found = self._exposition.lemmas
        parts = {title: {lemma.claim.statements: lemma for lemma in lemmas}.values() for title, lemmas in found.items()}
        return {title: tuple(Proof(one.claim, (one.proof,)) for one in lemmas) for title, lemmas in parts.items()}

    @overload
    def __getitem__(self, index: int) -> ProofStep: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[ProofStep]: ...
    def __getitem__(self, index: int | slice) -> ProofStep | Sequence[ProofStep]:
        return self.steps[index]

    def __len__(self) -> int:
        return len(self.steps)

    def __bool__(self) -> bool:
        return True

    @property
    def summary(self) -> str:
        """One sentence on what was proved, and how."""
        stack, variables = list(self.arguments), set()
        while stack:
            stack += parts_of(argument := stack.pop())
            variables |= {argument.variable.name} if isinstance(argument, ForEveryStep) and argument.base else set()
        how = f", by induction on {min(variables)}" if variables else ""
        return f"The kernel has replayed a proof for every size and every value that meets the hypotheses{how}."

    def _lines(self) -> Iterator[str]:
        for step in self.steps:
            margin = _INDENT * step.depth
            line = f"{margin}{step.words.text}"
            if step.formula and len(line + step.formula.text) < _WIDTH:
                yield f"{line} {step.formula.text}"
            else:
                yield from [line, f"{margin}{_INDENT * 2}{step.formula.text}"] if step.formula else [line]
            for place, (term, reason) in enumerate(step.summands):
                sign, why = "+" if place else " ", reason.text and f"    [{reason.text}]"
                yield f"{margin}{_INDENT * 2}{sign} {term.text}{why}"

    @property
    def text(self) -> str:
        """The whole proof as plain text, followed by those of its lemmas."""
        lemmas = [f"\nProof of “{title}”:\n{proof.text}" for title, proofs in self.lemmas.items() for proof in proofs]
        return "\n".join([*self._lines(), *lemmas])

    @property
    def latex(self) -> str:
        """The whole proof as paragraphs of LaTeX, which Markdown takes too."""
        paragraphs = []
        for step in self.steps:
            paragraphs.append(step.words.latex)
            if step.summands:
                rows = [
                    rf"& {'+' if at else ''} {term.latex} && {_as_text(why)}"
                    for at, (term, why) in enumerate(step.summands)
                ]
                lines = [f"& {step.formula.latex}", *rows] if step.formula else rows
                paragraphs.append(r"$$\begin{aligned} " + r" \\ ".join(lines) + r"\end{aligned}$$")
            elif step.formula:
                paragraphs.append(f"$${step.formula.latex}$$")
        return "\n\n".join(paragraphs)

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.latex

    def _repr_latex_(self) -> str:
        return self.latex

    def as_json(self) -> dict[str, object]:
        """Return the proof as plain data: the lines of its text, and the titles of the lemmas that it cites."""
        return {"text": list(self._lines()), "lemmas": list(self.lemmas)}


def _as_text(words: Shown) -> str:
    """Return a sentence for use inside a formula, where dollar signs would end that formula."""
    parts = enumerate(words.latex.split("$"))
    return " ".join(part if at % 2 else rf"\text{{{part}}}" for at, part in parts if part)
