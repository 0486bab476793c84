"""`cover`: a smallest well-typed program for each constructor, branch and `sometimes` label.

It is one search with a goal for each. A branch is a `sometimes` in an edited copy of the user's source.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tcverify.adequacy.branches import Branch, Branches
from tcverify.adequacy.editing import Code, Definition, own_nodes, with_edits
from tcverify.adequacy.listing import Coverage, CoverResult, Listing, Part, Status
from tcverify.model.definition import Language, Stuck
from tcverify.model.hints import sometimes
from tcverify.model.outcomes import GOES_WRONG
from tcverify.model.printing import to_sexpr
from tcverify.model.source import source_of
from tcverify.model.syntax import Syntax, size_of
from tcverify.report.caveats import why_inconclusive
from tcverify.search.answer import Answer, Witness
from tcverify.search.inquiry import search
from tcverify.search.options import LanguageLike, Options
from tcverify.search.question import Contains, Job, Reaches, Tag
from tcverify.search.registry import EXAMPLES
from tcverify.soundness.claims import soundness_question
from tcverify.soundness.counterexamples import conclude_check


@dataclass
class _Target:
    kind: Part
    name: str
    file: str | None
    line: int | None
    tag: Tag
    #: The function that it is in.
    definition: Definition | None = None
    #: Its status if nothing reaches it.
    otherwise: Status = Status.UNREACHED


def cover(given: LanguageLike, options: Options) -> CoverResult:
    options.require_whole_programs("cover")
    language, name = options.load(given)
    syntax = options.syntax(language)
    question = soundness_question(language, syntax, options.fuel_for(language))
    code = Code(question)
    branches = Branches(code)
    targets = [*_constructors(syntax), *(_branch(each, language) for each in branches.all), *_labels(code)]
    tags = list(dict.fromkeys(target.tag for target in targets))
    goals = (GOES_WRONG, *(frozenset({tag}) for tag in tags))
    job = replace(options.job(language, replace(question, goals=goals)), minimal_at_any_depth=False)
    job = with_edits(job, branches.edits)
    answer = search(job, options.plan())
    witnesses = {tags[goal - 1]: answer.witnesses.pop(goal) for goal in list(answer.witnesses) if goal}
    if answer.witnesses and options.depth is None and options.size is None and job.bounds.depth is not None:
        answer.witnesses[0] = replace(answer.witnesses[0], minimal=False)  # a smaller one may be deeper
    result = conclude_check(language, name, job, answer, options)
    result.notes += [f"the branches of `{each}` cannot be seen, and are not listed" for each in language.commands]

    entered = {each for each, entry in branches.entries.items() if Reaches(entry.label) in witnesses}
    used = code.with_callees(entered)
    missing = answer.covered.missing if answer.covered else frozenset()
    targets += [_label(tag, None, None) for tag in sorted(missing - set(tags), key=str) if isinstance(tag, Reaches)]
    # A function that is never entered is one gap, whatever branches it has.
    targets = [
        target
        for target in targets
        if target.definition in (None, *(entered if target.kind is Part.BRANCH else used))
        or (target.kind is Part.SOMETIMES and target.tag in missing)
    ]
    _excuse_refusals([target for target in targets if target.tag not in witnesses], branches, job)
    finished = why_inconclusive(job, answer) is None or _all_rejected(answer)
    finished &= answer.engine != EXAMPLES  # an example that goes wrong may reach what no program in the bounds does
    rows = [_row(target, witnesses.get(target.tag), finished, syntax) for target in targets]
    functions = [_listing(each) for each in code.definitions if each in used]
    return CoverResult.extending(result, "cover", coverage=rows, functions=functions)


def _excuse_refusals(unreached: list[_Target], branches: Branches, job: Job) -> None:
    """A `return None` or `return False` that a rejected program reaches is a way of rejecting it."""
    refusals: dict[Tag, Branch] = {Reaches(branch.label): branch for branch in branches.all if branch.says_no}
    if suspects := [target for target in unreached if target.tag in refusals]:
        met = branches.met_by_the_premise(job)
        for target in suspects:
            target.otherwise = Status.REJECTS if refusals[target.tag] in met else target.otherwise


def _row(target: _Target, witness: Witness | None, finished: bool, syntax: Syntax) -> Coverage:
    place = target.file, target.line, target.name, target.kind
    if witness is None:
        return Coverage(*place, target.otherwise if finished or target.otherwise is Status.REJECTS else Status.UNKNOWN)
    program, goes_wrong = to_sexpr(witness.tree, syntax.start), witness.label in GOES_WRONG
    return Coverage(*place, Status.REACHED, program, size_of(witness.tree), witness.minimal, goes_wrong)


def _all_rejected(answer: Answer) -> bool:
    return answer.complete and answer.covered is not None and not (answer.covered.admitted or answer.covered.undecided)


def _constructors(syntax: Syntax) -> Iterator[_Target]:
    for rule in {Contains.of(rule): rule for rule in syntax.constructors}.values():
        try:
            file = inspect.getsourcefile(rule.make)
            lines, first = inspect.getsourcelines(rule.make)
            line = first + next((n for n, text in enumerate(lines) if not text.lstrip().startswith("@")), 0)
        except (OSError, TypeError, SyntaxError):
            file, line = None, None
        yield _Target(Part.CONSTRUCTOR, rule.name, file, line, Contains.of(rule))


def _branch(branch: Branch, language: Language) -> _Target:
    definition, raises, otherwise = branch.definition, branch.raises, Status.UNREACHED
    if raises is not None and issubclass(raises, language.rejects) and not issubclass(raises, Stuck):
        otherwise = Status.REJECTS
    elif (raises is not None and not issubclass(raises, language.allowed)) or (
        branch.says_no and definition.node.name == getattr(language.step, "__name__", None)
    ):
        otherwise = Status.NEVER_FAILS
    kind, name = (
        (Part.BRANCH, f"{definition.name}: {branch.words}") if branch.words else (Part.FUNCTION, definition.name)
    )
    line = branch.line if branch.words else definition.node.lineno
    return _Target(kind, name, definition.file, line, Reaches(branch.label), definition, otherwise)


def _labels(code: Code) -> Iterator[_Target]:
    """The labels that are written out. Those that are computed show up in the search."""
    for definition in code.definitions:
        for node in own_nodes(definition.node):
            if isinstance(node, ast.Call) and definition.resolve(node.func) is sometimes:
                for label in [*node.args[1:], *(each.value for each in node.keywords if each.arg == "label")]:
                    if isinstance(label, ast.Constant):
                        yield _label(Reaches(str(label.value)), definition, node.lineno)


def _label(tag: Reaches, definition: Definition | None, line: int | None) -> _Target:
    file = definition.file if definition else None
    return _Target(Part.SOMETIMES, tag.label, file, line, tag, definition)


def _listing(definition: Definition) -> Listing:
    node = definition.node
    lines = source_of(definition.file).split("\n")[node.lineno - 1 : node.end_lineno]
    return Listing(definition.file, node.lineno, definition.name, lines)
