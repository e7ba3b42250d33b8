"""Workbooks: typed cells, hidden sheets, merged cells and formulas."""

import zipfile

import pytest

from symbolic.model import InputError
from verify.analysis.design import design_of
from verify.analysis.tables import read_table

openpyxl = pytest.importorskip("openpyxl")

ROWS = [["x", "z", "y"], [1.001, 14, 2.5], [1.003, 40, 7], [2.007, 33, 1], [2.009, 9, 4]]


def workbook(rows=ROWS):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def read(book, features=None, edit=bytes, **options):
        book.save(tmp_path / "saved.xlsx")
        with zipfile.ZipFile(tmp_path / "saved.xlsx") as old, zipfile.ZipFile(tmp_path / "t.XLSX", "w") as new:
            for name in old.namelist():
                new.writestr(name, edit(old.read(name)))
        table = read_table(tmp_path / "t.XLSX", wanted=["y"], **options)
        return design_of(table, table.find("y"), features, intercept=False)

    return read


def test_the_sheet_with_the_wanted_names_is_found_and_an_error_is_named(read):
    book = workbook([["A cover sheet"]] * 9)
    sheet = book.create_sheet("data")
    for row in [["Title"], [], *ROWS]:
        sheet.append([None, *row])
    assert read(book).X.floats.tolist() == [row[:2] for row in ROWS[1:]]
    sheet["C5"] = "#REF!"
    with pytest.raises(InputError, match="'z', row 5: '#REF!'"):
        read(book)


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_number_stays_that_number_beside_text_with_decimal_commas(read, decimal):
    book = workbook([ROWS[0], *([x, f"{z},5", y] for x, z, y in ROWS[1:]), ["0,5", 1.25, 3]])
    design = read(book, decimal=decimal)
    assert design.X.floats.T.tolist() == [[1.001, 1.003, 2.007, 2.009, 0.5], [14.5, 40.5, 33.5, 9.5, 1.25]]


def test_a_hidden_sheet_is_read_only_if_asked_for(read):
    book = workbook([ROWS[0], *([x, z, -y] for x, z, y in ROWS[1:])])
    current = book.create_sheet("current")
    for row in ROWS:
        current.append(row)
    book["Sheet"].sheet_state, book.active = "hidden", 1
    design = read(book)
    assert (design.y.floats[0], read(book, sheet="Sheet").y.floats[0]) == (2.5, -2.5)
    assert "not the hidden 'Sheet'" in design.notes[0]


def test_merged_cells_hold_for_all_their_rows_and_a_merged_title_is_no_header(read):
    book = workbook([["A title"], *ROWS])
    for cells in ("A1:C1", "B3:B4", "B5:B6"):
        book.active.merge_cells(cells)
    design = read(book)
    assert (design.features, design.X.floats[:, 1].tolist()) == (["x", "z"], [14, 14, 33, 33])
    assert "merged" in design.notes[0]


def test_merged_cells_of_an_ods_file(tmp_path):
    def number(value, span=""):
        return f'<table:table-cell office:value-type="float" office:value="{value}" {span}/>'

    cells = [number(5, 'table:number-rows-spanned="2"') + number(1.5), "<table:covered-table-cell/>" + number(2.5)]
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table"))
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="a">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert [column.values.tolist() for column in read_table(tmp_path / "t.ods").columns] == [[5, 5], [1.5, 2.5]]


def stored(value):
    return lambda part: part.replace(b"<v></v>", b"<v />").replace(b"<v />", b"<v>%d</v>" % value)


@pytest.mark.parametrize("edit", [bytes, stored(0)], ids=["no value", "a placeholder of 0"])
def test_formulas_without_a_stored_value_are_named(read, edit):
    book = workbook([[*ROWS[0], "w"], *([*row, "=A2*B2"] for row in ROWS[1:]), ["=SUM(A2:A5)"] * 3])
    design = read(book, edit=edit)
    assert design.n == 4
    assert design.left_out["w"].startswith("formulas without a stored value")
    with pytest.raises(InputError, match="formulas without a stored value"):
        read(book, ["w"], edit)
    book.active["B3"] = "=B2+1"
    with pytest.raises(InputError, match="'z' has, from row 3 on, formulas without a stored value"):
        read(book, edit=edit)


def test_the_stored_value_of_a_formula_is_read(read):
    book = workbook()
    book.active["B3"] = "=B2+1"
    assert read(book, edit=stored(15)).X.floats[1, 1] == 15
