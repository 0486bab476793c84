"""Finding the submissions in files, folders and zips, and the files that each depends on. No student's code is run."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tcverify.errors import UsageError
from tcverify.grading.class_list import ClassList, Share, lone_file
from tcverify.grading.copies import digest_of, make_copy
from tcverify.grading.downloads import Person, is_canvas_name, is_download
from tcverify.grading.hand_ins import MOST_TEXT, Expected, HandIn, imports_in, is_notebook, is_python, text_of
from tcverify.grading.unpacking import (
    MOST_BYTES,
    Contents,
    Folder,
    Unmarkable,
    Unpacker,
    file_on_disk,
    files_in,
    is_archive,
    list_folder,
    list_zip,
    without_archive_suffix,
)
from tcverify.runtime.loading import bundled_names, split_reference

_IGNORED = re.compile(r"\..*|__.*|venv")
_MOST_BYTES_OF_A_CLASS, _MOST_FILES_OF_A_CLASS = 2 << 30, 200_000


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
    #: For a checker that is a program, whose `entry` is the copy in which to build it: a hash of what was handed in.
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
        """The submissions in order, one for each student, and the files that were taken to be nobody's."""
        given = list(given)
        class_list = ClassList(self._expected)
        with ExitStack() as zips:
            shares = self._shares([os.path.expanduser(each) for each in given], class_list, zips)
            shares = list({(absolute(each.path), each.person): each for each in shares}.values())
            if not shares:
                kind = "files" if self.command else ".py files"
                raise UsageError(f"there is no submission in {', '.join(given)}: expected {kind}, or a folder for each")
            found: dict[tuple[str, str, str], Submission] = {}
            for share, name in zip(shares, _names(shares), strict=True):
                submission = self._submission(share, name)
                found.setdefault((absolute(submission.entry), submission.student, submission.id), submission)
        return list(found.values()), class_list.left_out

    @cached_property
    def _expected(self) -> Expected:
        return Expected(self.names, self.file, self.command)

    def _shares(self, paths: list[str], class_list: ClassList, zips: ExitStack) -> list[Share]:
        shares = []
        from_canvas: dict[str, Folder] = defaultdict(dict)  # as `download/*` gives them
        for path in paths:
            try:
                if os.path.isdir(path):
                    shares += self._folder(path, class_list, zips)
                elif not os.path.isfile(path):
                    target = split_reference(path)[0]
                    there = not self.command and (os.path.lexists(target) or _is_bundled(target))
                    shares.append(Share(path, {}, problem=None if there else f"there is no file {target}"))
                elif is_canvas_name(os.path.basename(path)):
                    from_canvas[os.path.dirname(path)][os.path.basename(path)] = file_on_disk(Path(path))
                elif path.lower().endswith(".zip"):
                    shares += self._zip(path, class_list, zips)
                else:
                    shares.append(lone_file(path, file_on_disk(Path(path))))
            except OSError as error:
                shares.append(Share(path, {}, problem=f"cannot read {path}: {error.strerror}"))
            except Unmarkable as error:
                shares.append(Share(path, {}, problem=str(error)))
        return shares + [
            share for path, folder in from_canvas.items() for share in class_list.from_canvas(path, folder)
        ]

    def _folder(self, path: str, class_list: ClassList, zips: ExitStack) -> list[Share]:
        folder = list_folder(Path(path), {*self.excluded, self.workspace.resolve()})
        only = os.path.join(path, *folder) if len(folder) == 1 and not is_download(folder) else ""
        if only.lower().endswith(".zip") and os.path.isfile(only):
            return self._shares([only], class_list, zips)
        return class_list.divide(path, folder)

    def _zip(self, path: str, class_list: ClassList, zips: ExitStack) -> list[Share]:
        """A class's, or one student's. What is over one student's limit is left for that student to answer for."""
        name = os.path.basename(path)
        stream = zips.enter_context(open(path, "rb"))  # noqa: SIM115
        folder = list_zip(stream, name, _MOST_FILES_OF_A_CLASS)
        before = len(class_list.left_out)
        shares = class_list.divide(path, folder, is_zip=True)
        if len(shares) == 1 and shares[0].person == Person():
            del class_list.left_out[before:]
            return [Share(path, folder, name=without_archive_suffix(name))]
        sizes = [sum(file.size for _, file in files_in(share.files)) for share in shares]
        if sum(size for size in sizes if size <= MOST_BYTES) > _MOST_BYTES_OF_A_CLASS:
            raise UsageError(f"{path} is over the limit of {_MOST_BYTES_OF_A_CLASS >> 30} GB, unpacked; unzip it first")
        return shares

    def _submission(self, share: Share, name: str) -> Submission:
        who = share.person
        plain = Submission(share.path, share.path, name, share.problem, who.name, who.id, share.late)
        plain = replace(plain, notes=tuple(share.notes))
        is_module = not share.is_folder and not share.from_canvas and not self.command and _is_module(share.path)
        if share.problem or is_module:
            return plain
        unpacker, hand_in = Unpacker(), HandIn({}, self._expected)
        try:
            hand_in = HandIn(self._contents(share, unpacker), self._expected)
            hand_in.refusals += unpacker.refusals
            hand_in.repair(repeats=share.from_canvas)
            plain = self._program(plain, hand_in) if self.command else self._python(plain, hand_in, share)
        except Unmarkable as error:
            plain = replace(plain, problem=str(error))
        left_out = [f"left out: {each}" for each in hand_in.refusals if each != plain.problem]
        return replace(plain, notes=(*share.notes, *hand_in.notes, *left_out))

    def _contents(self, share: Share, unpacker: Unpacker) -> Contents:
        try:
            return unpacker.contents(share.files)
        except Unmarkable as error:
            if self.command or not os.path.isdir(share.path):
                raise
            # Python in a folder needs no copy, so the size of what lies beside it does not matter.
            unpacker.refusals.append(str(error))
            modules = [path for path, _ in files_in(share.files) if path.suffix == ".py"]
            return {path: _text(Path(share.path, path)).encode() for path in modules}

    def _python(self, submission: Submission, hand_in: HandIn, share: Share) -> Submission:
        """The checker is used where it is, unless it or something that it may import had to be unpacked or renamed."""
        entry = hand_in.python_checker(any_name=not share.is_folder or share.person != Person())
        if os.path.isdir(share.path):
            new = [
                path for path in hand_in.files if not os.path.isfile(Path(share.path, path)) or is_notebook(path.name)
            ]
            modules = [data for path, data in hand_in.files.items() if is_python(path.name)]
            imported = {name for data in modules for name in imports_in(text_of(data))}
            if entry not in new and not any(imported & {*path.parent.parts, path.stem} for path in new):
                hand_in.refusals.clear()
                return replace(submission, entry=str(Path(share.path, entry)))
        helpers: Contents = {}
        with suppress(Unmarkable):
            helpers = {entry.parent / path: data for path, data in Unpacker().contents(share.helpers).items()}
        return replace(submission, entry=str(self._copy(submission, helpers | hand_in.files) / entry))

    def _program(self, submission: Submission, hand_in: HandIn) -> Submission:
        files = hand_in.project()
        return replace(submission, entry=str(self._copy(submission, files).absolute()), digest=digest_of(files))

    def _copy(self, submission: Submission, files: Contents) -> Path:
        if Path(os.path.realpath(submission.path)).is_relative_to(self.workspace.resolve()):
            raise UsageError(f"{submission.path} is a copy that this run would replace; choose another --out")
        return make_copy(self.workspace, submission.name, files)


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
            text = _text(file)
            imported = imports_in(text)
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


def _is_module(spec: str) -> bool:
    """Whether it is on disk or bundled, and can be loaded as it is."""
    target = split_reference(spec)[0]
    return (os.path.lexists(target) or _is_bundled(target)) and not is_archive(target) and not is_notebook(target)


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
            data = stream.read(MOST_TEXT)
    except OSError:
        return ""
    return text_of(data)


def _names(shares: list[Share]) -> list[str]:
    """Each student's name, with their id if another has it too; or as much of the end of the path as tells it apart."""

    def name(share: Share, parts: int) -> str:
        who = share.person
        if who.name or who.id:
            words = [who.name, who.id if parts > 1 or not who.name else ""]
        elif share.name and parts == 1:
            words = [share.name]
        else:
            target, variant = split_reference(absolute(share.path))
            words = [*Path(target.removesuffix(".py")).parts[-parts:], variant or ""]
        return re.sub(r"[\x00-\x1f/\\:*?\"<>|]+", "-", "-".join(filter(None, words)))[-60:].strip("-. ") or "submission"

    lengths = [1] * len(shares)
    for _ in range(4):
        names = list(map(name, shares, lengths))
        uses = Counter(each.casefold() for each in names)
        lengths = [n + 1 if uses[each.casefold()] > 1 else n for each, n in zip(names, lengths, strict=True)]
    named, taken = [], set()
    for stem in names:
        unique, count = stem, 1
        while unique.casefold() in taken:
            count += 1
            unique = f"{stem}-{count}"
        taken.add(unique.casefold())
        named.append(unique)
    return named
