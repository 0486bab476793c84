"""A search that starts from a corpus and adds to it as it goes, so that even one that is killed can be resumed."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from tcverify.search.archive import Corpus
from tcverify.search.events import Found, Kept
from tcverify.search.evidence import Evidence
from tcverify.search.policy import Plan, seconds_between_saves
from tcverify.search.question import Job


class SavedEvidence(Evidence):
    def __init__(self, job: Job, plan: Plan, folder: Path) -> None:
        super().__init__(job, plan)
        self.corpus = corpus = Corpus(folder, job, self.answer.notes)
        self.job = replace(job, starts=(*job.starts, *corpus.starts))
        self.kept.add(corpus.starts)
        self._has_more, self._next_save = False, 0.0

    def record(self, engine: str, event: object, elapsed: float) -> None:
        known = set(self.best)
        super().record(engine, event, elapsed)
        if isinstance(event, Found) and event.goal in self.job.question.faults:
            is_best = self.best[event.goal][0] is event
            if event.goal not in known or (is_best and not event.provisional):  # not each step of its shrinking
                self.corpus.save_finding(event.tree)
        self._has_more |= isinstance(event, Kept) and bool(event.trees)
        if self._has_more and elapsed >= self._next_save:
            self._next_save = elapsed + seconds_between_saves(elapsed)
            self.save_programs()

    def save_programs(self) -> None:
        if self._has_more:
            self.corpus.save_programs(self.kept.trees)
            self._has_more = False
