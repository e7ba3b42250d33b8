"""Terms are shared, immutable, and safe under binders."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from verify.checker.language.terms import ONE, TRUE, Term, conjuncts, number, replaced, subterms
from verify.checker.language.tracing import traced_value


def test_equal_terms_are_one_object_in_every_thread():
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(traced_value, [lambda c: c.norm(c.I - c.alpha * c.G) ** c.k] * 8)
    assert all(other is first for other in others)
    assert number(1) is number(Fraction(2, 2))
    assert number(1) is not Term("rounded", data=1.0)


def test_a_term_cannot_be_changed():
    with pytest.raises(AttributeError):
        ONE.data = Fraction(2)


def test_a_sum_longer_than_the_recursion_limit_is_walked_and_pickled():
    total = traced_value(lambda c: sum(c.p * weight for weight in range(2, 2002)))
    order = {term: place for place, term in enumerate(subterms([total]))}
    assert all(order[part] < place for term, place in order.items() for part in term.args)
    assert pickle.loads(pickle.dumps(total)) is total


def test_a_replacement_reaches_shapes_and_bodies():
    def formula(size):
        return traced_value(lambda c: c.sum(lambda i: i * c.size(size) * c.identity(size), c.k))

    old, new = (traced_value(lambda c, name=name: c.size(name)) for name in "ab")
    assert replaced(formula("a"), {old: new}) is formula("b")


def test_a_binder_hides_its_index_and_captures_nothing():
    total = traced_value(lambda c: c.sum(lambda i: c.y[i], c.n))
    index, count, body = total.args
    assert (total.free, body.free) == (set(), {index})
    assert replaced(body, {index: ONE}) is traced_value(lambda c: c.y[1])
    assert replaced(total, {index: ONE}) is total
    with pytest.raises(ValueError, match="capture"):
        replaced(total, {count: index})


def test_conjunctions_are_taken_apart_and_nothing_else_is():
    one, two = (Term("<", (ONE, number(bound))) for bound in (2, 3))
    either = Term("or", (one, Term("and", (one, two))))
    assert conjuncts([Term("and", (one, TRUE, Term("and", (two, either))))]) == [one, two, either]
