"""Whose files are whose, in a Canvas download and in a Gradescope export."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from tcverify.files import decode
from tcverify.grading.unpacking import File, Folder, Unmarkable

METADATA = "submission_metadata.yml"
_MOST_METADATA_BYTES, _MOST_METADATA_NESTING = 100 << 20, 200
#: An answer that was typed or linked has no file number. Anonymous grading leaves out the student's name.
_CANVAS = re.compile(
    r"(?P<student>.*?)(?P<late>(?:^|[_-])(?:LATE|late))?(?:^|_)(?P<id>\d+)_"
    r"(?:(?P<upload>\d{3,})_|(?=(?:text|link)\.html$))(?P<file>.+)"
)
_GRADESCOPE = re.compile(r"submission_\d+")


@dataclass(frozen=True)
class Person:
    name: str = ""
    id: str = ""


@dataclass
class CanvasStudent:
    person: Person
    #: One of their files, as Canvas names it.
    example: str
    late: bool = False
    files: Folder = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def is_canvas_name(name: str) -> bool:
    return bool(_CANVAS.fullmatch(name))


def is_download(folder: Folder) -> bool:
    return any(name == METADATA or _GRADESCOPE.fullmatch(name) or is_canvas_name(name) for name in folder)


def canvas_students(folder: Folder, wanted: Collection[str]) -> list[CanvasStudent]:
    """Canvas numbers uploads in order, so of `checker.py` and its repeat `checker-1.py` the later is known."""
    matches = [match for name in folder if (match := _CANVAS.fullmatch(name))]
    students: dict[Person, CanvasStudent] = {}
    for match in sorted(matches, key=lambda match: -int(match["upload"] or 0)):
        person = Person(match["student"], match["id"])
        student = students.setdefault(person, CanvasStudent(person, match[0]))
        student.late |= bool(match["late"])
        name = match["file"] if match["file"].strip(".") else "unnamed"
        original = _before_repeats(name)
        own = [each["file"] for each in matches if each["id"] == person.id]
        later = [each for each in student.files if _before_repeats(each) == original]
        # With no sign of a `part.py`, `part-1.py` and `part-2.py` may be two files.
        if name in later or (later and (original in own or original in wanted) and name not in {*wanted} - {original}):
            student.notes.append(f"{name} was left out, as {later[0]} was uploaded after it")
        else:
            student.files[name] = folder[match[0]]
    return list(students.values())


def _before_repeats(name: str) -> str:
    return re.sub(r"(-\d+)+(?=\.\w+$|$)", "", name)


def gradescope_people(metadata: File) -> dict[str, list[Person]]:
    """Who handed in each folder. Raises `Unmarkable` if that cannot be read."""
    table = _load_yaml(metadata)
    if not isinstance(table, dict):
        raise Unmarkable(f"{METADATA} does not list submissions")
    people = {}
    for folder, entry in table.items():
        submitters = _get(entry, "submitters", list)
        ids = [_get(each, "sid", str) or _get(each, "email", str) for each in submitters]
        people[folder] = [Person(_get(each, "name", str), id_) for each, id_ in zip(submitters, ids, strict=True)]
    return people


def _get(entry: object, key: str, cls: type) -> Any:
    """The export is Ruby's, so its keys start with a colon. What is missing or of another class is empty."""
    value = entry.get(f":{key}", entry.get(key)) if isinstance(entry, dict) else None
    if isinstance(value, str):
        value = "" if value in ("~", "null") else " ".join(value.split())
    return value if isinstance(value, cls) else cls()


def _load_yaml(file: File) -> object:
    """The base loader makes only strings, lists and dicts: no tag runs any code, and the id 007 is not a number."""
    import yaml

    if file.size > _MOST_METADATA_BYTES:
        raise Unmarkable(f"{METADATA} is over the limit of {_MOST_METADATA_BYTES >> 20} MB")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        text = decode(file.read(file.size + 1))
        opens, closes = yaml.CollectionStartEvent, yaml.CollectionEndEvent
        depths = accumulate(isinstance(each, opens) - isinstance(each, closes) for each in yaml.parse(text, loader))
        if any(depth > _MOST_METADATA_NESTING for depth in depths):  # the loader would overflow the C stack
            raise Unmarkable(f"{METADATA} is nested too deeply")
        return yaml.load(text, loader)
    except UnicodeDecodeError:
        raise Unmarkable(f"{METADATA} is not UTF-8") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise Unmarkable(f"{METADATA} is not YAML{f' at line {mark.line + 1}' if mark else ''}") from None
