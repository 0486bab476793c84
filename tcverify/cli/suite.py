"""`tcverify suite`."""

from typing import Annotated

from typer import Option

from tcverify.cli.diff import ReferenceArgument
from tcverify.cli.searching import AsJson, Fuel
from tcverify.conformance.cases import DEFAULT_MOST
from tcverify.conformance.publishing import DEFAULT_TIMEOUT, publish
from tcverify.report import terminal
from tcverify.search.options import Options


def command(
    reference: ReferenceArgument,
    out: Annotated[str, Option(metavar="DIR", help="The folder to write. An earlier suite there is replaced.")],
    most: Annotated[int, Option("--max", metavar="N", help="The most programs to write.")] = DEFAULT_MOST,
    seed: Annotated[int, Option(metavar="N", help="Another seed gives another suite.")] = 0,
    width: Annotated[int | None, Option(metavar="N", help="The longest list in a program.")] = None,
    fuel: Fuel = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="When to give up and write nothing.")] = DEFAULT_TIMEOUT,
    as_json: AsJson = False,
) -> int:
    """Write test programs with the reference's answers.

    They cover each rule, each premise failing alone, binding and shadowing, and planted bugs, and are the same on every
    run. `tcverify diff STUDENT DIR` tries a checker on them. Exits 0 once they are written, 2 on bad input, and 3 on a
    timeout.
    """
    try:
        result = publish(reference, Options(seed=seed, width=width, fuel=fuel, timeout=timeout), out, most)
    except KeyboardInterrupt:
        terminal.remark("Interrupted; no suite was written.")
        return terminal.INTERRUPTED
    except Exception as error:
        return terminal.fail(error, "suite", reference, as_json)
    if as_json:
        terminal.say_json(result.to_json())
    else:
        terminal.say(result.text())
    return terminal.EXIT_CODES[result.verdict]
