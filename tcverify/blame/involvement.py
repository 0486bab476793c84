"""The parts that a judgement can have in a failure."""

from __future__ import annotations

from enum import Enum, auto


class Role(Enum):
    """The part that a judgement had."""

    #: Its term failed on an operand: of a type that it has never been seen to run with, or of one that it has.
    TAKES_A_NEW_TYPE = auto()
    TAKES = auto()
    #: Its term failed before it had any operand, as an unbound variable does: with a binder about, or not.
    FAILS_ON_A_NAME = auto()
    FAILS_ALONE = auto()
    #: It gave the offending value the type that the value still had when it failed.
    MAKES = auto()
    #: Its term was run, but some part of that was never checked.
    SKIPS = auto()
    #: The first value to change its static type did so here: straight from an operand, or after a detour.
    RETYPES = auto()
    FETCHES = auto()
    #: Where that detour began, as at the call that binds a parameter.
    STORES = auto()
    #: Either of those, for a later change.
    RETYPES_LATER = auto()
    #: It mentions the name of the variable at fault: as the nearest to enclose it, or anywhere else.
    BINDS = auto()
    BINDS_ELSEWHERE = auto()
    #: It is the nearest, and another that encloses it binds the same name.
    SHADOWS = auto()
    #: The variable has another type than its nearest binder had to give: another binder's, or that of none.
    MISBINDS = auto()
    INVENTS = auto()
    #: It holds a binder of the variable but not the variable.
    LEAKS = auto()
    #: Its term is the redex of the step that lost the type.
    REDUCES = auto()
    #: The checker raised in it, or returned None from it for a rule to trip over.
    RAISES = auto()
    RETURNS_NOTHING = auto()
    #: It is the first to end otherwise than the reference's: on a variable, or on any other term.
    DIFFERS_ON_A_NAME = auto()
    DIFFERS = auto()


#: The roles that single a judgement out.
DECISIVE = frozenset(
    {Role.MAKES, Role.TAKES_A_NEW_TYPE, Role.RETYPES, Role.STORES, Role.SKIPS, Role.MISBINDS, Role.INVENTS}
    | {Role.DIFFERS, Role.REDUCES, Role.FAILS_ALONE, Role.RETURNS_NOTHING, Role.LEAKS}
)
