"""docs/tutorial.md does what it says: its commands and edits are read from the page, and carried out in order."""

import re
import shutil
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"^```(console|diff)\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"\$ tcverify (?P<words>.*?)(?: > (?P<file>\S+))?(?: +# exits (?P<code>\d))?")
#: Of several least witnesses, a search may report any, so what depends on the choice is not compared.
WITNESS = re.compile(r"^(?:why|program|failure) .*|(?<=^\w{8}) (?:crash|wrong-type)|(?<=:\d\d \d) \(.*")


def apply_edits(folder, block):
    name, *changes = block.splitlines()
    path = folder / name.removeprefix("--- ")
    lines = path.read_text(encoding="utf-8").split("\n")
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert (old[0], new[0], lines.count(old[1:])) == ("-", "+", 1), old
        lines[lines.index(old[1:])] = new[1:]
    path.write_text("\n".join(lines), encoding="utf-8")


def key_lines(lines):
    return [key for line in lines if (key := WITNESS.sub("", " ".join(line.split()))) not in ("", "...")]


def run_command(cli, folder, block):
    line, *quoted = block.splitlines()
    command = COMMAND.fullmatch(line)
    assert command, line
    no_deadline = "" if command["words"].startswith("new") else " --timeout inf"
    ran = cli(command["words"] + no_deadline)
    assert ran.code == int(command["code"] or 0), f"{line}\n{ran.out}{ran.err}"
    if command["file"]:
        (folder / command["file"]).write_text(ran.out, encoding="utf-8")
    printed = iter(key_lines(ran.out.splitlines()))
    for expected in key_lines(quoted):
        assert expected in printed, f"{line}\n{ran.out}"  # `in` consumes the iterator, so the order counts


@pytest.mark.slow
def test_the_tutorial_runs_as_written(cli, tmp_path, unhurried):
    shutil.copytree(DOCS / "tutorial", tmp_path, dirs_exist_ok=True)
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    blocks = BLOCK.findall(page)
    assert 2 * len(blocks) == page.count("```") > 0
    for kind, block in blocks:
        if kind == "diff":
            apply_edits(tmp_path, block)
        else:
            run_command(cli, tmp_path, block)
    assert (tmp_path / "counterexamples" / "formulas.pdf").is_file()
