import re

import numpy as np
import pytest
from matplotlib import style

import reports as r
from reports import drawing, markdown
from reports.outline import Outline, formulas
from reports.writing import typeset_all

from .samples import HOSTILE, document, figure


def as_markdown(*blocks):
    typeset = typeset_all(list(formulas(blocks)))
    return markdown.render(Outline(r.Document("T", "", blocks)), typeset).removeprefix("# T\n\n").removesuffix("\n")


def test_text_full_of_syntax_reaches_the_pdf_with_bookmarks_links_and_alt_text(tmp_path):
    r.write(document(HOSTILE), {}, tmp_path)
    pdf = (tmp_path / "report.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    for expected in (b"/Outlines", b"/Link", b"#panic", rb"\\frac{1}{2}"):
        assert expected in pdf
    assert "`\\nosuchcommand{x}`" in (tmp_path / "report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1. *a* <b> [c]", r"1\. \*a\* \<b\> \[c\]"),
        ("- a\n# b", r"\- a \# b"),
        ("0.5 is $x$", "0.5 is <span>$</span>x<span>$</span>"),
        (r.Code("a`b"), "`` a`b ``"),
        (r.prose("the $k$th"), "the $`k`$<!---->th"),
        (r.Math(r"\operatorname{tr} A < 1"), r"$`\mathop{\mathrm{tr}}\nolimits  A \lt  1`$"),
        (r.Math(r"\mathbb{X}_p \in \mathbb R^\mathcal{L}"), r"$`{𝕏}_p \in {ℝ}^{ℒ}`$"),
        (("a", r.Strong("(b)")), "a<!---->**(b)**"),
        (r.Reference("there", "missing"), "there"),
    ],
)
def test_markdown_spans(text, expected):
    assert as_markdown(r.Paragraph(text)) == expected


def test_no_pipe_splits_a_cell():
    row = as_markdown(r.Table(["a", "b", "c"], [["x|y", r.Code("x|y"), r.Math(r"\|x\| + |y|")]])).splitlines()[-1]
    assert len(re.findall(r"(?<!\\)\|", row)) == 4


def test_a_ragged_table_is_refused():
    with pytest.raises(ValueError, match="2 headings has a row of 1"):
        as_markdown(r.Table(["a", "b"], [["x"]]))


def test_sections_tables_and_figures_are_numbered_and_linked():
    text = as_markdown(*document().blocks, *document().blocks)
    for expected in ("## 2 plain words", "### 2.1 Inner", "**Table 2.**", "(figures/decay-2.svg)", "[eq-7](#eq-7)"):
        assert expected in text
    assert text.count('<a id="eq-7">') == 1


def test_appendices_have_letters():
    appendix = r.Section("Rest", [r.Section("Inner", [])], is_appendix=True)
    assert as_markdown(r.Section("Main", []), appendix, appendix).split("\n\n") == [
        "## 1 Main",
        "## Appendix A. Rest",
        "### A.1 Inner",
        "## Appendix B. Rest",
        "### B.1 Inner",
    ]


def test_a_proof_is_a_nested_list_that_skips_no_level():
    proof = r.ProofLines([r.ProofLine(1, "Claim", "a"), r.ProofLine(3, "Since", "", [("b", "a square")])])
    assert as_markdown(proof) == "**Proof.**\n\n- Claim $`a`$\n  - Since\n    - $`b`$ — a square"


@pytest.mark.parametrize("source", [r"$\nosuch x$", "$" + "x + " * 60 + "x$"])
def test_a_label_that_cannot_be_set_gives_way_to_its_fallback(source):
    assert drawing._text(r.Label(source, "plain"), 8, 200) == "plain"


def test_only_a_label_is_typeset():
    italic_x = b"STIXGeneral-Italic"
    for label, is_typeset in (("$x$", False), (r.Label("$x$"), True), (r.Label(r"$\nosuch x$"), False)):
        panel = r.Panel(label, "", "", [r.Line([0, 1], [0, 1])])
        assert (italic_x in drawing.svg(r.Figure("f", [panel], ""), "f.svg")) == is_typeset


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("y", [[0, 0, 0], [1, 0, np.inf], [np.nan] * 3, [1e-320, 1, 1e308], [-1, 2, 2]])
def test_log_axes_cope(y):
    layers = [r.Line([0, 1, 2], y), r.Points([0, 1, 2], y, error=[1, 1, np.inf]), r.ReferenceLine("y", np.inf, "never")]
    layers.append(r.Spans([(0, np.inf)]))
    panel = r.Panel("", "", "", layers, log_x=True, log_y=True, y_limits=(0, np.inf))
    assert b"nan" not in drawing.svg(r.Figure("f", [panel], ""), "f.svg")


def test_legends_lie_inside_the_figure_and_outside_the_axes():
    with style.context(drawing._STYLE):
        canvas = drawing._compose(figure(label="a rather long label " * 4))
        canvas.draw_without_rendering()
        for axes in canvas.axes:
            box = axes.get_legend().get_window_extent()
            assert not box.overlaps(axes.bbox)
            assert all(canvas.bbox.contains(*corner) for corner in box.corners())
