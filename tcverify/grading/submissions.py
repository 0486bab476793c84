"""Finding the submissions in files and folders, and the files that each depends on. No student's code is run."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tcverify.errors import UsageError
from tcverify.files import decode
from tcverify.runtime.loading import bundled_names, split_reference

_IGNORED = re.compile(r"\..*|__.*|venv")
#: Not a submission, unless it defines a checker: a student may have any name.
_TEST = re.compile(r"tests?(_.*)?|.*_test|conftest|setup")
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([^#\n]*)", re.MULTILINE)
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Submission:
    #: As the instructor would write it: a file, or a student's folder.
    path: str
    #: The file to load, with a `:name` if one was given.
    entry: str
    #: Short, unique in the class, and fit for a file's name.
    name: str = ""
    #: Why there is nothing to load.
    problem: str | None = None
    #: As Canvas or Gradescope gives them.
    student: str = ""
    id: str = ""
    late: bool = False
    #: For a checker that is a program: the copy in which to build and run it, and a hash of what was handed in.
    folder: str = ""
    digest: str = ""
    #: What was done to the files, or chosen among them, as sentences.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finder:
    #: The names that a checker may have, the file that must hold it if that is fixed, and what is nobody's work.
    names: Sequence[str]
    file: str | None
    excluded: Collection[Path]
    #: Where copies are made of the submissions that cannot be used as they are.
    workspace: Path = Path("unpacked")
    #: The words that build and run a checker that is a program. There are none for one in Python.
    command: Sequence[str] = ()

    def find(self, given: Iterable[str]) -> tuple[list[Submission], list[str]]:
        """The submissions in order, and the files that were taken for their helpers."""
        found: dict[str, Submission] = {}
        helpers: list[str] = []
        for each in given:
            path = os.path.expanduser(each)
            inside = self._class_folder(path, helpers) if os.path.isdir(path) else [self._file(path)]
            for submission in inside:
                found.setdefault(absolute(submission.entry), submission)
        if not found:
            raise UsageError(f"there is no submission in {', '.join(given)}: expected .py files, or a folder for each")
        return _named(list(found.values())), helpers

    def _file(self, path: str) -> Submission:
        target = split_reference(path)[0]
        there = os.path.lexists(target) or _is_bundled(target)
        return Submission(path, path, problem=None if there else f"there is no file {target}")

    def _class_folder(self, folder: str, helpers: list[str]) -> list[Submission]:
        """Each file and each folder in it is a submission, unless the folder is itself one student's."""
        if self.file and os.path.isfile(os.path.join(folder, self.file)):
            return [Submission(folder, os.path.join(folder, self.file))]
        try:
            entries = [path for path in _listing(Path(folder)) if path.resolve() not in self.excluded]
        except OSError as error:
            return [Submission(folder, folder, problem=f"cannot read {folder}: {error.strerror}")]
        files = [path for path in entries if _is_python(path)]
        imported = {name for file in files for name in _imports(file) if name != file.stem} - sys.stdlib_module_names
        found = []
        for path in entries:
            auxiliary = path.stem in imported or ((path in files or path.is_dir()) and _TEST.fullmatch(path.stem))
            if auxiliary and not (path in files and self._defines_checker(path)):
                helpers.append(str(path))
            elif path in files:
                found.append(Submission(str(path), str(path)))
            elif path.is_dir():
                found.append(self._student_folder(path))
        if not found and not files:
            return [Submission(folder, folder, problem=f"there is no {self.file or 'Python file'} in {folder}")]
        return found

    def _student_folder(self, folder: Path) -> Submission:
        files = [path for path in _tree(folder) if _is_python(path)]
        if self.file:
            files = sorted((path for path in files if path.match(self.file)), key=lambda path: len(path.parts))[:1]
        elif len(files) > 1:
            files = [file for file in files if not _TEST.fullmatch(file.stem)] or files
            imported = {name for file in files for name in _imports(file)}
            files = [file for file in files if self._defines_checker(file)] or files
            files = [file for file in files if file.stem not in imported] or files
        if len(files) == 1:
            return Submission(str(folder), str(files[0]))
        listed = ", ".join(str(file.relative_to(folder)) for file in files[:6])
        problem = f"the checker could be in any of {listed}; --file says which"
        problem = problem if files else f"there is no {self.file or 'Python file'} in {folder}"
        return Submission(str(folder), str(folder), problem=problem)

    def _defines_checker(self, file: Path) -> bool:
        names = "|".join(re.escape(name.replace("-", "_")) for name in self.names)
        return bool(re.search(rf"^(def +({names})\b|({names}) *[:=])", _text(file), re.MULTILINE))


def absolute(spec: str) -> str:
    """A LANG or a STUDENT that means the same from any working directory."""
    target, name = split_reference(spec)
    return spec if _is_bundled(target) else os.path.abspath(os.path.expanduser(target)) + (f":{name}" if name else "")


def dependencies(spec: str) -> list[Path]:
    """A file, and whatever beside it may be read when it is imported. It errs towards too many."""
    target = split_reference(spec)[0]
    if _is_bundled(target):
        return []
    found = [Path(target).expanduser()]
    try:
        unused = [path for path in _listing(found[0].parent) if path.name != found[0].name]
    except OSError:
        unused = []
    for file in found:
        if file is found[0] or _is_python(file):
            text, imported = _text(file), _imports(file)
            used = [path for path in unused if path.stem in imported or (path.name in text and not path.is_dir())]
            unused = [path for path in unused if path not in used]
            found += [each for path in used for each in (_tree(path) if path.is_dir() else [path])]
    return found


def fingerprint(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(os.fsencode(file.name) + b"\0")
        try:
            if file.is_file():
                with file.open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
        except OSError:
            digest.update(b"unreadable")
    return digest.hexdigest()


def _is_bundled(target: str) -> bool:
    return target.replace("_", "-") in bundled_names()


def _is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py" and not path.is_dir()


def _listing(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _IGNORED.fullmatch(path.name))


def _tree(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _IGNORED.fullmatch(name))
        yield from (
            Path(parent, name) for name in sorted(files) if name == "__init__.py" or not _IGNORED.fullmatch(name)
        )


def _text(file: Path) -> str:
    try:
        with file.open("rb") if file.is_file() else open(os.devnull, "rb") as stream:
            data = stream.read(_MOST_BYTES)
    except OSError:
        return ""
    return decode(data, "replace")


def _imports(file: Path) -> set[str]:
    """The names of the modules that a file imports, read so that a syntax error does not hide them."""
    found = _IMPORT.findall(_text(file))
    return {word for source, names in found for word in re.findall(r"\w+", source.strip(".") or names)}


def _named(submissions: list[Submission]) -> list[Submission]:
    """Name each by as much of the end of its path as tells it from the others, whatever their case."""

    def name(submission: Submission, parts: int) -> str:
        target, variant = split_reference(absolute(submission.path))
        words = [*Path(target.removesuffix(".py")).parts[-parts:], variant or ""]
        return re.sub(r"[\x00-\x1f/\\:*?\"<>|]+", "-", "-".join(filter(None, words))).strip("-. ")[-60:] or "submission"

    lengths = [1] * len(submissions)
    for _ in range(4):
        names = list(map(name, submissions, lengths))
        uses = Counter(each.casefold() for each in names)
        lengths = [n + 1 if uses[each.casefold()] > 1 else n for each, n in zip(names, lengths, strict=True)]
    named, taken = [], set()
    for submission, stem in zip(submissions, names, strict=True):
        unique, count = stem, 1
        while unique.casefold() in taken:
            count += 1
            unique = f"{stem}-{count}"
        taken.add(unique.casefold())
        named.append(replace(submission, name=unique))
    return named
