"""Which columns and rows become the design, and what the user is told about them."""

import numpy as np
import pytest
import scipy.sparse

from symbolic.model import InputError, LimitError
from verify.analysis.design import design_of
from verify.analysis.tables import table_of

N = 40
RNG = np.random.default_rng(0)
A = RNG.normal(size=N).round(2)
Y = 5 + 2 * A + RNG.normal(size=N)
COUNT = np.arange(N)
ACCOUNTS = RNG.integers(10**9, 10**10, N)
TOWNS = np.array(["Oslo", "Bern", "Rome", "Oslo"])[COUNT % 4]


def design(columns, y=Y, **options):
    table = table_of({**columns, "y": y})
    return design_of(table, table.find("y"), **options)


def replaced(values, rows, by):
    changed = np.array(values, dtype=object)
    changed[rows] = by
    return list(changed)


def test_yes_and_no_are_one_and_zero_in_any_spelling():
    is_member = COUNT % 3 == 0
    member = replaced(np.where(is_member, "yes", "no"), [0, 1], ["Y", " No"])
    for features in (None, ["a", "member"]):
        found = design({"a": A, "member": member}, 5 + 2 * A + 10 * is_member, features=features)
        assert found.names == ["intercept", "a", "member"]
        assert np.linalg.lstsq(found.X.floats, found.y.floats)[0] == pytest.approx([5, 2, 10])
        assert found.notes == ["Made indicators of 'member' (1 for 'yes')."]
    assert design({"member": np.where(is_member, "ja", "nein")}).X.floats[:, 1].tolist() == is_member.tolist()


def test_indicators_are_those_of_pandas():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"town": TOWNS, "floor": pandas.Categorical(COUNT % 3, categories=[2, 0, 1])})
    for intercept in (True, False):
        wanted = pandas.get_dummies(frame, prefix_sep="=", drop_first=intercept)
        table = table_of(frame, Y)
        found = design_of(table, table.find("y"), intercept=intercept)
        assert found.features == list(wanted.columns)
        assert np.array_equal(found.X.floats[:, intercept:], wanted)
        assert found.indicators == {"town": ["Bern", "Oslo", "Rome"], "floor": ["2", "0", "1"]}


def test_a_rare_gap_costs_its_row_and_frequent_gaps_are_a_level():
    assert design({"town": replaced(TOWNS, 3, "")}).missing_rows == [3]
    frequent = design({"town": replaced(TOWNS, slice(8), "NA"), "flag": replaced([""] * N, slice(5), "x")})
    assert (frequent.n, frequent.features) == (N, ["town=Oslo", "town=Rome", "town=(missing)", "flag=x"])


def test_none_is_an_answer_in_text_and_a_gap_in_python():
    assert design({"dose": replaced(["low", "high"] * 20, 0, "none")}).indicators["dose"] == ["high", "low", "none"]
    assert design({"town": replaced(TOWNS, 3, None)}).missing_rows == [3]


def test_free_text_is_left_out_unless_asked_for_and_a_level_without_rows_gets_no_column():
    columns = {"a": replaced(A, TOWNS == "Rome", np.nan), "name": [f"n{i % 25}" for i in COUNT], "unit": ["kg"] * N}
    found = design({**columns, "town": TOWNS})
    assert (found.features, found.left_out) == (["a", "town=Oslo"], {"name": "text", "unit": "one label only"})
    assert design(columns, features=["name"]).d == 25
    with pytest.raises(LimitError, match="2,001 coefficients"):
        design({"name": [f"n{i}" for i in range(2001)]}, np.ones(2001), features=["name"])


NO_MEASUREMENTS = [
    *((name, COUNT + 1) for name in ("No", "index", "HouseId", "Serial No.", "Zeile", "x7")),
    *((name, replaced(ACCOUNTS, 1, ACCOUNTS[0])) for name in ("id", "index", "HouseId", "house_id", "Serial No.")),
    ("parcel", ACCOUNTS),
    ("parcel of one town", 4_170_000_000 + ACCOUNTS % 300_000),
    ("contact", np.array([212, 212, 415, 646])[COUNT % 4] * 10**7 + ACCOUNTS % 10**7),
    ("shuffled", RNG.permutation(N)),
    ("filtered", np.delete(np.arange(N + 3), [4, 9, 20])),
    ("passenger", COUNT + 892),
    ("id", COUNT + 2001),
    ("userid", RNG.permutation(500)[:N]),
    ("store_id", COUNT % 5),
    ("order number", RNG.integers(10**4, 10**5, N)),
    ("customer", RNG.integers(10**4, 10**5, N)),
    ("Unnamed: 0", COUNT % 20),
]


@pytest.mark.parametrize(("name", "values"), NO_MEASUREMENTS, ids=[name for name, _ in NO_MEASUREMENTS])
def test_identifiers_are_left_out_unless_asked_for_or_alone(name, values):
    found = design({name: values, "a": A})
    assert (found.features, list(found.left_out)) == (["a"], [name])
    assert name in found.notes[0]
    assert design({name: values, "a": A}, features=[name, "a"]).features == [name, "a"]
    assert design({name: values}).features == [name]


MEASUREMENTS = {
    "x6": COUNT + 1947,
    "age": COUNT + 1,
    "depth (m)": COUNT,
    "x1": COUNT + 20,
    "area": np.sort(RNG.permutation(200)[:N]),
    "No. of rooms": COUNT % 6,
    "price index": RNG.permutation(200)[:N],
    "paid": RNG.permutation(200)[:N],
    "NO": RNG.permutation(200)[:N],
    "rank": np.argsort(np.argsort(Y)) + 1,
    "has_id": COUNT % 2,
    "revenue": (5e9 + 3e8 * Y).round(),
    "Reynolds number": (5e4 + 1e3 * Y).round(),
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_years_and_measurements_stay(name):
    assert design({name: MEASUREMENTS[name], "a": A}).features == [name, "a"]


@pytest.mark.parametrize("rows", [20, 60, 1000])
@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("x", lambda rng, n: rng.normal(5e9, 8e8, n)),
        ("x", lambda rng, n: rng.normal(3.1e9, 2e8, n)),
        ("x", lambda rng, n: rng.lognormal(22, 0.3, n)),
        ("x", lambda rng, n: 2e7 + rng.exponential(5e6, n)),
        ("x", lambda rng, n: rng.normal(rng.choice([3e9, 6e9], n), 3e8)),
        ("annual revenue", lambda rng, n: rng.uniform(1e9, 1e10, n)),
    ],
    ids=["bell", "narrow bell", "skewed", "falling", "two groups", "even but named"],
)
def test_large_whole_measurements_stay_even_if_they_predict_nothing(name, draw, rows):
    for rng in map(np.random.default_rng, range(5)):
        a, y = rng.normal(size=(2, rows))
        assert design({name: draw(rng, rows).round(), "a": a}, y).features == [name, "a"]


def test_a_counter_stays_as_a_grid_or_in_a_bare_matrix():
    assert design({"x": COUNT, "x2": COUNT**2}).features == ["x", "x2"]
    assert design({"No": COUNT + 1, "x": COUNT}).features == ["x"]
    assert design({"x": COUNT, "town": TOWNS}, degree=2).features == ["x", "x^2", "town=Oslo", "town=Rome"]
    table = table_of(np.c_[COUNT, A], Y)
    assert design_of(table, table.find("y")).features == ["x1", "x2"]


@pytest.mark.parametrize(
    ("values", "code", "count"),
    [(A, -999, 3), (A, 9999, 1), (A, -99.9, 2), (1e4 * abs(A), -999, 1), (COUNT % 2, 99, 2), (A + 30, -1, 3)],
)
def test_sentinels_are_named_and_can_be_taken_as_missing(values, code, count):
    columns = {"a": replaced(values, slice(count), code)}
    found = design(columns)
    assert (found.n, found.sentinels) == (N, {"a": {code: count}})
    assert found.notes[0].startswith(f"{code} in 'a' ({count} row")
    assert found.notes[0].endswith(f"--missing {code}.")
    clean = design(columns, missing=[code])
    assert (clean.X.floats[:, 1].tolist(), clean.warnings) == (list(values[count:]), [])


@pytest.mark.parametrize(
    "values",
    [A, COUNT % 3 - 1, COUNT % 20 * 5 + 4, np.exp(3 * A), np.maximum(A, 0), [499, 799, 999, 999] * 10, COUNT % 12 - 9],
)
def test_ordinary_values_are_no_sentinels(values):
    assert design({"a": values}).notes == []


def test_the_rows_that_sparse_columns_cost_are_named():
    extra = replaced(A[::-1], slice(5, None), np.nan)
    found = design({"a b": replaced(A, 9, np.nan), "extra": extra, "more": extra})
    assert (found.n, found.rows_without) == (5, {"extra": 39, "more": 39})
    assert found.notes[0].endswith("there would be 39 rows and not 5: give --features 'a b'.")


@pytest.mark.parametrize("y", [Y > 5, np.where(Y > 5, "yes", "no"), np.where(Y > 5, "M", "B")])
def test_a_target_of_two_values_is_not_logistic_regression(y):
    found = design({"a": A}, y)
    assert found.y.floats.tolist() == (Y > 5).tolist()
    assert "not logistic regression" in found.warnings[0]


def test_weights_come_from_a_column_or_an_array():
    weights = replaced(COUNT, 3, np.nan)
    for found in (design({"a": A, "w": weights}, weights="w"), design({"a": A}, weights=weights)):
        assert (found.features, found.missing_rows) == (["a"], [3])
        assert found.weights.tolist() == np.delete(COUNT, 3).tolist()
    for wrong, message in [
        (-COUNT, "index 1: the weight -1"),
        (0 * COUNT, "is zero"),
        ([1], "1 weights"),
        ("y", "target"),
    ]:
        with pytest.raises(InputError, match=message):
            design({"a": A}, weights=wrong)


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_a_sparse_matrix_is_read_as_the_dense_one(kind):
    dense = np.c_[A, A > 0]
    table = table_of(kind(dense), Y)
    assert np.array_equal(design_of(table, table.find("y"), intercept=False).X.floats, dense)
    with pytest.raises(LimitError, match="made dense"):
        table_of(kind((10**6, 1000)))
