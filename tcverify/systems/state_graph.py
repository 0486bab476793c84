"""`reach --graph`: every reachable state of a small system, drawn by Graphviz with the trace marked."""

from __future__ import annotations

import itertools
import os
from collections.abc import Hashable
from functools import partial
from itertools import pairwise
from pathlib import Path

import networkx as nx

from tcverify.errors import Stopped, UsageError
from tcverify.explain.describer import shorten
from tcverify.explain.tracer import failure_of
from tcverify.model.outcomes import Ending, Fault
from tcverify.model.reading import counted
from tcverify.report.blocks import Block
from tcverify.report.writing import file_stem, write_pdf
from tcverify.runtime.pool import isolated
from tcverify.systems.inputs import LONGEST_RANGE
from tcverify.systems.moments import describe_state
from tcverify.systems.problem import ENDINGS, Problem
from tcverify.systems.stepper import Stepper, Visit
from tcverify.systems.timeline import ReachResult, TraceFinding

#: More would not be legible on a page, and laying them out takes Graphviz ever longer.
MOST_STATES, MOST_STEPS = 100, 50_000
_INPUTS_ON_AN_ARROW = 3


def explore(problem: Problem, timeout: float | None) -> nx.DiGraph:
    """The states, numbered from the initial one, each with its `text` and `ending`; each arrow with its `inputs`."""
    try:
        return isolated(partial(_explore, problem), timeout)
    except Stopped as stop:
        raise UsageError(f"--graph could not list the states: it {stop}") from None


def _explore(problem: Problem) -> nx.DiGraph:
    if problem.inputs.sampled:
        raise UsageError(f"--graph tries every input, and takes no range of over {LONGEST_RANGE:,} numbers")
    stepper, graph, steps = Stepper(problem), nx.DiGraph(depth=None), itertools.count(1)
    numbers: dict[Hashable, int] = {}
    visits: list[Visit] = []

    def number(visit: Visit) -> int:
        text = str(failure_of(visit.state)) if visit.label == Fault.CRASH else None
        key = visit.label, text or visit.key
        if key not in numbers:
            numbers[key] = len(numbers)
            graph.add_node(numbers[key], text=text or describe_state(stepper, visit.state), ending=visit.label)
            visits.append(visit)
        return numbers[key]

    number(stepper.start())
    for source, visit in enumerate(visits):
        if visit.label == Ending.FINE and visit.depth == problem.depth:
            graph.graph["depth"] = problem.depth  # there may be more beyond
        for option in stepper.offered(visit) if visit.label == Ending.FINE and visit.depth != problem.depth else ():
            after = stepper.step(visit, option)
            if after.label in (Ending.FINE, *ENDINGS):
                graph.add_edge(source, target := number(after))
                graph.edges[source, target].setdefault("inputs", []).extend(stepper.trace([option]))
            if len(numbers) > MOST_STATES or next(steps) > MOST_STEPS:
                limit = f"{MOST_STATES} states and {MOST_STEPS:,} steps"
                raise UsageError(f"--graph draws at most {limit}, and this system has more. Give a smaller --depth")
    return graph


def draw(graph: nx.DiGraph, result: ReachResult, folder: Path) -> None:
    """Write the PDF, and note its path in the result. What goes wrong becomes a warning."""
    traces = [finding.trace for finding in result.findings if isinstance(finding, TraceFinding)]
    path = path_of(graph, traces[0]) if traces else []
    file = folder / f"{file_stem(result.language, 'states')}.pdf"
    if write_pdf(result, file, partial(_page, graph, path, result.language, result.about)):
        result.graph = str(file)


def path_of(graph: nx.DiGraph, trace: list[str]) -> list[int]:
    path = [0]
    for given in trace:
        path += [target for target, arrow in graph[path[-1]].items() if given in arrow["inputs"]][:1]
    return path


def _page(graph: nx.DiGraph, path: list[int], name: str | None, about: str) -> list[Block]:
    from tcverify.report import blocks
    from tcverify.report.drawing import Arrow, Box, diagram

    marked = set(pairwise(path))
    boxes = []
    for number, state in graph.nodes.items():
        text = shorten(state["text"], 40)
        boxes.append(Box(f"start: {text}" if number == 0 else text, number in path, heavy=state["ending"] in ENDINGS))
    arrows = []
    for source, target, inputs in graph.edges(data="inputs"):
        listed = (
            inputs if len(inputs) <= _INPUTS_ON_AN_ARROW else [*inputs[: _INPUTS_ON_AN_ARROW - 1], f"… ({len(inputs)})"]
        )
        if source != target:
            arrows.append(Arrow(source, target, shorten(", ".join(listed), 28), (source, target) in marked))
    gloss = "An arrow bears the inputs that lead along it; those that change nothing are left out."
    if any(box.heavy for box in boxes):
        gloss += " A trace ends at a box with a heavy border."
    if path:
        gloss += " The trace that was found is red."
    title = counted(len(graph), "reachable state")
    if graph.graph["depth"]:
        title += f", within {counted(graph.graph['depth'], 'input')}"
    subtitle = " · ".join(filter(None, (name and os.path.basename(name), about)))
    return [
        blocks.title(title, subtitle),
        blocks.paragraph(gloss),
        diagram(boxes, arrows),
    ]
