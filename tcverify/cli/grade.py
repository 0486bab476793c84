"""`tcverify grade`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tcverify.cli.diff import ReferenceArgument
from tcverify.cli.searching import searching
from tcverify.errors import UsageError
from tcverify.grading.course import DEFAULT_MEGABYTES, Resources, grade, vet
from tcverify.grading.formats import to_csv, to_gradescope, to_junit
from tcverify.grading.records import Format, Records
from tcverify.grading.rubric import Rubric, read_rubric
from tcverify.report.result import Result
from tcverify.report.writing import DEFAULT_FOLDER
from tcverify.search.options import Options


@searching(without=("out", "no_pdf", "export", "stats", "type_depth"))
def command(
    reference: ReferenceArgument,
    submissions: Annotated[
        list[str] | None,
        Argument(
            metavar="SUBMISSION...",
            help="Files, or a folder or zip of them, such as a Canvas download or a Gradescope export.",
        ),
    ] = None,
    *,
    options: Options,
    rubric: Annotated[str | None, Option(metavar="FILE", help="A TOML file with a row for each feature.")] = None,
    check_rubric: Annotated[
        bool, Option("--check-rubric", help="Mark nobody. Show what each row misses, and the time that it needs.")
    ] = False,
    function: Annotated[str | None, Option(metavar="NAME", help="What each submission calls its checker.")] = None,
    file: Annotated[str | None, Option(metavar="NAME", help="Which file of a student's folder holds it.")] = None,
    csv: Annotated[str | None, Option(metavar="FILE", help="Write the grades for a spreadsheet.")] = None,
    gradescope: Annotated[str | None, Option(metavar="FILE", help="Write Gradescope's results.json.")] = None,
    junit: Annotated[str | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    folder: Annotated[
        str, Option("--out", metavar="DIR", help="The folder for feedback, and for resuming.")
    ] = DEFAULT_FOLDER,
    fresh: Annotated[bool, Option("--fresh", help="Mark every submission again instead of resuming.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Mark them on this Dask cluster.")] = None,
    memory: Annotated[int, Option(metavar="MB", help="What one submission may allocate.")] = DEFAULT_MEGABYTES,
    deadline: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Hold what is unmarked by then; 540 with --gradescope and one submission."),
    ] = None,
    no_pdf: Annotated[bool, Option("--no-pdf", help="Write no PDF for the students.")] = False,
) -> Result:
    """Compare a class's checkers with a reference, and score them.

    Each runs in a process of its own, with limits on CPU time and memory. That is not a security sandbox.
    Exits 0 if all agree with the reference, 1 if any has a counterexample, 2 on bad input or if an output cannot be
    written, and otherwise 3.
    """
    read = Rubric() if rubric is None else read_rubric(rubric)
    read = replace(read, function=function or read.function, file=file or read.file)
    if read.function and not read.function.replace("-", "_").isidentifier():
        raise UsageError(f"the function must be a Python name, not {read.function!r}")
    if read.function and read.command:
        raise UsageError("--function is for checkers in Python, and the rubric has a command")
    if check_rubric:
        return vet(reference, read, options, Resources(megabytes=memory), Records(Path(folder), {}))
    if not submissions:
        raise UsageError("grade needs a SUBMISSION, or --check-rubric")
    exports: dict[Path, Format] = {}
    inputs = {Path(path).resolve() for path in (reference, rubric, *submissions) if path}
    for path, format_ in ((csv, to_csv), (gradescope, to_gradescope), (junit, to_junit)):
        if path is not None:
            if path.endswith(".py") or Path(path).is_dir() or Path(path).resolve() in inputs or Path(path) in exports:
                raise UsageError(f"will not write grades to {path}: it is a folder, an input or another output")
            exports[Path(path)] = format_
    resources = Resources(scheduler, memory, fresh, deadline, not no_pdf)
    return grade(reference, submissions, read, options, resources, Records(Path(folder), exports))
