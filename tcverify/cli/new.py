"""`tcverify new`."""

import contextlib
import os
import shlex
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument

from tcverify.errors import UsageError
from tcverify.report import terminal


def command(
    name: Annotated[str, Argument(metavar="NAME", help="The file to write; .py is added if it is missing.")],
) -> None:
    """Write a commented starter language. It never overwrites."""
    if os.path.basename(name).removesuffix(".py").strip(". ") == "":
        raise UsageError(f"{name!r} is not a file name; try `tcverify new my_lang`")
    path = Path(name.removesuffix(".py") + ".py")
    spelt = f"./{path}" if str(path).startswith("-") else str(path)
    file, broken = shlex.quote(spelt), shlex.quote(f"{spelt}:broken")
    template = Template(Path(__file__).with_name("starter.txt").read_text(encoding="utf-8"))
    _create(path, template.substitute(file=_in_docstring(file), broken=_in_docstring(broken)))
    terminal.say(f"Wrote {path}. Next:\n  tcverify check {file}\n  tcverify check {broken}")


def _in_docstring(text: str) -> str:
    return "".join(f"\\{c}" if c in '\\"' else c if c.isprintable() else "?" for c in text)


def _create(path: Path, text: str) -> None:
    """Make a file that must not exist yet, and leave none behind if writing fails."""
    created = False
    try:
        if not os.path.lexists(path.parent):
            path.parent.mkdir(parents=True)
        with open(path, "x", encoding="utf-8") as file:
            created = True
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{path} already exists, and is left as it is; choose another name") from None
    except OSError as error:
        if created:
            with contextlib.suppress(OSError):
                path.unlink()
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
