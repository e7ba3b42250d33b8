"""Every ordinary way of saving one table gives the same numbers, and what is unclear gives a message."""

import pickle
import zipfile

import numpy as np
import pytest

from symbolic.model import InputError, LimitError
from verify.analysis.design import design_of
from verify.analysis.tables import delimited, files, read_table, table_of

NAMES = ["date", "town", "area m²", "age", "price"]
ROWS = [
    ["2024-01-10", "Zürich", "1276.5", "27", "7829.82"],
    ["2024-02-11", "New York", "428.25", "-3", "45182.04"],
    ["2024-03-12", "Oslo", "0.125", "57", "24893.7"],
    ["2024-04-13", "Zürich", "1703", "4", "536.35"],
]
X = [[1, float(row[2]), float(row[3])] for row in ROWS]
Y = [float(row[4]) for row in ROWS]


def text(sep=",", cell=str, names=NAMES, rows=ROWS):
    return "".join(sep.join(line) + "\n" for line in [*[names] * bool(names), *([*map(cell, row)] for row in rows)])


def with_cell(row, column, value):
    rows = [list(each) for each in ROWS]
    rows[row][column] = value
    return text(rows=rows)


def grouped(thousands, point):
    def cell(value):
        is_decimal = "." in value
        return f"{float(value):,}".translate({ord(","): thousands, ord("."): point}) if is_decimal else value

    return cell


@pytest.fixture
def read(tmp_path):
    def read(content, target="price", features=None, name="table.csv", degree=1, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path, wanted=[target], **options)
        return design_of(table, table.find(target), features, degree=degree)

    return read


SAME = {
    "plain": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "spaces": text("   ", lambda cell: f'"{cell}"' if " " in cell else cell, [f'"{name}"' for name in NAMES]),
    "space after comma": text(", "),
    "decimal comma": text(";", lambda cell: cell.replace(".", ",")),
    "quoted decimal comma": text(",", lambda cell: f'"{cell.replace(".", ",")}"'),
    "thousands points": text(";", grouped(".", ",")),
    "thousands commas": text("\t", grouped(",", ".")),
    "thousands spaces": text(";", grouped("\u00a0", ",")),
    "byte-order mark": text().encode("utf-8-sig"),
    "cp1252": text().encode("cp1252"),
    "utf-16": text("\t").encode("utf-16"),
    "windows": text().replace("\n", "\r\n"),
    "old mac": text().replace("\n", "\r"),
    "title": "House prices 2024\nExported,12\n\n" + text(),
    "comments": "# Source: a survey\n" + text().replace("\n2024-03", "\n# moved\n2024-03"),
    "stated separator": "sep=;\n" + text(";"),
    "group names": "Where,,What,,\n" + text(),
    "units": text(rows=[["", "", "m2", "years", "EUR"], *ROWS]),
    "blank rows": text().replace("\n", "\n\n,,,,\n"),
    "empty columns": text(",,").replace("\n", ",\n"),
    "separator after rows only": text(rows=[[*row, ""] for row in ROWS]),
    "total": text() + "Total,,3407.875,85,78441.91\n",
    "footnote": text() + "\nSource: a survey\n",
    "names again": text(rows=[*ROWS[:2], NAMES, *ROWS[2:]]),
    "row numbers": text(names=["", *NAMES], rows=[[str(i), *row] for i, row in enumerate(ROWS)]),
    "identifiers": text(names=["Id", *NAMES], rows=[[str(1001 + 3 * i), *row] for i, row in enumerate(ROWS)]),
    "unnamed row numbers": text(rows=[[str(i), *row] for i, row in enumerate(ROWS, start=1)]),
    "capitals": text(names=[name.upper() for name in NAMES]),
    "other dates": text(rows=[[f"{i + 1}.02.2024", *row[1:]] for i, row in enumerate(ROWS)]),
    "serial dates": text(rows=[[str(45301 + 7 * i), *row[1:]] for i, row in enumerate(ROWS)]),
    "currency": text(rows=[[*row[:4], "$" + row[4]] for row in ROWS]),
    "brackets": with_cell(1, 3, "(3)"),
    "minus sign": with_cell(1, 3, "−3"),
    "line break in a cell": with_cell(1, 1, '"New\nYork"'),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_every_way_of_saving_gives_the_same_design(read, content):
    design = read(content)
    assert design.X.floats.tolist() == X
    assert design.y.floats.tolist() == Y
    assert [name.lower() for name in design.names] == ["intercept", "area m²", "age"]


REFUSED = {
    "bad cell": (with_cell(2, 3, "5y"), r"'age', line 4: '5y'"),
    "bad first cell": (with_cell(0, 4, "soon"), r"'price', line 2: 'soon'"),
    "spreadsheet error": (with_cell(2, 3, "#DIV/0!"), "line 4: '#DIV/0!'"),
    "infinity": (with_cell(2, 3, "inf"), "line 4: 'inf'"),
    "code": (with_cell(2, 3, "2**3"), r"'2\*\*3' is not a finite number"),
    "underscore": (with_cell(2, 3, "5_7"), "'5_7' is not"),
    "other unit": (with_cell(2, 3, "57%"), "'57%' is written unlike"),
    "other mark": (with_cell(1, 4, '"45182,04"'), "line 3: '45182,04' is written unlike"),
    "extra cell": (with_cell(1, 4, "45,182.04"), "Line 3 has 6 cells"),
    "lost cell": (text().replace("Oslo,", ""), "Line 4 has 4 cells"),
    "split decimals": ("x,price,,\n1,5,2,5\n3,4,5,\n2,5,7,5\n", "Line 2 has a number in column 3.*decimal commas"),
    "all decimals split": ("x,price,,\n1,5,2,5\n3,5,4,5\n", "Line 2 has a number in column 3.*decimal commas"),
    "split decimals, few names": ("x,price\n1,5,2,5\n3,5,4,5\n", "Line 2 has 4 cells.*decimal commas"),
    "swapped cells": (text().replace("Oslo,0.125", "0.125,Oslo"), "Line 4 has a number in 'town' and text in 'area"),
    "slid to the left": (
        "kind,x,price\n" + "a,1,2\nb,2,5\n" * 4 + "3,7,\n",
        "Line 10 has a number in 'kind' and nothing in 'price'",
    ),
    "label past the names": ("x,price,kind,\n" + "1,2,a,\n2,5,b,\n" * 4 + "3,5,7,a\n", "Line 10 has text in column 4"),
    "slid past the names": (with_cell(1, 4, "45,182").replace("\n", ",\n"), "Line 3 has a number in column 6"),
    "open quote": (with_cell(1, 1, '"New York'), "Line 3 has a quotation mark"),
    "two stray quotes": (text().replace("New York", '"').replace("Oslo", '"'), "Line 3 has a quotation mark"),
    "point in doubt": ("x;price\n1;1.234\n2;12.500\n", r"line 2: '1.234' may mean 1.234 or 1234.*--decimal"),
    "comma in doubt": ('x,price\n1,"1,234"\n2,7\n', "may mean 1234 or 1.234"),
    "empty": ("", "empty"),
    "names only": ("x,price\n", "no rows"),
    "all missing": ("a,b,price\n1,,2\n,3,4\n", "Every row has a missing value"),
    "pickle": (pickle.dumps(np.arange(200.0)), "not a table|no rows"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_what_is_wrong_or_unclear_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_and_other_columns_settle_the_decimal_mark(read):
    assert read("x;price\n1;1.234\n2;12.500\n", decimal=",").y.floats.tolist() == [1234, 12500]
    assert read("x;price\n1;1.234\n2;12.500\n", decimal=".").y.floats.tolist() == [1.234, 12.5]
    assert read("x;price\n0,5;1.234\n2;12.500\n").y.floats.tolist() == [1234, 12500]
    assert read("x,price\n1,1.234\n2,12.500\n").y.floats.tolist() == [1.234, 12.5]
    assert read("x price\n1,5 2,5\n3,5 4\n").y.floats.tolist() == [2.5, 4]
    assert read("x, price\n1, 2\n3, 5\n").features == ["x"]
    assert read('A small table here\n1,5 "a, b" 2\n3,5 c 4\n', target="3").X.floats[:, 1].tolist() == [1.5, 3.5]
    assert read(text(":"), sep=":").y.floats.tolist() == Y


def test_whatever_is_left_out_is_named(read):
    design = read("A title\n" + with_cell(1, 3, "n/a") + "Total,,1,2,3\n")
    assert design.left_out == {"date": "dates", "town": "text"}
    assert (design.missing_rows, design.places.tolist()) == ([4], [3, 5, 6])
    for part in ("line 1: text above", "line 7: a summary", "1 row with missing values, in 'age' (1)", "'town' (text)"):
        assert part in " ".join(design.notes)


def test_a_last_row_that_only_begins_like_a_summary_is_data(read):
    assert read(with_cell(3, 0, "Total Energies"), features=["age"]).n == 4


def test_a_last_row_of_sums_is_no_data(read):
    design = read("x,price\n1,2\n2,3\n3,7\n4,1\n5,2\n15,15\n")
    assert (design.n, design.notes) == (5, ["Left out line 7: the sums of the columns."])


def test_subtotals_are_no_data_but_a_label_alone_proves_nothing(read):
    groups = "N,1,2\nN,2,5\nN total,3,7\nS,4,1\nS,7,3\nS,1,1\nS total,12,5\nTotal,15,12\n"
    assert read("region,x,price\n" + groups).places.tolist() == [2, 3, 5, 6, 7]
    assert read("grade,x,price\nGood,1,2\nAverage,2,5\nGood,4,1\nAverage,7,3\n").n == 4


def test_misplaced_fields_are_refused_whichever_columns_are_wanted(read):
    with pytest.raises(InputError, match="decimal commas were split"):
        read("temp,humidity,price,,,\n21,1,41,8,5,3\n21,51,5,6,,\n16,1,36,2,1,\n", features=["temp", "humidity"])


def test_notes_beside_the_table_are_left_out(read):
    design = read("x,price,,\n1.5,2,,0.19\n2,3,,\n4,7,,\n")
    assert (design.features, design.left_out["column 4"]) == (["x"], "no name, and mostly empty")


@pytest.mark.parametrize("gap", [" ", "     "])
def test_spaces_between_the_numbers_and_a_tab_before_a_text(read, gap):
    design = read("".join(f'{y}{gap}{x}\t"item number {y}"\n' for _, x, y in zip(X, "3141", Y, strict=True)), "1")
    assert (design.X.floats[:, 1].tolist(), design.y.floats.tolist()) == ([3, 1, 4, 1], Y)


@pytest.mark.parametrize("sep", [",", ";", " ", ", "])
def test_rows_read_in_blocks_equal_rows_read_one_by_one(tmp_path, monkeypatch, sep):
    rng = np.random.default_rng(0)
    rows = [[f"{rng.normal():.17g}", str(rng.integers(9)), rng.choice(["a", "b"]), "1.250"] for _ in range(900)]
    for row, column, cell in [(330, 0, "NA"), (370, 1, "?"), (410, 2, '"c, d"'), (450, 2, '"e\nf"'), (490, 1, "inf")]:
        rows[row][column] = cell
    rows[530][1] = rows[570][2] = "NA" if sep == " " else ""
    rows[610], rows[650], rows[690], rows[730] = [], ["# a comment"], [""] * 4, list("wxyz")
    (tmp_path / "t.csv").write_text(text(sep, names=list("wxyz"), rows=rows))

    def content():
        table = read_table(tmp_path / "t.csv")
        labels = table.columns[2].categories
        numbers = [table.columns[j].values for j in (0, 1, 3)]
        return table.places, table.notes, [c.fault for c in table.columns], labels.levels, labels.codes, numbers

    typed, blocks = delimited.DelimitedText._typed, []
    monkeypatch.setattr(delimited, "_CELLS_AT_ONCE", 0)
    monkeypatch.setattr(delimited.DelimitedText, "_typed", lambda *given: blocks.append(typed(*given)) or blocks[-1])
    fast = content()
    assert 20 < sum(block is not None for block in blocks) < len(blocks)
    monkeypatch.setattr(delimited.DelimitedText, "_typed", lambda *given: None)
    np.testing.assert_equal(fast, content())


@pytest.mark.parametrize("row", ["−1.5,no,2", "−1.5,€−€,2"])
def test_valid_utf8_is_never_taken_for_cp1252(read, row):
    design = read("a,member,price\n" + f"0.35,yes,5.33\n{row}\n" * 20)
    assert design.X.floats[:2, 1].tolist() == [0.35, -1.5]


def test_a_late_thousands_point_is_not_taken_for_a_decimal_point(read):
    design = read("x;price\n" + "0,5;7\n1,5;9\n" * 200 + "2;1.234\n" + "0,5;7\n" * 100)
    assert design.y.floats[400] == 1234


def test_a_fault_in_an_unused_column_stops_nothing(read):
    assert read(with_cell(2, 3, "5y"), features=["area m²"]).n == 4


@pytest.mark.parametrize("first", ["1,2,3", "0,1,2", ",2,3"])
def test_a_table_without_names_keeps_its_first_row(read, first):
    design = read(f"{first}\n4,5,7\n2,2,1\n", target="3", features=[2])
    assert (design.n, design.names) == (3, ["intercept", "column 2"])


def test_names_may_be_numbers(read):
    assert read("price,400,402\n1.5,2,3\n2.5,4,1\n").features == ["400", "402"]
    assert read("2019,2020\n1,2\n2,4\n", target="2020").n == 2
    assert read("1,2\n1,2\n2,4\n3,3\n", target="2", header=1).places.tolist()[-1] == 4
    assert read("0,1\n0.5,2.5\n2.5,4.5\n", target="1").y.floats.tolist() == [2.5, 4.5]


def test_a_mistyped_name_gets_a_suggestion(read):
    with pytest.raises(InputError, match="Did you mean 'price'"):
        read(text(), target="pirce")
    with pytest.raises(InputError, match=r"'town' is not a column of numbers \(text\)"):
        read(text(), target="town")


def test_powers_are_exact_and_a_reference_file_reads_as_it_is(read):
    preamble = "NIST/ITL StRD\nData:  1 Response Variable (y)\n  B0  0.25  3\n  R-Squared  0.99\n\n"
    design = read(preamble + "Data:   y   x\n  .5  -6.860120914\n  1.5   0.1\n", target="y", degree=10)
    assert design.places.tolist() == [7, 8]
    assert design.X.exact[0, 10] * 10**90 == 6860120914**10
    assert design.names[-1] == "x^10"


def test_numpy_files(read, tmp_path):
    features = np.array(X)[:, 1:]
    np.save(tmp_path / "a.npy", np.c_[features, Y])
    np.savez(tmp_path / "a.npz", X=features, y=Y)
    np.savetxt(tmp_path / "a.txt", np.c_[features, Y], header="a b price")
    for name, target in [("a.npy", "3"), ("a.npz", "y"), ("a.txt", "price")]:
        design = read(None, name=name, target=target)
        assert (design.X.floats.tolist(), design.y.floats.tolist()) == (X, Y)


def test_damaged_numpy_files_get_a_message(read, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((20, 2)))
    np.savez_compressed(tmp_path / "a.npz", X=np.arange(400.0))
    single, packed = ((tmp_path / name).read_bytes() for name in ("a.npy", "a.npz"))
    for name, content in [("a.npy", single.replace(b"2)", b"2,")), ("a.npz", packed[:60] + b"\xff" * 20 + packed[80:])]:
        with pytest.raises(InputError, match="is damaged"):
            read(content, name=name)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_nothing_is_unpickled(read, tmp_path, save):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    name = "a.npy" if save is np.save else "a.npz"
    save(tmp_path / name, np.array([Trap()]))
    with pytest.raises(InputError, match="never unpickled"):
        read(None, name=name)
    assert not (tmp_path / "sprung").exists()


def test_a_file_past_the_limit_is_refused_unread(read, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    for content, name in [(b"\xff" * 20_000, "large.csv"), (None, "packed.xlsx")]:
        with pytest.raises(LimitError, match=r"verify\.analyze"):
            read(content, name=name)


def test_data_frames_are_read_like_files():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {
            "when": pandas.date_range("2024-01-01", periods=3),
            "town": ["a", "c", "b"],
            "rooms": pandas.array([1, None, 3], dtype="Int64"),
            "garden": [True, False, False],
            "typed": ["1.5", "2", "4"],
        }
    )
    table = table_of(frame, pandas.Series([1.0, 2, 4], name="price"))
    design = design_of(table, table.find("price"))
    assert design.X.floats.tolist() == [[1, 1, 1, 1.5], [1, 3, 0, 4]]
    assert (design.left_out, design.missing_rows) == ({"when": "dates", "town": "text"}, [1])


def test_fractions_stay_exact_and_shapes_are_checked():
    table = table_of([["1/3"], [2]], [1, 2])
    assert design_of(table, table.find("y")).X.exact[0, 1] * 3 == 1
    with pytest.raises(InputError, match="same number of rows"):
        table_of([[1], [2]], [1, 2, 3])
