"""The named ways in which a run, and a whole command, can end. Each member is equal to its string in the JSON."""

from __future__ import annotations

import zlib
from enum import StrEnum
from typing import TypeAlias


class Word(StrEnum):
    """A name that results show to users. It compares and prints as the string that it is in the JSON."""

    def __repr__(self) -> str:
        return repr(self.value)


class Ending(Word):
    """How a run ends that is no finding. A premise is a checker or an assumption, and a conclusion follows it."""

    #: From a premise only: go on to the conclusion.
    ADMITTED = "admitted"
    #: The premise fails, `assume` discarded the program, or a constructor refused to build it.
    SKIPPED = "skipped"
    #: As SKIPPED, but by an exception that looks like a slip in the premise's own code.
    SWALLOWED = "swallowed"
    FINE = "fine"
    #: The conclusion ended early, in a way that is no fault.
    ALLOWED = "allowed"
    #: The premise ran out of fuel.
    UNDECIDED = "undecided"
    #: The conclusion ran out of fuel.
    OUT_OF_FUEL = "out-of-fuel"
    #: A system's step led to its error or its goal.
    REACHED = "reached"
    #: The text given to a system is not an input.
    UNREADABLE = "unreadable"


class Fault(Word):
    """The kinds of finding. docs/verdicts.md and docs/diff.md say what each means."""

    STUCK = "stuck"
    CRASH = "crash"
    WRONG_TYPE = "wrong-type"
    NOT_PRESERVED = "not-preserved"
    CHECKER_CRASH = "checker-crash"
    GUARANTEE_FAILS = "guarantee-fails"
    SAFE_BUT_REJECTED = "safe-but-rejected"
    ACCEPTS_TOO_MUCH = "accepts-too-much"
    REJECTS_TOO_MUCH = "rejects-too-much"
    DIFFERENT_TYPE = "different-type"
    DIFFERENT_ERROR = "different-error"
    DOES_NOT_TERMINATE = "does-not-terminate"
    ERROR_REACHED = "error-reached"
    GOAL_REACHED = "goal-reached"
    # These two steer `diff`, and are never reported as findings.
    REFERENCE_CRASH = "reference-crash"
    HARMFUL = "goes-wrong"


class Verdict(Word):
    NO_COUNTEREXAMPLE = "no-counterexample"
    PROVED = "proved"
    #: A search that went on past the findings of an earlier report found no other.
    ONLY_KNOWN = "only-known"
    COUNTEREXAMPLE = "counterexample"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"

    @property
    def is_pass(self) -> bool:
        return self in (Verdict.NO_COUNTEREXAMPLE, Verdict.PROVED, Verdict.ONLY_KNOWN)


#: Every run ends with exactly one.
Label: TypeAlias = Ending | Fault

GOES_WRONG = frozenset({Fault.STUCK, Fault.CRASH, Fault.WRONG_TYPE, Fault.NOT_PRESERVED, Fault.CHECKER_CRASH})


def fingerprint(*parts: str) -> str:
    """A finding's `id`."""
    return f"{zlib.crc32(repr(parts).encode()):08x}"
