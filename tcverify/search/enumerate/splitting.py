"""Dividing one sweep among processes that do not speak to each other.

A *unit* is all that lies below a partial program whose latest decision is its fourth departure from a first choice. A
hash of that program says which part runs the unit. Every part runs the few programs that are in no unit, as only they
lead to the units. Should the user's code look at a program in another order in another process, the parts would meet
different units; so each keeps a digest of those that it met, and the digests must agree.
"""

from __future__ import annotations

from hashlib import blake2b

from tcverify.search.enumerate.partial import PartialProgram
from tcverify.search.question import Part

#: Fewer make units of very unequal size, and more leave more programs for every part to run.
_DEPARTURES = 4


class Division:
    """Steps through one part's share of a sweep that has just begun."""

    def __init__(self, program: PartialProgram, part: Part) -> None:
        self._program, self._part = program, part
        self._met = blake2b(digest_size=16)
        #: How many decisions define the unit that is being run, if one is.
        self._unit: int | None = None

    @property
    def digest(self) -> bytes:
        return self._met.digest()

    @property
    def is_own(self) -> bool:
        """Whether it falls to this part to count the current program."""
        return self._unit is not None or self._part.number == 0

    def advance(self) -> bool:
        program = self._program
        while program.advance():
            if self._unit is not None and program.length() > self._unit:
                return True
            self._unit = None
            if program.departures() < _DEPARTURES:
                return True
            name = blake2b(program.outline(), digest_size=16).digest()
            self._met.update(name)
            if int.from_bytes(name) % self._part.total == self._part.number:
                self._unit = program.length()
                return True
        return False
