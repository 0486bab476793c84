"""One student's files: giving them back the names that they were meant to have, and finding the checker among them."""

from __future__ import annotations

import codecs
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from tcverify.files import decode
from tcverify.grading.cells import notebook_code
from tcverify.grading.unpacking import Contents, Unmarkable

#: Not a submission, unless it defines a checker: a student may have any name.
TEST = re.compile(r"tests?(_.*)?|.*_test|conftest|setup")
#: How much of a file is searched for imports and definitions.
MOST_TEXT = 1 << 20
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([^#\n]*)", re.MULTILINE)
#: What browsers, file managers and Jupyter add to the name of a copy.
_COPY = r" ?\(\d+\)|(?: - | |-(?=Copy\d))[Cc]opy(?: ?\d+)?"
_DOCUMENTS = ".pdf", ".txt", ".md", ".doc", ".docx", ".odt", ".rtf", ".html", ".png", ".jpg", ".jpeg"
#: The file that marks the top of a project, for the tools that are not told of one.
_PROJECT_FILES = {
    "make": "Makefile",
    "dune": "dune-project",
    "stack": "stack.yaml",
    "sbt": "build.sbt",
    "mvn": "pom.xml",
    "npm": "package.json",
    "cargo": "Cargo.toml",
}


def imports_in(text: str) -> set[str]:
    """The names of the modules that a file imports, read so that a syntax error does not hide them."""
    return {word for source, names in _IMPORT.findall(text) for word in re.findall(r"\w+", source.strip(".") or names)}


def text_of(data: bytes) -> str:
    return decode(data[:MOST_TEXT], "replace")


def tidied(name: str, repeats: bool = False) -> str:
    """`checker.py`, for `checker (1).py`, `checker.py.txt`, `checker.PY` or `checker.ipynb`; or for `checker-1.py`."""
    marks = rf"{_COPY}|-\d+" if repeats else _COPY
    name = re.sub(rf"(?<=.)(?:{marks})+(?=\.|$)", "", name)
    name = re.sub(r"(\.\w+)(?:\.txt|\1)+$", r"\1", name, flags=re.IGNORECASE)
    return re.sub(r"\.(?:py|ipynb)$", ".py", name, flags=re.IGNORECASE)


def is_python(name: str) -> bool:
    return tidied(name, repeats=True).endswith(".py")


def is_document(name: str) -> bool:
    return tidied(name).lower().endswith(_DOCUMENTS)


def is_notebook(name: str) -> bool:
    return ".ipynb" in name.lower() and is_python(name)


@dataclass(frozen=True)
class Expected:
    """What the assignment asks for."""

    #: The names that a checker in Python may have.
    names: Sequence[str]
    #: The file that must hold the checker, if that is fixed.
    file: str | None
    #: The words that build and run a checker that is a program.
    command: Sequence[str]

    @cached_property
    def paths(self) -> list[PurePosixPath]:
        """The files that the assignment names."""
        words = re.findall(r"[\w./+-]+", " ".join(self.command))
        named = [word for word in words if re.fullmatch(r"[\w.][^:]*\.[A-Za-z]\w*", word) and ".." not in word]
        named += [_PROJECT_FILES[word] for word in words if word in _PROJECT_FILES]
        return list(map(PurePosixPath, dict.fromkeys([*filter(None, [self.file]), *named])))

    def defines_checker(self, text: str) -> bool:
        names = "|".join(re.escape(name.replace("-", "_")) for name in self.names)
        return bool(re.search(rf"^(def +({names})\b|({names}) *[:=])", text, re.MULTILINE))

    def spelling(self, name: str) -> str | None:
        """The name of the expected file that `name` is a version of."""
        versions = [each.casefold() for each in (name, tidied(name), tidied(name, repeats=True))]
        return next((path.name for each in versions for path in self.paths if path.name.casefold() == each), None)

    def is_source(self, name: str) -> bool:
        """Whether a file of this name could hold the checker."""
        if not self.command:
            return is_python(name)
        suffix = PurePosixPath(tidied(name, repeats=True)).suffix.lower()
        suffixes = {path.suffix.lower() for path in self.paths}
        has_project = any(path.name in _PROJECT_FILES.values() for path in self.paths)
        return suffix in suffixes or ((has_project or not suffixes) and not is_document(name))


class HandIn:
    """`files` are changed as they are repaired, and `notes` say how."""

    def __init__(self, files: Contents, expected: Expected) -> None:
        self.files, self.notes = dict(files), list[str]()
        #: Why files were left out, which may be why there is no checker.
        self.refusals: list[str] = []
        self._expected, self._given = expected, list(files)
        self._notebooks: set[PurePosixPath] = set()

    def repair(self, repeats: bool) -> None:
        """With `repeats`, the `-1` of a name is Canvas's. A name that different files could have goes to none."""
        for path in [path for path in self.files if is_notebook(path.name) and not self._expected.command]:
            try:
                self.files[path], notes = notebook_code(self.files.pop(path), path.name, self._expected.names)
            except Unmarkable as error:
                self.refusals.append(str(error))
            else:
                self.notes += notes
                self._notebooks.add(path)
        claims = defaultdict(list)
        for path in self.files:
            claims[path.with_name(self._proper_name(path, repeats))].append(path)
        for proper, paths in claims.items():
            if proper not in self.files and len({self.files[path] for path in paths}) == 1:
                self._move(paths[0], proper)

    def _proper_name(self, path: PurePosixPath, repeats: bool) -> str:
        if expected := self._expected.spelling(path.name):
            return expected
        name = tidied(path.name, repeats and len(path.parts) == 1)
        if name == path.name or not self._expected.is_source(name):
            return path.name
        is_referred_to = self._expected.command and any(path.name.encode() in data for data in self.files.values())
        return path.name if is_referred_to else name

    def _move(self, path: PurePosixPath, proper: PurePosixPath) -> None:
        self.files[proper] = self.files.pop(path)
        self.notes.append(f"{path} was read as {proper}")
        if path in self._notebooks:
            self._notebooks.add(proper)

    def python_checker(self, any_name: bool) -> PurePosixPath:
        """The file to load. With `any_name`, one that is plainly the checker will do in place of the expected file."""
        sources = {path: text_of(data) for path, data in self.files.items() if is_python(path.name)}
        imported = {name for text in sources.values() for name in imports_in(text)}
        found = [path for path in sources if not TEST.fullmatch(path.stem)] or list(sources)
        checkers = [path for path in found if self._expected.defines_checker(sources[path])]
        found = checkers or found
        found = [path for path in found if path.stem not in imported] or found
        file, named = self._expected.file, self._named(sources)
        candidates = named or (found if any_name or not file else [])
        chosen = self._only([path for path in candidates if path not in self._notebooks] or candidates, "Python file")
        if file and not named:
            self.notes.append(f"there is no {file}, so {chosen} was marked")
        if others := [path for path in found if path in checkers and self.files[path] != self.files[chosen]]:
            self.notes.append(f"{chosen} was marked, and not {_listed(others)}")
        return chosen

    def project(self) -> Contents:
        """The files of a checker that is a program, from the folder in which it is to be built."""
        sources = [path for path in self.files if self._expected.is_source(path.name)]
        root = self._root_by_file(sources) if self._expected.file else self._root_by_command(sources)
        files = {path.relative_to(root): data for path, data in self.files.items() if path.is_relative_to(root)}
        return files | {path: _as_utf8(data) for path, data in files.items() if self._expected.is_source(path.name)}

    def _root_by_file(self, sources: list[PurePosixPath]) -> PurePosixPath:
        file = PurePosixPath(self._expected.file or "")
        named = self._named(self.files)
        strays = [path for path in sources if self._expected.spelling(path.name) in (None, file.name)]
        chosen = self._only(named or [path for path in strays if path.suffix.lower() == file.suffix.lower()], "file")
        if copies := [path for path in strays if self._expected.spelling(path.name) and path != chosen]:
            self.notes.append(f"{chosen} was marked, and not {_listed(copies)}")
        if chosen.match(str(file)):
            return chosen.parents[len(file.parts) - 1]
        self._move(chosen, chosen.parent / file)
        return chosen.parent

    def _root_by_command(self, sources: list[PurePosixPath]) -> PurePosixPath:
        """The folder with most of the files that the command names; or else the one that holds all the sources."""
        work = sources or [path for path in self.files if not is_document(path.name)]
        if not work:
            raise self._nothing("source file")
        found = defaultdict(list)
        for wanted in self._expected.paths:
            for path in self.files:
                if path.match(str(wanted)):
                    found[path.parents[len(wanted.parts) - 1]].append(path)
        if found:
            best = max((len(paths), -len(root.parts)) for root, paths in found.items())
            roots = [root for root, paths in found.items() if (len(paths), -len(root.parts)) == best]
            if len({tuple(self.files[path] for path in found[root]) for root in roots}) > 1:
                raise Unmarkable(f"the checker could be in any of {_listed(roots)}; file, in the rubric, says which")
            return roots[0]
        if self.refusals:
            raise self._nothing("source file")
        versions = [path for path in sources if self._expected.spelling(path.name)]
        if len(versions) > 1:
            self._only(versions, "file")
        fitting = [each for each in self._expected.paths if len(sources) == 1 and each.suffix == sources[0].suffix]
        if len(fitting) == 1:
            self._move(sources[0], sources[0].parent / fitting[0])
        return next(root for root in work[0].parents if all(path.is_relative_to(root) for path in work))

    def _named(self, paths: Collection[PurePosixPath]) -> list[PurePosixPath]:
        """The shallowest that have the expected file's name, or failing that a version of it."""
        file = self._expected.file
        if not file:
            return []
        versions = [path for path in paths if path.with_name(self._expected.spelling(path.name) or "?").match(file)]
        named = [path for path in paths if path.match(file)] or versions
        return [path for path in named if len(path.parts) == min(len(each.parts) for each in named)]

    def _only(self, candidates: list[PurePosixPath], noun: str) -> PurePosixPath:
        if not candidates:
            raise self._nothing(noun)
        if len({self.files[path] for path in candidates}) > 1:
            advice = "remove all but one" if self._expected.file else "--file says which"
            raise Unmarkable(f"the checker could be in any of {_listed(candidates)}; {advice}")
        return min(candidates, key=lambda path: len(str(path)))

    def _nothing(self, noun: str) -> Unmarkable:
        if self.refusals:
            return Unmarkable(self.refusals[0])
        holds = f"only {_listed(self._given)}" if self._given else "which is empty"
        return Unmarkable(f"there is no {self._expected.file or noun} in the submission, {holds}")


def _as_utf8(data: bytes) -> bytes:
    """Few compilers read UTF-16 or a byte-order mark, and CRLF breaks a `#!` line. A binary file is left as it is."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" not in data:
        with suppress(UnicodeError):
            return decode(data).encode()
    return data


def _listed(paths: Iterable[PurePosixPath]) -> str:
    names = sorted(map(str, paths))
    return ", ".join(names[:6]) + (", …" if len(names) > 6 else "")
