"""`tcverify prove`."""

from typing import Annotated

from typer import Option

from tcverify.cli.searching import LanguageArgument, searching
from tcverify.proof.theorem import prove
from tcverify.report.result import Result
from tcverify.search.options import Options


@searching()
def command(
    language: LanguageArgument,
    options: Options,
    invariant: Annotated[
        str | None, Option(metavar="NAME", help="Check this function of a type and a value; infer no relation.")
    ] = None,
    predicates: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Infer the relation from these functions of a type and a value: f,g."),
    ] = None,
    smtlib: Annotated[str | None, Option(metavar="FILE", help="Write the Horn clauses to this file.")] = None,
) -> Result:
    """Prove soundness for programs of every size.

    The checker and the evaluator must recurse on the program's structure. A NAME is a function in the language's
    file, or file.py:function. The bounds apply only to the search for a counterexample, if the proof fails.

    For a system, prove that its invariant, or the function of a state that --invariant names, is inductive and
    excludes the error.

    Exits 0 if proved, 1 with a counterexample, 2 on bad input, and 3 if inconclusive.
    """
    names = [name.strip() for each in predicates or () for name in each.split(",")]
    return prove(language, options, invariant, names, smtlib)
