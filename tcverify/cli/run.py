"""`tcverify run`."""

import sys
from collections.abc import Iterable, Iterator
from typing import Annotated

from typer import Argument, Option

from tcverify.cli.searching import AsJson, Fuel, LanguageArgument, Timeout
from tcverify.errors import UsageError
from tcverify.files import decode
from tcverify.model.definition import Language
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import MAX_CHARACTERS, read_program, tokens_of
from tcverify.model.space import Space
from tcverify.model.syntax import Syntax
from tcverify.report import terminal
from tcverify.report.text import table
from tcverify.runtime.loading import load_subject
from tcverify.search.options import Options
from tcverify.search.policy import DEFAULT_TIMEOUT
from tcverify.soundness.single_run import run_program
from tcverify.systems.console import SystemRunner


def command(
    language: LanguageArgument,
    program: Annotated[
        str | None, Argument(metavar="[PROGRAM]", help="An s-expression. Without one, they are read from stdin.")
    ] = None,
    unchecked: Annotated[bool, Option("--unchecked", help="Run it even if the checker rejects it.")] = False,
    fuel: Fuel = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    as_json: AsJson = False,
) -> int:
    """Typecheck and run one program, or several at a prompt. For a system or a game, the program is its inputs.

    Exits 1 if it goes wrong, 2 if it is unreadable or ill typed, and 3 if it runs out of fuel.
    """
    try:
        options = Options(fuel=fuel, timeout=timeout)
        subject = load_subject(language, options.timeout)
        runner: _Runner | SystemRunner
        if isinstance(subject, Language):
            runner = _Runner(subject, language, options, unchecked, as_json)
        else:
            runner = SystemRunner(subject, language, options, as_json)
        if program not in (None, "-"):
            return runner.run(program or "")
        if sys.stdin is not None and sys.stdin.isatty() and not as_json:
            return runner.converse()
        return runner.run_all(_piped())
    except UsageError as error:
        return terminal.fail(error, "run", language, as_json)


class _Runner:
    def __init__(self, language: Language, name: str, options: Options, unchecked: bool, as_json: bool) -> None:
        self.language, self.name, self.options = language, name, options
        self.unchecked, self.as_json = unchecked, as_json
        self.syntax = options.syntax(language)

    def run(self, text: str) -> int:
        result = run_program(
            self.language, self.name, self.syntax, read_program(text, self.syntax), self.options, self.unchecked
        )
        if self.as_json:
            terminal.say_json(result.to_json())
        else:
            terminal.say(result.text())
        return terminal.EXIT_CODES[result.verdict]

    def run_all(self, text: str) -> int:
        """Run each program in the text. The exit code is that of the first to have one."""
        if self.as_json or len(text) > MAX_CHARACTERS:
            return self.run(text)
        codes = [self.run_or_complain(each) for each in list(_programs(text.splitlines())) or [""]]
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
                while _opened(text) > 0:
                    text += "\n" + input("  ")
                if text.strip() in ("help", "?"):
                    terminal.say(_grammar(self.syntax))
                elif text.strip() in ("quit", "exit"):
                    return 0
                elif tokens_of(text):
                    self.run_or_complain(text)
            except EOFError:
                terminal.say("")
                return 0
            except KeyboardInterrupt:
                terminal.say("")


def _piped() -> str:
    data = sys.stdin.buffer.read(4 * MAX_CHARACTERS + 4) if sys.stdin else b""
    try:
        return decode(data)
    except UnicodeDecodeError:
        raise UsageError("cannot read the program: the input is not UTF-8") from None


def _programs(lines: Iterable[str]) -> Iterator[str]:
    """A program ends with the line on which its brackets close."""
    held, depth = [], 0
    for line in filter(tokens_of, lines):
        held.append(line)
        depth += _opened(line)
        if depth <= 0:
            yield "\n".join(held)
            held, depth = [], 0
    if held:
        yield "\n".join(held)


def _opened(text: str) -> int:
    """How many more brackets the text opens than it closes."""
    tokens = tokens_of(text)
    return sum(map(tokens.count, "([")) - sum(map(tokens.count, ")]"))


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
