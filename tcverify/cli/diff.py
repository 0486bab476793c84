"""`tcverify diff`."""

from typing import Annotated

from typer import Argument

from tcverify.adequacy.appraisal import appraise_diff
from tcverify.cli.searching import searching
from tcverify.equivalence.differences import diff
from tcverify.report.result import Result
from tcverify.search.options import Options

ReferenceArgument = Annotated[
    str, Argument(metavar="REFERENCE", help="The language that is right: a bundled name or a Python file.")
]


@searching()
def command(
    student: Annotated[str, Argument(metavar="STUDENT", help="A language, or a bare function as file.py:function.")],
    reference: ReferenceArgument,
    options: Options,
) -> Result:
    """Find programs on which two checkers disagree.

    It reports a smallest program for each of: accepts too much, rejects too much, different type, crash, does not
    terminate. Exits 0 if the bounds hold none, 1 with any, 2 on bad input, and 3 if the search was inconclusive.
    """
    return appraise_diff(diff(student, reference, options), reference, options)
