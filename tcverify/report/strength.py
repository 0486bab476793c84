"""How much a pass is worth, as data and in words."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from tcverify.model.outcomes import Word
from tcverify.model.reading import counted
from tcverify.report.plain import short_path

_MOST_PREMISES = 5


class Effect(Word):
    """What a planted bug was seen to do to the checker's verdicts."""

    #: It may reject others too.
    ACCEPTS_MORE = "accepts-more"
    REJECTS_MORE = "rejects-more"
    NO_DIFFERENCE = "no-difference"


@dataclass(frozen=True)
class Untested:
    """A premise that no program among those searched was seen to need."""

    file: str
    line: int
    rule: str


@dataclass(frozen=True)
class Survivor:
    """A planted bug that the search was not seen to catch."""

    file: str
    line: int
    change: str
    effect: Effect
    #: A program on which it has that effect, and one outside the search that shows it to be a bug.
    example: str | None = None
    witness: str | None = None


@dataclass(frozen=True)
class Sampled:
    """Guided search's runs, and how many of their programs were well typed."""

    runs: int
    admitted: int


@dataclass
class Strength:
    planted: int
    killed: int
    untested: list[Untested] = field(default_factory=list)
    #: How many of those killed lie beyond all that was finished, where only guided search went.
    killed_by_sampling: int = 0
    survivors: list[Survivor] = field(default_factory=list)
    #: The language's examples that lie outside the bounds.
    examples_outside: list[str] = field(default_factory=list)
    sampled: Sampled | None = None
    weak: bool = False
    #: The one option most likely to help, as in "--depth 5".
    advice: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> list[str]:
        lines = [f"Strength: {self._score()}.{self._survivors()}"]
        if self.untested:
            lines.append("Premises that no program in this search was seen to need:")
            lines += [f"  {short_path(each.file)}:{each.line}  {each.rule}" for each in self.untested[:_MOST_PREMISES]]
            more = len(self.untested) - _MOST_PREMISES
            lines += [f"  and {more} more, which --json lists"] if more > 0 else []
        if outside := self.examples_outside:
            lines.append(f"Outside the bounds: {counted(len(outside), 'example')}, such as {min(outside, key=len)}.")
        if self.sampled:
            runs, admitted = self.sampled.runs, self.sampled.admitted
            lines.append(f"Sampled: {runs:,} programs by guided search, {admitted:,} of them well typed.")
        return lines

    def _score(self) -> str:
        if not self.planted:
            return "unknown, as the checker has no place where a bug could be planted"
        by_sampling = f", {self.killed_by_sampling} of them only by sampling" if self.killed_by_sampling else ""
        undecided = any(each.witness is None and each.effect is Effect.ACCEPTS_MORE for each in self.survivors)
        killed = f"at least {self.killed}" if undecided else self.killed
        return f"this search catches {killed} of {counted(self.planted, 'planted bug')}{by_sampling}"

    def _survivors(self) -> str:
        open_cases = [each.effect for each in self.survivors if each.witness is None]
        counts = {
            "out of its reach": len(self.survivors) - len(open_cases),
            "accepting more, perhaps harmlessly": open_cases.count(Effect.ACCEPTS_MORE),
            "only rejecting more": open_cases.count(Effect.REJECTS_MORE),
            "never seen to differ": open_cases.count(Effect.NO_DIFFERENCE),
        }
        parts = [f"{count} {words}" for words, count in counts.items() if count]
        return f" Survivors: {'; '.join(parts)}." if parts else ""
