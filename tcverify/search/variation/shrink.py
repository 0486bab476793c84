"""Making a witness smaller while it stays a witness."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, combinations, islice, product
from random import Random

from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Tree, size_of, subtrees
from tcverify.search.variation.sites import Parent, Path, Site, renamed, replaced, shortenings, sites_of
from tcverify.search.variation.splicing import Mutator

#: The most candidates that one pass tries.
_PASS = 2_000
#: How far above the best size the random walk may stray.
_DETOUR = 4
_SMALL_CUT = 3
#: The most parts of a subtree, and the most small trees, that are tried in its place.
_HOISTS, _SMALL = 40, 30


class Shrinker:
    """`holds` says whether a program is inside the bounds and meets the goal. `pieces` are small terms worth trying."""

    def __init__(
        self, space: Space, mutator: Mutator, random: Random, holds: Callable[[Tree], bool], pieces: Sequence[Tree] = ()
    ) -> None:
        self._space, self._mutator, self._random, self._test = space, mutator, random, holds
        self._start, self._pieces = space.syntax.start, pieces
        self._verdicts: dict[int, bool] = {}
        self._small: dict[Sort, list[tuple[int, Tree]]] = {}

    def shrink(self, tree: Tree, patience: int) -> Iterator[Tree]:
        """Ever smaller witnesses. Ends when `patience` random steps for each node have brought no gain."""
        while True:
            smaller = self._sweep(tree) or self._descend(tree) or self._wander(tree, patience * size_of(tree))
            if smaller is None:
                return
            tree = smaller
            yield tree

    def trim(self, tree: Tree) -> Tree:
        """As far as plain cuts go."""
        while smaller := self._sweep(tree):
            tree = smaller
        return tree

    def _holds(self, tree: Tree) -> bool:
        key = hash(tree)
        if key not in self._verdicts:
            self._verdicts[key] = self._test(tree)
        return self._verdicts[key]

    def _sweep(self, tree: Tree) -> Tree | None:
        """Simplify one subtree after another, from the top, without going back to the start after each gain."""
        best, number = tree, 0
        sites = sites_of(best, self._start)
        while number < len(sites):
            cuts = (replaced(best, sites[number].path, option) for option in self._simpler(sites, number))
            if cut := next(filter(self._holds, cuts), None):
                best, sites = cut, sites_of(cut, self._start)
            else:
                number += 1
        return None if best is tree else best

    def _descend(self, tree: Tree) -> Tree | None:
        sites = sites_of(tree, self._start)
        passes = (
            self._inlinings,
            self._substitutions,
            self._rebuildings,
            self._retypings,
            self._unwrappings,
            self._inlinings_with_a_hoist,
            self._regrafts,
            self._cuts_with_a_change,
            self._pairs_of_cuts,
        )
        for candidates in passes:
            for candidate in islice(candidates(tree, sites), _PASS):
                if self._holds(candidate):
                    return candidate
        return None

    def _wander(self, tree: Tree, steps: int) -> Tree | None:
        """Walk among witnesses of about this size, in the hope that one of them can be cut."""
        size = size_of(tree)
        pool = [Parent(tree, self._start)]
        for _ in range(steps):
            one, other = self._mutator.pick(pool), self._mutator.pick(pool)
            parent = one if one.sites[0].size <= other.sites[0].size else other
            candidate = self._mutator.mutate(parent)
            if self._random.random() < 0.3:
                candidate = self._mutator.mutate(Parent(candidate, self._start))
            if hash(candidate) in self._verdicts or size_of(candidate) > size + _DETOUR or not self._holds(candidate):
                continue
            found = Parent(candidate, self._start)
            if found.sites[0].size >= size and len(pool) % 4 == 0:
                cuts = chain(self._cuts(candidate, found.sites), self._inlinings(candidate, found.sites))
                cut = next(filter(self._holds, islice(cuts, _PASS // 10)), None)
                found = found if cut is None else Parent(cut, self._start)
            if found.sites[0].size < size:
                return found.tree
            pool.append(found)
        return None

    # Each pass yields programs that are strictly smaller.

    def _simpler(self, sites: list[Site], number: int) -> list[Tree]:
        """What might stand for a subtree: a part of it, its list less an item, or a small tree. Smallest first."""
        site = sites[number]
        options = [(inner.size, inner.tree) for inner in _smaller_below(sites, number)[:_HOISTS]]
        options += [pair for pair in self._small_trees(site.sort) if pair[0] < site.size]
        options += [(site.size, shorter) for shorter in shortenings(site)]
        return [option for _, option in sorted(options, key=lambda pair: pair[0])]

    def _cuts(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        for number, site in enumerate(sites):
            options = [option for option in self._simpler(sites, number) if size_of(option) < site.size]
            yield from (replaced(tree, site.path, option) for option in options)

    def _inlinings(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Drop a binder, and put what it bound, or another leaf, in place of every use."""
        leaves = list(dict.fromkeys(site.tree for site in sites if site.size == 1))
        for number, site in enumerate(sites):
            below = [inner for inner in _smaller_below(sites, number) if len(inner.path) <= len(site.path) + 2]
            for body in below:
                mentioned = [leaf for leaf in leaves if leaf.children and leaf in subtrees(body.tree)]
                for leaf, value in product(mentioned, [*(each.tree for each in below if each is not body), *leaves]):
                    inlined = _rewritten(body.tree, site.sort, {leaf: value})
                    if size_of(inlined) < site.size:
                        yield replaced(tree, site.path, inlined)

    def _inlinings_with_a_hoist(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Bind a part of a value in place of the whole, and drop the binder that took the whole apart."""
        for inlined in sorted(dict.fromkeys(self._inlinings(tree, sites)), key=size_of, reverse=True):
            for site in sites_of(inlined, self._start):
                children = [child for child in site.tree.children if child.rule in site.sort.rules]
                yield from (replaced(inlined, site.path, child) for child in children if site.path)

    def _rebuildings(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Put the main parts of a subtree under another constructor, as a `let` may replace an applied function."""
        found: list[tuple[int, Tree]] = []
        for number, site in enumerate(sites):
            near = [each for each in sites[number + 1 : number + site.extent] if len(each.path) <= len(site.path) + 3]
            annotations = max([each.size for each in near if each.sort is not site.sort], default=0)
            for rule in site.sort.rules if site.size > 2 and site.tree.rule.kind == "node" else ():
                choices = [self._choices(field, near) for field in rule.fields]
                for row in islice(product(*choices), _PASS // 4):
                    gain = site.size - rule.weight - sum([size for size, _, _ in row])
                    if 0 < gain <= _SMALL_CUT + annotations and not _overlap([path for _, _, path in row if path]):
                        found.append((gain, replaced(tree, site.path, Tree(rule, tuple([part for _, part, _ in row])))))
        yield from (candidate for _, candidate in sorted(found, key=lambda pair: pair[0]))

    def _choices(self, sort: Sort, near: list[Site]) -> list[tuple[int, Tree, Path]]:
        if all(rule.kind == "atom" for rule in sort.rules):
            return [(0, Tree(rule), ()) for rule in sort.rules[:3]]
        own = [(each.size, each.tree, each.path) for each in near if each.sort is sort]
        return own[:10] or [(size, tree, ()) for size, tree in self._small_trees(sort)[:3]]

    def _retypings(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Put a leaf for one annotation throughout, and a leaf for the small terms of one kind that may have had it."""
        for old, sort in dict.fromkeys((site.tree, site.sort) for site in sites if 1 < site.size <= 2 * _SMALL_CUT):
            for _, new in self._small_trees(sort)[:3]:
                retyped = _rewritten(tree, self._start, {old: new})
                kinds: dict[tuple[Rule, Sort], dict[Tree, None]] = {}
                for site in sites_of(retyped, self._start):
                    if site.sort is not sort and 1 < site.size <= 2 * _SMALL_CUT and site.tree.rule.kind == "node":
                        kinds.setdefault((site.tree.rule, site.sort), {})[site.tree] = None
                for (_, term_sort), terms in kinds.items():
                    for size, leaf in self._small_trees(term_sort)[:6]:
                        if size <= 1 and size_of(new) < size_of(old):
                            yield _rewritten(retyped, self._start, dict.fromkeys(terms, leaf))

    def _unwrappings(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Take a layer off a value, off its type and off its uses, all at once: each is undone wherever it recurs."""
        layers: dict[Tree, list[Tree]] = {}
        for number, site in enumerate(sites):
            inner = [each.tree for each in _smaller_below(sites, number) if len(each.path) <= len(site.path) + 3]
            small = [each for size, each in self._small_trees(site.sort)[:3] if size < site.size <= _SMALL_CUT + 2]
            if site.tree.rule.kind == "node" and site.path and inner + small:
                layers.setdefault(site.tree, list(dict.fromkeys(inner[:3] + small)))
        edits = [(old, new) for old, news in layers.items() for new in news]
        for count in (2, 3):
            for chosen in islice(combinations(edits, count), _PASS // 2):
                if len(changes := dict(chosen)) == count:
                    yield _rewritten(tree, self._start, changes)

    def _substitutions(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Replace a subtree by a smaller one from elsewhere: once, and everywhere that it occurs."""
        for site in sites:
            twins = [other for other in sites if other.sort is site.sort and other.tree == site.tree]
            options = [other.tree for other in sites if other.sort is site.sort and other.size < site.size]
            yield from (replaced(tree, site.path, option) for option in options)
            if len(twins) > 1 and twins[0] is site:
                for option in options + [small for size, small in self._small_trees(site.sort) if size < site.size]:
                    candidate = tree
                    for twin in twins:
                        candidate = replaced(candidate, twin.path, option)
                    yield candidate

    def _regrafts(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Hoist a subtree, and put some of what was cut away somewhere else, as inlining a definition does."""
        for number, site in enumerate(sites):
            below = sites[number + 1 : number + site.extent]
            for inner in _smaller_below(sites, number):
                cut = replaced(tree, site.path, inner.tree)
                grafts = [each for each in below if each.path[: len(inner.path)] != inner.path and each.size]
                for target in sites_of(cut, self._start):
                    for graft in grafts:
                        if graft.sort is target.sort and graft.size - target.size < site.size - inner.size:
                            yield replaced(cut, target.path, graft.tree)

    def _pairs_of_cuts(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """A cut that works only with a small change elsewhere, as to a term and to its annotation."""
        for cut in sorted(dict.fromkeys(islice(self._cuts(tree, sites), _PASS)), key=size_of, reverse=True):
            again = sites_of(cut, self._start)
            for site in again:
                if 0 < site.size <= _SMALL_CUT:
                    options = [child for child in site.tree.children if child.rule in site.sort.rules]
                    options += [small for size, small in self._small_trees(site.sort)[:6] if size <= site.size]
                    yield from (replaced(cut, site.path, option) for option in options)

    def _cuts_with_a_change(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Hoist a subtree, and change a leaf: in one place, or throughout."""
        for number, site in enumerate(sites):
            for inner in _smaller_below(sites, number):
                cut = replaced(tree, site.path, inner.tree)
                for leaf in sites_of(cut, self._start):
                    old = leaf.tree.rule
                    for rule in leaf.sort.rules if leaf.extent == 1 else ():
                        if not rule.fields and rule is not old and rule.weight <= old.weight:
                            yield replaced(cut, leaf.path, Tree(rule))
                            yield renamed(cut, {old: rule}, self._start)

    def _small_trees(self, sort: Sort) -> list[tuple[int, Tree]]:
        if sort not in self._small:
            trees = [self._mutator.sampler.tree(sort, UNBOUNDED, count % 3) for count in range(60)]
            trees = [self._space.least_tree(sort), *(each for each in self._pieces if each.rule in sort.rules), *trees]
            self._small[sort] = sorted(((size_of(t), t) for t in dict.fromkeys(trees)), key=lambda pair: pair[0])[
                :_SMALL
            ]
        return self._small[sort]


def _smaller_below(sites: list[Site], number: int) -> list[Site]:
    site = sites[number]
    below = sites[number + 1 : number + site.extent]
    return [inner for inner in below if inner.tree.rule in site.sort.rules and inner.size < site.size]


def _rewritten(tree: Tree, sort: Sort, changes: Mapping[Tree, Tree]) -> Tree:
    """With each change made wherever the grammar allows it. What a change keeps of a subtree is changed in turn."""
    new = changes.get(tree)
    if new is not None and new.rule in sort.rules:
        return _rewritten(new, sort, changes) if size_of(new) < size_of(tree) else new
    return Tree(tree.rule, tuple([_rewritten(child, field, changes) for child, field in tree.fields()]))


def _overlap(paths: list[Path]) -> bool:
    return any(one[: len(other)] == other[: len(one)] for one, other in combinations(paths, 2))
