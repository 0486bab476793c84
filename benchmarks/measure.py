"""Running one command in a fresh process, and writing figures down."""

from __future__ import annotations

import contextlib
import json
import math
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tcverify.files import write_atomically

RESULTS = Path(__file__).resolve().parent / "results"
#: Seconds that a process may outlive its own timeout before it is killed.
GRACE = 30
_SAMPLE_EVERY = 0.05


@dataclass(frozen=True)
class Run:
    """A finished process, and the JSON document that it printed."""

    document: dict[str, Any]
    seconds: float
    #: The most that the process and its children held at once, sampled. Shared pages count once for each.
    megabytes: float


def run(command: Sequence[str], cap: float, watch_memory: bool = False) -> Run:
    """Run a command that stops itself after `cap` seconds. If it prints no JSON, the verdict is "error"."""
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        while True:
            try:
                output, errors = process.communicate(timeout=_SAMPLE_EVERY if watch_memory else 1)
                break
            except subprocess.TimeoutExpired:
                if time.perf_counter() - started > cap + GRACE:
                    output, errors = "", f"killed {GRACE} s after its cap"
                    break
                if watch_memory:
                    peak = max(peak, _resident(process.pid))
    finally:
        seconds = time.perf_counter() - started
        if process.poll() is None:
            for member in _family(process.pid):
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()
    try:
        document = json.loads(output)
    except ValueError:
        document = {"verdict": "error", "error": (errors.strip() or "no output").splitlines()[-1]}
    return Run(document, seconds, peak / 1e6)


def _family(pid: int) -> list[psutil.Process]:
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _resident(pid: int) -> int:
    total = 0
    for member in _family(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total


def check(arguments: Sequence[str], cap: float, watch_memory: bool = False) -> dict[str, Any]:
    """The figures of one `tcverify check`. "first" is the search's time to its first witness, without start-up."""
    command = [sys.executable, "-m", "tcverify", "check", *arguments, "--timeout", f"{cap:g}", "--no-pdf", "--json"]
    finished = run(command, cap, watch_memory)
    document = finished.document
    finding = (document.get("findings") or [{}])[0]
    return {
        "verdict": document["verdict"],
        "error": document.get("error"),
        "engine": document.get("engine"),
        "searched": document.get("searched"),
        "stats": document.get("stats"),
        "weak": (document.get("strength") or {}).get("weak"),
        "first": (document.get("seconds") or {}).get("first"),
        "wall": finished.seconds,
        "megabytes": finished.megabytes,
        "cap": cap,
        **{key: finding.get(key) for key in ("kind", "program", "size", "minimal")},
    }


class Records:
    """Figures by name, saved as each arrives, so that a benchmark can be run in parts."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._records: dict[str, Any] = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}

    def get(self, name: str) -> Any:
        return self._records.get(name)

    def put(self, name: str, record: Any) -> None:
        self._records[name] = record
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(self._records.items())]
        write_atomically(self._path, "{\n" + ",\n".join(lines) + "\n}\n")


def time_to_find(record: dict[str, Any]) -> float:
    """Seconds to the first counterexample, infinite for a miss."""
    return record["first"] if record["verdict"] == "counterexample" else math.inf


def seconds(value: float) -> str:
    if value == math.inf:
        return "missed"
    return f"{value:.{3 if value < 0.1 else 2 if value < 10 else 1}f} s"


def outcome(record: dict[str, Any]) -> str:
    """The time to the first counterexample, or why there is none."""
    if record["verdict"] == "error":
        return f"error: {record['error']}"
    return seconds(record["first"]) if record["verdict"] == "counterexample" else f"none in {record['cap']:g} s"


def bounds(record: dict[str, Any]) -> str:
    """The depth and the size that a search finished."""
    searched = record["searched"] or {}
    return ", ".join(f"{key} {searched[key]}" for key in ("depth", "size") if searched.get(key)) or "-"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""

    def line(cells: Sequence[object]) -> str:
        texts = ("-" if cell is None else " ".join(str(cell).replace("|", "\\|").split()) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
