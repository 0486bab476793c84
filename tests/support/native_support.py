"""Calling the native engines from tests. They patch the user's code, so each call is made in a worker."""

import signal

from tcverify.model.grammar import compile_grammar
from tcverify.model.reading import read_program
from tcverify.runtime.pool import isolated
from tcverify.runtime.workers import Watch
from tcverify.search.question import Bounds, Job
from tcverify.search.runner import Runner
from tcverify.soundness.claims import soundness_question

PATIENCE = 240


def heed_ctrl_c():
    """For a child process: a job in the background of a script inherits SIGINT as ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def job_for(language, depth=None, size=None, fuel=64, **options):
    syntax = compile_grammar(language.grammar, language.width, language.limits, language.domains)
    return Job(soundness_question(language, syntax, fuel), Bounds(depth, size, fuel), **options)


def outcomes_of(job, *programs):
    """The outcome of each program, written as an s-expression, on one runner."""

    def run():
        runner = Runner(job.question, job.bounds.fuel)
        return [runner.run(read_program(text, job.question.syntax)) for text in programs]

    return isolated(run, PATIENCE)


def labels_of(job, *programs):
    return [outcome.label for outcome in outcomes_of(job, *programs)]


def events_of(engine, job, until=lambda event: False):
    """What an engine says, up to and including the first event that `until` accepts."""

    def listen():
        events = []
        for event in engine.search(job):
            if not isinstance(event, Watch):
                events.append(event)
                if until(event):
                    break
        return events

    return isolated(listen, PATIENCE, shared=job.question.syntax.rules)
