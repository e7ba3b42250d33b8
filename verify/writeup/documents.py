"""The parts that every report on claims has: the table of verdicts, the notation, and what a verdict means."""

from __future__ import annotations

from collections.abc import Sequence

from reports import Badge, Block, Document, Formula, LabelledLines, Paragraph, Reference, Section, Table, Text, prose
from verify.checker.search.ranges import SearchRanges
from verify.checker.verdicts import DEFAULT_INSTANCES, Word

from .checking import Budget, CheckedClaim
from .claim_section import anchor, full_section, heading
from .evidence import badge

NOTATION_NAMES = ("K", "q", "P", "r", "S", "S_lin", "G_p", "betabar", "betatilde")
"""The names in the built-in claims that NOTATION defines."""
NOTATION: list[Block] = [
    Paragraph(
        prose(
            r"The design $X$ is $n \times d$, with rows $x_i$, Gram matrix $\mathbb{X} = X^\top X$ and projection "
            r"$P = X\mathbb{X}^{-1}X^\top$. Norms are spectral, and $A \preceq B$ says that $B - A$ is positive "
            r"semidefinite. $\mathrm{Diag}(A)$ keeps the diagonal, $\bar{A} = A - \mathrm{Diag}(A)$ and "
            r"$A_p = pA + (1-p)\,\mathrm{Diag}(A)$. A **mask** is the thesis's dropout matrix $D$: diagonal, with "
            r"independent Bernoulli($p$) entries, so $p$ is always the probability of keeping. The schemes "
            "Dropout($p$) and Minibatch($p$) take the steps"
        )
    ),
    Formula(
        r"\tilde\beta_{k+1} = \tilde\beta_k + \alpha DX^\top(Y - XD\tilde\beta_k), \qquad "
        r"\bar\beta_{k+1} = \bar\beta_k + \alpha X^\top D(Y - X\bar\beta_k)"
    ),
    Paragraph(
        prose(
            r"towards $\tilde\beta = \mathbb{X}_p^{-1}X^\top Y$ and $\bar\beta = \mathbb{X}^{-1}X^\top Y$. We call "
            r"either the **target** $\hat\beta$. With the error $e_k = \beta_k - \hat\beta$ and the residual "
            r"$r = Y - X\hat\beta$,"
        )
    ),
    Formula(
        r"\mu_k = \mathbb{E}[e_k], \quad A_k = \mathbb{E}[e_ke_k^\top], \quad B_k = \mathbb{E}[e_kr^\top], \quad "
        r"K = I - \alpha p\mathbb{X}, \quad q = \|K\|."
    ),
    Paragraph("The thesis's operator (16), with its linear part and its constant part, is"),
    Formula(r"S(A) = S_{\mathrm{lin}}(A) + S_0 = KAK + \alpha^2p(1-p)\,X^\top\mathrm{Diag}(XAX^\top + I - P)\,X,"),
    Paragraph(
        prose(
            r"and $A_\infty$ is its fixed point. The **threshold** $\alpha^*$ is the step size below which $A_k$ "
            r"converges from every start. An expectation is either **over the noise**, where $Y = X\beta^* + "
            r"\varepsilon$ with standard normal $\varepsilon$, as in the thesis's theorems, or **given** $y$, a fixed "
            r"value of $Y$; then $rr^\top$ takes the place of $I - P$ in $S$. A **random start** has mean $\beta_0$ "
            "and any covariance, and is independent of the rest."
        )
    ),
]
_OWN_NOTATION = Paragraph(
    prose(
        r"The design $X$ is $n \times d$, and $\mathbb{X} = X^\top X$. The step size is $\alpha$, and $p$ is a "
        r"probability of keeping. Norms are Euclidean or spectral, and $A \preceq B$ says that $B - A$ is positive "
        r"semidefinite. With the scheme's target $\hat\beta$, the error $e_k = \beta_k - \hat\beta$ and the residual "
        r"$r = y - X\hat\beta$, the moments are $\mu_k = \mathbb{E}[e_k]$, $A_k = \mathbb{E}[e_ke_k^\top]$ and "
        r"$B_k = \mathbb{E}[e_kr^\top]$. They are taken given $y$, or over the noise $\varepsilon$ in "
        r"$y = X\beta^* + \varepsilon$ too. One step maps $A_k$ by an operator with the linear part "
        r"$S_{\mathrm{lin}}$, and $A_k$ converges to $A_\infty$ from every start for $\alpha < \alpha^*$."
    )
)
_MEANINGS: dict[Word, str] = {
    "proved": "It holds for every size and every value that meets the hypotheses. A program found the proof, and a "
    "small, separate checker has verified each step in exact arithmetic.",
    "refuted": "A counterexample, or witness, meets the hypotheses and breaks the statement. It was found by search, "
    "made small, and confirmed in exact or interval arithmetic.",
    "supported": "The search found no counterexample, and no proof was found. This is evidence, and no more.",
    "undecided": "None of these, for the reason that is given.",
}


def verdict_table(claims: Sequence[CheckedClaim], column: str = "As printed") -> Table:
    """Return one row per claim, with columns for corrections if there are any."""
    has_corrections = any(claim.corrected for claim in claims)
    rows = []
    for claim in claims:
        row: list[Text] = [
            Reference(claim.source or claim.id, anchor(claim.id)),
            claim.title,
            badge(claim.printed.verdict),
        ]
        if has_corrections:
            row += [claim.corrected.title, badge(claim.corrected.verdict)] if claim.corrected else ["", ""]
        rows.append(row)
    return Table(["Where", "Statement", column, *(["Correction", "Corrected"] if has_corrections else [])], rows)


def verdict_meanings(claims: Sequence[CheckedClaim]) -> Block:
    """Return the meaning of each verdict that occurs."""
    badges: dict[Word, Badge] = {
        one.verdict.verdict: badge(one.verdict) for claim in claims for one in claim.statements
    }
    return LabelledLines([(badges[word], meaning) for word, meaning in _MEANINGS.items() if word in badges])


def search_method(budget: Budget) -> Paragraph:
    ranges = SearchRanges()
    return Paragraph(
        prose(
            f"The search for counterexamples takes designs of up to {ranges.n:,} rows and {ranges.d} columns, and up "
            f"to {ranges.k:,} steps. It varies scale, conditioning and leverage, puts the step size on the edge of the "
            f"hypotheses, and climbs towards a violation. It has a budget of {budget.instances:,} units of work for "
            f"each statement, about a millisecond each, and of at least {DEFAULT_INSTANCES:,} for one that has a "
            "correction. The largest ratio of the smaller side to the larger one, lhs/rhs, says how tight a bound is: "
            "1 means that it is attained. Trivial ties, as at $k = 0$ or with a vanishing step, are left out."
        )
    )


def claims_document(claims: Sequence[CheckedClaim], budget: Budget, seed: int, is_own: bool) -> Document:
    """Return the report of the command `claim`."""
    sections = [full_section(claim) for claim in claims]
    blocks = list(sections[0].blocks) if len(claims) == 1 else [verdict_table(claims, "Verdict"), *sections]
    method = [*([_OWN_NOTATION] if is_own else NOTATION), verdict_meanings(claims), search_method(budget)]
    title = heading(claims[0]) if len(claims) == 1 else f"Verdicts on {len(claims)} claims"
    appendix = Section("Notation and method", method, is_appendix=True)
    return Document(title, f"Checked by sgd-verify with seed {seed}", [*blocks, appendix])
