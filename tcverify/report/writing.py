"""Writing a result's PDFs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tcverify.errors import InternalError, Stopped, UsageError
from tcverify.files import write_atomically
from tcverify.model.outcomes import Fault
from tcverify.report.result import Result
from tcverify.runtime.loading import split_reference
from tcverify.runtime.pool import isolated

if TYPE_CHECKING:
    from tcverify.report.blocks import Block

DEFAULT_FOLDER = "counterexamples"
_SECONDS_FOR_A_PDF = 60


def write_pdfs(result: Result, folder: Path) -> None:
    """Write a PDF for each finding and note its path there. What goes wrong becomes a warning of the result."""
    for finding in result.findings:
        plain = result.command in ("check", "reach") and finding.kind != Fault.SAFE_BUT_REJECTED
        path = folder / f"{file_stem(result.language, '' if plain else finding.kind)}.pdf"
        if not write_pdf(result, path, partial(result.page, finding)):
            return
        finding.pdf = str(path)


def write_pdf(result: Result, path: Path, page: Callable[[], list[Block]]) -> bool:
    def typeset() -> bytes:
        from tcverify.report.pdf import to_pdf

        return to_pdf(page())

    try:
        write_atomically(path, isolated(typeset, _SECONDS_FOR_A_PDF))  # Typst starts threads, and Graphviz prints
    except UsageError as error:
        result.warnings.append(f"no PDF: {error}. Choose another folder with --out, or pass --no-pdf")
    except (InternalError, Stopped) as error:
        result.warnings.append(f"no PDF: typesetting failed: {error}")
    else:
        return True
    return False


def file_stem(language: str | None, suffix: str) -> str:
    """`arithmetic:unchecked-if` gives arithmetic-unchecked-if."""
    target, variant = split_reference(language or "language")
    parts = os.path.splitext(os.path.basename(target))[0][:60], (variant or "").replace("_", "-")[:60], suffix
    return re.sub(r"[^\w.-]+", "-", "-".join(filter(None, parts))).lstrip(".-") or "language"
