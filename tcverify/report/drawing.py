"""Pictures, laid out by Graphviz. It is given only the sizes of boxes and labels, so it never sees the user's text."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tcverify.explain.transcript import NodePath
from tcverify.model.printing import omitted_fields, spell, to_sexpr
from tcverify.model.syntax import Sort, Tree, counted_collection, size_of
from tcverify.report.blocks import CHARACTER, FULL_WIDTH, Block, figure, width_of
from tcverify.report.plain import printable

_FONT, _BOX_HEIGHT, _PAGE_HEIGHT, _POINTS_PER_INCH = 9, 14, 682, 72
_LONGEST_LABEL, _ARROW_FONT, _BARB = 32, 7, 5


class Box(NamedTuple):
    label: str
    marked: bool = False
    #: Drawn lightly, as the brackets of a list are.
    list: bool = False
    heavy: bool = False
    suspect: bool = False


class Arrow(NamedTuple):
    """Between two boxes, by their numbers. With no label it is a plain line."""

    source: int
    target: int
    label: str = ""
    marked: bool = False


def syntax_tree(
    tree: Tree, sort: Sort | None = None, marked: Collection[NodePath] = (), suspect: NodePath | None = None
) -> Block:
    """The program's tree. A node's label holds its literals, and the nodes at `marked` and `suspect` stand out."""
    boxes: list[Box] = []
    edges: list[Arrow] = []

    def add(node: Tree, position: Sort, path: NodePath) -> int:
        rule, number = node.rule, len(boxes)
        if rule.make is counted_collection:
            return add(node.children[0], rule.fields[0], (*path, 0))
        children = [(index, child) for index, child in enumerate(node.fields()) if index not in omitted_fields(node)]
        if rule.kind == "atom":
            label = spell(rule.make, position)
        elif rule.kind == "node":
            label = " ".join([rule.name, *_literals(node)])
        else:
            label = f"[{' '.join(_literals(node)) or ('…' if children else '')}]"
        label = printable(label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…")
        boxes.append(Box(label, path in marked, rule.kind == "sequence", suspect=path == suspect))
        for index, (child, field) in children:
            if size_of(child):
                edges.append(Arrow(number, add(child, field, (*path, index))))
        return number

    add(tree, sort or Sort(""), ())
    return figure("tree", [diagram(boxes, edges)])[0]


def _literals(node: Tree) -> list[str]:
    """The fields that hold no node. Empty lists are left out, and a field is named where its value says too little."""
    rule, omitted, words = node.rule, omitted_fields(node), []
    for index, child in enumerate(node.children):
        if size_of(child) == 0 and index not in omitted and (child.rule.kind == "atom" or child.children):
            is_plain = len(rule.field_names) <= 2 or (type(child.rule.make) is str and child.rule.kind == "atom")
            prefix = "" if is_plain or rule.field_names[index] == "op" else f"{rule.field_names[index]}="
            words.append(prefix + to_sexpr(child, rule.fields[index]))
    return words


def diagram(boxes: Sequence[Box], edges: Sequence[Arrow]) -> Block:
    """Boxes and the lines between them, in whichever direction needs the least shrinking to fit a page."""
    layouts = [_layout(boxes, edges, direction, gap) for direction, gap in (("TB", 16), ("LR", 14), ("TB", 8))]
    return max(layouts, key=lambda layout: min(layout["scale"], 0.85))


def _layout(boxes: Sequence[Box], edges: Sequence[Arrow], direction: str, gap: int) -> Block:
    from pygraphviz import AGraph

    def inches(points: float) -> str:
        return f"{points / _POINTS_PER_INCH:.4f}"

    def points(words: Sequence[str]) -> list[float]:
        return [round(float(word) * _POINTS_PER_INCH, 2) for word in words]

    dot = AGraph(directed=True, strict=False, rankdir=direction, ranksep=inches(gap), nodesep=inches(7), ordering="out")
    dot.node_attr.update(shape="box", fixedsize="true", label="", height=inches(_BOX_HEIGHT))
    dot.edge_attr.update(dir="none", fontname="Courier", fontsize=_ARROW_FONT + 1)
    for number, box in enumerate(boxes):
        dot.add_node(number, width=inches(width_of(box.label) * _FONT * CHARACTER + 10))
    arrows = {(arrow.source, arrow.target): arrow for arrow in sorted(edges)}
    for ends, arrow in arrows.items():
        dot.add_edge(*ends, **({"label": "x" * len(arrow.label)} if arrow.label else {}))
    rows = [line.split() for line in dot.draw(format="plain", prog="dot").decode().splitlines()]
    width, height = points(rows[0][2:4])
    nodes, captions = [], []
    lines: dict[str, list[list[tuple[float, float]]]] = {"edges": [], "marked_edges": []}
    for row in rows:
        if row[0] == "node":
            x, y, w, h = points(row[2:6])
            nodes.append(
                {**boxes[int(row[1])]._asdict(), "x": x - w / 2, "y": height - y - h / 2, "width": w, "height": h}
            )
        elif row[0] == "edge":
            arrow, end = arrows[int(row[1]), int(row[2])], 4 + 2 * int(row[3])
            numbers = points(row[4:end])
            spline = [(x, height - y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
            lines["marked_edges" if arrow.marked else "edges"] += [spline, *_barbs(spline)] if arrow.label else [spline]
            if arrow.label:
                x, y = points(row[end + 1 : end + 3])
                left = x - len(arrow.label) * _ARROW_FONT * CHARACTER / 2
                captions.append({"label": arrow.label, "marked": arrow.marked, "x": left, "y": height - y - 3})
    scale = min(1, FULL_WIDTH / width, (_PAGE_HEIGHT - (80 if captions else 0)) / height)
    return {
        "kind": "drawing",
        "width": width,
        "height": height,
        "scale": scale,
        "nodes": nodes,
        "captions": captions,
    } | lines


def _barbs(spline: list[tuple[float, float]]) -> Iterator[list[tuple[float, float]]]:
    """The two strokes of an arrow's head."""
    tip, before = spline[-1], spline[-2]
    back = math.atan2(before[1] - tip[1], before[0] - tip[0])
    for angle in (back - 0.45, back + 0.45):
        start = round(tip[0] + _BARB * math.cos(angle), 2), round(tip[1] + _BARB * math.sin(angle), 2)
        yield [start, start, tip, tip]
