"""`tcverify new`."""

import contextlib
import os
import shlex
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument, Option

from tcverify.errors import UsageError
from tcverify.report import terminal


def command(
    name: Annotated[
        str,
        Argument(
            metavar="NAME", help="The file to write; .py is added if it is missing. With --driver, the reference."
        ),
    ],
    source: Annotated[
        str | None,
        Option("--from", metavar="MODULE", help="Draft an adapter for the checker in this file or dotted module."),
    ] = None,
    driver: Annotated[
        str | None,
        Option(
            metavar="LANGUAGE",
            help="Write starter code for a checker of the reference's programs: ocaml, haskell, racket, scala, java or "
            "javascript.",
        ),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="The folder for --driver; by default, the language's name.")
    ] = None,
) -> None:
    """Write a starter language, an adapter for a checker, or starter code in another language. It never overwrites."""
    if driver is not None and source is not None:
        raise UsageError("give either --from or --driver, not both")
    if driver is not None:
        from tcverify.drivers.starter_code import write_driver

        return terminal.say(write_driver(driver, name, out))
    if out is not None:
        raise UsageError("--out goes with --driver; without it, NAME says where to write")
    if os.path.basename(name).removesuffix(".py").strip(". ") == "":
        raise UsageError(f"{name!r} is not a file name; try `tcverify new my_lang`")
    path = Path(name.removesuffix(".py") + ".py")
    spelt = f"./{path}" if str(path).startswith("-") else str(path)
    file, broken = shlex.quote(spelt), shlex.quote(f"{spelt}:broken")
    if source is not None:
        return _adapt(source, path, file)
    template = Template(Path(__file__).with_name("starter.txt").read_text(encoding="utf-8"))
    _create(path, template.substitute(file=_in_docstring(file), broken=_in_docstring(broken)))
    terminal.say(f"Wrote {path}. Next:\n  tcverify check {file}\n  tcverify check {broken}")


def _adapt(source: str, path: Path, file: str) -> None:
    from tcverify.drafting.adapter import draft_adapter

    if os.path.lexists(path):
        raise _exists(path)
    draft = draft_adapter(source, path)
    _create(path, draft.text)
    following = f"check {file} --all" if draft.can_be_checked else f"diff OTHER_CHECKER.py {file}"
    rows = "".join(f"\n  {line}" for line in draft.summary)
    terminal.say(f"Wrote {path}.{rows}\nRead the lines marked GUESS, and correct them. Next:\n  tcverify {following}")


def _exists(path: Path) -> UsageError:
    return UsageError(f"{path} already exists, and is left as it is; choose another name")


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
        raise _exists(path) from None
    except OSError as error:
        if created:
            with contextlib.suppress(OSError):
                path.unlink()
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
