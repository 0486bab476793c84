"""Programs a second through a checker that is written on the starter code of `new --driver`.

python benchmarks/drivers.py [LANGUAGE...]
"""

import re
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from tcverify.drivers.starter_code import write_driver
from tcverify.drivers.targets import find_target
from tcverify.external.asking import open_session
from tcverify.external.command import Command
from tcverify.model.grammar import compile_grammar
from tcverify.model.printing import to_sexpr
from tcverify.model.space import Space
from tcverify.runtime.loading import load_language

CASES = Path(__file__).parents[1] / "tests/cases/drivers"
PROGRAMS = 100_000


def measure(name: str, folder: Path) -> str:
    target = find_target(name)
    write_driver(name, str(CASES / "tiny.py"), str(folder))
    # The tests' checkers print at every number, to show that it does no harm.
    checker = (CASES / target.file).read_text(encoding="utf-8")
    quiet = re.sub(
        r'print_endline "a number";|[\w.]+\("a number"\);|\(displayln "a number"\)|putStrLn "a number" >>', "", checker
    )
    (folder / target.file).write_text(quiet, encoding="utf-8")
    if target.build:
        subprocess.run(target.build, cwd=folder, check=True)
    syntax = compile_grammar(load_language(CASES / "tiny.py").grammar, 2)
    texts = [to_sexpr(tree, syntax.start) for tree in islice(Space(syntax).smallest(), 5000)]
    started = time.perf_counter()
    with open_session(Command(target.command, folder=str(folder))) as session:
        assert not any(reply.failed for reply in session.ask(list(islice(cycle(texts), PROGRAMS))))
    return f"{name:12}{PROGRAMS / (time.perf_counter() - started):10,.0f} a second"


if __name__ == "__main__":
    for language in sys.argv[1:] or ["ocaml", "javascript"]:
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(language, Path(scratch)))
