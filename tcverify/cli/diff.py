"""`tcverify diff`."""

from typing import Annotated

from typer import Argument, Option

from tcverify.adequacy.appraisal import appraise_diff
from tcverify.cli.searching import searching
from tcverify.conformance.storing import is_a_suite
from tcverify.equivalence.differences import diff
from tcverify.equivalence.students import sides
from tcverify.report.result import Result
from tcverify.search.options import Options

_REFERENCE = "The language that is right: a bundled name or a Python file."
_OR_A_SUITE = f"{_REFERENCE} Or the folder of a suite."
ReferenceArgument = Annotated[str, Argument(metavar="REFERENCE", help=_REFERENCE)]


@searching()
def command(
    student: Annotated[str, Argument(metavar="[STUDENT]", help="A language, or a bare function as file.py:function.")],
    reference: Annotated[str | None, Argument(metavar="REFERENCE", help=_OR_A_SUITE, show_default=False)] = None,
    program: Annotated[
        str | None, Option("--command", metavar="WORDS", help="A checker that is a program, in place of STUDENT.")
    ] = None,
    input: Annotated[
        str | None, Option(metavar="FORM", help="What --command is sent: sexpr (default) or text.")
    ] = None,
    accepts: Annotated[
        str | None, Option(metavar="REGEX", help="What a --command with {file} prints when it accepts.")
    ] = None,
    rejects: Annotated[str | None, Option(metavar="REGEX", help="Likewise, when it rejects.")] = None,
    *,
    options: Options,
) -> Result:
    """Find programs on which two checkers disagree.

    It reports a smallest program for each of: accepts too much, rejects too much, different type, different error,
    crash, does not terminate. Exits 0 if the bounds hold none, 1 with any, 2 on bad input, and 3 if the search was
    inconclusive.
    """
    theirs, ours = sides(student, reference, program, input=input, accepts=accepts, rejects=rejects)
    if is_a_suite(ours):
        from tcverify.conformance.self_check import check_against

        return check_against(theirs, ours, options)
    return appraise_diff(diff(theirs, ours, options), ours, options)
