// Lays out the blocks of blocks.py. They arrive as JSON strings, which Typst never reads as markup.
#let blocks = json(bytes(sys.inputs.blocks))

#let ink = rgb("#1d2433")
#let quiet = rgb("#667085")
#let faint = rgb("#d0d5dd")
#let paper = rgb("#f5f6f8")
#let accent = rgb("#1f4e8c")
#let alarm = rgb("#b42318")
#let blush = rgb("#fde8e6")
#let amber = rgb("#93370d")
#let cream = rgb("#fef0c7")

#set document(title: blocks.first().at("text", default: "tcverify"), date: none)
#set page(
  paper: "a4",
  margin: (x: 57pt, top: 40pt, bottom: 44pt),
  footer: context text(8pt, quiet)[tcverify #h(1fr) #counter(page).display("1 / 1", both: true)],
)
#set text(font: "Libertinus Serif", size: 10.5pt, fill: ink)
#set block(spacing: 8pt)
#show raw: set text(font: ("DejaVu Sans Mono", "New Computer Modern Math"))
#show heading: set text(12.5pt, accent)

#let mono(string, size: 8.5pt, fill: ink) = {
  show raw: set text(size, fill)
  show regex("[⇒⇐⇝]"): set text(font: "New Computer Modern Math") // the fixed-width ones pass for →
  show regex("\S{50,}"): word => word.text.clusters().join(sym.zws)
  raw(string)
}
#let lines(string, ..style) = string.split("\n").map(line => mono(line, ..style)).join(linebreak())
#let prose(spans) = spans.enumerate().map(((n, span)) => if calc.odd(n) { raw(span) } else { span }).join()
#let tone(marked) = if marked { alarm } else { ink }
#let wash(marked) = if marked { blush } else { none }

#let proof(node) = if node.at("marked", default: false) and "reference" in node {
  pad(y: 4pt, box(mono(node.reference, size: 8pt, fill: alarm)))
} else if "reference" in node {
  pad(y: 3pt, text(9pt, accent, emph(node.reference)))
} else {
  let premises = grid(columns: calc.max(node.premises.len(), 1), column-gutter: 10pt, align: bottom, ..node.premises.map(proof))
  let colour = if node.suspect and not node.marked { amber } else { tone(node.marked) }
  let conclusion = node.lines.map(line => box(mono(line, size: 8pt, fill: colour)))
  grid(
    columns: 2,
    align: (center + bottom, left + top),
    if node.premises != () { pad(bottom: 1pt, premises) }, [],
    grid.cell(
      stroke: (top: 0.5pt + colour),
      fill: if node.suspect { cream } else { wash(node.marked) },
      inset: (x: 2pt, top: 4pt, bottom: 4pt),
      stack(spacing: 4pt, ..conclusion),
    ),
    pad(left: 2pt, move(dy: -2pt, mono(node.rule, size: 6pt, fill: quiet))),
  )
}

#let drawing(picture) = {
  let at(point) = (point.at(0) * 1pt, point.at(1) * 1pt)
  let canvas = box(width: picture.width * 1pt, height: picture.height * 1pt, {
    for (key, pen) in (("edges", 0.6pt + quiet), ("marked_edges", 1.2pt + alarm)) {
      for edge in picture.at(key, default: ()) {
        let bends = edge.slice(1).chunks(3).map(points => curve.cubic(..points.map(at)))
        place(curve(stroke: pen, curve.move(at(edge.first())), ..bends))
      }
    }
    for caption in picture.at("captions", default: ()) {
      let colour = if caption.marked { alarm } else { ink }
      place(dx: caption.x * 1pt, dy: caption.y * 1pt, box(width: 200pt, mono(caption.label, size: 7pt, fill: colour)))
    }
    for node in picture.nodes {
      let suspect = node.at("suspect", default: false)
      place(dx: node.x * 1pt, dy: node.y * 1pt, rect(
        width: node.width * 1pt,
        height: node.height * 1pt,
        radius: 3pt,
        inset: 0pt,
        fill: if node.marked { alarm } else if suspect { cream } else if node.list { white } else { paper },
        stroke: if node.at("heavy", default: false) { 2pt + ink } else {
          0.6pt + if node.marked { alarm } else if suspect { amber } else if node.list { faint } else { quiet }
        },
        align(center + horizon, mono(node.label, size: 9pt, fill: if node.marked { white } else { ink })),
      ))
    }
  })
  block(width: 100%, breakable: false, {
    align(center, scale(picture.scale * 100%, reflow: true, align(left, canvas)))
  })
}

#let render(item) = if item.kind == "title" {
  text(19pt, weight: "bold", item.text)
  block(above: 9pt, below: 14pt, width: 100%, inset: (bottom: 8pt), stroke: (bottom: 1pt + accent), {
    text(quiet, item.subtitle)
  })
} else if item.kind == "heading" {
  block(above: 13pt, below: 8pt, sticky: true, breakable: false, {
    heading(prose(item.spans))
    if item.gloss != "" { text(9.5pt, quiet, item.gloss) }
  })
} else if item.kind == "paragraph" {
  block(prose(item.spans))
} else if item.kind == "code" {
  block(width: 100%, fill: paper, inset: 7pt, radius: 3pt, lines(item.text, size: 9pt))
} else if item.kind == "facts" {
  grid(
    columns: (auto, 1fr),
    column-gutter: 12pt,
    row-gutter: 6pt,
    ..item.rows.map(((label, string, marked)) => (
      text(9.5pt, quiet, label),
      lines(string, fill: tone(marked)),
    )).flatten(),
  )
} else if item.kind == "excerpt" {
  block(fill: if item.suspect { cream } else { paper }, inset: (y: 4pt), radius: 3pt, breakable: false, grid(
    columns: (auto, 1fr),
    inset: (x: 6pt, y: 2.5pt),
    align: (right, left),
    fill: (_, row) => wash(item.rows.at(row).last() and not item.suspect),
    ..item.rows.map(((number, string, marked)) => (
      mono(number, size: 8pt, fill: quiet),
      mono(string, size: 8pt, fill: tone(marked and not item.suspect)),
    )).flatten(),
  ))
} else if item.kind == "table" {
  let cell(string, marked) = {
    let indent = string.len() - string.trim(" ", at: start).len()
    pad(left: indent * 4pt, lines(string.trim(" ", at: start), size: 8pt, fill: tone(marked)))
  }
  block(breakable: item.rows.len() > 14, table(
    columns: range(item.header.len()).map(column => if column == item.wide { 1fr } else { auto }),
    inset: (x: 5pt, y: 3.5pt),
    stroke: (_, row) => (bottom: if row == 0 { 0.6pt + quiet } else { 0.3pt + faint }),
    fill: (_, row) => wash(row - 1 in item.marked),
    table.header(..item.header.map(label => text(9.5pt, quiet, label))),
    ..item.rows.enumerate().map(((row, cells)) => cells.map(string => cell(string, row in item.marked))).flatten(),
  ))
} else if item.kind == "proof" {
  block(width: 100%, breakable: false, above: 14pt, {
    if item.name != "" { block(below: 4pt, text(9pt, accent, emph(item.name))) }
    align(center, proof(item.root))
  })
} else if item.kind == "drawing" {
  drawing(item)
} else if item.kind == "columns" {
  grid(columns: (1fr, 1fr), column-gutter: 20pt, ..item.sides.map(side => side.map(render).join()))
} else if item.kind == "break" {
  pagebreak()
} else {
  panic("no layout for a block of kind " + item.kind)
}

#blocks.map(render).join()
