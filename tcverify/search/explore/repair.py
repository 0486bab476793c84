"""Mending a program that the checker rejects, near the node where it gave up, until it is accepted.

Some edits are of use only with others that follow from them: a new parameter needs an argument in every call, and an
instruction needs its operands. Each complaint of the checker is remembered with the patches that have answered it, so
that the usual ones take a run or two.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto
from random import Random
from typing import NamedTuple

from tcverify.model.outcomes import Ending
from tcverify.model.syntax import Rule, Sort, Tree, size_of
from tcverify.search.runner import Run
from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.material import Material
from tcverify.search.variation.sites import Path, extent_of, replaced
from tcverify.search.variation.workbench import Bench

#: The chance of making up a patch where some are known; and how many patches and complaints are remembered.
_INVENTED, _MOST_PATCHES, _MOST_COMPLAINTS = 0.25, 10, 5_000
#: What a patch earns that only takes the checker further, where one that leads to a run earns 1.
_PROGRESS = 0.2


class _Edit(Enum):
    REPLACE = auto()
    #: Of a list: add an item at one end, or drop the last.
    PREPEND = auto()
    APPEND = auto()
    SHORTEN = auto()
    #: Of the list that the culprit is in: add an item just before it, or drop its own.
    PRECEDE = auto()
    DROP = auto()


class _Patch(NamedTuple):
    """An edit at `path` below the nearest node of the rule `anchor`, going up from one of the culprits."""

    edit: _Edit
    culprit: int
    anchor: Rule | None
    path: Path
    sort: Sort
    new: Tree | None


@dataclass(slots=True)
class _Record:
    earned: float = 0.0
    tries: int = 1


class _Step(NamedTuple):
    path: Path
    sort: Sort
    tree: Tree


class _Fault(NamedTuple):
    program: Tree
    #: The path of the edit that caused it, which no patch may undo.
    kept: Path
    #: What the checker complained of: exactly, and roughly.
    complaints: tuple[Hashable, Hashable]
    #: The positions from the root down to each node that it was looking at.
    spines: list[list[_Step]]
    #: How many calls it had finished: in all, and for that node. How many positions come after that node.
    progress: int
    own_progress: int
    remaining: int


class Mender:
    def __init__(self, bench: Bench, roles: Roles, material: Material, random: Random) -> None:
        self._bench, self._roles, self._material, self._random = bench, roles, material, random.random
        self._known: dict[Hashable, dict[_Patch, _Record]] = {}

    def mend(self, program: Tree, kept: Path, runs: int) -> tuple[Tree, Run] | None:
        """Given the program that was run last. The one that is returned runs to a value, and was run last in turn."""
        first = fault = self._fault(program, kept)
        if first is None or fault is None:
            return None
        applied: list[tuple[_Fault, _Patch]] = []
        tried: set[_Patch] = set()
        last, patience = self._bench.runs + runs, 4 + runs // 6
        for _ in range(3 * runs):
            if self._bench.runs >= last:
                break
            if applied and len(tried) > patience:
                fault, applied, tried = first, [], set()
            patch = self._remembered(fault, tried) or self._invented(fault)
            patched = None if patch in tried else self._applied(patch, fault)
            tried.add(patch)
            outcome = patched and self._bench.run(patched[0])
            if not patched or outcome is None:
                continue
            self._charge(fault, patch)
            if outcome.label == Ending.FINE:
                for each in (*applied, (fault, patch)):
                    self._reward(*each, 1)
                return patched[0], outcome
            later = None if outcome.admitted else self._fault(*patched)
            if later and self._is_worth_following(later, patch, fault, [first, *(each for each, _ in applied)]):
                applied.append((fault, patch))
                fault, tried = later, set()
        return None

    def _is_worth_following(self, later: _Fault, patch: _Patch, fault: _Fault, earlier: list[_Fault]) -> bool:
        size = size_of(patch.new) if patch.new else 0
        if size and any(step.tree is patch.new for spine in later.spines for step in spine):
            return size == 1 and self._random() < 0.5  # the patch is at fault itself
        if any((later.complaints, later.progress) == (each.complaints, each.progress) for each in (*earlier, fault)):
            return False
        if later.complaints != fault.complaints:
            is_further = later.progress > fault.progress
        elif later.remaining != fault.remaining:
            is_further = later.remaining < fault.remaining
        else:
            is_further = patch.edit is _Edit.PRECEDE and later.own_progress > fault.own_progress
        if not is_further:
            return self._random() < (0.3 if later.complaints != fault.complaints else 0.05)
        self._reward(fault, patch, _PROGRESS)
        return True

    # Memory.

    def _remembered(self, fault: _Fault, tried: set[_Patch]) -> _Patch | None:
        random, (exact, rough) = self._random, fault.complaints
        records = self._known.get(exact if exact in self._known and random() < 0.9 else rough)
        if not records or random() < _INVENTED:
            return None
        chances = [
            (random() * (r.earned + 0.3) / (r.tries + 1), each) for each, r in records.items() if each not in tried
        ]
        return max(chances, key=lambda pair: pair[0])[1] if chances else None

    def _charge(self, fault: _Fault, patch: _Patch) -> None:
        for complaint in fault.complaints:
            if record := self._known.get(complaint, {}).get(patch):
                record.tries += 1

    def _reward(self, fault: _Fault, patch: _Patch, earned: float) -> None:
        if len(self._known) >= _MOST_COMPLAINTS:
            self._known.clear()
        for complaint in fault.complaints:
            records = self._known.setdefault(complaint, {})
            if patch not in records and len(records) >= _MOST_PATCHES:
                del records[min(records.items(), key=lambda pair: (pair[1].earned + 0.1) / (pair[1].tries + 1))[0]]
            records.setdefault(patch, _Record()).earned += earned / (1 + (size_of(patch.new) / 2 if patch.new else 0))

    # Faults and patches.

    def _fault(self, program: Tree, kept: Path) -> _Fault | None:
        """The culprits are the nodes of the innermost call that the rejection ended, and that was given any."""
        bench, log, shapes = self._bench, self._bench.runner.log, self._roles.shapes
        if not log:
            return None
        ended, message = log.last_raise()
        culprits, began = [0], log[-1][1]
        for call in log[ended:]:
            numbers = [bench.nodes[id(each)] for each in call[2] if id(each) in bench.nodes]
            if numbers := [each for each in numbers if bench.trees[each].rule not in self._roles.annotation_rules]:
                culprits, began = numbers[:2], call[1]
                break
        gauge, _, arguments, branches, _ = log[ended]
        rule, children = bench.trees[culprits[0]]
        rough = gauge, branches.bit_length(), rule
        shapes.forget()
        given = [each if type(each) is str else shapes.outline(each) for each in (*arguments, log[ended - 1][4])]
        exact = hash((rough, message, *given, *[child.rule for child in children if child.rule.kind == "atom"]))
        bench.work += len(bench.trees)
        spines = [_spine(program, self._roles.syntax.start, number) for number in culprits]
        own_progress = sum([call[1] < began for call in log[:ended]])
        remaining = len(bench.trees) - culprits[0] - extent_of(bench.trees[culprits[0]])
        return _Fault(program, kept, (exact, rough), spines, ended, own_progress, remaining)

    def _invented(self, fault: _Fault) -> _Patch:
        random, chance = self._random, self._random()
        culprit = int(random() * len(fault.spines))
        spine = fault.spines[culprit]
        names = {sort: child for child, sort in spine[-1].tree.fields() if type(child.rule.make) is str}

        def new(sort: Sort) -> Tree:
            return self._material.tree(sort, int(1.7 * random()), names if random() < 0.6 else None)

        lists = [step.sort for step in spine if step.sort.items and step.tree.rule.kind == "sequence"]
        if lists and lists[-1].items and chance < 0.36:
            item = new(lists[-1].items[1]) if chance < 0.3 else None
            return _Patch(_Edit.PRECEDE if item else _Edit.DROP, culprit, None, (), lists[-1], item)
        nodes = [step for step in spine if step.tree.rule.kind == "node"] or spine
        _, sort, tree = nodes[-1] if chance < 0.75 else self._material.pick(nodes)
        anchor, path, goes_down = tree.rule, Path(), chance >= 0.75 or random() < 0.85
        while tree.children and goes_down:
            index = int(random() * len(tree.children))
            path, sort, tree = (*path, index), tree.rule.fields[index], tree.children[index]
            holds_a_list = len(tree.children) == 1 and tree.children[0].rule.kind == "sequence"
            goes_down = holds_a_list or random() < (0.4 if sort.items else 0.3)
        if not sort.items or tree.rule.kind != "sequence" or random() < 0.15:
            return _Patch(_Edit.REPLACE, culprit, anchor, path, sort, new(sort))
        edit = self._material.pick([_Edit.APPEND, _Edit.APPEND, _Edit.APPEND, _Edit.PREPEND, _Edit.SHORTEN])
        return _Patch(edit, culprit, anchor, path, sort, None if edit is _Edit.SHORTEN else new(sort.items[1]))

    def _applied(self, patch: _Patch, fault: _Fault) -> tuple[Tree, Path] | None:
        """The patched program, and where the kept edit is in it. None if the patch does not fit, or would undo that."""
        spine, kept = fault.spines[min(patch.culprit, len(fault.spines) - 1)], fault.kept
        step = _target(patch, spine)
        if step is None:
            return None
        path, sort, tree = step
        holds_the_edit = kept[: len(path)] == path
        if patch.edit is _Edit.REPLACE:
            assert patch.new is not None
            return None if holds_the_edit or patch.new == tree else (replaced(fault.program, path, patch.new), kept)
        items = list(tree.children)
        ends = {_Edit.PREPEND: 0, _Edit.APPEND: len(items), _Edit.SHORTEN: len(items) - 1}
        at = ends[patch.edit] if patch.edit in ends else spine[len(path) + 1].path[-1]
        edited = kept[len(path)] if holds_the_edit and len(kept) > len(path) else None
        if tree.rule.kind != "sequence" or at < 0 or (patch.new is None and edited == at):
            return None
        items[at : at + (patch.new is None)] = [patch.new] if patch.new else []
        if edited is not None and edited >= at:
            kept = *path, edited + (1 if patch.new else -1), *kept[len(path) + 1 :]
        new = self._material.listed(sort, items)
        return (replaced(fault.program, path, new), kept) if new else None


def _target(patch: _Patch, spine: list[_Step]) -> _Step | None:
    if patch.anchor is None:
        return next((step for step in reversed(spine[:-1]) if step.sort is patch.sort), None)
    step = next((step for step in reversed(spine) if step.tree.rule is patch.anchor), None)
    for index in patch.path:
        if step is None or index >= len(step.tree.children):
            return None
        step = _Step((*step.path, index), step.tree.rule.fields[index], step.tree.children[index])
    return step if step and step.sort is patch.sort else None


def _spine(tree: Tree, sort: Sort, wanted: int) -> list[_Step]:
    """The positions from the root down to the one with this number."""
    spine, number = [_Step((), sort, tree)], 0
    while number != wanted:
        path, _, tree = spine[-1]
        number += 1
        for index, child in enumerate(tree.children):
            if wanted < number + (extent := extent_of(child)):
                spine.append(_Step((*path, index), tree.rule.fields[index], child))
                break
            number += extent
    return spine
