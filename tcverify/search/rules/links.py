"""Finding where each side keeps its variables, and reading a scope as the bindings that it adds to a view.

A dict of names is a scope wherever it occurs. A list or a linked structure is found to be one by watching it grow.
Nothing here has to guess right for a pass to be true: a link is rebuilt exactly from its recipe and its bindings.
"""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterator
from types import FunctionType

from tcverify.search.rules import anatomy
from tcverify.search.rules.chains import Chain, Row
from tcverify.search.rules.freezing import Freezer, Skeleton, Thawer
from tcverify.search.rules.holes import Nodes, Part
from tcverify.search.rules.scopes import Folded, Frame, Link, Position, Style, Table
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import Junk, Object, Origin, Restart, Side, Token, Unmodelled, World, class_of, force

_Bindings = list[tuple[Object, Object]]
_MOST_LINKS = 40
_FRAME = ("frame",)


class Storage(enum.Enum):
    TABLE = "table"
    LIST = "list"
    LINKED = "linked"


class Links:
    def __init__(self, world: World, universe: Universe, nodes: Nodes) -> None:
        self._world, self._universe = world, universe
        atoms = [rule.make for rule in nodes.syntax.rules if rule.kind == "atom"]
        self._names = {atom for atom in atoms if isinstance(atom, str | enum.Enum)}
        self._has_names = any(isinstance(atom, str) for atom in atoms)
        self._positions = 1 + max([abs(atom) for atom in atoms if type(atom) is int], default=0)
        #: By the function and the place in its arguments.
        self._storage: dict[Hashable, Storage] = {}
        self._lengths: dict[Hashable, set[int]] = {}
        #: For each form of link, which of its children is the rest of the chain.
        self._tails: dict[Hashable, int] = {}
        #: The dicts of the scope that was last folded, innermost first.
        self.frames: list[Frame] = []
        self._grows_at_front: set[tuple[Side, int]] = set()
        self.forget()

    def forget(self) -> None:
        self._helpers: dict[int, bool] = {}
        self._styles: dict[tuple[Side, int], tuple[Storage, Style]] = {}

    def style(self, side: Side, ordinal: int, storage: Storage) -> Style:
        if (side, ordinal) not in self._styles:
            style = Style(side, self._assemble, grows_at_end=(side, ordinal) not in self._grows_at_front)
            self._styles[side, ordinal] = storage, style
        known, style = self._styles[side, ordinal]
        if known is not storage:
            raise Unmodelled("keeps its variables in different ways in different functions")
        return style

    def styles_of(self, side: Side) -> list[Style]:
        return [style for _, style in self._styles.values() if style.side is side]

    # Finding scopes.

    def is_name(self, key: Object) -> bool:
        return key in self._names

    def is_helper(self, value: Object) -> bool:
        """Whether it is a constant that is neither a type nor a scope, as the `self` of a checker mostly is."""
        if id(value) not in self._helpers:
            if type(value).__eq__ is not object.__eq__ or anatomy.is_atom(value) or not self._world.is_constant(value):
                return False
            is_scope = Storage.LINKED in self._storage.values()  # it might be the end of a chain
            self._helpers[id(value)] = not is_scope and not self._universe.is_type(value)
        return self._helpers[id(value)]

    def storage(self, value: Object, where: Hashable, is_argument: bool) -> Storage | None:
        """How the object stores variables, if it is a scope. `where` names the function and the place."""
        cls = type(value)
        if cls is Table:
            return Storage.TABLE
        if where in self._storage:
            return self._storage[where]
        if cls is dict and all(type(key) is str or key in self._names for key in value):
            is_dispatch = value and all(type(each) is FunctionType for each in value.values())
            return Storage.TABLE if is_argument or not (is_dispatch or self._world.is_constant(value)) else None
        if cls is Row or self._chain_of(value) is not None:
            self._found(where, Storage.LIST if cls is Row else Storage.LINKED)
        if isinstance(value, Token) or anatomy.is_atom(value) or self._world.is_constant(value):
            return None
        if self._universe.is_type(value) and cls is not tuple:
            return None
        if self._tail(value, learn=False) is not None and (cls not in (tuple, list) or self._is_chain(value)):
            self._found(where, Storage.LINKED)
        if not self._universe.is_type(value) and (index := self._nesting(value)) is not None:
            self._tails[self._key(value)] = index
            self._found(where, Storage.LINKED)
        if cls is list or cls is tuple:
            lengths = self._lengths.setdefault(where, set())
            lengths.add(len(value))
            if len(lengths) > 2:
                self._found(where, Storage.LIST)
        return None

    def _found(self, where: Hashable, storage: Storage) -> None:
        self._storage[where] = storage
        raise Restart

    def _key(self, value: Object) -> Hashable:
        if isinstance(value, Token) or anatomy.is_atom(value) or type(value) in (dict, set, frozenset):
            return None
        form = anatomy.parts(value)[0]
        return self._world.side, form

    def _nesting(self, value: Object) -> int | None:
        """Which child leads to a third object of the same form, if one does."""
        key = self._key(value)
        for index, child in enumerate(anatomy.parts(value)[1] if key else ()):
            if child is not value and self._key(child) == key and self._key(anatomy.parts(child)[1][index]) == key:
                return index
        return None

    def _chain_of(self, value: Object) -> Chain | None:
        token = value if type(value) is Chain else self._world.sources.get(id(value))
        return token if type(token) is Chain else None

    def _is_chain(self, value: Object) -> bool:
        for _ in range(_MOST_LINKS):
            if self._chain_of(value) is not None:
                return True
            if (index := self._tail(value, learn=False)) is None:
                break
            value = anatomy.parts(value)[1][index]
        return False

    def _tail(self, value: Object, learn: bool) -> int | None:
        if (key := self._key(value)) is None:
            return None
        if key not in self._tails and learn:
            for index, child in enumerate(anatomy.parts(value)[1]):
                if self._chain_of(child) is not None:
                    self._tails[key] = index
                    raise Restart
        return self._tails.get(key)

    # Reading them.

    def fold(self, value: Object, storage: Storage, ordinal: int, where: Hashable) -> Folded:
        world = self._world
        style, self.frames = self.style(world.side, ordinal, storage), []
        is_untouched = type(value) is Table and value.style is style and not value.bindings
        if is_untouched and world.origin(value) is Origin.ARGUMENT:  # as most are
            self.frames.append(Frame(value, False, Origin.ARGUMENT))
            return Folded(value.view, style, ())
        if world.is_constant(value) and not anatomy.is_atom(value):
            world.kept.add((world.side, type(value)))  # it can also be reached by its name
        if storage is Storage.TABLE:
            self.frames.append(Frame(value, False, world.origin(value)))
            self._hand_over(value, is_link=False)
            if type(value) is Table and (
                value.view is None or (value.style is style and value.view.ordinal == ordinal)
            ):
                folded = Folded(value.view, value.style, value.bindings)
            else:
                contents = value.contents(ordered=False) if type(value) is Table else value
                folded = Folded(None, style, tuple(contents.items()))
        else:
            steps, base = (self._list if storage is Storage.LIST else self._linked)(value, style, ordinal)
            folded = self._folded(steps, base, style, where)
        if folded.view is not None and (folded.style is not style or folded.view.ordinal != ordinal):
            raise Unmodelled("passes one scope in the place of another")
        for key, _ in folded.bindings:
            self.note_keys(style.possible, key, style)
        return Folded(folded.view, style, folded.bindings)

    def note_keys(self, possible: dict[Hashable, None], key: Object, style: Style) -> None:
        """Add all that `key` may be. One that is not decided yet may be any name of its sort."""
        if key is None:
            options: list[Object] = [Position(index) for index in range(style.positions)]
        elif isinstance(key, Part) and key.value is key and all(rule.kind == "atom" for rule in key.sort.rules):
            options = [rule.make for rule in key.sort.rules]
        else:
            options = [force(key)]
        for option in options:
            if not (type(option) in (str, int, Position) or isinstance(option, enum.Enum)):
                raise Unmodelled("uses something other than a name as a key of a context")
            if option not in possible:
                possible[option] = None
                self._universe.version += 1

    def _hand_over(self, value: Object, is_link: bool = True) -> None:
        """From now on a subterm's rule can see it, and may keep it."""
        world = self._world
        if anatomy.is_atom(value) or anatomy.is_rigid(class_of(value)) or world.is_constant(value):
            return
        origin = world.origin(value)
        if origin is Origin.SHARED:
            raise Unmodelled("uses a mutable value as a scope")
        if origin is None:
            world.mark(value, Origin.LINK if is_link and world.side is Side.EVALUATOR else Origin.ARGUMENT)
        elif origin is Origin.ARGUMENT and is_link and world.side is Side.EVALUATOR:
            raise Unmodelled("uses one object now as a whole scope and now as a link of a chain")
        elif origin is not Origin.ARGUMENT and not is_link:
            world.kept.add((world.side, class_of(value)))

    def _list(self, value: Object, style: Style, ordinal: int) -> tuple[list[tuple[Link, _Bindings]], Object]:
        if class_of(value) not in (list, tuple):
            raise Unmodelled("keeps its variables now in a list and now in something else")
        self._hand_over(value, is_link=False)
        base: Object
        if type(value) is Row:
            near, far = (value.back, value.front) if style.grows_at_end else (value.front, value.back)
            if far:
                if not style.grows_at_end:
                    raise Unmodelled("extends a context at both ends")
                self._grows_at_front.add((style.side, ordinal))
                raise Restart
            items, base = near, value.middle
        else:
            items, base = value, Link((), None, True)
        steps = []
        for item in reversed(items) if style.grows_at_end else items:
            recipe, bindings = self._entry(item)
            steps.append((_link(("item", recipe), bindings), bindings))
        return steps, base

    def _linked(self, value: Object, style: Style, ordinal: int) -> tuple[list[tuple[Link, _Bindings]], Object]:
        steps: list[tuple[Link, _Bindings]] = []
        while (chain := self._chain_of(value)) is None:
            if len(steps) > _MOST_LINKS:
                raise Unmodelled("builds a chain of scopes that has no end")
            if (index := self._tail(value, learn=True)) is None:
                return steps, Link((), ("end", Freezer(self._world).freeze(value)), True)
            self._hand_over(value)
            form, children = anatomy.parts(value)
            others = (*children[:index], *children[index + 1 :])
            recipe, bindings = self._entry(others, is_link=True)
            steps.append((_link(("link", form, index, recipe), bindings), bindings))
            value = children[index]
        return steps, chain

    def _entry(self, entry: Object, is_link: bool = False) -> tuple[Skeleton, _Bindings]:
        """How an entry holds its bindings, and those. The key of a nameless binding is None."""
        if type(entry) in (dict, Table):
            is_constant = self._world.is_constant(entry)
            self.frames.append(Frame(entry, True, Origin.SCOPE if is_constant else self._world.origin(entry)))
        if type(entry) is Table:
            entry = entry.contents()
        if type(entry) is dict:
            self._hand_over(entry)
            return _FRAME, list(entry.items())
        is_opaque = isinstance(entry, Token) or anatomy.is_atom(entry) or type(entry) is FunctionType
        if is_opaque or (not is_link and (not self._has_names or self._universe.is_type(entry))):
            return ("payload",), [(None, entry)]
        form, children = anatomy.parts(entry)
        fixed = [anatomy.is_atom(child) or self._world.is_constant(child) for child in children]
        holders = [index for index, child in enumerate(children) if type(child) in (dict, Table) or len(children) == 1]
        if len(holders) == 1 and all(fixed[: holders[0]] + fixed[holders[0] + 1 :]):
            self._hand_over(entry)
            recipe, bindings = self._entry(children[holders[0]])
            rest = tuple(anatomy.Same(child) for index, child in enumerate(children) if index != holders[0])
            return ("holder", form, holders[0], rest, recipe), bindings
        if (index := self._name_among(children)) is not None:
            self._hand_over(entry)
            rest = (*children[:index], *children[index + 1 :])
            name = force(children[index])
            return ("pair", form, index, name), [(name, rest[0] if len(rest) == 1 else rest)]
        return ("payload",), [(None, entry)]

    def _name_among(self, children: Object) -> int | None:
        def is_written(child: Object) -> bool:
            return type(child) is Part and all(isinstance(rule.make, str | enum.Enum) for rule in child.sort.rules)

        tests = is_written, lambda child: type(child) is str and child in self._names, lambda child: type(child) is str
        found = (index for test in tests for index, child in enumerate(children) if test(child))
        return next(found, None) if self._has_names else None

    def _folded(self, steps: list[tuple[Link, _Bindings]], base: Object, style: Style, where: Hashable) -> Folded:
        bindings = tuple(binding for _, each in steps for binding in each)
        if any(key is None for key, _ in bindings) and not style.positions:
            style.positions = self._positions
            self._universe.version += 1
        if style.positions and (any(link.keys != (None,) for link, _ in steps) or str in map(type, style.possible)):
            raise Unmodelled("mixes named and nameless bindings in one context")
        is_open = type(base) is Chain
        if not isinstance(base, Link) and (not is_open or base.previous is not None or base.style is not style):
            raise Unmodelled("passes on a scope with its innermost bindings removed, or one scope for another")
        links = [where, *(link for link, _ in steps)]
        last = list(style.follows.get(base.after, ())) if is_open else [base]
        for link, following in zip(links, [*([link] for link, _ in steps), last], strict=True):
            known = style.follows.setdefault(link, {})
            for each in following:
                if each not in known:
                    known[each] = None
                    self._universe.version += 1
        if sum(type(each) is Link for each in style.follows) > _MOST_LINKS:
            raise Unmodelled("builds scopes of ever more forms")
        return Folded(base.view if is_open else None, style, bindings)

    # Rebuilding a link.

    def _assemble(self, link: Link, payloads: list[Object], rest: Object) -> Object:
        recipe: Object = link.recipe
        if recipe is None:
            return None
        if recipe[0] == "end":
            return Thawer(self._world).thaw(recipe[1])
        entry = self._rebuilt(recipe[-1], iter(payloads))
        if recipe[0] == "item":
            return entry, rest
        return self._made(recipe[1], entry, recipe[2], rest)

    def _rebuilt(self, recipe: Skeleton, payloads: Iterator[Object]) -> Object:
        if recipe[0] == "payload":
            return next(payloads)
        if recipe == _FRAME:
            frame = next(payloads)
            self._world.mark(frame, Origin.SCOPE)
            return frame
        form = recipe[1]
        if recipe[0] == "holder":
            return self._made(form, [each.value for each in recipe[3]], recipe[2], self._rebuilt(recipe[4], payloads))
        payload = next(payloads)
        if len(form.labels) != 2:
            return self._made(form, payload, recipe[2], recipe[3])
        return self._made(form, [payload], recipe[2], recipe[3])

    def _made(self, form: anatomy.Form, others: Object, index: int, child: Object) -> Object:
        others = [others] * (len(form.labels) - 1) if type(others) is Junk else force(others)
        value = anatomy.assemble(form, [*others[:index], child, *others[index:]])
        self._world.mark(value, Origin.SCOPE)
        return value


def _link(recipe: Skeleton, bindings: _Bindings) -> Link:
    innermost = recipe[-1]
    while innermost[0] == "holder":
        innermost = innermost[-1]
    return Link((), recipe, has_frame=True) if innermost == _FRAME else Link(tuple(key for key, _ in bindings), recipe)
