"""The best constants in the thesis's step conditions and bounds, which `--full` brackets."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from reports import Math, Paragraph, Strong, Text, joined, number_latex, prose
from verify.checker.language.claim import Claim
from verify.checker.language.context import Context
from verify.checker.language.values import Relation
from verify.checker.sharpening import sharpen
from verify.claims import notation
from verify.claims.thesis import lemma_4_6, theorem_4_5, theorem_4_7
from verify.writeup.values import instance_text


@dataclass(frozen=True)
class FreeConstant:
    """A statement of the thesis in which a constant c is left free, with the range in which to look for the best."""

    claim_id: str
    """The claim in whose section it stands."""
    wording: str
    printed: str
    """The value of c in the thesis, in LaTeX."""
    claim: Callable[[Fraction], Claim]
    low: Fraction
    high: Fraction


@dataclass(frozen=True)
class SharpenedConstant:
    """What was found of the best value of a `FreeConstant`."""

    claim_id: str
    paragraph: Paragraph
    results: Mapping[str, object]


def _mean_step(constant: Fraction) -> Claim:
    return Claim(
        "The mean converges",
        hypotheses=lambda c: [c.full_rank, c.alpha * c.p * c.norm(c.G) < constant],
        statement=lambda c: notation.rate(c) < 1,
    )


def _lemma_step(constant: Fraction) -> Claim:
    def hypotheses(c: Context) -> list[Relation]:
        return [*notation.assumptions(c), c.alpha * c.norm(c.G) ** 2 < constant * c.min_eigenvalue(c.G)]

    return lemma_4_6.printed.but("Lemma 4.6 with another step", hypotheses=hypotheses)


def _remainder(constant: Fraction) -> Claim:
    def statement(c: Context) -> Relation:
        remainder = c.second_moment(c.k + 1) - notation.affine_operator(c, c.second_moment(c.k))
        scale = constant * c.alpha**2 * c.p * c.norm(c.X) ** 3 * c.norm(c.cross_moment(0))
        return c.norm(remainder) <= scale * notation.rate(c) ** c.k

    return theorem_4_5.corrected.but("Theorem 4.5 with another constant", noise=False, statement=statement)


def _limit(constant: Fraction) -> Claim:
    def statement(c: Context) -> Relation:
        cross = constant * c.alpha**2 * c.p * c.norm(c.X) ** 3 * c.norm(c.cross_moment(0))
        bound = (c.norm(c.second_moment(0) - c.fixed_point()) + cross) * c.k * notation.rate(c) ** (c.k - 1)
        return c.norm(c.second_moment(c.k) - c.fixed_point()) <= bound

    return theorem_4_7.corrected.but("Theorem 4.7 with another constant", noise=False, statement=statement)


CONSTANTS = {
    "mean-step": FreeConstant(
        "theorem-4.3",
        r"Let the step condition for $q < 1$ be $\alpha p\|\mathbb{X}\| < c$.",
        "1",
        _mean_step,
        Fraction(1),
        Fraction(4),
    ),
    "lemma-4.6-step": FreeConstant(
        "lemma-4.6",
        r"Let the step condition of Lemma 4.6 be $\alpha < c\,\lambda_{\min}(\mathbb{X})/\|X\|^4$.",
        "1/(2-p)",
        _lemma_step,
        Fraction(1, 2),
        Fraction(4),
    ),
    "theorem-4.5-constant": FreeConstant(
        "theorem-4.5",
        r"Given $y$, let the corrected theorem have the bound $c\,\alpha^2p\|X\|^3\|B_0\|q^k$.",
        "2",
        _remainder,
        Fraction(1, 10),
        Fraction(2),
    ),
    "theorem-4.7-constant": FreeConstant(
        "theorem-4.7",
        r"Given $y$, let the corrected theorem have $C = \|A_0 - A_\infty\| + c\,\alpha^2p\|X\|^3\|B_0\|$.",
        "2 + p",
        _limit,
        Fraction(1, 100),
        Fraction(2),
    ),
}


def sharpened(name: str, seed: int) -> SharpenedConstant:
    """Return the bracket on one of CONSTANTS."""
    free = CONSTANTS[name]
    best = sharpen(free.claim, free.low, free.high, seed=seed)
    findings: list[Text] = [("It is proved at ", Math(f"c = {best.proved}"), ".")] if best.proved is not None else []
    if best.refuted is not None and best.witness:
        findings.append(
            ("It is refuted at ", _with_decimal(best.refuted), " by ", instance_text(best.witness.essential), ".")
        )
    if best.supported is not None and best.supported != best.proved:
        findings.append(("At ", _with_decimal(best.supported), " it is neither refuted nor proved."))
    outcome = joined(findings, " ") or "No value was decided."
    opening = prose(f" {free.wording} The thesis has $c = {free.printed}$. ")
    return SharpenedConstant(free.claim_id, Paragraph((Strong("The best constant."), opening, outcome)), best.as_json())


def _with_decimal(constant: Fraction) -> Math:
    return Math(f"c = {constant}" + (rf" \approx {number_latex(constant, 4)}" if constant.denominator > 1 else ""))
