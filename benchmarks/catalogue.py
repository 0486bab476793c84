"""The bugs of the public suites: where each is, and the programs known to expose it."""

from __future__ import annotations

import csv
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from tcverify import Language
from tcverify.model.grammar import compile_grammar
from tcverify.model.reading import read_program
from tcverify.model.syntax import Syntax, size_of

FOLDER = Path(__file__).resolve().parent / "suites"
#: Etna has two properties: "etna" is SinglePreserve and "etna-multi" is MultiPreserve.
SUITES = ("redex", "etna", "etna-multi")


@dataclass(frozen=True)
class Case:
    """One bug of a model or, with no bug, the unmodified model."""

    suite: str
    model: str
    bug: str | None = None
    witnesses: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.suite}/{self.model}/{self.bug or 'unmodified'}"

    @property
    def file(self) -> Path:
        return FOLDER / f"{self.suite.removesuffix('-multi')}_{self.model.replace('-', '_')}.py"

    @property
    def variant(self) -> str:
        if self.suite == "etna-multi":
            return f"{self.bug}_multi" if self.bug else "multi"
        if self.bug is None:
            return "language"
        return f"bug_{self.bug}" if self.suite == "redex" else self.bug

    @property
    def target(self) -> str:
        """What `tcverify check` takes."""
        return f"{self.file}:{self.variant}"

    @property
    def unmodified(self) -> Case:
        return Case(self.suite, self.model)

    def load(self) -> tuple[Language, Syntax]:
        if str(FOLDER) not in sys.path:
            sys.path.append(str(FOLDER))
        language = getattr(import_module(self.file.stem), self.variant)
        return language, compile_grammar(language.grammar, domains=language.domains)

    def listed_size(self) -> int:
        """The size of the smallest listed witness, counted as tcverify counts."""
        _, syntax = self.load()
        return min(size_of(read_program(witness, syntax)) for witness in self.witnesses)


def read_table(path: Path) -> list[dict[str, str]]:
    """The rows of a tab-separated file whose comments start with #."""
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t"))


def all_cases() -> list[Case]:
    """Each model of each suite, followed by its bugs."""
    witnesses: dict[tuple[str, str, str], list[str]] = {}
    for row in read_table(FOLDER / "witnesses.tsv"):
        witnesses.setdefault((row["suite"], row["model"], row["bug"]), []).append(row["program"])
    cases: list[Case] = []
    for suite in SUITES:
        for (source, model, bug), programs in witnesses.items():
            if source == suite.removesuffix("-multi"):
                cases += [Case(suite, model), Case(suite, model, bug, tuple(programs))]
    return list(dict.fromkeys(cases))
