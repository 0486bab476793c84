"""`tcverify mutate`."""

from typing import Annotated

from typer import Option

from tcverify.adequacy.campaign import mutate
from tcverify.cli.searching import LanguageArgument, searching
from tcverify.report.result import Result
from tcverify.search.options import Options


@searching()
def command(
    language: LanguageArgument,
    options: Options,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Search the mutants on this Dask cluster.")] = None,
) -> Result:
    """Plant bugs in the checker, and see which the search finds.

    Your file is never changed. The timeout is for all the mutants together.

    Exits 0 once every mutant has been searched, whether or not some survive; 1 if the language has a counterexample
    as it is; 2 on bad input; and 3 if time ran out.
    """
    return mutate(language, options, scheduler)
