"""Cauchy's interlacing, for the Gram matrices of n rows and of all but the last."""

from verify import Claim


def interlacing(c):
    rest = c.real("Z", c.n - 1, "d")
    whole = c.stack(rest, c.real("x", "d"))
    without, with_it = c.eigenvalues(rest.T @ rest), c.eigenvalues(whole.T @ whole)
    j = c.integer("j", 0, c.d - 2)
    return [without[j] <= with_it[j], with_it[j] <= without[j + 1]]


claim = Claim("Leaving out a row moves each eigenvalue by at most one place", statement=interlacing)
