"""Documents that use every block, and text full of every syntax."""

import numpy as np

import reports as r

HOSTILE = r"_a_ *b* $x^$ #panic() `c` [l](u) <b>|\frac{ @ref // = ~ &amp; " + '"q"\n- z\x00'
LONG = "A_{k+1} = " + " + ".join(rf"\alpha^{{{i}}} X^\top \operatorname{{Diag}}(A_{{{i}}} - B) X" for i in range(9))


def figure(name="decay", label="exact"):
    k = np.arange(60)
    layers = [
        r.Line(k, 0.8**k, label),
        r.Points(k[::5], 0.8 ** k[::5], r.Label(r"simulated, $\|\mathbb{E}[e_k]\|$"), error=np.full(12, 1e-4)),
        r.Band(k, 0.8**k - 1e-3, 0.8**k + 1e-3, "95% band"),
        r.Spans([(0, 20)], "violated"),
        r.ReferenceLine("y", 1e-3, "floor"),
    ]
    x = np.linspace(-1, 1, 30)
    bowl = r.Panel(label, label, label, [r.Contours(x, x, x**2 + 3 * x[:, None] ** 2), r.Line(x, x / 2, label)])
    return r.Figure(name, [r.Panel("Decay", r.Label("step $k$"), "error", layers, log_y=True), bowl], label)


def document(words="plain words"):
    rows = [
        [r.Reference("eq-7", "eq-7"), r.prose(r"The bound $\|A_k\| \le q^k$ holds"), r.Badge("refuted", "bad"), words],
        [r.Code(words), r.Strong(words), r.Badge(words, "good"), r.Reference(words, "nowhere")],
    ]
    blocks = [
        r.Paragraph((words, " ", r.Math(r"\frac{1}{2}"), " and ", r.Math(r"\nosuchcommand{x}"))),
        r.Formula(LONG),
        r.Steps([(r"\mathbb{E}[DAD] = p A_p", words), (LONG, "expand")]),
        r.LabelledLines([("If", words), (r.Badge("proved", "good"), r.Math(LONG))], shaded=True),
        r.ProofLines([r.ProofLine(0, words, LONG, [("x^2", words)]), r.ProofLine(1, words)]),
        r.Bullets([words, r.prose("a **strong** `word`")]),
        r.Listing(f"print({words!r})\n```"),
        figure(label=words),
        r.Section(("Inner ", r.Math(r"\alpha")), [r.Paragraph(words)], anchor="eq-7"),
    ]
    table = r.Table(["Claim", "Statement", "Verdict", words], rows, words, "llcr")
    return r.Document(words, words, [table, r.Section(words, blocks, anchor=words)])
