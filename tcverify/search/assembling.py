"""Putting together what the parts of a split search have covered."""

from __future__ import annotations

from dataclasses import replace

from tcverify.model.syntax import size_of
from tcverify.search.events import Covered, PartCovered


class Parts:
    """A bound is covered only once every part has covered it, and all have divided it in the same way."""

    def __init__(self) -> None:
        self._heard: dict[int, list[PartCovered]] = {}
        #: The parts have divided some bound differently, so there may be programs that none has run.
        self.disagree = False

    def add(self, event: PartCovered) -> Covered | None:
        """The largest bound that this completes, if it completes any."""
        self._heard.setdefault(event.part.number, []).append(event)
        if len(self._heard) < event.part.total:
            return None
        # A part whose own programs run out claims the whole bound at once, and so may complete several.
        for claim in sorted(self._claims(event.covered), key=_extent, reverse=True):
            shares = [self._share(number, claim) for number in range(event.part.total)]
            if all(shares):
                return self._merged(claim, [share for share in shares if share])
        return None

    def _claims(self, new: Covered) -> list[Covered]:
        claims = [each.covered for events in self._heard.values() for each in events]
        return [claim for claim in claims if new.contains(claim.depth, claim.size)]

    def _share(self, number: int, claim: Covered) -> PartCovered | None:
        return next((each for each in self._heard[number] if each.covered.contains(claim.depth, claim.size)), None)

    def _merged(self, claim: Covered, shares: list[PartCovered]) -> Covered | None:
        if len({share.division for share in shares}) > 1:
            self.disagree = True
            return None
        parts = [share.covered for share in shares]
        examples = sorted(
            (pair for part in parts for pair in part.examples.items()), key=lambda pair: -size_of(pair[1])
        )
        return replace(
            claim,
            clear=frozenset.intersection(*(part.clear for part in parts)),
            admitted=any(part.admitted for part in parts),
            undecided=any(part.undecided for part in parts),
            out_of_fuel=any(part.out_of_fuel for part in parts),
            missing=frozenset.union(*(part.missing for part in parts)).difference(*(share.tags for share in shares)),
            valued=any(part.valued for part in parts),
            examples=dict(examples),
            unbuilt=sum(part.unbuilt for part in parts),
            first_unbuilt=min((part.first_unbuilt for part in parts if part.first_unbuilt), key=size_of, default=None),
        )


def _extent(covered: Covered) -> float:
    """The parts of one job all have its depth."""
    return float("inf") if covered.size is None else covered.size
