"""Dividing a class's folder, or a zip of it, among the students."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from tcverify.grading.downloads import (
    METADATA,
    Person,
    canvas_students,
    gradescope_people,
    is_canvas_name,
    is_download,
)
from tcverify.grading.hand_ins import MOST_TEXT, TEST, Expected, imports_in, is_document, text_of, tidied
from tcverify.grading.unpacking import File, Folder, Unmarkable, files_in, is_archive, without_archive_suffix

#: The instructor's own, and earlier output: not worth listing as left out.
_PAPERWORK = ".csv", ".json", ".md", ".outdated", ".toml", ".xml", ".yml"


@dataclass
class Share:
    """What one student handed in."""

    #: A file or a folder, which may be inside a zip.
    path: str
    files: Folder
    #: What to call it, if not after its path.
    name: str = ""
    person: Person = field(default_factory=Person)
    late: bool = False
    #: Whether `path` is a folder that holds `files`, and not one of them.
    is_folder: bool = False
    from_canvas: bool = False
    #: Modules that lie beside the students' files.
    helpers: Folder = field(default_factory=dict)
    problem: str | None = None
    notes: list[str] = field(default_factory=list)


def lone_file(path: str, file: File) -> Share:
    name = os.path.basename(path)
    stem = without_archive_suffix(name) if is_archive(name) else PurePosixPath(tidied(name)).stem
    return Share(path, {name: file}, name="" if name.endswith(".py") else stem)


class ClassList:
    def __init__(self, expected: Expected) -> None:
        self._expected = expected
        #: The paths that were taken to be nobody's work.
        self.left_out: list[str] = []

    def divide(self, path: str, folder: Folder, is_zip: bool = False) -> list[Share]:
        """Each file and each folder in it is a student's, unless the folder is itself one student's."""
        while wrapper := self._wrapper(folder, is_zip):
            self._leave_out(path, [name for name in folder if name != wrapper])
            inner = folder[wrapper]
            assert isinstance(inner, dict)
            path, folder = os.path.join(path, wrapper), inner
        if self._is_one_students(folder):
            return [Share(path, folder, is_folder=True)]
        helpers = self._helpers(folder)
        self.left_out += [os.path.join(path, name) for name in helpers]
        shares = self.from_canvas(path, folder)
        people, trouble = self._people(folder)
        for name in sorted({*folder, *people} - {*helpers, METADATA, "__init__.py", "__main__.py"}):
            where, entry = str(Path(path, name)), folder.get(name)
            if is_canvas_name(name):
                continue
            if entry is None:
                share = Share(os.path.join(path, name), {}, problem=f"{METADATA} lists {name}, but it is not there")
            elif isinstance(entry, dict):
                share = Share(where, entry, is_folder=True)
            elif name in people or is_archive(name) or self._is_students_file(name):
                share = lone_file(where, entry)
            else:
                self._leave_out(path, [name])
                continue
            share.notes += trouble
            shares += _for_each(share, people.get(name, []))
        for share in shares:
            share.helpers = {} if share.is_folder else helpers
        if not shares and not any(map(self._expected.is_source, helpers)):
            wanted = self._expected.file or ("source file" if self._expected.command else "Python file")
            return [Share(path, {}, problem=f"there is no {wanted} in {path}")]
        return sorted(shares, key=lambda share: share.path)

    def from_canvas(self, path: str, folder: Folder) -> list[Share]:
        shares = []
        for each in canvas_students(folder, [wanted.name for wanted in self._expected.paths]):
            where = str(Path(path, each.example))
            shares.append(Share(where, each.files, "", each.person, each.late, from_canvas=True, notes=each.notes))
        return shares

    def _wrapper(self, folder: Folder, is_zip: bool) -> str | None:
        """The name of a folder that holds all the work. On disk, a lone folder may also be a class of one."""
        work = [
            n for n, entry in folder.items() if isinstance(entry, dict) or is_archive(n) or self._expected.is_source(n)
        ]
        inner = folder[work[0]] if len(work) == 1 else None
        if not isinstance(inner, dict) or is_download(folder):
            return None
        students = sum(isinstance(each, dict) and self._has_checker(each) for each in inner.values())
        is_class = is_download(inner) or (students > 1 and not any(map(self._expected.is_source, inner)))
        return work[0] if is_zip or is_class or self._wrapper(inner, False) else None

    def _has_checker(self, folder: Folder) -> bool:
        return any(
            self._expected.spelling(path.name) or (path.suffix == ".py" and self._expected.defines_checker(_text(file)))
            for path, file in files_in(folder)
        )

    def _is_one_students(self, folder: Folder) -> bool:
        if is_download({name: entry for name, entry in folder.items() if not is_document(name)}):
            return False
        expected, held = self._expected, [path for path, _ in files_in(folder)]
        if expected.file and PurePosixPath(expected.file) in held:
            return True
        tidy = {path.with_name(expected.spelling(path.name) or path.name) for path in held}
        wanted = expected.paths[:1] if expected.file else expected.paths
        # Starter files may lie beside the students' folders, and a student may keep one folder of old versions.
        below = {(path.parts[0], each) for path in tidy - {*wanted} for each in wanted if path.match(str(each))}
        is_class = len({name for name, _ in below}) > 1 or any(each not in tidy for _, each in below)
        return not tidy.isdisjoint(wanted) and not is_class

    def _is_students_file(self, name: str) -> bool:
        """A file that the command names is the instructor's, if it lies beside the students'."""
        is_starter = self._expected.command and PurePosixPath(name) in self._expected.paths
        return self._expected.is_source(name) and not is_starter and not name.endswith(_PAPERWORK)

    def _helpers(self, folder: Folder) -> Folder:
        """Tests, and modules that the students' files import."""
        sources = {n: _text(each) for n, each in folder.items() if isinstance(each, File) and n.lower().endswith(".py")}
        imported = {each for name, text in sources.items() for each in imports_in(text) if each != name[:-3]}
        imported -= sys.stdlib_module_names
        helpers: Folder = {}
        for name, entry in folder.items():
            stem, is_code = PurePosixPath(name).stem, name in sources or isinstance(entry, dict)
            is_auxiliary = stem in imported or (is_code and TEST.fullmatch(stem) and not is_canvas_name(name))
            if is_auxiliary and not self._expected.defines_checker(sources.get(name, "")):
                helpers[name] = entry
        return helpers

    def _people(self, folder: Folder) -> tuple[dict[str, list[Person]], list[str]]:
        """Who handed in each folder, and a note for everyone if that cannot be read."""
        metadata = folder.get(METADATA)
        try:
            return gradescope_people(metadata) if isinstance(metadata, File) else {}, []
        except Unmarkable as error:
            return {}, [f"the student's name is not known: {error}"]

    def _leave_out(self, path: str, names: list[str]) -> None:
        self.left_out += [os.path.join(path, name) for name in names if not name.endswith(_PAPERWORK)]


def _for_each(share: Share, group: list[Person]) -> list[Share]:
    """Each member of a group has the group's work as their own."""
    shares = []
    for person in group:
        others = ", ".join(each.name or each.id for each in group if each is not person)
        notes = [*share.notes, *([f"handed in with {others}"] if others else [])]
        shares.append(replace(share, person=person, notes=notes))
    return shares or [share]


def _text(file: File) -> str:
    with suppress(Unmarkable):
        return text_of(file.read(MOST_TEXT))
    return ""
