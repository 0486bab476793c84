"""How many programs a second go through a checker in OCaml, and one in JavaScript. It needs Linux.

"alone" is the command and its pipes. "diff" is an exhaustive search on one core against the course's reference, which
also makes each program and checks it in Python. CPU time counts every process, the command's included.
"""

import ctypes
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from tcverify import Command
from tcverify.equivalence.differences import diff
from tcverify.external.asking import build, open_session
from tcverify.model.space import UNBOUNDED, Space
from tcverify.search.batches.census import Census
from tcverify.search.options import Options

HERE = Path(__file__).resolve().parent
REFERENCE = HERE.parent / "docs" / "course" / "reference.py"
SIZE = 6
_PR_SET_CHILD_SUBREAPER = 36


def cpu_seconds() -> float:
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(sum(resource.getrusage(whose)[:2]) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def report(name: str, work: Callable[[], int]) -> None:
    cpu, clock = cpu_seconds(), time.monotonic()
    programs = work()
    clock, cpu = time.monotonic() - clock, cpu_seconds() - cpu
    print(f"{name:<14}{programs:>10,}{programs / cpu:>16,.0f}{programs / clock:>18,.0f}")


def alone(command: Command, texts: list[str]) -> int:
    with open_session(command) as session:
        return sum(not reply.failed for reply in session.ask(texts))


def search(command: Command) -> int:
    result = diff(command, REFERENCE, Options(size=SIZE, engine="enumerate", jobs=1, timeout=None))
    if not result.verdict.is_pass:
        sys.exit(result.text())
    return int(result.counters["enumerate"]["runs"])


def main() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that a command's CPU time comes back to us
    options = Options()
    space = Space(options.syntax(options.load(REFERENCE)[0]))
    texts = [text for size in range(SIZE + 1) for _, text in Census(space).programs(UNBOUNDED, size)]
    print(f"{'':<14}{'programs':>10}{'a CPU second':>16}{'a clock second':>18}")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE / "commands", folder, dirs_exist_ok=True)
        toolchains = {
            "OCaml": (["ocamlopt", "tiny.ml", "-o", "tiny"], ["./tiny"]),
            "Node": (["node", "--check", "tiny.js"], ["node", "tiny.js"]),
        }
        for name, (compiler, words) in toolchains.items():
            built, command = build(Command(compiler, folder=folder, seconds=60)), Command(words, folder=folder)
            if built.failed:
                print(f"{name:<14}skipped: {built.with_stderr(f'{compiler[0]} {built.text}')}")
                continue
            report(f"{name}, alone", partial(alone, command, texts))
            report(f"{name}, diff", partial(search, command))


if __name__ == "__main__":
    main()
