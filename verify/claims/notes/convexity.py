"""The inequality that defines convexity, on the mean squared error."""

import operator

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation, Value
from verify.claims import notation


def chord_and_curve(c: Context) -> tuple[Value, Value]:
    a, b, t = c.real("a", "d"), c.real("b", "d"), c.probability("t")

    def loss(theta: Value) -> Value:
        return notation.squared(c.y - c.X @ theta) / c.n

    return t * loss(a) + (1 - t) * loss(b), loss(t * a + (1 - t) * b)


def gap(c: Context) -> Relation:
    chord, curve = chord_and_curve(c)
    a, b, t = c.real("a", "d"), c.real("b", "d"), c.probability("t")
    return chord - curve == t * (1 - t) * notation.squared(c.X @ (a - b)) / c.n


printed = Claim(
    "The inequality that defines convexity",
    id="convexity",
    source="Lecture notes, section 1.1.2",
    latex=r"t f(a) + (1-t) f(b) \le f(ta + (1-t)b)",
    assuming=prose(r"$f$ is the mean squared error, which the notes call convex, and $0 < t < 1$."),
    statement=lambda c: operator.le(*chord_and_curve(c)),
)
corrected = printed.but(
    "reversed",
    latex=r"f(ta + (1-t)b) \le t f(a) + (1-t) f(b)",
    note="The inequality is reversed: a convex function lies below its chords.",
    statement=lambda c: operator.ge(*chord_and_curve(c)),
)
claim = printed.beside(printed.but("The chord exceeds the curve by a square", statement=gap), correction=corrected)
