"""When a pass is weak, why, and which one option is most likely to help."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from tcverify.adequacy.horizon import DEPTH, LIMIT, LITERALS, ROOMY_SHARE, SIZE, SKETCH, WIDTH, Horizon
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import counted
from tcverify.model.syntax import Sort, Tree, depth_of, size_of
from tcverify.search.question import Job

#: A depth and a size: about the most that bugs in real type systems take, and the least in which a binder's rule
#: can meet another's.
_AMPLE, _MODEST = (8, 25), (4, 7)
#: Seconds beyond which more time is unlikely to be what a search lacks.
_LONG = 300
#: Fewer undecided bugs than this number, or this share of those planted, may well all be harmless.
_MANY, _MANY_SHARE = 4, 1 / 6


@dataclass
class Doubts:
    """Programs that tell against a pass."""

    #: Witnesses of planted bugs: those that the search would miss, and those that it only just reaches.
    missed: list[Tree] = field(default_factory=list)
    at_the_edge: list[Tree] = field(default_factory=list)
    #: Outside the bounds: the smallest known on which a premise fails, and the language's examples.
    unreached: list[Tree] = field(default_factory=list)
    examples: list[Tree] = field(default_factory=list)
    #: Outside the bounds, with no bug planted.
    counterexample: Tree | None = None
    #: How many planted bugs there were, and how many neither had a witness nor were seen only to reject more.
    planted: int = 0
    undecided: int = 0
    #: Whether the checker extends an environment.
    has_binders: bool = False


class Weakness(NamedTuple):
    reasons: list[str]
    advice: str

    def __str__(self) -> str:
        return f"this pass is weak: {'; '.join(self.reasons)}. Try {self.advice}"


def weakness_of(job: Job, horizon: Horizon, doubts: Doubts, timeout: float | None, sampled: bool) -> Weakness | None:
    """None for a pass that there is no cause to doubt. A few survivors that may be harmless are no cause."""
    holds_for_all_types = horizon.any_size is not None and horizon.any_size.type_depth is None
    if holds_for_all_types:
        missed, examples = (list(filter(horizon.is_too_wide, trees)) for trees in (doubts.missed, doubts.examples))
        doubts = Doubts(missed, examples=examples, counterexample=doubts.counterexample)
    reasons = []
    if doubts.counterexample:
        reasons.append("a program outside its bounds goes wrong")
    if horizon.syntax.sketch:
        reasons.append("it says nothing of programs of another form")
    if job.bounds.endless and not holds_for_all_types and (shallowness := _shallowness(horizon, sampled)):
        reasons.append(shallowness)
    if doubts.missed:
        reasons.append(f"it would miss {counted(len(doubts.missed), 'planted bug')}")
    if doubts.examples:
        reasons.append("an example lies outside its bounds")
    if doubts.unreached and not reasons:
        reasons.append("some premise was seen to fail only outside its bounds")
    if doubts.at_the_edge and not reasons:
        reasons.append("some planted bugs only just fit in its bounds, and real ones often need more")
    if doubts.undecided >= max(doubts.planted * _MANY_SHARE, _MANY) and not (reasons or horizon.is_everything):
        reasons.append(
            f"no small program decides {doubts.undecided} planted bugs, so real ones may take large ones too"
        )
    if doubts.has_binders and not (reasons or horizon.is_everything or _reaches(horizon, *_MODEST)):
        reasons.append("its bounds leave two binders little room to meet")
    return Weakness(reasons, _advice(job, horizon, doubts, timeout)) if reasons else None


def _reaches(horizon: Horizon, depth: int, size: int) -> bool:
    return any((deepest or depth) >= depth and (largest or size) >= size for deepest, largest in horizon.finished)


def _shallowness(horizon: Horizon, sampled: bool) -> str | None:
    """For a search with no bound, whose reach was chosen by the clock and not by the user."""
    if _reaches(horizon, *_AMPLE):
        return None
    reached = [f"depth {depth}" if size is None else f"size {size}" for depth, size in horizon.finished[:1]]
    reached += [f"types of depth {horizon.any_size.type_depth}"] if horizon.any_size else []
    rest = "the rest was only sampled" if sampled else "nothing beyond was tried"
    return f"it finished only {' and '.join(reached)}, and {rest}"


def _advice(job: Job, horizon: Horizon, doubts: Doubts, timeout: float | None) -> str:
    if horizon.syntax.sketch and not doubts.counterexample:
        return "the same without --sketch"
    real = [doubts.counterexample] if doubts.counterexample else []
    evidence = real or doubts.missed or doubts.examples or doubts.unreached
    excesses = [excess for tree in evidence for excess in horizon.excesses(tree)]
    if horizon.is_everything and not real:
        excesses = [excess for excess in excesses if excess.flag in (WIDTH, LITERALS)]
    elif job.bounds.endless:  # it would have gone deeper if it could
        excesses = [excess for excess in excesses if excess.flag not in (DEPTH, SIZE)]
    if excesses:
        flag = Counter(excess.flag for excess in excesses).most_common(1)[0][0]
        in_words = {LITERALS: "more names or numbers, in the language's `domains`", SKETCH: "the same without --sketch"}
        values = sorted(excess.value for excess in excesses if excess.flag == flag)
        return in_words.get(flag) or f"{flag}{values[len(values) * 3 // 4]}"  # a few may be poorly shrunk
    if (None, None) in horizon.finished:
        limits = [f"{LIMIT}{name}={depth + 1}" for name, depth in horizon.syntax.limits.items()]
        return limits[0] if limits else f"{WIDTH}{horizon.syntax.width + 1}"
    if not job.bounds.endless and horizon.finished:
        return _with_room(horizon, doubts.at_the_edge)
    if horizon.any_size and horizon.any_size.type_depth and (job.type_depth or not horizon.finished):
        return f"--type-depth {horizon.any_size.type_depth + 1}"
    if timeout is not None and timeout < _LONG:
        return f"--timeout {min(math.ceil(10 * timeout), _LONG)}"
    if evidence:
        return f"--sketch '{_outline(max(evidence, key=size_of), horizon.syntax.start, 2)}'"
    return "`examples` in the language: well-typed programs that use several rules together"


def _with_room(horizon: Horizon, witnesses: list[Tree]) -> str:
    """The bound that would hold the witnesses with room to spare."""
    depth, size = horizon.finished[0]
    if depth and (not size or any(depth_of(tree) >= depth for tree in witnesses)):
        return f"{DEPTH}{depth + 1}"
    return f"{SIZE}{max([(size or 0) + 2, *(math.ceil(size_of(tree) / ROOMY_SHARE) for tree in witnesses)])}"


def _outline(tree: Tree, sort: Sort, levels: int) -> str:
    """A sketch of the top of a program."""
    rule = tree.rule
    if rule.kind == "atom" or (rule.kind == "node" and not levels):
        return "?"
    parts = " ".join(_outline(child, field, levels - rule.weight) for child, field in tree.fields())
    if rule.kind == "sequence":
        return f"[{parts}]"
    return f"({rule.name} {parts})" if parts else to_sexpr(tree, sort)
