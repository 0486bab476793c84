"""Guessing which functions are the checker and the evaluator, and how each is called on a whole program."""

from __future__ import annotations

import ast
import inspect
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from itertools import islice, product
from types import FunctionType, MethodType
from typing import NamedTuple

from tcverify.drafting.project import Project, nodes_in
from tcverify.model.source import signature_of


class Role(NamedTuple):
    #: Patterns for a function's name, in lower case and without underscores, the likeliest first.
    names: tuple[str, ...]
    #: A pattern for the name of a class whose methods do this.
    owner: str = "$^"


_WHOLE, _PART = "(program|prog|module|source|all|top(level)?)", "(expr?|expression|term|node|type|stmts?)?"
CHECKER = Role(
    (
        f"(typecheck|check|infer|tc|typeof){_WHOLE}",
        "typecheck|typeof|infer|infertype|typeinfer|tc",
        f"(typecheck|typeof|infer|synth(esi[sz]e)?|tc|typ(e|ing)|gettype|analy[sz]e){_PART}",
        f"check{_PART}",
        "(type)?check(block|body|statements?)|.*typeof|ty|(?!sub|super|is|has|same|eq|show|print|parse|fresh|new|expect).+type",
    ),
    "check|typ(er|ing|eof)|infer|analy[sz]er",
)
EVALUATOR = Role(
    (
        f"(eval(uate)?|interp(ret)?|run|exec(ute)?){_WHOLE}",
        "eval(uate)?|interp(ret)?",
        f"(eval(uate)?|interp(ret)?|run|exec(ute)?|normali[sz]e|bigstep|valueof){_PART}",
        "ev|(eval(uate)?|interp(ret)?|run|exec(ute)?)(block|body|statements?)",
    ),
    "eval|interp|machine|executor",
)
STEP = Role(("(small|single|one)?step|eval(uate)?(1|one|step)|reduce(1|once)?",))
IS_VALUE = Role(("isval(ue)?",))

_ENVIRONMENT = re.compile(
    r"env|ctx|cxt|context|gamma|Γ|scope|symb|table|store|heap|state|subst|bindings|^g$|frame|rho|sigma|types|values",
    re.I,
)
_OPTION = re.compile("expect|want|hint|ret|^in_|^is_|debug|verbose|^_rest$")
_GENERAL_METHODS = "visit", "run"
_MOST_CALLS = 24


class Entry(NamedTuple):
    function: Callable[..., object]
    #: The class that it was found in, if it is a method.
    owner: type | None
    #: The parameter for the program; None if the program is `self`, or accepts the owner as a visitor.
    parameter: inspect.Parameter | None
    #: Expressions that may call it on `program`, the likeliest first.
    calls: list[str]


def entries_for(role: Role, project: Project) -> list[Entry]:
    """The candidates, the likeliest first."""
    ranked: list[tuple[int, Entry]] = []
    for module, name, held in project.members():
        is_own = isinstance(held, FunctionType | MethodType) or hasattr(held, "__wrapped__")
        if is_own and callable(held) and (rank := _rank(name, role)) is not None:
            ranked += [(rank, each) for each in _entry(held, None, [f"{project.alias(module)}.{name}"], project)]
    classes = project.classes()
    accepts = any(hasattr(cls, "accept") for cls in classes)
    for cls in sorted(classes, key=lambda cls: bool(type.__subclasses__(cls))):  # the fullest checker first
        is_named = bool(re.search(role.owner, cls.__name__, re.I))
        for name, method in inspect.getmembers(cls, inspect.isroutine):
            rank = _rank(name, role)
            if rank is None and is_named and not name.startswith(("_", "visit_")):
                rank = len(role.names) + (0 if name in _GENERAL_METHODS else 2)
            if rank is None or not isinstance(method, FunctionType | MethodType):
                continue
            if not is_named and sum(name in vars(each) for each in classes) > 2:  # each node has its own
                ranked += [(rank, each) for each in _node_method(method, name, project)]
            else:
                receivers = [f"{each}.{name}" for each in _instances(cls, project)]
                ranked += [(rank, each) for each in _entry(method, cls, receivers, project, name)]
        if is_named and accepts:
            calls = [f"program.accept({each})" for each in _instances(cls, project)]
            calls += [f"{call[:-1]}, {env})" for call in calls for env in _environments(None, project)]
            ranked.append((len(role.names) + 1, Entry(cls, cls, None, calls)))
    ranked.sort(key=lambda pair: pair[0])
    unique: dict[object, Entry] = {}
    for _, entry in ranked:
        unique.setdefault(entry.calls[0] if entry.parameter is None else (entry.function, entry.owner), entry)
    return list(unique.values())


def code_of(entry: Entry, project: Project) -> list[ast.AST]:
    """The definitions that an entry may run, found by their names. It does not follow a class that it only builds."""
    definitions: dict[str, list[ast.AST]] = {}
    for node in nodes_in(project.sources.values()):
        if isinstance(node, ast.FunctionDef) or (isinstance(node, ast.ClassDef) and _is_visitor(node)):
            definitions.setdefault(node.name, []).append(node)
    owner = entry.owner or getattr(entry.function, "__self__", None)
    names = [getattr(entry.function, "__name__", "")]
    if isinstance(owner, type):
        own = [node for node in nodes_in(project.sources.values()) if isinstance(node, ast.ClassDef)]
        found: list[ast.AST] = [node for node in own if node.name in [base.__name__ for base in owner.__mro__]]
    else:
        found = list(definitions.get(names[0], ()))
    for definition in found:
        for call in [node for node in ast.walk(definition) if isinstance(node, ast.Call)]:
            name = call.func.id if isinstance(call.func, ast.Name) else getattr(call.func, "attr", "")
            is_own_method = isinstance(call.func, ast.Attribute) and isinstance(owner, type) and hasattr(owner, name)
            if name not in names and not name.startswith("__") and not is_own_method and "parse" not in name:
                names.append(name)
                found += definitions.get(name, ())
    return found


def _is_visitor(cls: ast.ClassDef) -> bool:
    return bool(re.search(f"{CHECKER.owner}|{EVALUATOR.owner}", cls.name, re.I))


def _rank(name: str, role: Role) -> int | None:
    word = name.lower().replace("_", "")
    return next((rank for rank, pattern in enumerate(role.names) if re.fullmatch(pattern, word)), None)


def _required(function: Callable[..., object], skip: int = 0) -> list[inspect.Parameter]:
    try:
        parameters = list(signature_of(function).parameters.values())[skip:]
    except (TypeError, ValueError):
        return []
    positional = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    required = [each for each in parameters if each.default is each.empty and each.kind in positional]
    if any(each.kind is each.VAR_POSITIONAL for each in parameters) and required:
        required.append(inspect.Parameter("_rest", inspect.Parameter.VAR_POSITIONAL))
    return required


def _entry(
    function: Callable[..., object], owner: type | None, callees: list[str], project: Project, name: str = ""
) -> Iterator[Entry]:
    has_self = owner is not None and isinstance(inspect.getattr_static(owner, name), FunctionType)
    parameters = _required(function, int(has_self))
    subject = next((each for each in parameters if not _ENVIRONMENT.search(each.name)), None)
    if subject is not None and subject.kind is not subject.VAR_POSITIONAL:
        choices = [["program"] if each is subject else _environments(each, project) for each in parameters]
        calls = (f"{callee}({', '.join(filter(None, row))})" for row in product(*choices) for callee in callees)
        yield Entry(function, owner, subject, list(islice(calls, _MOST_CALLS)))


def _node_method(method: Callable[..., object], name: str, project: Project) -> Iterator[Entry]:
    rows = product(*(_environments(each, project) for each in _required(method, 1)))
    yield Entry(method, None, None, [f"program.{name}({', '.join(row)})" for row in islice(rows, _MOST_CALLS)])


def _instances(cls: type, project: Project) -> list[str]:
    rows = product(*(_environments(each, project) for each in _required(cls)))
    return [f"{project.spell(cls)}({', '.join(row)})" for row in islice(rows, 4)]


def _environments(parameter: inspect.Parameter | None, project: Project) -> list[str]:
    """Expressions for an empty one."""
    annotation = str(getattr(parameter and parameter.annotation, "__name__", parameter and parameter.annotation))
    classes = [cls for cls in project.classes() if _ENVIRONMENT.search(cls.__name__) and not inspect.isabstract(cls)]
    classes.sort(key=lambda cls: not re.search(rf"\b{cls.__name__}\b", annotation))
    own = [f"{project.spell(cls)}({', '.join('None' for _ in _required(cls))})" for cls in classes]
    functions = [
        held for _, name, held in project.members() if re.match("(empty|initial|new|make)_?(env|c)", name, re.I)
    ]
    own += [f"{project.spell(each)}()" for each in functions if isinstance(each, FunctionType) and not _required(each)]
    plain = ["[]", "{}", "()"] if re.search("list|sequence", annotation, re.I) else ["{}", "[]", "()"]
    plain += ["collections.ChainMap()"] if any(held is ChainMap for _, _, held in project.members()) else []
    if parameter is not None and _OPTION.search(parameter.name):
        return ["" if parameter.kind is parameter.VAR_POSITIONAL else "None", *own[:3], *plain]
    return [*own[:3], *plain, "None"]
