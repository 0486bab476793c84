"""tsc or javac as a checker that answers lines: `python compiler.py tsc`. It compiles all that is waiting at once."""

import os
import re
import select
import subprocess
import sys
import tempfile
from pathlib import Path

#: For each compiler: the file, what encloses one program in it, and the flags.
COMPILERS = {
    "tsc": ("Batch.ts", "function p{}() {{ {} }}", "--strict --noEmit --pretty false --lib es5 --typeRoots ."),
    "javac": (
        "Batch.java",
        "class P{} {{ {} }}",
        "-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -Xmaxerrs 1000000 -XDrawDiagnostics "
        "-XDshould-stop.ifError=FLOW -XDshould-stop.ifNoError=FLOW",
    ),
}
#: A syntax error hides every type error. So each batch ends with one, and is not believed unless that is reported.
ILL_TYPED = {"tsc": "let x: string = 0;", "javac": "String x = 0;"}


def answers(compiler: str, programs: list[str]) -> list[str]:
    name, enclosure, flags = COMPILERS[compiler]
    lines = [enclosure.format(*each) for each in enumerate([*programs, ILL_TYPED[compiler]])]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text("\n".join(lines))
        ran = subprocess.run([compiler, *flags.split(), name], cwd=folder, capture_output=True, text=True)
    rejected = {int(line) - 1 for line in re.findall(rf"^{name}[(:](\d+).*err", ran.stdout + ran.stderr, re.MULTILINE)}
    if len(programs) not in rejected:
        sys.exit(f"{compiler} did not check the batch:\n{ran.stdout}{ran.stderr}")
    return ["reject" if number in rejected else "ok" for number in range(len(programs))]


def main(compiler: str) -> None:
    while waiting := os.read(0, 1 << 20):
        while not waiting.endswith(b"\n") or select.select([0], [], [], 0.02)[0]:
            if not (more := os.read(0, 1 << 20)):
                break
            waiting += more
        programs = [line.replace("\\n", " ") for line in waiting.decode().splitlines()]
        print("\n".join(answers(compiler, programs)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
