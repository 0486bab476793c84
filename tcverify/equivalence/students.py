"""What a student hands in, made ready to be compared with a reference."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

from tcverify.equivalence.namespaces import Namespace
from tcverify.equivalence.translating import translator
from tcverify.errors import UsageError
from tcverify.external.command import Command, split_words
from tcverify.external.replies import Role
from tcverify.model.consulting import Consultant, Rejection
from tcverify.model.definition import IllTyped, Language
from tcverify.model.grammar import compile_grammar
from tcverify.model.reading import nearest
from tcverify.model.source import signature_of, source_of
from tcverify.model.syntax import Dialect, Rule, Syntax
from tcverify.runtime.loading import bundled_by_short_name, load_module, split_reference

StudentLike: TypeAlias = "Language | Command | Callable[..., object] | str | os.PathLike[str]"


@dataclass(frozen=True)
class Student:
    typecheck: Callable[..., object]
    rejects: tuple[type[BaseException], ...]
    #: The student's constructor for each of the reference's.
    constructors: dict[object, object]
    #: Turns a literal of the reference's, such as an enum's member, into the student's.
    literal: Callable[..., object] | None
    #: Turns a type of the student's into one of the reference's, if they are made of different classes.
    translate: Callable[..., object] | None
    #: The reference's source, which feedback must not quote.
    reference_files: frozenset[str]
    #: The source that the student's checker leads to.
    files: frozenset[str]
    #: None for a bare function.
    language: Language | None = None
    #: The kind of one of its rejections, if the reference has kinds.
    error_kind: Callable[[Any], object] | None = None

    def dialect(self, syntax: Syntax) -> Dialect:
        own = {rule: self.constructors[rule.make] for rule in syntax.constructors if rule.make in self.constructors}
        if self.literal:
            own |= {rule: self.literal(rule.make) for rule in syntax.rules if rule.kind == "atom"}
        return {rule: make for rule, make in own.items() if make is not rule.make}


def sides(
    student: StudentLike | None, reference: Any, command: Command | str | Sequence[str] | None, **keywords: Any
) -> tuple[StudentLike, Any]:
    """The student and the reference of `diff`, where a `command` and its `keywords` may take the student's place."""
    given = {name: value for name, value in keywords.items() if value is not None}
    if command is None:
        if given:
            raise UsageError(f"--{next(iter(given))} is for --command")
        if student is None or reference is None:
            raise UsageError("diff needs a STUDENT and a REFERENCE, or --command and a REFERENCE")
        return student, reference
    if (student is None) == (reference is None):
        raise UsageError("--command takes the place of STUDENT, so give it with a REFERENCE alone")
    reference = student if reference is None else reference
    if isinstance(command, Command):
        return replace(command, **given), reference
    return Command(split_words(command) if isinstance(command, str) else command, folder=os.curdir, **given), reference


def name_of_student(given: StudentLike) -> str | None:
    """For a report. A function or a `Language` has none."""
    if isinstance(given, Command):
        return str(given)
    return os.fspath(given) if isinstance(given, str | os.PathLike) else None


def namespace_of(language: Language, syntax: Syntax) -> Namespace:
    return Namespace([language.typecheck, *(rule.make for rule in syntax.constructors)])


def entry_names(reference: Language) -> list[str]:
    """What a student's checker is taken to be called, if nobody says."""
    own = getattr(reference.typecheck, "__name__", "")
    return list(dict.fromkeys(["language", *([own] if own.isidentifier() else []), "typecheck"]))


def load_student(
    given: StudentLike,
    reference: Language,
    syntax: Syntax,
    timeout: float | None = None,
    adapt: Callable[[Callable[..., object]], Callable[..., object]] = lambda typecheck: typecheck,
) -> Student:
    """`syntax` is the reference's whole grammar. It must have been read before the student's code is imported.

    `adapt` gives a checker in Python that has another interface the usual one.
    """
    ours = namespace_of(reference, syntax)
    modules: list[ModuleType] = []
    if isinstance(given, str | os.PathLike):
        before = ours.definitions()
        module, given = _load(os.fspath(given), reference, ours, timeout)
        modules, after = [module], ours.definitions()
        if changed := [name for name, held in before.items() if after.get(name) is not held]:
            raise UsageError(f"importing the student's file replaces {changed[0]}, which is part of the reference")
    if not isinstance(given, Language) and not callable(given):
        raise UsageError(f"the student must be a Language, a function, a bundled name or a path, not {given!r}")
    typecheck = given.typecheck if isinstance(given, Language) else given
    if isinstance(typecheck, Command):
        return _command_student(typecheck, given if isinstance(given, Language) else None, reference, ours)
    adapted = adapt(typecheck)
    _require_arguments(adapted, 1, (), "must take the program as its only argument")
    declared = _constructors_of(given, reference, syntax) if isinstance(given, Language) else []
    theirs = Namespace([typecheck, *modules, *declared])
    constructors = {rule.make: _counterpart(rule, declared, theirs) for rule in syntax.constructors}
    own_grammar = not isinstance(given, Language) or given.grammar is not reference.grammar
    return Student(
        adapted,
        given.rejects if isinstance(given, Language) else _rejects(reference, theirs),
        constructors,
        translator(ours, theirs) if own_grammar else None,
        translator(theirs, ours),
        frozenset(ours.files),
        frozenset(theirs.files),
        given if isinstance(given, Language) else None,
        (isinstance(given, Language) and given.error_kind) or _borrowed_error_kind(reference, ours, theirs),
    )


def _command_student(command: Command, language: Language | None, reference: Language, ours: Namespace) -> Student:
    """Its programs are built with the reference's classes, which only the reference's `show` is sure to know."""
    show = language.show if language and language.show and language.grammar is reference.grammar else reference.show
    checker = Consultant.of(command, Role.CHECKER, show, takes_terms=False)
    return Student(checker, (Rejection,), {}, None, None, frozenset(ours.files), frozenset(), language)


def _borrowed_error_kind(reference: Language, ours: Namespace, theirs: Namespace) -> Callable[[Any], object] | None:
    """The reference's, which is shown a student's copy of an exception as the reference's class of that name."""
    error_kind = reference.error_kind
    errors = [held for held in theirs.values if isinstance(held, type) and issubclass(held, BaseException)]
    twins = {cls: twin for cls in errors if isinstance(twin := ours.names.get(cls.__name__), type) and twin is not cls}
    if error_kind is None or not twins:
        return error_kind

    def kind_of_twin(error: BaseException) -> object:
        twin: Any = next((twins[cls] for cls in type(error).__mro__ if cls in twins), None)
        if twin is None:
            return error_kind(error)
        copy = twin.__new__(twin, *error.args)
        vars(copy).update(vars(error))
        return error_kind(copy)

    return kind_of_twin


def _load(
    spec: str, reference: Language, ours: Namespace, timeout: float | None
) -> tuple[ModuleType, Language | Callable[..., object]]:
    target, name = split_reference(spec)
    with bundled_by_short_name():
        module = load_module(target, timeout)
    names = [name.replace("-", "_")] if name else entry_names(reference)
    for each in names:
        held = vars(module).get(each)
        # A star import brings in the reference itself, which is not the student's answer.
        borrowed = any(held is known for known in ours.values) and not _binds(module, each)
        if (isinstance(held, Language) or callable(held)) and not borrowed:
            return module, held
    own = [
        key for key, held in vars(module).items() if isinstance(held, Language | FunctionType) and _binds(module, key)
    ]
    advice = nearest(names[-1], own) or (f" It has: {', '.join(own[:12])}" if own else "")
    raise UsageError(f"{target} has no Language or function called {' or '.join(names)}.{advice}")


def _binds(module: ModuleType, name: str) -> bool:
    """Whether the module's own text defines the name, assigns it, or imports it by name."""
    for node in ast.walk(ast.parse(source_of(module.__file__ or ""))):
        match node:
            case ast.FunctionDef(name=bound) | ast.Name(id=bound, ctx=ast.Store()) if bound == name:
                return True
            case ast.alias() if (node.asname or node.name) == name:
                return True
    return False


def _constructors_of(student: Language, reference: Language, syntax: Syntax) -> list[object]:
    if student.grammar is not reference.grammar:
        syntax = compile_grammar(student.grammar, student.width, domains=student.domains)
    return [rule.make for rule in syntax.constructors]


def _counterpart(rule: Rule, declared: list[object], theirs: Namespace) -> object:
    """The constructor that the student's code means by this one's name."""
    name = getattr(rule.make, "__name__", "")
    for candidates in (declared, theirs.near, theirs.values):
        namesakes = [held for held in candidates if callable(held) and getattr(held, "__name__", None) == name]
        if any(held is rule.make for held in namesakes) or not name.isidentifier():
            break
        if namesakes:
            keywords = rule.field_names if rule.by_keyword else ()
            fields = ", ".join(rule.field_names or [sort.name for sort in rule.fields])
            demand = f"must have the fields of the reference's {name}({fields})"
            _require_arguments(namesakes[0], len(rule.fields) - len(keywords), keywords, demand)
            return namesakes[0]
    return rule.make


def _require_arguments(function: Any, count: int, keywords: tuple[str, ...], demand: str) -> None:
    try:
        signature = signature_of(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return
    try:
        signature.bind(*[None] * count, **dict.fromkeys(keywords))
    except TypeError as error:
        raise UsageError(f"the student's {getattr(function, '__name__', 'checker')} {demand}: {error}") from None


def _rejects(reference: Language, theirs: Namespace) -> tuple[type[BaseException], ...]:
    """A bare function rejects as the reference does, or with an exception of its own that has the same name."""
    usual = (*reference.rejects, IllTyped)
    names = {cls.__name__ for cls in usual}
    errors = [held for held in theirs.values if isinstance(held, type) and issubclass(held, BaseException)]
    return tuple(dict.fromkeys([*usual, *(cls for cls in errors if cls.__name__ in names)]))
