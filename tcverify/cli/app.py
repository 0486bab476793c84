"""Choosing the command, and turning whatever ends it into an exit code."""

from __future__ import annotations

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tcverify import __version__
from tcverify.errors import UsageError
from tcverify.report import terminal

#: The commands, under the headings of --help.
GROUPS = {
    "Find bugs": ("check", "verify", "run"),
    "Trust a pass": ("cover", "mutate", "prove"),
    "Teach": ("diff", "suite", "grade"),
    "State machines": ("reach",),
    "Start": ("list", "new"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{name:6}", self.commands[name].get_short_help_str(100)) for name in names])


def dispatch(arguments: list[str]) -> int:
    """Run the command line, and return its exit code."""
    terminal.prepare()
    chosen = arguments[0] if arguments and arguments[0] in COMMANDS else None
    as_json = "--json" in arguments
    try:
        settings = {"help_option_names": ["-h", "--help"]}
        app = typer.Typer(cls=_Grouped, add_completion=False, rich_markup_mode=None, context_settings=settings)
        app.callback()(_top)
        for name in [chosen] if chosen else [] if arguments == ["--version"] else COMMANDS:
            app.command(name)(import_module(f"tcverify.cli.{name}").command)
        code = typer.main.get_command(app).main(arguments or ["--help"], "tcverify", standalone_mode=False)
        return (code or 0) if arguments else terminal.USAGE
    except typer.TyperException as error:
        advice = f"See `{' '.join(filter(None, ('tcverify', chosen, '--help')))}`"
        problem = UsageError(f"{error.format_message().rstrip('.')}. {advice}".replace("?.", "?"))
        return terminal.fail(problem, chosen, None, as_json)
    except Exception as error:
        return terminal.fail(error, chosen, None, as_json)


def _print_version(wanted: bool) -> None:
    if wanted:
        terminal.say(f"tcverify {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the program that breaks a type system: your own, a student's, or that of mypy or tsc.

    To see it work: tcverify check arithmetic:unchecked-if
    """
