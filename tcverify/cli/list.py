"""`tcverify list`."""

from tcverify.checkers.description import BatchChecker
from tcverify.cli.searching import AsJson
from tcverify.model.definition import Language
from tcverify.model.transition_system import System
from tcverify.report import terminal
from tcverify.runtime.loading import bundled_names, load_module, members_of

#: What to list: a heading, the class, which has an `about`, and the name of a module's main instance.
_KINDS: tuple[tuple[str, type, str], ...] = (
    ("Languages", Language, "language"),
    ("Checkers", BatchChecker, "language"),
    ("Systems", System, "system"),
)


def command(as_json: AsJson = False) -> None:
    """Show the bundled languages with their variants, and the checkers that can be searched."""
    modules = {name: load_module(name) for name in bundled_names()}
    groups = {
        heading: {
            name if member == main else f"{name}:{member.replace('_', '-')}": value.about
            for name, module in modules.items()
            for member, value in sorted(members_of(module, kind).items(), key=lambda item: item[0] != main)
            if not member.startswith("_")
        }
        for heading, kind, main in _KINDS
    }
    if as_json:
        lists = {h.lower(): [{"name": n, "about": about} for n, about in rows.items()] for h, rows in groups.items()}
        terminal.say_json({"schema": 1, "command": "list", **lists, "error": None})
        return
    for heading, rows in groups.items():
        width = max(map(len, rows), default=0) + 2
        indented = {f"  {name}" if ":" in name else name: about for name, about in rows.items()}
        lines = [f"  {name:{width}}  {about}".rstrip() for name, about in indented.items()]
        terminal.say("\n".join([heading, *lines, ""]))
    terminal.say("Try: tcverify check arithmetic:unchecked-if")
