"""The minibatch iterate as a sum of gradients."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation, Value
from verify.claims import notation


def unrolled(c: Context, first: int) -> Relation:
    def gradient(beta: Value, l: Value) -> Value:
        return -c.X.T @ c.mask("D", "n", step=l + 1) @ (c.y - c.X @ beta)

    def iterate(k: Value) -> Value:
        return c.iterate(lambda beta, l: beta - c.alpha * gradient(beta, l), c.beta0, k)

    gradients = c.sum(lambda l: gradient(iterate(l + first), l + first), c.k + 1 - first)
    return iterate(c.k + 1) == c.beta0 - c.alpha * gradients


LATEX = r"\bar\beta_{k+1} = \bar\beta_0 - \alpha \sum_{l=%d}^{k} \nabla \frac{1}{2}\|D_{l+1}(Y - X\bar\beta_l)\|^2"

printed = Claim(
    "The iterate as a sum of gradients",
    id="eq-10",
    source="Equation (10)",
    latex=LATEX % 1,
    note="The mask is printed outside the norm; it is read as inside.",
    # The masks are draws for some p, which a witness should name.
    hypotheses=lambda c: [notation.no_zero_column(c), c.p < 1],
    statement=lambda c: unrolled(c, first=1),
)
corrected = printed.but(
    "sum from l = 0",
    latex=LATEX % 0,
    note=prose("The sum starts at $l = 0$, with the gradient at the starting point."),
    statement=lambda c: unrolled(c, first=0),
)
claim = printed.beside(
    printed.but("From k = 1, where the sum is not empty", hypotheses=lambda c: c.k >= 1),
    correction=corrected,
)
