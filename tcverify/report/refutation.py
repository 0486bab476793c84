"""The reports of a lemma: each argument by name, and the calls that the lemma made."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from tcverify.model.syntax import Sort, Tree, build, size_of
from tcverify.report.result import Finding, Json, Result
from tcverify.report.text import blame_rows, describe_place, settings, size_note

if TYPE_CHECKING:
    from tcverify.explain.call_log import Call, CallLog
    from tcverify.report.blocks import Block

#: How many calls a terminal shows, and how many a page does.
_CALLS_IN_TEXT, _CALLS_ON_A_PAGE = 12, 40


@dataclass(frozen=True)
class Argument:
    tree: Tree
    sort: Sort
    program: str
    python: str
    #: As the user's `show` or `__str__` has it.
    shown: str


@dataclass(kw_only=True)
class Refutation(Finding):
    """Arguments for which a lemma fails."""

    lemma: str
    #: What the lemma's docstring says.
    statement: str
    arguments: dict[str, Argument] = field(repr=False)
    log: CallLog = field(repr=False)

    @property
    def call(self) -> str:
        """The Python expression that fails."""
        return f"{self.lemma}({', '.join(f'{name}={each.python}' for name, each in self.arguments.items())})"

    @property
    def headline(self) -> str:
        return f"{self.lemma} does not hold"

    @property
    def blames_other_code(self) -> bool:
        """Whether the likely cause is worth showing: the lemma's own line is shown anyway."""
        first, end = next(iter(self.blame), None), self.log.place
        return first is not None and not (end and first.file == end.file and first.line <= end.line <= first.end_line)

    @property
    def extra(self) -> Json:
        keys = "program", "python", "shown"
        arguments = {name: {key: getattr(each, key) for key in keys} for name, each in self.arguments.items()}
        calls = [asdict(call) for call in self.log.outline(_CALLS_ON_A_PAGE)]
        return {"arguments": arguments, "call": self.call, "variables": self.log.variables, "calls": calls}

    def rows(self) -> list[tuple[str, str]]:
        calls, place = self.log.outline(_CALLS_IN_TEXT), self.explanation.place
        rows = [
            ("lemma", self.statement),
            *(blame_rows(self.explanation.blame) if self.blames_other_code else ()),
            ("for", self.bindings()),
            ("size", size_note(self) if self.size else ""),
            ("calls", "\n".join(f"{_indented(call)} → {_outcome(call)}" for call in calls)),
            ("then", _equations(self.log.variables)),
            ("failure", self.message),
            ("at", describe_place(place) if place else ""),
            ("replay", self.call),
        ]
        return [(label, text) for label, text in rows if text]

    def bindings(self) -> str:
        return _equations({name: each.shown for name, each in self.arguments.items()})


@dataclass(repr=False, kw_only=True)
class LemmaResult(Result):
    lemma: str

    @property
    def arguments(self) -> dict[str, object] | None:
        """Those of the first finding, made of the user's own classes."""
        first = next((each for each in self.findings if isinstance(each, Refutation)), None)
        return None if first is None else {name: build(each.tree) for name, each in first.arguments.items()}

    @property
    def extra(self) -> Json:
        return {"lemma": self.lemma}

    def page(self, finding: Finding) -> list[Block]:
        from tcverify.report import blocks
        from tcverify.report.drawing import syntax_tree
        from tcverify.report.page import blame_section, source_section

        assert isinstance(finding, Refutation)
        rows = [("Failure", finding.message), ("At its end", _equations(finding.log.variables))]
        rows += [("Size", size_note(finding))] if finding.size else []
        cause = blame_section(finding.explanation.blame)[:-1]  # it ends with a heading for a program
        page = [
            blocks.title(f"The lemma {finding.headline}", " · ".join(filter(None, (self.language, finding.statement)))),
            *([*cause, blocks.heading("The arguments")] if finding.blames_other_code else ()),
            blocks.code(finding.bindings()),
            blocks.facts([row for row in rows if row[1]], marked=["Failure"]),
            *source_section(finding.explanation.place),
        ]
        if calls := finding.log.outline(_CALLS_ON_A_PAGE):
            gloss = f"Each row is a call that {self.lemma} made, and the calls that it made in turn are indented below."
            raised = [number for number, call in enumerate(calls) if call.result is None and finding.log.failure]
            table = blocks.table(("call", "result"), [(_indented(c), _outcome(c)) for c in calls], raised, wide=0)
            page += [blocks.heading("The calls", gloss), table]
        for name, each in finding.arguments.items():
            if size_of(each.tree):
                tree = blocks.figure(f"tree-{name}", [syntax_tree(each.tree, each.sort)])
                page += [blocks.heading(f"The tree of {name}"), *tree]
        bounds = [blocks.facts([("Bounds", settings(self.searched))])] if self.searched else []
        return [*page, blocks.heading("Replay it"), blocks.code(finding.call), *bounds]


def _equations(values: dict[str, str]) -> str:
    width = max(map(len, values), default=0)
    return "\n".join(f"{name:{width}} = {text}" for name, text in values.items())


def _indented(call: Call) -> str:
    return "  " * (call.depth - 1) + call.text


def _outcome(call: Call) -> str:
    return "raises" if call.result is None else call.result
