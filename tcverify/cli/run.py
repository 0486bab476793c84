"""`tcverify run`."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tcverify.cli.searching import AsJson, Fuel, LanguageArgument, Timeout
from tcverify.errors import UsageError
from tcverify.files import decode
from tcverify.model.definition import Language
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import MAX_CHARACTERS, tokens_of
from tcverify.model.space import Space
from tcverify.model.syntax import Syntax
from tcverify.report import terminal
from tcverify.report.text import table
from tcverify.report.writing import export_formats
from tcverify.runtime.loading import load_language, load_subject
from tcverify.runtime.program_text import Reader
from tcverify.search.options import Options
from tcverify.search.policy import DEFAULT_TIMEOUT
from tcverify.soundness.single_run import run_program
from tcverify.systems.console import SystemRunner

_PROGRAM = "An s-expression, the language's own syntax, or Python. Without one, they are read from stdin."


def command(
    language: LanguageArgument,
    program: Annotated[str | None, Argument(metavar="[PROGRAM]", help=_PROGRAM)] = None,
    explain: Annotated[bool, Option("--explain", help="Show the derivation, and the steps of the run.")] = False,
    unchecked: Annotated[bool, Option("--unchecked", help="Run it even if the checker rejects it.")] = False,
    fuel: Fuel = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    out: Annotated[str | None, Option(metavar="DIR", help="Write a PDF of the derivation and the run here.")] = None,
    export: Annotated[
        list[str] | None, Option(metavar="svg|tex", help="Write the tree and the derivation in this form; repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Typecheck and run one program, or several at a prompt. For a system or a game, the program is its inputs.

    Exits 1 if it goes wrong, 2 if it is unreadable or ill typed, and 3 if it runs out of fuel.
    """
    try:
        options, formats = Options(fuel=fuel, timeout=timeout), export_formats(export)
        subject = load_subject(language, options.timeout)
        runner: _Runner | SystemRunner
        if isinstance(subject, Language):
            folder, explain = None if out is None else Path(out), explain or out is not None or bool(formats)
            runner = _Runner(subject, language, options, unchecked, explain, folder, formats, as_json)
        elif explain or out is not None or formats:
            raise UsageError("--explain, --out and --export are for languages; `reach` reports on a system")
        else:
            runner = SystemRunner(subject, language, options, as_json)
        if program not in (None, "-"):
            return runner.run(program or "")
        if sys.stdin is not None and sys.stdin.isatty() and not as_json:
            return runner.converse()
        return runner.run_all(_piped())
    except UsageError as error:
        return terminal.fail(error, "run", language, as_json)


@dataclass
class _Runner:
    language: Language
    name: str
    options: Options
    unchecked: bool
    explain: bool
    out: Path | None
    export: tuple[str, ...]
    as_json: bool
    #: How many programs have run. Each has its own files.
    count: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self.adopt(self.language)

    def adopt(self, language: Language) -> None:
        self.syntax = self.options.syntax(language)
        self.language, self.reader = language, Reader(language, self.syntax, self.options.timeout)

    def run(self, text: str) -> int:
        tree = self.reader.read(text)
        result = run_program(self.language, self.name, self.syntax, tree, self.options, self.unchecked, self.explain)
        self.count += 1
        if not self.as_json:
            terminal.say(result.text())
        result.write(self.out, self.export, "run" if self.count == 1 else f"run-{self.count}")
        for warning in result.warnings:
            terminal.remark(f"warning: {warning}")
        if self.as_json:
            terminal.say_json(result.to_json())
        else:
            if result.pdf:
                terminal.say(f"Report: {result.pdf}")
            for path in result.exports:
                terminal.say(f"Export: {path}")
        return terminal.EXIT_CODES[result.verdict]

    def run_all(self, text: str) -> int:
        """Run each program in the text. The exit code is that of the first to have one."""
        if self.as_json or len(text) > MAX_CHARACTERS:
            return self.run(text)
        codes = [self.run_or_complain(each) for each in self.reader.split(text)]
        return next(filter(None, codes), 0)

    def run_or_complain(self, text: str) -> int:
        try:
            return self.run(text)
        except UsageError as error:
            return terminal.fail(error, "run", self.name, as_json=False)

    def converse(self) -> int:
        terminal.enable_editing()
        terminal.say(f"Type a program, such as {_example(self.syntax)}. Type help for the grammar; Ctrl-D leaves.")
        while True:
            try:
                text = input("> ")
                if text.strip() in ("quit", "exit"):
                    return 0
                if tokens_of(text):
                    self.respond(text)
            except UsageError as error:
                terminal.fail(error, "run", self.name, as_json=False)
            except EOFError:
                terminal.say("")
                return 0
            except KeyboardInterrupt:
                terminal.say("")

    def respond(self, text: str) -> None:
        """Nothing runs while the file is broken, since an answer from its last version would mislead."""
        language = load_language(self.name, self.options.timeout)
        if language is not self.language:
            self.adopt(language)
            terminal.say(f"Reloaded {self.name}.")
        if text.strip() in ("help", "?"):
            terminal.say(_grammar(self.syntax))
            return
        while self.reader.is_unfinished(text):
            text += "\n" + input("  ")
        self.run(text)


def _piped() -> str:
    data = sys.stdin.buffer.read(4 * MAX_CHARACTERS + 4) if sys.stdin else b""
    try:
        return decode(data)
    except UnicodeDecodeError:
        raise UsageError("cannot read the program: the input is not UTF-8") from None


def _example(syntax: Syntax) -> str:
    return to_sexpr(Space(syntax).least_tree(syntax.start), syntax.start)


def _grammar(syntax: Syntax) -> str:
    """Each nonterminal that has constructors, with its alternatives."""
    lines = []
    for sort in syntax.sorts:
        if any(rule.kind == "node" for rule in sort.rules):
            forms = [
                f"({' '.join([repr(rule), *(f'<{field.name}>' for field in rule.fields)])})"
                if rule.fields
                else repr(rule)
                for rule in sort.rules
            ]
            lines.append((f"<{sort.name}>", "\n".join(forms)))
    return table(lines)
