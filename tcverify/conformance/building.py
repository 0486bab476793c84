"""From a reference to a suite: one worker chooses the programs, and a fresh one answers them."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar, cast

from tcverify.conformance.answering import Answerer
from tcverify.conformance.blueprint import draw
from tcverify.conformance.cases import DEFAULT_MOST, Case, Suite, name_of
from tcverify.conformance.catching import Catch, Catcher, bugs_for
from tcverify.conformance.error_kinds import imitate
from tcverify.conformance.gathering import Gatherer
from tcverify.conformance.selecting import Candidate
from tcverify.conformance.type_forms import Spelling, tabulate
from tcverify.conformance.watching import question_for
from tcverify.equivalence.students import entry_names, namespace_of
from tcverify.errors import UsageError
from tcverify.external.command import Command
from tcverify.model.definition import Language
from tcverify.model.examples import read_examples
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Syntax, Tree, constructors_in, size_of, sorts_below
from tcverify.runtime.loading import BUNDLE
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Ended, Task
from tcverify.search.question import Bounds, Job

T = TypeVar("T")

#: The work of choosing programs, as `Bench.work` counts: for each way of having one constructor in another, and at
#: most. Then the runs with planted bugs, for each unit of that.
_WORK_PER_NESTING, _LEAST_WORK, _MOST_WORK, _RUNS_PER_WORK = 24_000, 150_000, 2_400_000, 0.008
#: A command that is started for each program gets no more runs than this.
_RUNS_OF_A_PROCESS_EACH = 300
_LARGEST = 60
_TROUBLES: dict[Label, str] = {Fault.CHECKER_CRASH: "crashes on", Ending.UNDECIDED: "runs out of fuel on"}


class _Choice(NamedTuple):
    program: str
    rule: str
    uses: tuple[str, ...]
    #: How many planted bugs it was chosen to show.
    bugs: int


class _Choices(NamedTuple):
    #: The worthiest first.
    programs: list[_Choice]
    planted: int
    warnings: list[str]


def build_suite(
    language: Language,
    syntax: Syntax,
    fuel: int,
    most: int = DEFAULT_MOST,
    effort: float = 1.0,
    timeout: float | None = None,
    seed: int = 0,
) -> Suite:
    """The grammar's limits are lifted. `timeout` is for each worker, and can only raise `Stopped`: it has no say in
    what the suite holds."""
    syntax = _unlimited(syntax)
    choices = _in_a_worker(partial(_choose, language, syntax, fuel, most, effort, seed), timeout)
    return _in_a_worker(partial(_answer, language, syntax, fuel, choices), timeout)


def _takes_files(language: Language) -> bool:
    return isinstance(language.typecheck, Command) and language.typecheck.takes_a_file


def _unlimited(syntax: Syntax) -> Syntax:
    """Without the constructors that no program can hold."""
    syntax = syntax.restricted(lambda rule: True)
    for rule in syntax.rules:
        rule.limit = None
    space = Space(syntax)
    syntax = syntax.restricted(lambda rule: space.rule_size(rule) < UNBOUNDED)
    syntax.limits = {}
    return syntax


def _in_a_worker(function: Callable[[], T], timeout: float | None) -> T:
    """One whose strings hash alike on every run, unless the language cannot be sent to it."""
    task = Task(lambda: [[function()]], patience=(timeout, None), fixed_hashes=True)
    with Pool[None]() as pool:
        try:
            pool.submit(None, task)
        except UsageError:
            pool.submit(None, Task(task.produce, patience=task.patience))
        while True:
            for _, item in pool.listen():
                if isinstance(item, Ended):
                    assert item.error is not None
                    raise item.error
                return cast("list[T]", item)[0]


def _choose(language: Language, syntax: Syntax, fuel: int, most: int, effort: float, seed: int) -> _Choices:
    question = question_for(language, syntax, [None])
    job = Job(
        question,
        Bounds(None, _LARGEST, fuel),
        seed,
        examples=_examples(language, syntax),
        any_width=language.width is None,
    )
    nestings = len(syntax.constructors) * sum(len(rule.fields) for rule in syntax.constructors) / 2
    work = effort * min(max(_WORK_PER_NESTING * nestings, _LEAST_WORK), _MOST_WORK)
    is_slow = _takes_files(language)
    plantings = [] if question.commands else bugs_for(job)
    gatherer = Gatherer(language, job, work, int(effort * _RUNS_OF_A_PROCESS_EACH) if is_slow else UNBOUNDED)
    candidates = gatherer.gather()
    ranked = {candidate.tree: rule for candidate, rule in candidates.items()}
    warnings = [
        f"the reference {words} {to_sexpr(gatherer.watcher.firsts[label], syntax.start)}; such programs are left out"
        for label, words in _TROUBLES.items()
        if label in gatherer.watcher.firsts
    ]
    if is_slow:
        warnings.append("a command that is run on a file is asked about few programs, so the suite is small and weak")
    caught = Catch(0, [], [])
    if plantings and ranked:
        caught = Catcher(job, plantings, language.same_type, gatherer.vary).catch([*ranked], _RUNS_PER_WORK * work)
    bugs, gathered = Counter(caught.witnesses), [*ranked]
    ranked |= gatherer.rules_tested_by([tree for tree in (*bugs, *caught.others) if tree not in ranked])
    terms = [rule for rule in syntax.constructors if gatherer.is_term(rule)]
    # Each rule and premise comes first, for a very small suite; and a further witness is worth less than most programs.
    essential = *gathered[: 2 * len(terms)], *bugs, *_independent_uses(candidates, terms)
    order = *essential, *gathered[: most // 2], *caught.others[: most // 6], *gathered, *ranked
    chosen = [tree for tree in dict.fromkeys(order) if tree in ranked][:most]
    if untested := _names(set(terms).difference(gatherer.accepted_rules)):
        warnings.append(f"no well-typed program was found with {', '.join(untested)}; give Language(examples=[...])")
    programs, parts = [], _parts_of_rules(syntax, set(terms))
    for tree in chosen:
        present = constructors_in(tree)
        rule = name_of(next((each for each in parts.get(ranked[tree], ()) if each in present), ranked[tree]))
        used = _names(present.intersection(terms).difference(parts))
        programs.append(_Choice(to_sexpr(tree, syntax.start), rule, tuple(n for n in used if n != rule), bugs[tree]))
    return _Choices(programs, caught.planted, warnings)


def _independent_uses(candidates: Iterable[Candidate], terms: list[Rule]) -> Iterator[Tree]:
    """For each rule, the least accepted program that does without each other rule.

    A checker whose `nil` is wrong can then still show that its `cons` is right, on a parameter.
    """
    accepted = sorted((each for each in candidates if each.accepted), key=lambda each: each.cost)
    programs = [(each.tree, constructors_in(each.tree)) for each in accepted]
    for rule in terms:
        uses = [(tree, present) for tree, present in programs if rule in present]
        for other in terms:
            yield from islice((tree for tree, present in uses if other not in present), 1)


def _parts_of_rules(syntax: Syntax, terms: set[Rule]) -> dict[Rule, list[Rule]]:
    """The constructors that have no typing rule of their own, each with the terms that hold it.

    One is the only choice in its place, and either holds no term, as a parameter does, or belongs to one kind of
    expression, as the arm of a match does.
    """
    lone = {sort.rules[0] for sort in syntax.sorts if len(sort.rules) == 1 and sort.rules[0] in terms}
    parts = {}
    for part in lone.difference(syntax.start.rules):
        holders = [rule for rule in syntax.constructors if rule in terms and part in _held_by(rule)]
        below = {rule for field in part.fields for sort in sorts_below(field) for rule in sort.rules}
        if holders and (below.isdisjoint(terms) or (len(holders) == 1 and holders[0] not in lone)):
            parts[part] = holders
    return parts


def _held_by(rule: Rule) -> set[Rule]:
    """The rules of its fields, and of the items of those that are lists."""
    sorts = [*rule.fields, *(sort.items[1] for sort in rule.fields if sort.items)]
    return {each for sort in sorts for each in sort.rules}


def _names(rules: set[Rule]) -> list[str]:
    return sorted(set(map(name_of, rules)))


def _examples(language: Language, syntax: Syntax) -> tuple[Tree, ...]:
    """Those that this part of the grammar has."""
    whole, trees = syntax.whole or syntax, []
    for tree in read_examples(language.examples, whole):
        try:
            trees.append(read_program(to_sexpr(tree, whole.start), syntax))
        except UsageError:
            continue
    return tuple(trees)


def _answer(language: Language, syntax: Syntax, fuel: int, choices: _Choices) -> Suite:
    read = {choice: read_program(choice.program, syntax) for choice in choices.programs}
    answerer, caught = Answerer(language, syntax, fuel), 0
    ask = answerer.case if _takes_files(language) else answerer.steady_case
    cases: dict[Tree, Case] = {}
    typed: list[tuple[Spelling, object] | None] = []
    rejections: list[tuple[BaseException, str | None]] = []
    for choice, tree in sorted(read.items(), key=lambda item: (size_of(item[1]), len(item[0].uses))):
        if case := ask(tree, choice.rule, choice.uses):
            cases[tree], caught = case, caught + choice.bugs
            typed.append(answerer.spelling and (answerer.spelling, answerer.answer))
            if isinstance(answerer.answer, BaseException) and case.error_kind:
                rejections.append((answerer.answer, case.error_kind))
    answerer.runner.meter.steps = UNBOUNDED
    blueprint = draw([*cases], namespace_of(language, syntax)) | {
        "functions": entry_names(language),
        "rejects": [cls.__name__ for cls in language.rejects],
        "error_kind": None if language.commands else imitate(rejections),
        "bundled": _bundled(syntax),
    }
    types = tabulate(answerer.scheme, typed, language.same_type)
    warnings = choices.warnings + _ambiguities([*cases.values()])
    return Suite(tuple(cases.values()), blueprint, types, fuel, choices.planted, caught, warnings)


def _bundled(syntax: Syntax) -> list[str]:
    """The bundled languages that a student may import the classes from, by their short names."""
    modules = {getattr(rule.make, "__module__", None) or "" for rule in syntax.constructors}
    return sorted(name.split(".")[2] for name in modules if name.startswith(f"{BUNDLE}.") and name in sys.modules)


def _ambiguities(cases: list[Case]) -> list[str]:
    by_text: dict[str, Case] = {}
    for case in cases:
        other = by_text.setdefault(case.text, case)
        if (other.accepted, other.type) != (case.accepted, case.type):
            return [f"show prints {other.program} and {case.program} alike, but their answers differ"]
    return []
