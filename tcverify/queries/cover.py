"""`cover`: a smallest well-typed program for each constructor, branch and `sometimes` label.

It is one search with a goal for each. A branch is a `sometimes` in an edited copy of the user's source.
"""

from __future__ import annotations

import ast
import inspect
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tcverify.engines.answer import Answer, Witness
from tcverify.engines.driver import search
from tcverify.engines.native.runner import Runner
from tcverify.engines.question import Job, mark_tag, rule_tag
from tcverify.engines.worker import WorkerLost, isolated
from tcverify.errors import InternalError
from tcverify.language.definition import Language, Stuck
from tcverify.language.hints import sometimes
from tcverify.language.printing import to_sexpr
from tcverify.language.source import source_of
from tcverify.language.syntax import Syntax, Tree, size_of
from tcverify.queries.branches import Branch, Branches
from tcverify.queries.caveats import why_inconclusive
from tcverify.queries.check import findings_of, replay_command
from tcverify.queries.editing import Code, Definition, own_nodes
from tcverify.queries.explanation import Explanation
from tcverify.queries.options import Options
from tcverify.queries.result import Result
from tcverify.queries.soundness import GOES_WRONG, soundness_question

REACHED, UNREACHED, UNKNOWN = "reached", "unreached", "unknown"
#: For a branch that no well-typed program is meant to reach, and none does.
REJECTS, NEVER_FAILS = "rejects", "never-fails"

_CONFIRM_SECONDS = 30.0
_PLACE = "file", "line", "name", "kind"


@dataclass
class _Target:
    kind: str
    name: str
    file: str | None
    line: int | None
    tag: str
    #: The function that it is in.
    definition: Definition | None = None
    #: Its status if nothing reaches it.
    otherwise: str = UNREACHED


def cover(given: Language | str | os.PathLike[str], options: Options) -> Result:
    language, name = options.load(given)
    syntax, fuel = options.syntax(language), options.fuel_for(language)
    question = soundness_question(language, syntax, fuel)
    code = Code([question.premise, question.conclusion, *(rule.make for rule in syntax.constructors)])
    branches = Branches(code)
    targets = [*_constructors(syntax), *(_branch(each, language) for each in branches.all), *_labels(code)]
    tags = list(dict.fromkeys(target.tag for target in targets))
    goals = (GOES_WRONG, *(frozenset({tag}) for tag in tags))
    job = replace(options.job(language, replace(question, goals=goals)), minimal_at_any_depth=False)
    with code.running(branches.edits):
        answer = search(job, options.plan())
        _confirm(job, answer)
    witnesses = {tags[goal - 1]: answer.witnesses.pop(goal) for goal in list(answer.witnesses) if goal}
    if answer.witnesses and options.depth is None and options.size is None and job.bounds.depth is not None:
        answer.witnesses[0] = replace(answer.witnesses[0], minimal=False)  # a smaller one may be deeper

    def explained(tree: Tree) -> Explanation:
        from tcverify.queries.explaining import explain

        return explain(language, syntax, tree, fuel, False)

    result = options.result("cover", name, job, answer, findings_of(answer, syntax, explained))
    result.claim, result.about = "no well-typed program goes wrong", language.about
    result.replay = replay_command(name, language, fuel)

    entered = {each for each, entry in branches.entries.items() if mark_tag(entry.label) in witnesses}
    used = code.with_callees(entered)
    missing = answer.covered.missing if answer.covered else frozenset()
    targets += [_label(tag, None, None) for tag in sorted(missing - set(tags)) if tag.startswith(mark_tag(""))]
    # A function that is never entered is one gap, whatever branches it has.
    targets = [
        target
        for target in targets
        if target.definition in (None, *(entered if target.kind == "branch" else used))
        or (target.kind == "sometimes" and target.tag in missing)
    ]
    _excuse_refusals([target for target in targets if target.tag not in witnesses], branches, job)
    finished = why_inconclusive(job, answer) is None or _all_rejected(answer)
    rows = [_row(target, witnesses.get(target.tag), finished, syntax) for target in targets]
    gaps = [{key: row[key] for key in _PLACE} for row in rows if row["status"] == UNREACHED]
    result.extra = {
        "unreached": gaps,
        "coverage": rows,
        "functions": [_listing(d) for d in code.definitions if d in used],
    }
    return result


def _excuse_refusals(unreached: list[_Target], branches: Branches, job: Job) -> None:
    """A `return None` or `return False` that a rejected program reaches is a way of rejecting it."""
    refusals = {mark_tag(branch.label): branch for branch in branches.all if branch.says_no}
    if suspects := [target for target in unreached if target.tag in refusals]:
        met = branches.met_by_the_premise(job)
        for target in suspects:
            target.otherwise = REJECTS if refusals[target.tag] in met else target.otherwise


def _row(target: _Target, witness: Witness | None, finished: bool, syntax: Syntax) -> dict[str, Any]:
    return {
        **{key: getattr(target, key) for key in _PLACE},
        "status": REACHED if witness else target.otherwise if finished or target.otherwise == REJECTS else UNKNOWN,
        "program": witness and to_sexpr(witness.tree, syntax.start),
        "size": witness and size_of(witness.tree),
        "minimal": witness and witness.minimal,
        "goes_wrong": witness and witness.label in GOES_WRONG,
    }


def _all_rejected(answer: Answer) -> bool:
    return answer.complete and answer.covered is not None and not (answer.covered.admitted or answer.covered.undecided)


def _constructors(syntax: Syntax) -> Iterator[_Target]:
    for rule in {rule_tag(rule): rule for rule in syntax.constructors}.values():
        try:
            file = inspect.getsourcefile(rule.make)
            lines, first = inspect.getsourcelines(rule.make)
            line = first + next((n for n, text in enumerate(lines) if not text.lstrip().startswith("@")), 0)
        except (OSError, TypeError, SyntaxError):
            file, line = None, None
        yield _Target("constructor", rule.name, file, line, rule_tag(rule))


def _branch(branch: Branch, language: Language) -> _Target:
    definition, raises, otherwise = branch.definition, branch.raises, UNREACHED
    if raises is not None and issubclass(raises, language.rejects) and not issubclass(raises, Stuck):
        otherwise = REJECTS
    elif (raises is not None and not issubclass(raises, language.allowed)) or (
        branch.says_no and definition.node.name == getattr(language.step, "__name__", None)
    ):
        otherwise = NEVER_FAILS
    kind, name = ("branch", f"{definition.name}: {branch.words}") if branch.words else ("function", definition.name)
    line = branch.line if branch.words else definition.node.lineno
    return _Target(kind, name, definition.file, line, mark_tag(branch.label), definition, otherwise)


def _labels(code: Code) -> Iterator[_Target]:
    """The labels that are written out. Those that are computed show up in the search."""
    for definition in code.definitions:
        for node in own_nodes(definition.node):
            if isinstance(node, ast.Call) and definition.resolve(node.func) is sometimes:
                for label in [*node.args[1:], *(each.value for each in node.keywords if each.arg == "label")]:
                    if isinstance(label, ast.Constant):
                        yield _label(mark_tag(str(label.value)), definition, node.lineno)


def _label(tag: str, definition: Definition | None, line: int | None) -> _Target:
    file = definition.file if definition else None
    return _Target("sometimes", tag.removeprefix(mark_tag("")), file, line, tag, definition)


def _confirm(job: Job, answer: Answer) -> None:
    """Replaying has shown that each witness ends as it should. Show too that it gets where it should."""

    def strays() -> list[int]:
        runner, goals = Runner(job.question, job.bounds.fuel), job.question.goals
        witnesses = [(goal, witness.tree) for goal, witness in answer.witnesses.items() if goal]
        return [goal for goal, tree in witnesses if goals[goal].isdisjoint(runner.run(tree).tags(tree))]

    try:
        wrong = isolated(strays, _CONFIRM_SECONDS)
    except (TimeoutError, WorkerLost):
        answer.witnesses = {goal: witness for goal, witness in answer.witnesses.items() if not goal}
        answer.complete, answer.stopped = False, "could not finish replaying its programs"
        return
    if wrong:
        program = to_sexpr(answer.witnesses[wrong[0]].tree, job.question.syntax.start)
        raise InternalError(f"on CPython, {program} does not reach the code that the search said it would")


def _listing(definition: Definition) -> dict[str, Any]:
    node = definition.node
    lines = source_of(definition.file).split("\n")[node.lineno - 1 : node.end_lineno]
    return {"file": definition.file, "line": node.lineno, "name": definition.name, "source": lines}
