"""The parts that every report on claims has: the table of verdicts, and what a verdict means."""

from __future__ import annotations

from collections.abc import Sequence

from reports import Block, Bullets, Document, Formula, Paragraph, Reference, Section, Table, Text, prose
from verify.checker.search.ranges import SearchRanges
from verify.checker.verdicts import DEFAULT_INSTANCES

from .claim_section import Budget, WrittenClaim
from .evidence import badge

NOTATION: list[Block] = [
    Paragraph(
        prose(
            r"The design $X$ is $n \times d$, with Gram matrix $\mathbb{X} = X^\top X$ and projection "
            r"$P = X\mathbb{X}^{-1}X^\top$. Norms are spectral. A mask $D$ is diagonal with independent "
            r"Bernoulli($p$) entries, so $p$ is always the probability of keeping. $\mathrm{Diag}(A)$ keeps the "
            r"diagonal, $\bar{A} = A - \mathrm{Diag}(A)$ and $A_p = pA + (1-p)\,\mathrm{Diag}(A)$. Dropout and "
            "minibatches take the steps"
        )
    ),
    Formula(
        r"\tilde\beta_{k+1} = \tilde\beta_k + \alpha DX^\top(Y - XD\tilde\beta_k), \qquad "
        r"\bar\beta_{k+1} = \bar\beta_k + \alpha X^\top D(Y - X\bar\beta_k)"
    ),
    Paragraph(
        prose(
            r"towards the targets $\tilde\beta = \mathbb{X}_p^{-1}X^\top Y$ and $\bar\beta = \mathbb{X}^{-1}X^\top Y$. "
            "With the error $e_k$ of the iterate from its target, and the target's residual $r$,"
        )
    ),
    Formula(
        r"\mu_k = \mathbb{E}[e_k], \quad A_k = \mathbb{E}[e_ke_k^\top], \quad B_k = \mathbb{E}[e_kr^\top], \quad "
        r"q = \|I - \alpha p\mathbb{X}\|."
    ),
    Paragraph("The thesis's operator (16), with its linear part and its constant part, is"),
    Formula(
        r"S(A) = S_{\mathrm{lin}}(A) + S_0 = (I - \alpha p\mathbb{X})A(I - \alpha p\mathbb{X}) + "
        r"\alpha^2p(1-p)\,X^\top\mathrm{Diag}(XAX^\top + I - P)\,X."
    ),
    Paragraph(
        prose(
            r"The threshold $\alpha^*$ is the step size below which $A_k$ converges from every start. An expectation "
            r"is either **over the noise**, where $Y = X\beta^* + \varepsilon$ with standard normal $\varepsilon$, as "
            "in the thesis's theorems, or **given** $y$, a fixed value of $Y$. The start is independent of the rest."
        )
    ),
]


def verdict_table(claims: Sequence[WrittenClaim], heading: str = "As printed") -> Table:
    """Return one row per claim, with columns for corrections if there are any."""
    has_corrections = any(claim.corrected is not None for claim in claims)
    rows = []
    for claim in claims:
        row: list[Text] = [
            Reference(claim.source or claim.id, claim.chapter.section.anchor),
            claim.title,
            badge(claim.printed),
        ]
        if has_corrections:
            row += ["", ""] if claim.corrected is None else [claim.correction, badge(claim.corrected)]
        rows.append(row)
    return Table(["Where", "Statement", heading, *(["Correction", "Corrected"] if has_corrections else [])], rows)


def verdict_meanings(budget: Budget) -> list[Block]:
    ranges = SearchRanges()
    meanings = [
        "**Proved**: a small kernel has replayed a proof for every size and every value that meets the hypotheses.",
        "**Refuted**: a witness meets the hypotheses and breaks the statement in exact or interval arithmetic. It was "
        "found by search, made small, and replayed from the fractions that are printed.",
        "**Supported**: the search found no witness. This is evidence, not a proof. The largest ratio of the smaller "
        "side to the larger one, lhs/rhs, says how tight a bound is; 1 means that it is attained. Trivial ties, as at "
        "$k = 0$ or with a vanishing step, are left out.",
        "**Undecided**: none of these, for the reason that is given.",
    ]
    search = (
        f"The search has a budget of {budget.instances:,} units of work for each statement, and of at least "
        f"{DEFAULT_INSTANCES:,} before it supports one that has a correction. It takes designs of up to {ranges.n:,} "
        f"rows and {ranges.d} columns, and up to {ranges.k:,} steps; each verdict says how far it got. It varies "
        "scale, conditioning and leverage, puts the step on the edge of the hypotheses, and climbs towards a violation."
    )
    return [Bullets([prose(meaning) for meaning in meanings]), Paragraph(prose(search))]


def claims_document(claims: Sequence[WrittenClaim], budget: Budget, seed: int, is_own: bool) -> Document:
    """Return the report of the command `claim`."""
    blocks: list[Block] = [verdict_table(claims, "Verdict")]
    blocks += [claim.chapter.section for claim in claims]
    blocks.append(Section("Notation and verdicts", [*([] if is_own else NOTATION), *verdict_meanings(budget)]))
    title = claims[0].title if len(claims) == 1 else f"Verdicts on {len(claims)} claims"
    return Document(title, f"Checked by sgd-verify with seed {seed}", blocks)
