"""Guided search through a command. The Python side gives the coverage, and the command is asked about each program."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module

from tcverify.model.consulting import Conversation
from tcverify.runtime.workers import Watch
from tcverify.search.batches.batching import new_remarks, patient, until_hopeless
from tcverify.search.events import Progress
from tcverify.search.question import Job
from tcverify.search.registry import ENGINES


def search(job: Job) -> Iterator[object]:
    remarks: set[str] = set()
    for event in until_hopeless(import_module(ENGINES["explore"].module).search(job)):
        if isinstance(event, Progress):
            yield from new_remarks(Conversation.current(), remarks)
        yield patient(event, Conversation.current()) if isinstance(event, Watch) else event
