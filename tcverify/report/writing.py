"""Writing a result's reports: PDFs, and their figures as SVG or LaTeX."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, singledispatch
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from tcverify.errors import InternalError, Stopped, UsageError
from tcverify.files import write_atomically
from tcverify.model.outcomes import Fault
from tcverify.model.reading import nearest
from tcverify.report.result import Result
from tcverify.runtime.loading import split_reference
from tcverify.runtime.pool import isolated

if TYPE_CHECKING:
    from tcverify.report.blocks import Block

Page: TypeAlias = "Callable[[], list[Block]]"

DEFAULT_FOLDER = "counterexamples"
EXPORTS = ("svg", "tex")
SECONDS_FOR_A_PAGE = 60


class Written(NamedTuple):
    pdf: str | None
    exports: list[str]


def export_formats(given: object) -> tuple[str, ...]:
    """The formats that `export` names: None, one of `EXPORTS`, or several. Call it before searching."""
    names = [] if given is None else list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    for name in names:
        if name not in EXPORTS:
            raise UsageError(f"there is no export format {name!r}.{nearest(str(name), EXPORTS)} Choose svg or tex")
    return tuple(name for name in EXPORTS if name in names)


def write_reports(result: Result, folder: Path, pdf: bool = True, export: Sequence[str] = ()) -> list[str]:
    """Write the findings' PDFs and exports, and note their paths there. Returns the paths of the exports.

    What goes wrong becomes a warning of the result.
    """
    shared = None
    if result.lists_all and result.findings:
        shared = write_page(result, folder / file_stem(result.language, ""), partial(document, result), pdf).pdf
    for number, finding in enumerate(result.findings, 1):
        is_plain = result.command in ("check", "reach") and finding.kind != Fault.SAFE_BUT_REJECTED
        suffix = (finding.id or str(number)) if result.lists_all else "" if is_plain else finding.kind
        stem, page = folder / file_stem(result.language, suffix), partial(result.page, finding)
        own, finding.exports = write_page(result, stem, page, pdf and not result.lists_all, export)
        finding.pdf, pdf = own or shared, own is not None  # one warning is enough
    return [path for finding in result.findings for path in finding.exports]


@singledispatch
def document(result: Result) -> list[Block]:
    """The pages of all the findings, under a summary if the search went on past each.

    A subclass of `Result` may register another layout.
    """
    from tcverify.report.blocks import page_break
    from tcverify.report.page import summary_section

    pages = [block for finding in result.findings for block in (page_break(), *result.page(finding))]
    return [*summary_section(result), *pages] if result.lists_all else pages[1:]


def write_page(result: Result, stem: Path, page: Page, pdf: bool = True, export: Sequence[str] = ()) -> Written:
    """Write STEM.pdf, STEM.tex with all the page's figures, and STEM-tree.svg and the like with one each."""
    path = Path(f"{stem}.pdf")
    is_written = pdf and write_pdf(result, path, page)
    exports = [file for name in export for file in _write(result, name.upper(), partial(_exported, name, stem, page))]
    return Written(str(path) if is_written else None, exports)


def write_pdf(result: Result, path: Path, page: Page) -> bool:
    def typeset() -> Mapping[Path, bytes]:
        from tcverify.report.pdf import to_pdf

        return {path: to_pdf(page())}

    return bool(_write(result, "PDF", typeset))


def _exported(name: str, stem: Path, page: Page) -> Mapping[Path, str]:
    from tcverify.report.latex import to_latex
    from tcverify.report.svg import to_svg

    figures: dict[str, list[Block]] = {}
    for block in _flattened(page()):
        if "figure" in block:
            figures.setdefault(block["figure"], []).append(block)
    if name == "tex":
        return {Path(f"{stem}.tex"): to_latex(figures)} if figures else {}
    return {Path(f"{stem}-{figure}.svg"): to_svg(blocks) for figure, blocks in figures.items()}


def _flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        for side in block.get("sides", ()):
            yield from _flattened(side)


def _write(result: Result, name: str, typeset: Callable[[], Mapping[Path, str | bytes]]) -> list[str]:
    """The paths of the files that were written. If one was not, the result has a warning."""
    written, warning = [], None
    try:
        for path, content in isolated(typeset, SECONDS_FOR_A_PAGE).items():  # Typst starts threads, and Graphviz prints
            write_atomically(path, content)
            written.append(str(path))
    except UsageError as error:
        warning = f"no {name}: {error}. Choose another folder with --out{', or pass --no-pdf' if name == 'PDF' else ''}"
    except (InternalError, Stopped) as error:
        warning = f"no {name}: typesetting failed: {error}"
    if warning and warning not in result.warnings:
        result.warnings.append(warning)
    return written


def file_stem(language: str | None, suffix: str) -> str:
    """`arithmetic:unchecked-if` gives arithmetic-unchecked-if."""
    target, variant = split_reference(language or "language")
    parts = os.path.splitext(os.path.basename(target))[0][:60], (variant or "").replace("_", "-")[:60], suffix
    return re.sub(r"[^\w.-]+", "-", "-".join(filter(None, parts))).lstrip(".-") or "language"
