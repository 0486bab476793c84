"""Folders and archives as one kind of tree, and the limits within which a student's files are read.

No archive is ever extracted by its own library. Its members are read into memory, under names that have been checked.
"""

from __future__ import annotations

import gzip
import io
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TypeAlias

#: For one student, with every archive opened.
MOST_BYTES, MOST_FILES, MOST_ARCHIVES, MOST_NESTING = 50 << 20, 5_000, 20, 3
_MOST_FOLDERS_DEEP = 40
#: Left by editors, operating systems and builds.
_LITTER = re.compile(r"\..*|__(?!\w+__\.py$).*|venv|_build|_opam|dist-newstyle|Thumbs\.db|desktop\.ini")
_ARCHIVE = re.compile(r"\.(zip|tar|tar(-\d+)?\.gz|tgz|tar\.bz2|tar\.xz|rar|7z)$", re.IGNORECASE)
_DAMAGE = zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, ValueError, NotImplementedError


class Unmarkable(Exception):
    """Why one student's files cannot be marked."""


@dataclass(frozen=True)
class File:
    size: int
    #: At most so many bytes from its start. Raises `Unmarkable`.
    read: Callable[[int], bytes]


Folder: TypeAlias = "dict[str, File | Folder]"
Contents: TypeAlias = dict[PurePosixPath, bytes]


def is_archive(name: str) -> bool:
    return bool(_ARCHIVE.search(name))


def without_archive_suffix(name: str) -> str:
    return _ARCHIVE.sub("", name)


def files_in(folder: Folder) -> Iterator[tuple[PurePosixPath, File]]:
    for name, entry in folder.items():
        if isinstance(entry, File):
            yield PurePosixPath(name), entry
        else:
            yield from ((name / path, file) for path, file in files_in(entry))


def file_on_disk(path: Path) -> File:
    def read(most: int) -> bytes:
        try:
            with path.open("rb") as stream:
                return stream.read(most)
        except OSError as error:
            raise Unmarkable(f"cannot read {path.name}: {error.strerror}") from None

    if not os.path.isfile(path):  # a broken link, or a pipe that would never end
        return _refused(f"cannot read {path.name}: it is not a file")
    return File(path.stat().st_size, read)


def list_folder(path: Path, excluded: Collection[Path], depth: int = 0) -> Folder:
    """Links to folders are followed only at the top, where they are students'. Raises `OSError`."""
    folder: Folder = {}
    for child in sorted(path.iterdir()):
        is_folder = os.path.isdir(child)
        if _LITTER.fullmatch(child.name) or ((is_folder or not depth) and Path(os.path.realpath(child)) in excluded):
            continue
        if not is_folder:
            folder[child.name] = file_on_disk(child)
        elif depth < _MOST_FOLDERS_DEEP and not (depth and child.is_symlink()):
            try:
                folder[child.name] = list_folder(child, excluded, depth + 1)
            except OSError as error:
                folder[child.name] = {child.name: _refused(f"cannot read {child}: {error.strerror}")}
    return folder


def list_zip(stream: IO[bytes], name: str, most_files: int) -> Folder:
    """Nothing is unpacked yet. `stream` must stay open while its files are read."""
    try:
        archive = zipfile.ZipFile(stream)
    except (*_DAMAGE, OSError):
        raise Unmarkable(f"{name} is damaged, or is not a zip file") from None
    folder: Folder = {}
    count = 0
    for member in archive.infolist():
        if not stat.S_ISLNK(member.external_attr >> 16):
            file = File(member.file_size, partial(_read_member, archive, member, name))
            count += _place(folder, _member_name(member), None if member.filename.endswith(("/", "\\")) else file, name)
        if count > most_files:
            raise Unmarkable(f"{name} is over the limit of {most_files:,} files")
    return folder


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, most: int) -> bytes:
    if member.flag_bits & 1:
        raise Unmarkable(f"{name} needs a password")
    # The library puts no bound on what the other methods unpack at one go.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unmarkable(f"{name} is compressed in an unusual way; make it an ordinary zip file")
    try:
        with archive.open(member) as stream:
            return stream.read(most)
    except (*_DAMAGE, OSError):
        raise Unmarkable(f"{name} is damaged at {member.filename}") from None


def _list_tar(data: bytes, name: str) -> Folder:
    folder: Folder = {}
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise Unmarkable(_too_large(name))
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for member in archive:
                if member.isfile() and not member.issparse():
                    start = member.offset_data
                    _place(folder, member.name, File(member.size, partial(_slice, data, start, member.size)), name)
    except (*_DAMAGE, OSError, RecursionError):
        raise Unmarkable(f"{name} is damaged, or is not a tar file") from None
    return folder


def _slice(data: bytes, start: int, size: int, most: int) -> bytes:
    return data[start : start + min(size, most)]


def _place(folder: Folder, path: str, file: File | None, archive: str) -> bool:
    """Add a member, or with no `file` a folder, and say whether it was kept.

    One that would lead outside is kept as a file that cannot be read, in the last folder that it does name.
    """
    parts = [part for part in re.split(r"[/\\]", path) if part not in ("", ".")]
    escapes = [n for n, part in enumerate(parts) if part == ".." or re.match("[A-Za-z]:", part)]
    if path.startswith(("/", "\\")) and parts:
        escapes = [0]
    if escapes or len(parts) > _MOST_FOLDERS_DEEP:
        fault = "would be outside its folder" if escapes else f"is over {_MOST_FOLDERS_DEEP} folders deep"
        file = _refused(f"{archive} holds {path[:80]!r}, which {fault}")
        parts = [*parts[: min([*escapes, _MOST_FOLDERS_DEEP])], f"unsafe-{re.sub(r'[^A-Za-z0-9.]+', '-', path[-40:])}"]
    for number, part in enumerate(parts, 1):
        if _LITTER.fullmatch(part):
            return False
        entry = folder.setdefault(part, file if file and number == len(parts) else {})
        if isinstance(entry, dict):
            folder = entry
        elif entry is not file:
            folder[part] = _refused(f"{archive} holds {part} twice")
            break
    return True


def _refused(reason: str) -> File:
    def read(most: int) -> bytes:
        raise Unmarkable(reason)

    return File(0, read)


def _too_large(name: str) -> str:
    return f"{name} is over the limit of {MOST_BYTES >> 20} MB for one student's files, unpacked"


class Unpacker:
    """Reads one student's files, and opens the archives among them where they lie."""

    def __init__(self) -> None:
        #: Why each archive that was not opened was refused.
        self.refusals: list[str] = []
        self._bytes = self._files = self._archives = 0

    def contents(self, folder: Folder, name: str = "the submission", nesting: int = 0) -> Contents:
        files = dict(files_in(folder))
        size, count = sum(file.size for file in files.values()), len(files)
        if self._bytes + size > MOST_BYTES:
            raise Unmarkable(_too_large(name))
        if self._files + count > MOST_FILES:
            raise Unmarkable(f"{name} is over the limit of {MOST_FILES:,} files for one student")
        self._bytes, self._files = self._bytes + size, self._files + count
        archives = [path for path in files if is_archive(path.name)]
        self._archives += len(archives)
        if archives and self._archives > MOST_ARCHIVES:
            raise Unmarkable(f"{name} is over the limit of {MOST_ARCHIVES} archives for one student")
        found = {path: file.read(file.size + 1) for path, file in files.items()}
        opened = {}
        for path in archives:
            try:
                opened[path] = self.contents(_list_archive(found.pop(path), path.name, nesting), path.name, nesting + 1)
            except Unmarkable as error:
                self.refusals.append(str(error))
        # If two files would have one name, neither replaces the other: each archive becomes a folder.
        paths = [*found, *(archive.parent / path for archive, inside in opened.items() for path in inside)]
        is_apart = len(set(paths)) < len(paths)
        for archive, inside in opened.items():
            found |= {(archive if is_apart else archive.parent) / path: data for path, data in inside.items()}
        return found


def _list_archive(data: bytes, name: str, nesting: int) -> Folder:
    if nesting >= MOST_NESTING:
        raise Unmarkable(f"{name} is past the limit of {MOST_NESTING} archives, one inside another")
    if name.lower().endswith(".zip"):
        return list_zip(io.BytesIO(data), name, MOST_FILES)
    if name.lower().endswith((".tar", "gz")):
        return _list_tar(data, name)
    raise Unmarkable(f"{name} is not a kind of archive that can be opened; make it a zip file")
