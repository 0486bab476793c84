"""The files that grading writes as it goes, among them those from which an interrupted run resumes."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from tcverify import __version__
from tcverify.errors import UsageError
from tcverify.files import write_atomically
from tcverify.grading.assignment import Script
from tcverify.grading.feedback import explain_mark, feedback
from tcverify.grading.formats import to_gradescope
from tcverify.grading.marks import Grade, Mark
from tcverify.grading.rubric import Rubric
from tcverify.grading.submissions import fingerprint

#: Of a saved file, and those that are read. One in any other format is ignored, and its submission is marked again.
_FORMAT, _FORMATS = 2, (1, 2)
#: The keys of a rubric that change marks, and that format 1 did not have.
_LATER_KEYS = "scoring", "error_kinds", "suite", "programs", "rejects", "context", "command", "build"

Format = Callable[[Sequence[Grade]], str]


class Records:
    """A failure to write is added to `warnings`, once, and grading goes on.

    An earlier run's output that this run has not replaced is renamed, so that nobody takes it for this run's.
    """

    def __init__(self, out: Path, exports: Mapping[Path, Format]) -> None:
        self.feedback = out / "feedback"
        self.warnings: list[str] = []
        self.unpacked = out / "unpacked"
        self.prepared = out / "prepared"
        self._saved = out / "saved"
        self._exports = exports
        self._failed: set[Path] = set()
        self.is_for_gradescope = to_gradescope in exports.values()

    def recall(self, script: Script) -> list[Mark] | None:
        """The marks of an earlier run, if nothing that they depend on has changed since."""
        try:
            saved = json.loads(self._file(script).read_bytes())
            if saved["format"] not in _FORMATS:
                return None
            marks = [Mark(**mark) for mark in saved["marks"]]
            if saved["key"] != _key(script, marks):
                return None
            whole = len(marks) == len(script.assignment.rubric.rows) and all(map(explain_mark, marks))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None
        return marks if whole else None

    def save(self, script: Script, marks: list[Mark]) -> None:
        """Errors and timeouts may be the machine's doing, so they are not kept, and the next run tries again."""
        if all(mark.finished and not mark.hold for mark in marks):
            saved = {"format": _FORMAT, "key": _key(script, marks), "marks": [asdict(mark) for mark in marks]}
            self._write(self._file(script), json.dumps(saved), self._saved)

    def give_feedback(self, grade: Grade) -> None:
        self._write(self.feedback / f"{grade.submission.name}.txt", feedback(grade), self.feedback)
        if self.is_for_gradescope:
            self._write(self.feedback / f"{grade.submission.name}.json", to_gradescope([grade]), self.feedback)
        _set_aside(self._pdf_of(grade))

    def hand_out(self, grade: Grade, pdf: bytes) -> None:
        if self._write(self._pdf_of(grade), pdf, self.feedback):
            grade.pdf = str(self._pdf_of(grade))

    def _pdf_of(self, grade: Grade) -> Path:
        return self.feedback / f"{grade.submission.name}.pdf"

    def export(self, grades: Sequence[Grade]) -> None:
        for path, format_ in self._exports.items():
            if grades:
                self._write(path, format_(grades), path)
            else:
                _set_aside(path)

    def unwritten(self) -> list[Path]:
        return [path for path in (self.feedback, *self._exports) if path in self._failed]

    def written(self) -> list[Path]:
        return [path for path in (self.feedback, *self._exports) if path not in self._failed]

    def _file(self, script: Script) -> Path:
        return self._saved / f"{hashlib.sha256(os.fsencode(script.entry)).hexdigest()[:24]}.json"

    def _write(self, path: Path, content: str | bytes, group: Path) -> bool:
        try:
            write_atomically(path, content)
        except UsageError as error:
            problem = str(error)
            if group != self._saved:
                _set_aside(path)
                if left := [each for each in (path, _outdated(path)) if os.path.isfile(each)]:
                    problem += f"; {left[0]} is OUTDATED"
            if group not in self._failed:
                self.warnings.append(problem)
            self._failed.add(group)
            return False
        if group in self._exports:
            self._failed.discard(group)
        with contextlib.suppress(OSError):
            _outdated(path).unlink()
        return True


def _outdated(path: Path) -> Path:
    return path.with_name(f"{path.name}.outdated")


def _set_aside(path: Path) -> None:
    with contextlib.suppress(OSError):
        if path.is_file():
            path.replace(_outdated(path))


def _key(script: Script, marks: list[Mark]) -> str:
    """Weights and visibility are left out, as they only turn marks into scores; so is the time allowed."""
    assignment = script.assignment
    rubric, given = assignment.rubric, assignment.options
    named = ", ".join(
        f"{name}={getattr(given, name)!a}" for name in ("depth", "size", "fuel", "width", "limits", "domains")
    )
    engine = ", ".join(f"{name}={getattr(given, name)!a}" for name in ("engine", "solver", "seed"))
    options = f"Options({named}, timeout=None, {engine}, announce=None, started=0)"  # as format 1 spells them
    searched = [(row.constructors, row.depth, row.size) for row in rubric.rows], rubric.depth, rubric.size
    before = ", ".join(map(ascii, (__version__, assignment.reference, assignment.memory)))
    after = ", ".join(map(ascii, (searched, script.entry, script.fingerprint)))
    files = fingerprint(map(Path, marks[0].files))
    later = {name: value for name in _LATER_KEYS if (value := getattr(rubric, name)) != getattr(Rubric, name)}
    added = f"{later!a}{script.digest}" if later else ""
    return hashlib.sha256(f"(({before}, {options}, {after}), {files!a}){added}".encode()).hexdigest()
