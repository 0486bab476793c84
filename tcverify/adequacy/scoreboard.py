"""The result of `mutate`, and its report."""

from __future__ import annotations

import textwrap
from collections import Counter
from dataclasses import asdict, dataclass, field

from tcverify.model.outcomes import Fault, Label, Word
from tcverify.model.reading import counted
from tcverify.report.plain import short_path
from tcverify.report.result import Json, Result, Searched
from tcverify.report.strength import Effect
from tcverify.report.text import HEADLINES, extent, footer, headline


class Fate(Word):
    KILLED = "killed"
    INCONCLUSIVE = "inconclusive"
    SURVIVED = "survived"


_SECTIONS = {
    Fate.KILLED: "Killed: the search finds these bugs.",
    Fate.INCONCLUSIVE: "Inconclusive:",
    Fate.SURVIVED: "Survived: the premise is needless, the mutant is only stricter, or the bound is too small.",
}
_EFFECTS = {
    Effect.ACCEPTS_MORE: "accepting more",
    Effect.REJECTS_MORE: "only rejecting more",
    Effect.NO_DIFFERENCE: "never seen to differ",
}


@dataclass
class Trial:
    """What became of one mutant: its witness, why it is undecided, or the bounds that it survived."""

    file: str
    line: int
    change: str
    status: Fate
    program: str | None = None
    kind: Label | None = None
    size: int | None = None
    minimal: bool | None = None
    reason: str | None = None
    searched: Searched | None = None
    diff: list[str] = field(default_factory=list)
    #: For a survivor: what it was seen to do, a program that shows it, and one outside the bounds that goes wrong.
    effect: Effect | None = None
    example: str | None = None
    witness: str | None = None


@dataclass(repr=False)
class MutateResult(Result):
    mutants: list[Trial] = field(default_factory=list)

    @property
    def extra(self) -> Json:
        return {"mutants": list(map(asdict, self.mutants))}

    def text(self) -> str:
        if not self.mutants:
            return super().text()
        lines, counts = [], []
        for status, title in _SECTIONS.items():
            if chosen := [mutant for mutant in self.mutants if mutant.status is status]:
                lines += [title, "", *(line for mutant in chosen for line in _lines(mutant))]
                kinds = Counter(_EFFECTS[mutant.effect] for mutant in chosen if mutant.effect)
                kinds.update("by crashing the checker" for mutant in chosen if mutant.kind == Fault.CHECKER_CRASH)
                detail = ", ".join(f"{count} {words}" for words, count in sorted(kinds.items()))
                counts.append(f"{len(chosen)} {status}" + (f" ({detail})" if detail else ""))
        total = f"{counted(len(self.mutants), 'mutant')}: {', '.join(counts)}."
        return "\n".join([*lines, total, headline(self), *footer(self)])


def _lines(mutant: Trial) -> list[str]:
    code = textwrap.dedent("\n".join(line[1:] for line in mutant.diff)).split("\n")
    outcome = mutant.reason
    if mutant.kind:
        outcome = f"{HEADLINES[mutant.kind]}: {mutant.program}"
    elif mutant.searched:
        outcome = f"no counterexample among {extent(mutant.searched)}"
    diff = [f"    {line[0]} {text}" for line, text in zip(mutant.diff, code, strict=True)]
    seen = [f"    {_effect(mutant)}"] if mutant.effect else []
    return [f"  {short_path(mutant.file)}:{mutant.line}: {mutant.change}", *diff, f"    {outcome}", *seen, ""]


def _effect(mutant: Trial) -> str:
    if mutant.witness:
        return f"it is a bug, which takes a program outside the bounds: {mutant.witness}"
    if mutant.effect is Effect.ACCEPTS_MORE:
        return f"it accepts more, perhaps harmlessly: {mutant.example}"
    if mutant.effect is Effect.REJECTS_MORE:
        return f"it was seen only to reject more: {mutant.example}"
    return "it was never seen to accept or reject another program"
