"""Signs that a call has left out a comparison: of a premise's type, or of a part of two types."""

from __future__ import annotations

from collections.abc import Iterator

from tcverify.blame.recording import Recording, Step
from tcverify.blame.silhouettes import Silhouette
from tcverify.blame.spectra import types_given


def unread_premises(step: Step, recording: Recording) -> Iterator[object]:
    """The terms whose types it asked for, and threw away."""
    for call in step.calls:
        is_discarded = (call.called_at, call.arm.function.rpartition(".")[2]) in step.division.discarded
        if is_discarded and call.result is not None and type(call.result) is not bool:
            expected = types_given(call, recording)
            if all(isinstance(each, dict | list | tuple | set | frozenset) for each in expected):  # only contexts
                yield from filter(recording.node_of, call.arguments)


def drops_a_part(step: Step, recording: Recording) -> bool:
    """Whether its two types have one head, and differ in a part that no call of its own has let through."""
    one, other = compared_by(step, recording)
    if one.head != other.head or one.head == "set":  # the parts of a set have no places
        return False
    agreed = [call for call in step.walk() if call is not step and not call.raised and call.result is not False]
    pairs = [pair for call in agreed if len(pair := compared_by(call, recording)) == 2]
    pairs += [pair[::-1] for pair in pairs]

    def is_settled(mine: Silhouette, theirs: Silhouette) -> bool:
        if mine.begins_as(theirs) or any(first.begins_as(mine) and second.begins_as(theirs) for first, second in pairs):
            return True
        is_alike = mine.head == theirs.head and len(mine.parts) == len(theirs.parts)
        return is_alike and all(map(is_settled, mine.parts, theirs.parts))

    return [one, other] not in pairs and not all(map(is_settled, one.parts, other.parts))


def compared_by(step: Step, recording: Recording) -> list[Silhouette]:
    return list(map(recording.silhouettes.of, types_given(step, recording)))
