"""Reading the findings of an earlier JSON report, for `--known`; and the samples that each carries."""

from __future__ import annotations

import base64
import json
import os
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from tcverify.errors import UsageError
from tcverify.files import decode

_LARGEST = 64 << 20
_VERSION = "1:"


class Sample(NamedTuple):
    """A program near a witness."""

    program: str
    passes: bool
    #: By the path of each term: what the checker answered, or None if it rejected the term.
    answers: dict[str, str | None]


class Behaviour(NamedTuple):
    """What the code did when a finding was reported. The constructor is that of the faulty rule, if there is one."""

    constructor: str = ""
    samples: tuple[Sample, ...] = ()

    def packed(self) -> str | None:
        """As JSON's `samples` has it: a version, and then compressed JSON."""
        data = zlib.compress(json.dumps(self, separators=(",", ":")).encode())
        return _VERSION + base64.b64encode(data).decode() if self.samples else None

    @classmethod
    def unpacked(cls, text: object) -> Behaviour:
        """Another version's are passed over. Raises `ValueError` or `TypeError` if they are damaged."""
        if text is None or (isinstance(text, str) and not text.startswith(_VERSION) and ":" in text):
            return cls()
        try:
            data = zlib.decompressobj().decompress(base64.b64decode(str(text).removeprefix(_VERSION)), _LARGEST)
        except zlib.error as error:
            raise ValueError(error) from None
        constructor, rows = json.loads(data)
        return cls(str(constructor), tuple(Sample(str(text), bool(ok), dict(said)) for text, ok, said in rows))


class Listed(NamedTuple):
    """A finding as a report has it. One from before findings had causes has no `id` and no `ways`."""

    program: str
    kind: str
    id: str | None
    ways: tuple[str, ...]
    document: dict[str, Any]
    behaviour: Behaviour


def read_baseline(file: str | os.PathLike[str], command: str) -> list[Listed]:
    """The report's own findings, and those that it knew already."""
    name = os.fspath(file)
    try:
        with Path(file).open("rb") as stream:
            data = stream.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise UsageError(f"--known: {name} is larger than {_LARGEST >> 20} MB, so it is no report")
        report = json.loads(decode(data))
    except OSError as error:
        raise UsageError(f"--known: cannot read {name}: {error.strerror or error}") from None
    except (ValueError, RecursionError) as error:
        if not data.strip():
            advice = "If it is also where the output goes, the shell has emptied it; write to another file"
            raise UsageError(f"--known: {name} is empty. {advice}") from None
        raise UsageError(f"--known: {name} is not JSON ({error}). Save a report with --json") from None
    if not (isinstance(report, dict) and isinstance(report.get("findings"), list)):
        raise UsageError(f'--known: {name} is not a report of tcverify: it has no list of "findings"')
    if report.get("schema", 1) != 1:
        raise UsageError(f"--known: {name} has schema {report['schema']!r}, and this version reads schema 1")
    if report.get("verdict") == "error":
        raise UsageError(f"--known: {name} is the report of a run that failed: {report.get('error')}")
    if (report.get("command") == "diff") != (command == "diff") and report.get("command") and report["findings"]:
        raise UsageError(f"--known: {name} is a report of {report['command']}, not of {command}")
    known = report.get("known") or []
    if not isinstance(known, list):
        raise UsageError(f'--known: in {name}, "known" is not a list')
    return [_listed(each, number, name) for number, each in enumerate(report["findings"] + known, 1)]


def _listed(finding: object, number: int, name: str) -> Listed:
    if not isinstance(finding, dict) or not isinstance(finding.get("program"), str):
        raise UsageError(f'--known: finding {number} of {name} has no "program"')
    id_, ways = finding.get("id"), finding.get("ways") or []
    if not isinstance(id_, str | None) or not isinstance(ways, list) or not all(type(way) is str for way in ways):
        raise UsageError(f'--known: finding {number} of {name} has a malformed "id" or "ways"')
    try:
        behaviour = Behaviour.unpacked(finding.get("samples"))
    except (ValueError, TypeError, RecursionError):
        raise UsageError(f'--known: the "samples" of finding {number} of {name} are damaged. Save it again') from None
    return Listed(finding["program"], str(finding.get("kind")), id_, tuple(ways), finding, behaviour)
