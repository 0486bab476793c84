"""`new --driver`: filling in a language's templates from a reference's grammar, and writing them to a folder."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
from pathlib import Path

from tcverify.drivers.datatypes import Description
from tcverify.drivers.returned_types import examples_of, grammar_of_types, sample_types
from tcverify.drivers.targets import TEMPLATES, Target, find_target
from tcverify.errors import UsageError
from tcverify.model.definition import Language
from tcverify.model.grammar import compile_grammar
from tcverify.runtime.loading import load_language


def write_driver(language: str, reference: str, out: str | None = None) -> str:
    """Write starter code to `out`, by default a folder named after the language. The result says how to use it."""
    target = find_target(language)
    files = starter_code(target, load_language(reference))
    folder = Path(out or target.name).expanduser()
    _create(folder, files)
    where, run = shlex.quote(os.path.join(os.curdir, folder)), shlex.join(target.command)
    steps = [f"cd {where}", *([shlex.join(target.build)] if target.build else [])]
    compared = os.path.relpath(reference, folder) if os.path.exists(reference.partition(":")[0]) else reference
    steps.append(shlex.join(["tcverify", "diff", "--command", run, compared]))
    keys = {"starter": str(folder), "file": target.file, "build": target.build, "command": target.command}
    rubric = [f"{key} = {json.dumps(value)}" for key, value in keys.items() if value]
    wrote = f"Wrote {', '.join(files)} in {folder}. A student writes only {target.file}. To build it and try it:"
    return "\n  ".join([wrote, *steps]) + "\n" + "\n  ".join(["For the rubric:", *rubric])


def starter_code(target: Target, language: Language) -> dict[str, str]:
    """The text of each file, by its name."""
    import jinja2

    syntax = compile_grammar(language.grammar, language.width, domains=language.domains)
    samples = sample_types(language, syntax)
    description = Description(syntax, grammar_of_types(language, syntax, samples))
    if target.int_bits and description.largest_int >> target.int_bits:
        raise UsageError(f"the grammar has an integer of over {target.int_bits} bits, too many for {target.name}")
    target.rename(description.datatypes)
    # A line statement would swallow the blank lines after it, so each is given an empty comment.
    paths = sorted((TEMPLATES / target.name).iterdir())
    sources = {path.name: path.read_text(encoding="utf-8").replace("\n\n", "\n{##}\n") for path in paths}
    environment = jinja2.Environment(
        loader=jinja2.DictLoader(sources),
        undefined=jinja2.StrictUndefined,
        line_statement_prefix="%%",
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    environment.globals.update(
        datatypes=description.datatypes,
        program=description.program,
        result=description.result,
        examples=[] if description.result else examples_of(samples, syntax),
        target=target,
    )
    names = environment.list_templates(extensions=["jinja"])
    return {name.removesuffix(".jinja"): environment.get_template(name).render() for name in names}


def _create(folder: Path, files: dict[str, str]) -> None:
    """Write all of the files or none."""
    if existing := [name for name in files if os.path.lexists(folder / name)]:
        raise UsageError(
            f"{folder / existing[0]} already exists, so nothing was written; choose another folder with --out"
        )
    created = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with open(folder / name, "x", encoding="utf-8") as file:
                created.append(folder / name)
                file.write(text)
    except OSError as error:
        for path in created:
            with contextlib.suppress(OSError):
                path.unlink()
        cause = "it is a file, not a folder" if folder.is_file() else error.strerror
        raise UsageError(f"cannot write to {folder}: {cause}") from None
