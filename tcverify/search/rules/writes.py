"""Deciding, before each write to an object, whether the argument still holds after it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tcverify.runtime.survey import Survey, attributes_of
from tcverify.search.rules import anatomy
from tcverify.search.rules.addresses import Values
from tcverify.search.rules.holes import Nodes
from tcverify.search.rules.raising import native
from tcverify.search.rules.world import (
    AnyLink,
    Entangled,
    Junk,
    Object,
    Origin,
    Place,
    Proxy,
    Restart,
    Side,
    Unmodelled,
    World,
    class_of,
)

_OTHER_SIDE = Junk("state that the other side keeps")


class Writes:
    def __init__(self, world: World, nodes: Nodes, values: Values, roots: list[Object], owners: list[Object]) -> None:
        """`roots` lead to all of the user's code, and `owners` are the instances that exist before any run."""
        self._world, self._nodes, self._values, self._roots = world, nodes, values, roots
        self._owners = [each for each in owners if not callable(each) or not hasattr(each, "__code__")]
        #: The instances that each side keeps state in. Their attributes count as arguments of every call.
        self.state: dict[Side, list[Object]] = {side: [] for side in Side}
        self._saved: dict[int, tuple[dict[str, Object], dict[str, Object]]] = {}
        #: Gives the line of the user's that is running.
        self.here: Callable[[], Place | None] = lambda: None
        #: Whether the checker annotates the program's nodes.
        self.annotates = False

    def change(self, target: Object, write: Callable[[], Object]) -> Object:
        """Do `write`, which changes `target` and nothing else."""
        world, origin, cls = self._world, self._world.origin(target), class_of(target)
        if origin is Origin.SHARED:
            result = native(write)
            self._values.written(target)
            return result
        world.effects += 1
        if origin is Origin.ARGUMENT or origin is Origin.LINK:
            self.note(cls if origin is Origin.ARGUMENT else AnyLink)
        elif origin is Origin.NODE and world.side is Side.CHECKER and self._nodes.is_term_class(cls):
            self.annotates = True
        elif origin is Origin.VALUE and not isinstance(target, Proxy) and cls not in self._nodes.classes:
            if cls in self._values.mutable:
                raise Unmodelled(f"changes a {cls.__name__} that it has already passed on")
            self._values.mutable.add(cls)
            raise Restart
        elif origin is not None:
            what = "an environment that a value holds" if origin is Origin.VALUE and cls is dict else origin.value
            raise (Entangled if origin is Origin.SCOPE else Unmodelled)(f"changes {what} in place")
        elif world.is_constant(target) or anatomy.is_atom(target):
            self._adopt(target)
        return native(write)

    def note(self, cls: type) -> None:
        """An instance that others can see is written to. That is sound only if no value or type keeps one."""
        self._world.effects += 1
        key = self._world.side, cls
        if key not in self._world.written:
            self._world.written[key] = self.here()

    def _adopt(self, target: Object) -> None:
        state = self.state[self._world.side]
        if any(owner is target for owner in state):
            self.note(type(target))
            return
        for owner in self._owners:
            attributes = attributes_of(owner)
            if attributes is None or any(owner is each for each in state):
                continue
            if owner is target or any(held is target for held in attributes.values()):
                self.restore()
                self._require_sole_owner(owner, attributes)
                self._saved[id(owner)] = attributes, dict(attributes)
                state.append(owner)
                raise Restart
        raise Unmodelled("changes state that outlives a call")

    def _require_sole_owner(self, owner: Object, attributes: dict[str, Object]) -> None:
        """Each run gives the owner copies of its containers, so nothing else may hold them."""
        saved, survey = dict(attributes), Survey()
        attributes.clear()
        try:
            survey.walk(self._roots)
        finally:
            attributes.update(saved)
        if any(survey.has_seen(held) for held in saved.values() if type(held) in (list, dict, set)):
            raise Unmodelled("changes state that outlives a call")

    def reset(self) -> None:
        """Give each stateful object what it had at first, with containers of its own."""
        for attributes, saved in self._saved.values():
            attributes.clear()
            attributes.update({name: _copied(held) for name, held in saved.items()})

    def restore(self) -> None:
        for attributes, saved in self._saved.values():
            attributes.clear()
            attributes.update(saved)

    def hide(self, sides: Iterable[Side]) -> None:
        """In the middle of a program, one side cannot know what state the other is in."""
        for owner in (owner for side in sides for owner in self.state[side]):
            vars(owner).update(dict.fromkeys(vars(owner), _OTHER_SIDE))


def _copied(held: Object) -> Object:
    if type(held) is list:
        return list(map(_copied, held))
    if type(held) is dict:
        return {key: _copied(each) for key, each in held.items()}
    return set(held) if type(held) is set else held
