"""`tcverify reach`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tcverify.cli.searching import searching
from tcverify.report.result import Result
from tcverify.search.options import Options
from tcverify.systems.reachability import reach


@searching(without=("type_depth",))
def command(
    system: Annotated[
        str, Argument(metavar="SYSTEM", help="A bundled name, a Python file or a game file, with an optional :variant.")
    ],
    options: Options,
    out: str,
    graph: Annotated[
        bool, Option("--graph", help="Also draw the reachable states, up to 100, in a PDF with the trace marked.")
    ] = False,
) -> Result:
    """Find a state machine's shortest trace to an error or a goal.

    Here --depth is the number of inputs, and --size, --width and --limit bound each input.

    Exits 0 if the bounds hold no trace, 1 with one, 2 on bad input, and 3 if the search was inconclusive.
    """
    return reach(system, options, Path(out) if graph else None)
