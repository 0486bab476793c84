"""Record subtyping returns at the first label that both types have. Types are dicts; `assert` rejects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from tcverify import Language

Label = Literal["a", "b"]


@dataclass(frozen=True, slots=True)
class Record:
    labels: tuple[Label, ...]


@dataclass(frozen=True, slots=True)
class Ascribe:
    term: Term
    labels: tuple[Label, ...]


@dataclass(frozen=True, slots=True)
class Project:
    term: Term
    label: Label


Term = Record | Ascribe | Project


def subtype(sub, sup):
    return all(label in sub and sub[label] == wanted for label, wanted in sup.items())


def hasty_subtype(sub, sup):
    for label, wanted in sup.items():
        if label in sub:
            return sub[label] == wanted
    return not sup


def type_of(term, conforms):
    if isinstance(term, Record):
        return {label: "int" for label in term.labels}
    inner = type_of(term.term, conforms=conforms)
    assert isinstance(inner, dict)
    if isinstance(term, Project):
        assert term.label in inner, f"no field {term.label}"
        return inner[term.label]
    wanted = {label: "int" for label in term.labels}
    assert conforms(inner, wanted)
    return wanted


def evaluate(term):
    if isinstance(term, Record):
        return {label: 0 for label in term.labels}
    value = evaluate(term.term)
    return value[term.label] if isinstance(term, Project) else value


language = Language(Term, partial(type_of, conforms=subtype), evaluate, rejects=AssertionError, size=3, width=2)
buggy = replace(language, typecheck=partial(type_of, conforms=hasty_subtype))
