"""The folder that `--corpus` names. docs/long-searches.md gives its format.

Each file is named by a hash of its content, and so never changes. A run writes its own file of programs before it
removes those that it has taken in, which is why runs can share a folder with no lock. Nothing else is ever removed.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from random import Random

from tcverify.errors import UsageError
from tcverify.files import decode, write_atomically
from tcverify.model.examples import abridged
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import Unreadable, counted, read_program
from tcverify.model.sketch import within
from tcverify.model.space import fits
from tcverify.model.syntax import Tree, is_of_sort, size_of
from tcverify.search.policy import MOST_KEPT
from tcverify.search.question import Job

VERSION = 1
_OUR_NAME = re.compile(r"[0-9a-f]{20}\.json")


class Corpus:
    """Making one reads the folder. Raises `UsageError` if a later version wrote it; all else only adds to `notes`."""

    def __init__(self, folder: Path, job: Job, notes: list[str]) -> None:
        self._folder, self._job, self._notes = folder, job, notes
        self._syntax, self._random = job.question.syntax, Random(job.seed)
        #: The files of programs that the next one replaces, and the findings that need no writing.
        self._taken_in: set[Path] = set()
        self._saved: set[Tree] = set()
        self._misfits: dict[str, str] = {}
        self._has_failed = False
        findings = [within(tree, self._syntax) for tree in self._read("findings").values()]
        self.findings = tuple(tree for tree in findings if tree)
        self._saved.update(self.findings)
        programs = {text: self._usable(tree) for text, tree in self._read("programs").items()}
        #: What guided search may start from, and the text of what is outside today's bounds or sketch.
        self.starts = tuple(sorted((tree for tree in programs.values() if tree), key=size_of))
        self._carried = [text for text, tree in programs.items() if tree is None]
        if outside := len(findings) - len(self.findings):
            notes.append(f"skipped {counted(outside, 'saved finding')} outside the sketch")
        for text, problem in list(self._misfits.items())[:1]:
            skipped = counted(len(self._misfits), "saved program")
            example = f"{abridged(text)}: {abridged(problem)}"
            notes.append(f"skipped {skipped} that the grammar no longer fits, such as {example}")

    def save_finding(self, tree: Tree) -> None:
        if tree not in self._saved and self._write("findings", [to_sexpr(tree, self._syntax.start)]):
            self._saved.add(tree)

    def save_programs(self, trees: Iterable[Tree]) -> None:
        texts = {to_sexpr(tree, self._syntax.start) for tree in trees}
        if written := self._write("programs", sorted(texts.union(self._carried))):
            for path in self._taken_in - {written}:
                with contextlib.suppress(OSError):
                    path.unlink()
            self._taken_in = {written}

    def _usable(self, saved: Tree) -> Tree | None:
        tree, job = within(saved, self._syntax), self._job
        if tree is None or not fits(tree, job.bounds.depth, job.bounds.size):
            return None
        return tree if job.any_width or is_of_sort(tree, self._syntax.start) else None

    def _read(self, kind: str) -> dict[str, Tree]:
        """By their text, every finding or a bounded sample of the programs."""
        files, trees = self._files(kind), {}
        for text in dict.fromkeys(text for texts in files.values() for text in texts):
            try:
                trees[text] = read_program(text, self._syntax.whole or self._syntax)
            except Unreadable as error:
                self._misfits[text] = error.problem
        if kind == "findings":
            return trees
        whole = [path for path, texts in files.items() if self._misfits.keys().isdisjoint(texts)]
        self._taken_in = {path for path in whole if _OUR_NAME.fullmatch(path.name)}
        return dict(self._random.sample(list(trees.items()), MOST_KEPT)) if len(trees) > MOST_KEPT else trees

    def _files(self, kind: str) -> dict[Path, list[str]]:
        files: dict[Path, list[str]] = {}
        seen: set[Path] = set()
        is_stale = True
        while is_stale:
            is_stale = False
            for path in self._list(kind):
                if path not in seen:
                    seen.add(path)
                    try:
                        files[path] = _programs_in(path)
                    except FileNotFoundError:  # another run has just put a new file in its place
                        is_stale = True
                    except (OSError, ValueError, RecursionError) as error:
                        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
                        self._notes.append(f"skipped {path}: {cause}")
        return files

    def _list(self, kind: str) -> list[Path]:
        try:
            return sorted(path for path in (self._folder / kind).iterdir() if path.match("[!.]*.json"))
        except FileNotFoundError:
            return []
        except OSError as error:
            self._notes.append(f"skipped {self._folder / kind}: {error.strerror}")
            return []

    def _write(self, kind: str, texts: list[str]) -> Path | None:
        content = json.dumps({"version": VERSION, "programs": texts}, indent=1) + "\n"
        path = self._folder / kind / f"{hashlib.sha256(content.encode()).hexdigest()[:20]}.json"
        try:
            write_atomically(path, content)
        except UsageError as error:
            if not self._has_failed:
                self._notes.append(f"the corpus was not saved: {error}")
            self._has_failed = True
            return None
        return path


def _programs_in(path: Path) -> list[str]:
    """Raises `ValueError` if the file is not one of a corpus."""
    match json.loads(decode(path.read_bytes())):
        case {"version": int(version)} if version > VERSION:
            raise UsageError(
                f"{path} has version {version} of the corpus format, and this tcverify reads version {VERSION}. "
                "Upgrade it, or give another folder"
            )
        case {"version": version, "programs": list(texts)} if version == VERSION:
            if all(isinstance(text, str) for text in texts):
                return texts
    raise ValueError(path)
