"""What there is to say about a language of source files, and about a checker for it. See docs/production.md."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from tcverify.checkers.templating import REST
from tcverify.errors import UsageError
from tcverify.external.command import FILE, TEXT, Command
from tcverify.model.grammar import Grammar

if TYPE_CHECKING:
    from tcverify.checkers.batch_runs import Judgement

_WORD = re.compile(r"\w+")


def _one_after_another(definitions: Sequence[str], body: str) -> list[str]:
    return ["\n".join([*definitions, body]) + "\n"]


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceLanguage:
    """How to write, run and question the programs of a language. Any number of checkers may share one."""

    #: Of one statement, whose constructors return text. `new` is the nonterminal of a variable that the statement
    #: introduces, and `old` that of an earlier one. Both list the same names.
    grammar: Grammar
    suffix: str
    #: One program of a batch, with `$name` and `$rest`.
    wrapper: str
    #: Statements that every checker must reject.
    planted: str
    #: A statement that makes a checker print the type of `$path`.
    reveal: str
    #: The names of the variables -> a statement that shows them to the runner.
    observe: Callable[[Sequence[str]], str]
    #: Stays up, and answers a program with `stuck TEXT`, `allowed TEXT`, or `ok` and a JSON list of what it was shown:
    #: `[path, value, identity]` for each variable and for what can be reached from it. The identity is a number for
    #: each object that can change, and otherwise 0.
    runner: Command
    #: A revealed type and a value -> statements on `$path` that may go wrong on that value, the plainest first.
    uses: Callable[[str, str], Sequence[str]]
    #: Runs a whole file. It rejects one that goes wrong.
    execute: Command
    #: By name. A file has those that it mentions, in this order.
    prelude: Mapping[str, str] = field(default_factory=dict)
    #: Definitions and statements -> files that run the statements. The first that is confirmed is reported.
    layouts: Callable[[Sequence[str], str], Sequence[str]] = _one_after_another
    #: What an empty block must hold.
    filler: str = ""
    #: A regular expression for a revealed type that turns checking off. A program that has one is dropped.
    gradual: str | None = None
    #: The names of the constructors that are never part of a cause.
    plain: Sequence[str] = ()
    #: Bundled names or files: the checkers that are asked whether they too accept a finding.
    checkers: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.grammar, Grammar):
            raise UsageError(f"SourceLanguage: grammar must be a Grammar, not {self.grammar!r}")
        for name, hole in (("wrapper", REST), ("wrapper", "$name"), ("reveal", "$path")):
            if hole not in str(getattr(self, name)):
                raise UsageError(f"SourceLanguage: {name} must hold {hole}")
        if not isinstance(self.runner, Command) or self.runner.takes_a_file or self.runner.input != TEXT:
            raise UsageError(f'SourceLanguage: runner must be a Command that reads lines, with input="{TEXT}"')
        if not isinstance(self.execute, Command) or not self.execute.takes_a_file:
            raise UsageError(f"SourceLanguage: execute must be a Command with {FILE} among its words")
        _require_pattern("SourceLanguage: gradual", self.gradual)

    def needs(self, text: str) -> list[str]:
        """The names of the definitions that the text needs, in the prelude's order."""
        needed = set[str]().union(*(self._needs[word] for word in self._needs.keys() & _WORD.findall(text)))
        return [name for name in self.prelude if name in needed]

    def files(self, statements: str) -> Sequence[str]:
        """The forms of a file that stands alone."""
        return self.layouts([self.prelude[name] for name in self.needs(statements)], statements)

    @cached_property
    def _needs(self) -> dict[str, set[str]]:
        needs = {}
        for name in self.prelude:
            found = [name]
            for each in found:
                found += self.prelude.keys() & set(_WORD.findall(self.prelude[each])).difference(found)
            needs[name] = set(found)
        return needs


@dataclass(frozen=True, eq=False)
class BatchChecker:
    """A program that checks source files. `dataclasses.replace` points one at another build, or gives it other flags.

    It is run as `command`, `subcommand`, `arguments`, `plumbing` and the files' names, in a folder of its own.
    """

    source: SourceLanguage
    command: Sequence[str]
    _: KW_ONLY
    #: Regular expressions for a line of output. Both have the group `line`, and `revealed` has `type` too.
    error: str
    revealed: str
    #: The words that make it check files, if it does other things too.
    subcommand: Sequence[str] = ()
    #: The flags that decide what it accepts, and those that only shape its output.
    arguments: Sequence[str] = ()
    plumbing: Sequence[str] = ()
    #: False if it finds the files by itself, as the settings tell it to.
    takes_files: bool = True
    #: Files to put beside the programs, by name, so that it looks for its settings nowhere else.
    settings: Mapping[str, str] = field(default_factory=dict)
    #: Regular expressions: for what is left out of a revealed type, such as line numbers; for the output of a crash.
    noise: str | None = None
    crash: str = r"INTERNAL ERROR|[Ii]nternal error|panicked|^Traceback \(most recent call last\)"
    #: By default, that of the command's first word.
    name: str = ""
    #: The shell command that installs it.
    install: str = ""
    #: Bundled names or files: faster checkers. The search starts from the findings of the first that is installed.
    scouts: Sequence[str] = ()
    about: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.source, SourceLanguage):
            raise UsageError(f"BatchChecker: source must be a SourceLanguage, not {self.source!r}")
        for name in ("command", "subcommand", "arguments", "plumbing", "scouts"):
            words = getattr(self, name)
            if not isinstance(words, list | tuple) or not all(isinstance(word, str | os.PathLike) for word in words):
                raise UsageError(f"BatchChecker: {name} must be a list of words, not {words!r}")
            object.__setattr__(self, name, tuple(map(os.fsdecode, words)))
        if not self.command or not self.command[0]:
            raise UsageError('BatchChecker: command must name a program, as in ["mypy"]')
        for name, groups in (("error", ["line"]), ("revealed", ["line", "type"]), ("noise", []), ("crash", [])):
            _require_pattern(f"BatchChecker: {name}", getattr(self, name), groups)
        object.__setattr__(self, "name", self.name or os.path.basename(self.command[0]))

    def check(self, programs: Sequence[str], reveal: Sequence[str] = ()) -> list[Judgement]:
        """Check many programs in one run. Each is statements, which may use the prelude.

        A judgement has `accepted`, `errors`, `crash`, and `types`: those of the expressions in `reveal`, at the end.
        """
        from tcverify.checkers.batch_runs import judge_all

        return judge_all(self, programs, reveal)


def _require_pattern(name: str, pattern: object, groups: Sequence[str] = ()) -> None:
    if pattern is None and not groups:
        return
    if not isinstance(pattern, str):
        raise UsageError(f"{name} must be a regular expression in a string, not {pattern!r}")
    try:
        named = re.compile(pattern).groupindex
    except re.error as error:
        raise UsageError(f"{name} is not a regular expression: {error}") from None
    if missing := [group for group in groups if group not in named]:
        raise UsageError(f"{name} needs a group (?P<{missing[0]}>...)")
