"""A statement about each path, whatever masks are drawn, and not about a mean over them."""

from verify import Claim


def error_after(c, steps):
    def step(e, l):
        return e - c.alpha * c.X.T @ c.mask("W", "n", l) @ c.X @ e

    return c.iterate(step, c.real("e", "d"), steps)


claim = Claim(
    "On data that can be fitted exactly, no sequence of minibatches makes the error grow",
    hypotheses=lambda c: c.alpha * c.norm(c.G) <= 2,
    statement=lambda c: c.norm(error_after(c, c.k + 1)) <= c.norm(error_after(c, c.k)),
)
loss = claim.but(
    "Nor the loss",
    statement=lambda c: c.norm(c.X @ error_after(c, c.k + 1)) <= c.norm(c.X @ error_after(c, c.k)),
)
claim = claim.beside(loss)
