"""The text of an adapter for an existing checker, with each guess marked."""

from __future__ import annotations

import ast
import builtins
import contextlib
import re
import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tcverify.drafting.entries import CHECKER, EVALUATOR, IS_VALUE, STEP, Entry, code_of, entries_for
from tcverify.drafting.families import Families
from tcverify.drafting.guessing import GrammarGuesser, Guessed
from tcverify.drafting.project import Project, nodes_in
from tcverify.drafting.python_ast import python_grammar
from tcverify.drafting.rehearsal import Record, rehearse
from tcverify.errors import InternalError, Stopped, UsageError
from tcverify.runtime.pool import stream
from tcverify.runtime.workers import Task

_IMPORT_SECONDS, _REHEARSAL_SECONDS = 30.0, 10.0
_MOST_ENTRIES = 8
_NEEDS = {
    r"\bast\.": "import ast",
    r"\bcollections\.": "import collections",
    r"\bLiteral\[": "from typing import Literal",
}


class Draft(NamedTuple):
    text: str
    #: What was found and how it did, one line each.
    summary: list[str]
    can_be_checked: bool


def draft_adapter(target: str, path: Path) -> Draft:
    """`target` is a file, a folder or a dotted name, and `path` is where the adapter will be."""
    project = Project(target, _IMPORT_SECONDS)
    if any(path.stem == module.__name__.partition(".")[0] for module in project.modules):
        raise UsageError(f"the adapter would hide the module {path.stem}, which it imports; choose another name")
    checkers = entries_for(CHECKER, project)[:_MOST_ENTRIES]
    if not checkers:
        names = "typecheck, type_of, infer or check"
        raise UsageError(f"{target} has no function or method with a name like {names}; name the checker's own file")
    return _Drafter(project, path.resolve(), checkers, target).draft()


class _Drafter:
    def __init__(self, project: Project, path: Path, checkers: list[Entry], target: str) -> None:
        self._project, self._path, self._checkers, self._target = project, path, checkers, target
        self._evaluators, self._tests = (entries_for(role, project)[:_MOST_ENTRIES] for role in (EVALUATOR, IS_VALUE))
        self._takes_steps = bool(self._tests and not self._evaluators)
        if self._takes_steps:
            self._evaluators = entries_for(STEP, project)[:_MOST_ENTRIES]
        self._checking = [node for entry in checkers for node in code_of(entry, project)]
        self._running = [node for entry in self._evaluators for node in code_of(entry, project)]
        self._grammar = Guessed("", "")

    def _grammars(self) -> Iterator[Guessed]:
        project = self._project
        uses_ast = any(held is ast or held is ast.Constant for _, _, held in project.members())
        is_own = any(cls.__name__ in ("Constant", "BinOp") for cls in project.classes())
        if uses_ast and not is_own and (grammar := python_grammar(self._checking)):
            yield grammar
            return
        recursive = {getattr(entry.function, "__name__", "") for entry in (*self._checkers, *self._evaluators)}
        families = Families(project, self._checking, self._running)
        guesser = GrammarGuesser(project, families, self._checking, recursive | {"visit", "accept"})
        yield from guesser.guesses(next((each for each in self._checkers if not _takes_text(each)), self._checkers[0]))

    def _choose(self) -> tuple[Record | None, Record | None]:
        """Settle on the first grammar whose programs both functions take, or failing that on the most promising."""
        tried = []
        for grammar in self._grammars():
            self._grammar = grammar
            checker, evaluator = self._rehearsed()
            works = [bool(each and each.is_convincing) for each in (checker, evaluator)]
            tried.append((works, grammar, checker, evaluator))
            if works[0] and (works[1] or not self._evaluators):
                break
        if not tried:
            advice = "Run `tcverify new NAME`, and describe its programs with a Grammar"
            raise UsageError(f"found no classes for the syntax that {self._checkers[0].calls[0]} takes. {advice}")
        _, self._grammar, checker, evaluator = max(tried, key=lambda each: each[0])
        return checker, evaluator

    def draft(self) -> Draft:
        checker, evaluator = self._choose()
        check = checker.call if checker else self._checkers[0].calls[0]
        run = evaluator.call if evaluator else self._evaluators[0].calls[0] if self._evaluators else None
        body = _function("check_program", check, "this is the checker, as it starts on a whole program")
        if checker and 0 < checker.falsy < checker.returned and not checker.raised:
            rejection = "if result is None or result is False:  # GUESS: this is how it rejects\n        raise IllTyped"
            body = body.replace(f"return {check}", f"result = {check}\n    {rejection}\n    return result")
        keywords = ["typecheck=check_program,"]
        if run:
            body += _function("run_program", run, "this is one step" if self._takes_steps else "this is the evaluator")
            keywords += self._semantics()
        elif "ast.Constant" in self._grammar.definition:
            whole = "ast.Module" in self._grammar.definition
            run = "exec(ast.unparse(program), {})" if whole else "eval(ast.unparse(program), {})"
            body += _function("run_program", run, "there is no evaluator, so Python runs the program")
            keywords += [
                "evaluate=run_program,",
                "allowed=(ZeroDivisionError, IndexError),  # GUESS: types allow these",
            ]
        else:
            keywords.append("# evaluate=...,  # GUESS: none was found. Without one, this can be diffed but not checked")
        keywords += self._rejects(checker, "IllTyped" in body)
        keywords += ["show=str,"] if self._grammar.has_text else []
        summary = [f"checker    {check}", f"evaluator  {run or 'none was found'}"]
        if checker:
            accepted = checker.returned - checker.falsy or checker.returned
            summary.append(f"trial      it accepts {accepted} of {checker.tried} small programs")
        else:
            summary.append("trial      it accepts no small program, so some guess is wrong")
        if checker and self._evaluators and not (evaluator and evaluator.is_convincing):
            summary[-1] += ", and the evaluator fails on many of those: check how it is called"
        if self._grammar.left_out:
            summary.append(f"left out   {', '.join(self._grammar.left_out)}")
        return Draft(self._text(body, keywords), summary, run is not None)

    def _rehearsed(self) -> list[Record | None]:
        """A stage that hangs or fails leaves the likeliest call in place."""
        stages = [[self._calls(entry) for entry in entries] for entries in (self._checkers, self._evaluators)]
        every_call = " ".join(call for entries in stages for calls in entries for call in calls)
        setup = self._text("", ["typecheck=id,"], every_call)
        task = Task(partial(rehearse, setup, str(self._path), stages), patience=(_REHEARSAL_SECONDS,) * 2)
        records: list[Record | None] = []
        with contextlib.suppress(Stopped, InternalError, UsageError):
            for record in stream(task):
                records.append(record if isinstance(record, Record) and record.call else None)
        return [*records, None, None][:2]

    def _calls(self, entry: Entry) -> list[str]:
        subjects = self._grammar.subjects if entry.parameter else ["program"]
        return [re.sub(r"(?<=[( ])program(?=[,)])", each, call) for each in subjects for call in entry.calls]

    def _semantics(self) -> list[str]:
        lines = ["step=run_program," if self._takes_steps else "evaluate=run_program,"]
        if self._tests:
            lines.append(f"is_value=lambda program: {self._tests[0].calls[0]},  # GUESS: any other result is stuck")
        if any(map(_divides, nodes_in(self._project.sources.values()))):
            lines.append("allowed=ZeroDivisionError,  # GUESS: the types never promised to prevent this")
        else:
            lines.append("# allowed=(...),  # the run-time errors that the types never promised to prevent")
        if not self._takes_steps:
            lines.append("# has_type=lambda value, type_: ...,  # Python computes True + 1, so this finds more")
        return lines

    def _rejects(self, checker: Record | None, has_our_own: bool) -> list[str]:
        """What its source raises, and what it was seen to."""
        raises = [node.exc for node in nodes_in(self._checking) if isinstance(node, ast.Raise) and node.exc]
        names = [ast.unparse(getattr(each, "func", each)).rpartition(".")[2] for each in raises]
        names = [name for name in names if name != "NotImplementedError"]
        names += [name for _, name in checker.raised if name != "NotImplementedError"] if checker else []
        names += ["KeyError"] if checker and ("builtins", "KeyError") in checker.slips else []
        held = {name: value for _, name, value in reversed(list(self._project.members()))}
        meant = [held.get(name, getattr(builtins, name, None)) for name in dict.fromkeys(names)]
        classes = [cls for cls in meant if isinstance(cls, type) and issubclass(cls, BaseException)]
        classes = [cls for cls in classes if not any(cls is not other and issubclass(cls, other) for other in classes)]
        if not classes:
            return []
        spelt = [*map(self._project.spell, classes), *(["IllTyped"] if has_our_own else [])]
        note = "these mean ill typed, and any other exception is a finding"
        note = (
            "it raises plain Exception, so its own crashes will pass for rejections" if Exception in classes else note
        )
        return [f"rejects=({', '.join(spelt)}{',' if len(spelt) == 1 else ''}),  # GUESS: {note}"]

    def _text(self, functions: str, keywords: list[str], also_used: str = "") -> str:
        grammar = self._grammar
        unsearched = f"these are not syntax, so they are in no program: {', '.join(grammar.left_out)}"
        doubts = "".join(map(_comment, [*grammar.doubts, unsearched] if grammar.left_out else grammar.doubts))
        lines = [f"grammar={grammar.expression},", *keywords]
        if grammar.domains:
            lines += ["domains={", *(f"    {line}" for line in grammar.domains), "},"]
        arguments = textwrap.indent("\n".join(lines), "    ")
        definition = f"{doubts}{grammar.definition}\n\n\n" if grammar.definition else ""
        body = f"{definition}{functions}{'' if definition else doubts}language = Language(\n{arguments}\n)\n"
        code = re.sub(r"(^|  )# .*", "", body + also_used, flags=re.M)
        standard, path, own = self._project.imports(self._path, code)
        standard += [line for pattern, line in _NEEDS.items() if re.search(pattern, code)]
        ours = [
            name for name in ("Grammar", "IllTyped", "Items", "Language") if re.search(rf"(?<![.\w]){name}\b", code)
        ]
        standard.sort(key=lambda line: (line.startswith("from"), line))
        name = "".join(c for c in self._target.replace("\\", "/") if c.isprintable() and c != '"')
        heading = f'"""An adapter for {name}, drafted by tcverify. Read each GUESS: a wrong one can hide bugs."""'
        groups = [[heading], standard, [f"from tcverify import {', '.join(ours)}"], path, own]
        return "\n\n".join("\n".join(group) for group in groups if group) + f"\n\n\n{body}"


def _divides(node: ast.AST) -> bool:
    return isinstance(node, ast.Div | ast.FloorDiv) or getattr(node, "attr", "") in ("floordiv", "truediv")


def _takes_text(entry: Entry) -> bool:
    parameter = entry.parameter
    return bool(
        parameter and (parameter.annotation in (str, "str") or re.fullmatch("source|src|text|code", parameter.name))
    )


def _function(name: str, call: str, guess: str) -> str:
    return f"def {name}(program):\n    # GUESS: {guess}.\n    return {call}\n\n\n"


def _comment(doubt: str) -> str:
    return textwrap.fill(f"GUESS: {doubt}.", 118, initial_indent="# ", subsequent_indent="# ") + "\n"
