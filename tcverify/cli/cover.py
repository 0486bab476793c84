"""`tcverify cover`."""

from tcverify.adequacy.coverage import cover
from tcverify.cli.searching import LanguageArgument, searching
from tcverify.report.result import Result
from tcverify.search.options import Options


@searching(without=("type_depth",))
def command(language: LanguageArgument, options: Options) -> Result:
    """Show a smallest well-typed program for each rule.

    It covers each constructor, each branch of the checker and the evaluator, and each `sometimes` label.

    Exits as `check` does. Code that no program reaches is listed, and does not change the exit code.
    """
    return cover(language, options)
