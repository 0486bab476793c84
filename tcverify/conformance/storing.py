"""A suite on disk: suite.jsonl and the texts for any autograder, and suite.json for `diff`."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from tcverify.conformance.cases import Case, Suite
from tcverify.errors import UsageError
from tcverify.files import decode
from tcverify.report.result import Json
from tcverify.runtime.loading import bundled_names

FORMAT, VERSION = "tcverify suite", 1
LINES, MANIFEST = "suite.jsonl", "suite.json"
_FOLDERS = {True: "accept", False: "reject"}
_KEYS = Case._fields[:-1]
_TEXT_FILE = re.compile(r"\d{4,}-\w+\.[\w.-]+|\.DS_Store|Thumbs\.db")
_MOST_MEGABYTES = 100


def is_a_suite(path: object) -> bool:
    """Whether `diff` should take it for one. Any part of one counts, but a bundled name is always a language."""
    if not isinstance(path, str | os.PathLike) or os.fspath(path).replace("_", "-") in bundled_names():
        return False
    return any(os.path.lexists(folder_of(path) / name) for name in (LINES, MANIFEST, *_FOLDERS.values()))


def require_room(folder: Path) -> None:
    """Complain unless all that writing would replace is part of an earlier suite, though it may be damaged."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"cannot write a suite to {folder}: it is a file, not a folder")
    signs = {MANIFEST: json.dumps(FORMAT), LINES: '"error_kind"'}
    try:
        heads = {name: _head(folder / name) for name in signs if os.path.lexists(folder / name)}
        ours = {name for name, head in heads.items() if signs[name] in head}
        foreign = [folder / name for name, head in heads.items() if not (name in ours or MANIFEST in ours or not head)]
        for texts in (folder / name for name in _FOLDERS.values() if os.path.lexists(folder / name)):
            if texts.is_symlink() or not texts.is_dir() or (not ours and any(texts.iterdir())):
                foreign.append(texts)
            else:
                foreign += sorted(p for p in texts.iterdir() if not (p.is_file() and _TEXT_FILE.fullmatch(p.name)))
    except OSError as error:
        raise UsageError(f"cannot write a suite to {folder}: {error.filename}: {error.strerror}") from None
    if foreign:
        raise UsageError(f"{foreign[0]} is not part of a suite, and would be lost. Move it, or choose another --out")


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return decode(file.read(1 << 16), "replace").strip()


def save(suite: Suite, folder: Path, suffix: str = ".txt") -> None:
    """Everything is written aside and then moved in. A failure leaves the folder as it was."""
    require_room(folder)
    lines = [dict(zip(_KEYS, case, strict=False)) for case in suite.cases]
    manifest = {"format": FORMAT, "version": VERSION, "programs": len(lines), "fuel": suite.fuel}
    body = manifest | {"uses": [case.uses for case in suite.cases], "blueprint": suite.blueprint, "types": suite.types}
    rows = [
        f"{json.dumps(key)}: {json.dumps(value)}" for key, value in (body | {"sha256": _digest(lines, body)}).items()
    ]
    files = {MANIFEST: "{\n" + ",\n".join(rows) + "\n}\n", LINES: "".join(json.dumps(line) + "\n" for line in lines)}
    digits = max(len(str(len(lines))), 4)
    for number, case in enumerate(suite.cases, 1):
        files[f"{_FOLDERS[case.accepted]}/{number:0{digits}}-{case.rule}{suffix}"] = case.text
    try:
        with _scratch_in(folder) as scratch:
            for name in (*_FOLDERS.values(), "old"):
                (scratch / name).mkdir()
            for name, text in files.items():
                (scratch / name).write_bytes(text.encode("utf-8", "backslashreplace"))
            names = [MANIFEST, LINES, *_FOLDERS.values()]
            out = [(folder / name, scratch / "old" / name) for name in names[::-1] if os.path.lexists(folder / name)]
            _move_all([*out, *((scratch / name, folder / name) for name in names)])
    except OSError as error:
        raise UsageError(f"cannot write a suite to {folder}: {error.strerror or error}") from None


@contextlib.contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    scratch, is_new = folder / f".tcverify-{os.urandom(6).hex()}.tmp", not folder.exists()
    try:
        scratch.mkdir(parents=True)
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with contextlib.suppress(OSError):
            if is_new:
                folder.rmdir()  # only if it is empty


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            done.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(done):
            if os.path.lexists(target) and not os.path.lexists(source):
                target.rename(source)
        raise


def _digest(lines: list[Json], body: Json) -> str:
    """Of what the files say, however they are spaced or encoded."""
    return hashlib.sha256(json.dumps([lines, body], sort_keys=True).encode()).hexdigest()


def folder_of(path: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(path))
    return path.parent if path.name in (LINES, MANIFEST) and not path.is_dir() else path


def load(folder: Path) -> Suite:
    """Raises `UsageError` unless it is exactly a suite that this version or an earlier one wrote."""
    again = "Get a fresh copy, or write it again with `tcverify suite`"
    if missing := [name for name in (MANIFEST, LINES) if not (folder / name).is_file()]:
        raise UsageError(f"the suite in {folder} has no {' or '.join(missing)}. {again}")
    body = _parsed(_text(folder / MANIFEST), str(folder / MANIFEST), again)
    if body.get("format") != FORMAT or type(body.get("version")) is not int:
        raise UsageError(f"{folder / MANIFEST} is not that of a suite. {again}")
    if body["version"] > VERSION:
        raise UsageError(
            f"the suite in {folder} has version {body['version']}, and this tcverify reads only {VERSION}. Upgrade it"
        )
    numbered = enumerate(_text(folder / LINES).split("\n"), 1)
    lines = [_parsed(line, f"{folder / LINES}:{number}", again) for number, line in numbered if line.strip()]
    if not lines or len(lines) != body.get("programs"):
        raise UsageError(f"{folder / LINES} has {len(lines)} programs, but should have {body.get('programs')}. {again}")
    if body.pop("sha256", None) != _digest(lines, body):
        raise UsageError(f"the suite in {folder} has been changed or damaged: its checksum does not match. {again}")
    cases = [Case(**line, uses=tuple(uses)) for line, uses in zip(lines, body["uses"], strict=True)]
    return Suite(tuple(cases), body["blueprint"], body["types"], body["fuel"])


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_MEGABYTES * 10**6:
            raise UsageError(f"{path} is larger than a suite may be, which is {_MOST_MEGABYTES} MB")
        return decode(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"cannot read {path}: it is not UTF-8 text") from None


def _parsed(text: str, where: str, advice: str) -> Json:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise UsageError(f"{where} is damaged or cut short: it is not a JSON object. {advice}")
    return value
