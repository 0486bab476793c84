"""`tcverify verify`."""

from typing import Annotated

from typer import Argument

from tcverify.cli.searching import searching
from tcverify.report.result import Result
from tcverify.search.options import Options
from tcverify.soundness.lemma_search import verify_lemma


@searching(without=("type_depth",))
def command(
    lemma: Annotated[str, Argument(metavar="FILE:FUNCTION", help="A function whose parameters have annotations.")],
    options: Options,
) -> Result:
    """Find arguments for which a function returns False or raises.

    Their grammars come from its annotations, and assume() inside it rules some out. --size bounds the nodes of all
    the arguments together, and --depth bounds each one.

    Exits as `check` does.
    """
    return verify_lemma(lemma, options)
