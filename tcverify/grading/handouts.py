"""A PDF for each student: their scores, and then a page for each row or rule that they got wrong."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from tcverify.grading.feedback import cause_of, has_one_cause, headline, notices, points, summary, visible_rows
from tcverify.grading.marks import Grade
from tcverify.report import blocks
from tcverify.report.blocks import Block
from tcverify.report.writing import SECONDS_FOR_A_PAGE
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Ended, Task


def handout(grade: Grade) -> list[Block]:
    page = [blocks.title("Your typechecker", headline(grade))]
    if has_one_cause(grade):
        return [*page, *map(blocks.code, notices(grade))]
    page += map(blocks.paragraph, notices(grade))
    pages: dict[str, list[Block]] = {}
    for row, mark, score in visible_rows(grade):
        page.append(blocks.heading(f"{row.name}: {points(score)} of {row.weight:g}"))
        page += map(blocks.paragraph, summary(mark).splitlines())
        if mark.findings:
            page.append(blocks.facts((each["kind"], each["shown"] or each["program"]) for each in mark.findings))
        for each in mark.findings:
            if "page" in each:
                pages.setdefault(cause_of(each), each["page"])
    return [*page, *(block for each in pages.values() for block in (blocks.page_break(), *each))]


def typeset_all(grades: Sequence[Grade], jobs: int) -> Iterator[tuple[Grade, bytes | str]]:
    """Each grade with its PDF, or with why there is none. A worker does many, as starting Typst takes a while."""
    shares = [grades[number::jobs] for number in range(min(jobs, len(grades)))]
    waiting = [iter(share) for share in shares]
    with Pool[int]() as pool:
        for number, share in enumerate(shares):
            pool.submit(number, Task(partial(_typeset, share), patience=(SECONDS_FOR_A_PAGE, SECONDS_FOR_A_PAGE)))
        while pool.unfinished():
            for number, item in pool.listen():
                if isinstance(item, Ended):
                    yield from ((grade, str(item.error)) for grade in waiting[number])
                elif isinstance(item, bytes | str):
                    yield next(waiting[number]), item


def _typeset(grades: Sequence[Grade]) -> Iterator[bytes | str]:
    from tcverify.report.pdf import to_pdf

    for grade in grades:
        try:
            yield to_pdf(handout(grade))
        except Exception as error:  # it costs only this student's
            yield str(error)
