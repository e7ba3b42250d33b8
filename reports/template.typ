// Sets the report that pdf.py hands over as JSON. No string in it is ever evaluated.
#let (pictures, ..report) = json(bytes(sys.inputs.report))
#let pictures = pictures.map(bytes)

#let (margin, foot) = (2.2cm, 2.2cm)
#let line-width = 21cm - 2 * margin
#let tallest-whole = 620pt
#let ink = rgb("#17365d")
#let muted = luma(85)
#let tones = (good: rgb("#0a6b4d"), bad: rgb("#b3320b"), fair: rgb("#0b5c94"), unknown: luma(90))
#let fallbacks = ("STIX Two Math", "DejaVu Serif", "DejaVu Sans")

#set document(title: report.title, date: none)
#set page(paper: "a4", margin: (x: margin, top: 2cm, bottom: foot), numbering: "1")
#set text(font: ("Libertinus Serif", ..fallbacks), size: 10.5pt, lang: "en")
#set par(justify: true, leading: 0.62em, spacing: 1.1em)
#set list(indent: 0.6em, spacing: 0.75em)
#show raw: set text(font: ("DejaVu Sans Mono", ..fallbacks))

// Formulas. Lengths come in points at report.formula-size, and grow with the text.

#let unit = 0.96em / report.formula-size
#let gaps = (start: 0em, relation: 0.278em, sign: 0.222em, comma: 0.2em, space: 1.2em)

#let piece(drawn, room) = context {
  let unit = calc.min(unit.to-absolute(), room / calc.max(drawn.width, 1))
  let pad = report.formula-size * unit
  // Scripts may reach into the space between lines; only what is taller, such as a matrix, moves lines apart.
  let above = calc.max(0.65em.to-absolute(), drawn.ascent * unit - 0.3em.to-absolute())
  let below = calc.max(0pt, drawn.depth * unit - 0.3em.to-absolute())
  let size = (width: drawn.width * unit + 2 * pad, height: (drawn.ascent + drawn.depth) * unit + 2 * pad)
  let picture = box(..size, image(pictures.at(drawn.svg), format: "svg", alt: drawn.latex, ..size))
  let placed = place(top + left, dx: -pad, dy: above - drawn.ascent * unit - pad, picture)
  box(width: drawn.width * unit, height: above + below, baseline: below, placed)
}

#let gap(drawn) = h(gaps.at(drawn.joint), weak: true) + sym.zws
#let chain(pieces, room) = for (i, drawn) in pieces.enumerate() {
  if i > 0 { gap(drawn) }
  piece(drawn, room)
}
#let span-of(pieces) = (
  pieces.map(drawn => drawn.width * unit).sum(default: 0em)
    + pieces.slice(calc.min(1, pieces.len())).map(drawn => gaps.at(drawn.joint)).sum(default: 0em)
).to-absolute()

// Text.

// A word too long for any line may break anywhere.
#let breakable(words) = words.replace(regex("\S{32,}"), found => found.text.clusters().join("\u{200b}"))

// A formula up to the width `longest` is never broken.
#let inline(spans, room: line-width, longest: 130pt) = for span in spans {
  if span.kind == "Math" {
    let short = span.pieces.map(drawn => drawn.width).sum(default: 0) * 1.3pt < calc.min(room, longest)
    if short { box(chain(span.pieces, room)) } else { chain(span.pieces, room) }
  } else if span.kind == "Code" {
    raw(breakable(span.text))
  } else if span.kind == "Strong" {
    strong(breakable(span.text))
  } else if span.kind == "Badge" {
    let colour = tones.at(span.tone)
    let words = text(fill: colour, weight: "semibold", span.text.replace(" ", "\u{a0}"))
    box(fill: colour.lighten(89%), radius: 2pt, inset: (x: 3pt), outset: (top: 1.8pt, bottom: 2.4pt), words)
  } else if span.kind == "Reference" and span.anchor != "" {
    link(label(span.anchor), text(fill: ink, breakable(span.text)))
  } else {
    breakable(span.text)
  }
}

// A formula too wide for one line breaks before a relation if it can, and otherwise before a sign.
#let display(formula, room) = context {
  set par(justify: false, leading: 0.85em)
  if formula.kind != "Math" { return inline((formula,)) }
  if span-of(formula.pieces) <= room { return chain(formula.pieces, room) }
  let indent = 18pt
  let clauses = ()
  for drawn in formula.pieces {
    if clauses == () or drawn.joint in ("relation", "space") { clauses.push(()) }
    clauses.last().push(drawn)
  }
  align(left, par(hanging-indent: indent, for (i, clause) in clauses.enumerate() {
    if i > 0 { gap(clause.first()) }
    let fits = span-of(clause) <= room - indent and i > 1
    if fits { box(chain(clause, room)) } else { chain(clause, room - indent) }
  }))
}

#let caption(name, entry) = {
  set text(size: 9.5pt)
  set par(leading: 0.55em)
  align(center, block(align(left, [#strong[#name #entry.number.] #inline(entry.caption)])))
}

// Blocks.

// Narrow columns keep their natural width, and the wide ones share the rest by the roots of theirs.
#let share(natural, room) = {
  let widths = natural
  let open = range(natural.len())
  while open != () {
    let weight(i) = calc.sqrt(calc.max(natural.at(i).pt(), 1))
    let total = open.map(weight).sum()
    for i in open { widths.at(i) = room * weight(i) / total }
    let content = open.filter(i => natural.at(i) <= widths.at(i))
    if content == () { break }
    for i in content {
      widths.at(i) = natural.at(i)
      room -= natural.at(i)
    }
    open = open.filter(i => i not in content)
  }
  widths
}

// So many rows stay together at each end of a table, so that no page has only one or two.
#let kept-rows = 3

#let tabulate(entry) = {
  set text(size: if entry.align.len() > 7 { 8pt } else { 9.2pt }, number-width: "tabular")
  context {
    let pad = 4pt
    let count = entry.align.len()
    let (header, ..rows) = entry.rows
    let widest(cells) = calc.max(0pt, ..cells.map(cell => measure(cell).width)) + 0.5pt
    let body = range(count).map(i => widest(rows.map(row => inline(row.at(i)))))
    let natural = range(count).map(i => calc.max(body.at(i), widest((strong(inline(header.at(i))),))))
    let room = line-width - 2 * pad * count
    // Headings wrap before cells do.
    let least = range(count).map(i => {
      let words = header.at(i).map(span => if "text" in span { span.text.split(" ") } else { inline((span,)) })
      calc.max(body.at(i), widest(words.flatten().map(strong)))
    })
    let widths = if natural.sum() <= room { natural } else if least.sum() >= room { share(least, room) } else {
      let spare = (room - least.sum()) / (natural.sum() - least.sum())
      least.zip(natural).map(((low, high)) => low + spare * (high - low))
    }
    // A table with room to spare gets more air between its columns.
    let pad = pad + calc.clamp((room - widths.sum()).pt() / (2 * count), 0, 4) * 1pt
    let cells(row) = row.zip(widths).map(((cell, width)) => inline(cell, room: width))
    // An empty last column holds the rows together, by cells that span them and may not break.
    let tie(y) = {
      let ends = if rows.len() >= 2 * kept-rows { (0, rows.len() - kept-rows) } else { () }
      if y in ends { (table.cell(rowspan: kept-rows, breakable: false, inset: 0pt, []),) }
      else if ends.any(end => end < y and y < end + kept-rows) { () } else { ([],) }
    }
    block(width: 100%, above: 1.2em, below: 1.4em, breakable: rows.len() >= 2 * kept-rows, {
      if entry.number != "" { block(width: 100%, sticky: true, below: 0.7em, caption("Table", entry)) }
      set par(justify: false, leading: 0.5em)
      align(center, table(
        columns: widths.map(width => width + 2 * pad) + (0pt,),
        align: entry.align.map(letter => (l: left, c: center, r: right).at(letter)) + (left,),
        inset: (x: pad, y: 3.7pt),
        stroke: none,
        fill: (_, y) => if rows.len() > 5 and y > 0 and calc.even(y) { luma(247) },
        table.header(
          table.hline(stroke: 0.8pt),
          ..cells(header).map(cell => table.cell(align: bottom, strong(cell))),
          [],
          table.hline(stroke: 0.4pt),
        ),
        ..rows.enumerate().map(((y, row)) => cells(row) + tie(y)).flatten(),
        table.hline(stroke: 0.8pt),
      ))
    })
  }
}

// Each reason stands beside its formula where both fit, and above it otherwise.
#let step(formula, reason, width) = {
  let continues = formula.at("pieces", default: ()).len() > 0 and formula.pieces.first().latex.starts-with("=")
  let indent = if continues { 14pt } else { 0pt }
  let room = width - indent
  let why = text(size: 9pt, fill: muted, inline(reason, room: room))
  let beside = formula.kind == "Math" and span-of(formula.pieces) + measure(why).width + 18pt <= room
  block(width: 100%, breakable: false, spacing: 1.15em, inset: (left: indent), if beside {
    chain(formula.pieces, room) + h(1fr) + why
  } else {
    if reason != () { block(below: 0.8em, why) }
    display(formula, room)
  })
}

#let derivation(entry) = context block(
  width: 100%,
  breakable: entry.lines.len() > 4,
  stroke: (left: 0.8pt + luma(200)),
  inset: (left: 9pt, y: 3pt),
  for (formula, reason) in entry.lines { step(formula, reason, line-width - 9pt) },
)

#let labelled(entry) = context {
  set par(justify: false, leading: 0.62em)
  let labels = entry.lines.map(((label, _)) => text(fill: ink, weight: "semibold", inline(label)))
  let label-width = calc.max(0pt, ..labels.map(label => measure(label).width))
  let inset = if entry.shaded { 8pt } else { 0pt }
  let room = line-width - 2 * inset - label-width - 9pt
  // A label is set in the line that it starts, so that both share a baseline.
  let body = for (i, (label, (_, words))) in labels.zip(entry.lines).enumerate() {
    let start = box(width: label-width + 9pt, label)
    let line = par(hanging-indent: label-width + 9pt, start + inline(words, room: room, longest: 260pt))
    block(breakable: false, sticky: i < calc.min(2, labels.len() - 1), spacing: 0.85em, line)
  }
  let fill = if entry.shaded { rgb("#f2f5f9") }
  let is-short = measure(block(width: line-width - 2 * inset, body)).height < if entry.shaded { 150pt } else { 80pt }
  block(width: 100%, fill: fill, inset: inset, radius: 2pt, breakable: not is-short, body)
}

#let proof-line(line, opens) = context {
  let indent = 12pt * calc.min(line.depth, 6)
  let room = line-width - 9pt - indent
  let formula = if line.formula != none { inline((line.formula,), room: room - 18pt) }
  let words = inline(line.text, room: room)
  let is-one-line = formula == none or measure(words + [ ] + formula).width <= room
  block(width: 100%, breakable: line.terms.len() > 8, sticky: opens, spacing: 0.85em, inset: (left: indent), {
    if is-one-line { par(words + if formula != none { [ ] + formula }) } else {
      block(below: 0.7em, par(words))
      pad(left: 18pt, par(formula))
    }
    for (i, (term, reason)) in line.terms.enumerate() {
      let why = text(size: 9pt, fill: muted, inline(reason, room: room - 18pt))
      let placed = if measure(why).width < room - 18pt { box(why) } else { why }
      block(width: 100%, spacing: 0.7em, inset: (left: 6pt), par(hanging-indent: 12pt, {
        box(width: 12pt, if i > 0 [+]) + inline((term,), room: room - 18pt) + h(12pt) + sym.zws + h(1fr) + placed
      }))
    }
  })
}

// What does not fit on the rest of its page moves to the top of the next, and the text after it fills the gap.
// The empty block stays behind on this page, where `here()` would move on with the body.
#let here-or-next(body) = [#block(height: 0pt, above: 1.1em, below: 0pt)<text:ends>] + context {
  let start = query(selector(<text:ends>).before(here())).last().location().position().y
  if start + measure(body).height + 20pt <= 29.7cm - foot { body } else { place(top, float: true, body) }
}

#let proof(entry) = context {
  let lines = {
    set text(size: 10pt)
    set par(justify: false)
    // A line that opens a deeper level stays with the next.
    for (i, line) in entry.lines.enumerate() {
      proof-line(line, entry.lines.at(i + 1, default: line).depth > line.depth)
    }
  }
  let body = block(width: line-width, {
    block(sticky: true, below: 0.8em, strong(inline(entry.title)))
    block(width: 100%, above: 0pt, stroke: (left: 0.8pt + luma(200)), inset: (left: 9pt, y: 3pt), lines)
  })
  if entry.whole and measure(body).height < tallest-whole { here-or-next(body) } else { body }
}

// A tall figure always floats, since it would leave half a page empty.
#let illustration(entry) = context {
  let body = block(width: line-width, breakable: false, spacing: 1.3em, {
    align(center, block(below: 0.6em, image(pictures.at(entry.svg), format: "svg", alt: entry.alt)))
    caption("Figure", entry)
  })
  let is-tall = measure(body).height > 340pt
  if is-tall { place(auto, float: true, body) } else if entry.floats { here-or-next(body) } else { place.flush() + body }
}

#let section(entry) = {
  if entry.level == 1 and not entry.floats { place.flush() }
  if entry.new-page { pagebreak(weak: true) }
  let numbered(title) = if entry.number == "" { title } else {
    (if entry.appendix { "Appendix " }) + entry.number + "\u{2002}" + title
  }
  // The bookmark is plain text, which a heading with drawn formulas would not give.
  show heading: _ => block(sticky: true, above: (1.7em, 1.5em, 1.2em).at(calc.min(entry.level, 3) - 1), below: 0.8em, {
    set par(justify: false)
    set text(size: (13.5pt, 11.5pt, 10.5pt).at(calc.min(entry.level, 3) - 1), weight: "bold", fill: ink)
    numbered(inline(entry.title))
  })
  show heading: set text(size: 10.5pt)
  [#heading(level: entry.level, numbered(entry.bookmark))#if entry.anchor != "" { label(entry.anchor) }]
}

#align(center, {
  set par(justify: false, leading: 0.45em)
  block(below: 0.9em, text(size: 17pt, weight: "bold", fill: ink, breakable(report.title)))
  block(below: 1.3em, text(size: 10pt, fill: muted, inline(report.subtitle)))
})

#for (i, entry) in report.blocks.enumerate() {
  if entry.kind == "Section" {
    section(entry)
  } else if entry.kind == "Paragraph" {
    let leads-in = report.blocks.at(i + 1, default: entry).kind in ("Formula", "Steps", "Listing", "LabelledLines")
    block(width: 100%, sticky: leads-in, par(inline(entry.text)))
  } else if entry.kind == "Formula" {
    block(width: 100%, spacing: 1.15em, inset: (x: 12pt), align(center, display(entry.formula, line-width - 24pt)))
  } else if entry.kind == "Steps" {
    derivation(entry)
  } else if entry.kind == "LabelledLines" {
    labelled(entry)
  } else if entry.kind == "ProofLines" {
    proof(entry)
  } else if entry.kind == "Bullets" {
    list(..entry.items.map(item => inline(item, room: line-width - 20pt)))
  } else if entry.kind == "Listing" {
    set par(justify: false)
    block(width: 100%, fill: luma(247), inset: 7pt, radius: 2pt, raw(entry.code, lang: entry.language, block: true))
  } else if entry.kind == "Table" {
    tabulate(entry)
  } else {
    illustration(entry)
  }
}
