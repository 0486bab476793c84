"""Comparing what the interpreter says of some programs with what CPython does, before a pass or a proof stands."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterator
from contextlib import suppress

from tcverify.errors import Disputed
from tcverify.interpreter.signals import Restart
from tcverify.model.outcomes import Ending, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.space import fits
from tcverify.model.syntax import Tree, size_of
from tcverify.search.audit import Auditor
from tcverify.search.events import LEAST_CROSS_CHECKED, Audit, Brief, Covered, Event
from tcverify.search.question import Job
from tcverify.search.symbolic.level import Knowledge, Level

#: The share of a search's time that goes into running programs on CPython. Comparing them costs as much again.
AUDIT_SHARE = 0.05


def begin_audit(job: Job) -> Auditor:
    """The programs that need no solver can run on another core meanwhile."""
    return Auditor(job, Brief(least=LEAST_CROSS_CHECKED))


def cross_check(
    job: Job, auditor: Auditor, level: Level | None, elapsed: float, possible: Collection[Label] | None = None
) -> Generator[Event, None, Audit]:
    """Yields any program that goes wrong, and then raises `Disputed` if the model is wrong about some program.

    The `level` speaks for the programs that fit in it. Where the claim goes further, and has no circuit for each
    program, the rest must have a label that is `possible`.
    """
    given = (
        tuple(tree for tree in level.search.samples if fits(tree, job.bounds.depth, job.bounds.size)) if level else ()
    )
    spare = max(elapsed * AUDIT_SHARE - Brief.seconds, 0)
    with auditor:
        for item in auditor.finish(Brief(given, spare, patience=Brief.patience * 3 * int(elapsed))):
            if isinstance(item, Audit):
                audit = item
            else:
                yield item
    yield from audit.findings(job.question)
    _compare(job, audit, level.endings(audit) if level else {}, possible)
    return audit


def cross_check_a_proof(job: Job, auditor: Auditor) -> Iterator[Event]:
    """As an engine would end that had covered every program. The shallow ones are compared one by one."""
    audit = yield from cross_check(job, auditor, None, 0)
    if audit.findings(job.question):
        return
    knowledge, level = Knowledge(job), None
    knowledge.samples += audit.labels
    while level is None:
        with suppress(Restart):
            level = Level(knowledge, knowledge.space.least_depth() + 1, None)
    _compare(job, audit, {tree: ending for tree, ending in level.endings(audit).items() if ending}, None)
    labels = set(audit.labels.values())
    admitted = bool(labels - {Ending.SKIPPED, Ending.SWALLOWED, Ending.UNDECIDED})
    yield Covered(None, None, frozenset({0}), admitted, valued=Ending.FINE in labels, audit=audit)


def _compare(
    job: Job,
    audit: Audit,
    modelled: dict[Tree, tuple[Label, frozenset[str]] | None],
    possible: Collection[Label] | None,
) -> None:
    for tree in sorted(audit.labels, key=size_of):
        label, marks = native = audit.labels[tree], audit.marks[tree]
        ending = modelled.get(tree, native)
        if ending == native and (possible is None or label in possible):
            continue
        otherwise = "otherwise"
        if ending and ending != native:
            otherwise = f"as {ending[0]}" if ending[0] != label else f"differs on {min(marks ^ ending[1])!r}"
        program = to_sexpr(tree, job.question.syntax.start)
        raise Disputed(f"CPython ends {program} as {label}, and the symbolic engine's model {otherwise}")
