"""Rubrics: what is graded, and what it is worth."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from tcverify.errors import UsageError
from tcverify.external.command import Command
from tcverify.files import decode, line_of
from tcverify.model.definition import require_bound
from tcverify.model.reading import nearest
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Syntax

VISIBILITIES = "visible", "hidden", "after_due_date", "after_published"
BY_ROW, BY_RULE = "rows", "rules"
_MOST_BYTES = 1 << 20
#: The keys that are keywords of `Command`, and the others that make sense only with one.
_OF_THE_COMMAND, _BESIDE_THE_COMMAND = ("input", "accepts", "rejects", "suffix", "seconds"), ("build", "starter")


@dataclass(frozen=True)
class Row:
    """One feature of the language. Its weight is earned if the checkers agree on all its programs."""

    name: str
    #: None is the whole grammar.
    constructors: tuple[str, ...] | None = None
    weight: float = 1
    visibility: str = VISIBILITIES[0]
    depth: int | None = None
    size: int | None = None

    def restrict(self, syntax: Syntax) -> Syntax:
        """The row's grammar. A nonterminal of which it names no constructor, such as the types, keeps them all."""
        if self.constructors is None:
            return syntax
        named = set()
        for word in self.constructors:
            plain = word.strip().strip("_").lower()
            rules = {rule for rule in syntax.constructors if rule.name == plain}
            if not rules:
                known = list(dict.fromkeys(rule.name for rule in syntax.constructors))
                problem = f"the reference has no constructor {word!r}.{nearest(plain, known)} It has {', '.join(known)}"
                raise UsageError(f"rubric row {self.name!r}: {problem}")
            named |= rules
        rivals = {rule for sort in syntax.sorts if not named.isdisjoint(sort.rules) for rule in sort.rules}
        part = syntax.restricted(lambda rule: rule in named or rule not in rivals)
        if Space(part).least_size(part.start) == UNBOUNDED:
            raise UsageError(f"rubric row {self.name!r}: no program is made of only these constructors; add a leaf")
        return part


@dataclass(frozen=True)
class Rubric:
    rows: tuple[Row, ...] = (Row("all"),)
    #: The fraction of its weight that a row earns if its search is inconclusive.
    inconclusive: float = 0
    #: Defaults for the options of these names.
    function: str | None = None
    file: str | None = None
    depth: int | None = None
    size: int | None = None
    fuel: int | None = None
    width: int | None = None
    scoring: str = BY_ROW
    #: Whether kinds of error are compared, if the reference has them.
    error_kinds: bool = True
    #: The most programs in the suite, and the most of one row's bounds that a command is asked about.
    suite: int | None = None
    programs: int | None = None
    #: For checkers in Python: further exceptions that reject, by name, with "None" or "False" for returning that;
    #: and the class of the empty context, for a checker that takes one.
    rejects: tuple[str, ...] = ()
    context: type | None = None
    #: For checkers that are programs. Both run in a submission's folder, after the files of `starter` are put there.
    command: Command | None = None
    build: tuple[str, ...] = ()
    starter: Path | None = None


def read_rubric(path: str) -> Rubric:
    try:
        file = Path(path).expanduser()
        return _rubric(tomllib.loads(_text(file)), file.absolute().parent)
    except OSError as error:
        problem = error.strerror or str(error)
    except RecursionError:
        problem = "it is nested too deeply"
    except tomllib.TOMLDecodeError as error:
        problem = f"it is not TOML: {error}"
    except (UsageError, ValueError) as error:
        problem = str(error)
    raise UsageError(f"cannot read the rubric {path}: {problem}")


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise UsageError(f"it is over the limit of {_MOST_BYTES:,} bytes")
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        raise UsageError(f"line {line_of(error)} is not UTF-8; save the file as UTF-8") from None


def _rubric(table: dict[str, Any], folder: Path) -> Rubric:
    if not table:
        raise UsageError("it is empty")
    keys = ["row", *(each.name for each in fields(Rubric) if each.name != "rows"), *_OF_THE_COMMAND]
    _require_keys(table, list(dict.fromkeys(keys)))
    listed = table.pop("row", None)
    if listed is not None and not (listed and isinstance(listed, list) and all(type(row) is dict for row in listed)):
        raise UsageError("each row must start with the line [[row]]")
    for name in ("depth", "size", "fuel", "width", "suite", "programs"):
        require_bound(name, table.get(name), least=0 if name in ("width", "suite") else 1)
    for name in ("function", "file", "starter"):
        if name in table and not (isinstance(table[name], str) and table[name]):
            raise UsageError(f"{name} must be a name in quotes, not {table[name]!r}")
    if not _is_number(share := table.get("inconclusive", 0)) or share > 1:
        raise UsageError(f"inconclusive must be the fraction of a row's weight to give, from 0 to 1, not {share!r}")
    if (scoring := table.get("scoring", BY_ROW)) not in (BY_ROW, BY_RULE):
        raise UsageError(f'scoring must be "{BY_ROW}" or "{BY_RULE}", not {scoring!r}')
    if scoring == BY_RULE and table.get("suite") == 0:
        raise UsageError("scoring by rule needs a suite, so suite cannot be 0")
    if not isinstance(table.get("error_kinds", True), bool):
        raise UsageError(f"error_kinds must be true or false, not {table['error_kinds']!r}")
    rubric = _for_programs(table, folder) if "command" in table else _for_python(table)
    if listed is None:
        return rubric
    rows = tuple(_row(row, number) for number, row in enumerate(listed, 1))
    names = [row.name for row in rows]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"two rows are called {repeated[0]!r}")
    return replace(rubric, rows=rows)


def _for_python(table: dict[str, Any]) -> Rubric:
    for key in table:
        if key in (*_OF_THE_COMMAND, *_BESIDE_THE_COMMAND) and key != "rejects":
            raise UsageError(f'{key} is for checkers that are programs; add a line such as command = ["./checker"]')
    given = table.pop("rejects", [])
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, list) and all(isinstance(name, str) and name.isidentifier() for name in names)):
        raise UsageError(f'rejects must be a list of names, as in ["TypeError", "None"], not {given!r}')
    context = table.pop("context", None)
    if context not in (None, {}, []):
        raise UsageError(f"context must be {{}} or [], whichever is the empty context, not {context!r}")
    return Rubric(**table, rejects=tuple(names), context=None if context is None else type(context))


def _for_programs(table: dict[str, Any], folder: Path) -> Rubric:
    for key in ("function", "context"):
        if key in table:
            raise UsageError(f"{key} is for checkers in Python, and this rubric has a command")
    keywords = {key: table.pop(key) for key in _OF_THE_COMMAND if key in table}
    command = Command(_words("command", table.pop("command")), folder=folder, **keywords)
    build = _words("build", table.pop("build")) if "build" in table else ()
    starter = folder / table.pop("starter") if "starter" in table else None
    if starter and not starter.is_dir():
        raise UsageError(f"starter must be a folder beside the rubric, and there is no {starter}")
    return Rubric(**table, command=command, build=build, starter=starter)


def _words(key: str, given: object) -> tuple[str, ...]:
    if not (isinstance(given, list) and given and all(isinstance(word, str) for word in given) and given[0]):
        raise UsageError(f'{key} must be a list of words, as in ["make", "all"], not {given!r}. No shell is used')
    return tuple(Command(given).words)


def _row(table: dict[str, Any], number: int) -> Row:
    try:
        own = [each.name for each in fields(Row)]
        if late := [each.name for each in fields(Rubric) if each.name in table and each.name not in own]:
            raise UsageError(f"{late[0]} is a key of the whole rubric, so it must come before the first [[row]]")
        _require_keys(table, own)
        if not isinstance(table.get("name"), str) or not table["name"].strip():
            raise UsageError('it needs a name, as in name = "functions"')
        if "constructors" in table:
            listed = table["constructors"]
            if not (listed and isinstance(listed, list) and all(isinstance(each, str) for each in listed)):
                raise UsageError(f'constructors must be a list of names, as in ["Var", "Lam"], not {listed!r}')
            table["constructors"] = tuple(listed)
        row = Row(**table)
        if not _is_number(row.weight):
            raise UsageError(f"weight must be a number of at least 0, not {row.weight!r}")
        if row.visibility not in VISIBILITIES:
            raise UsageError(f"visibility must be one of {', '.join(VISIBILITIES)}, not {row.visibility!r}")
        require_bound("depth", row.depth)
        require_bound("size", row.size)
    except UsageError as error:
        raise UsageError(f"row {number}: {error}") from None
    return row


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 1e9


def _require_keys(table: dict[str, Any], known: list[str]) -> None:
    for key in table:
        if key not in known:
            raise UsageError(f"there is no key {key!r}.{nearest(key.lower(), known)} The keys are {', '.join(known)}")
