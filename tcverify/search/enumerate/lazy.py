"""Programs whose nodes are decided only when the user's code looks at them.

A node is always a real instance of the user's class, so `type`, `isinstance` and `match` need no help. What is
lazy is a field: it is missing from the instance until a hook on the class is asked for it. Whatever reads
attributes wholesale, such as `vars`, `copy` and `pickle`, is hooked to fetch them all first. A position below
which some constructor does real work is never lazy, so those constructors all run, in the usual order.
"""

from __future__ import annotations

from collections.abc import Callable
from types import MemberDescriptorType
from typing import Any

from tcverify import cpython
from tcverify.model.hints import assume
from tcverify.model.syntax import Dialect, Rule, Sort, Syntax
from tcverify.model.wellformed import flaw_at, inside
from tcverify.runtime.layout import Layout, is_inert, layout_of
from tcverify.runtime.survey import ABSENT, Survey
from tcverify.search.enumerate.partial import Hole

#: Code that mentions these may get past the hooks, or see them on a class.
_PRYING = frozenset(
    {"dir", "__delattr__", "getattr_static", "get_referents", "getsizeof", "__getattribute__", "__slots__"}
)

_new = object.__new__
_store = object.__setattr__


class _Plan:
    """How to build each rule with one set of constructors."""

    def __init__(self, syntax: Syntax, dialect: Dialect) -> None:
        self.makers = {rule: dialect.get(rule, rule.make) for rule in syntax.rules}
        layouts = {rule: layout_of(rule, make) for rule, make in self.makers.items()}
        active = {rule for rule, layout in layouts.items() if not layout and not is_inert(rule, self.makers[rule])}
        eager: set[Sort] = set()
        while more := {sort for sort in syntax.sorts if sort not in eager and not active.isdisjoint(sort.rules)}:
            eager |= more
            active.update(rule for rule in syntax.rules if not eager.isdisjoint(rule.fields))
        self.layouts = {rule: None if rule in active else layout for rule, layout in layouts.items()}


class LazyBuilder:
    """Builds the user's objects for a program with holes, for `Runner.run_built`. `decide` fills a hole."""

    def __init__(self, decide: Callable[[Hole], Rule], syntax: Syntax, dialect: Dialect | None) -> None:
        self._decide = decide
        self._has_conditions = syntax.has_conditions
        self._plan = _Plan(syntax, {})
        self._dialect_plan = self._plan if dialect is None else _Plan(syntax, dialect)
        #: This run's lazy nodes by identity, each with its holes, its layout and its plan.
        self._nodes: dict[int, tuple[object, list[Hole], Layout, _Plan]] = {}

    def install(self, survey: Survey) -> None:
        """Put the hooks on the user's classes."""
        if not survey.names.isdisjoint(_PRYING) or "__class__" in survey.written:
            self.be_eager()
        layouts = [each for plan in (self._plan, self._dialect_plan) for each in plan.layouts.values() if each]
        fields: dict[type, set[str]] = {}
        for layout in layouts:
            fields.setdefault(layout.cls, set()).update(layout.fields)
        for cls, names in fields.items():
            if names:
                self._hook(cls, names)

    def be_eager(self) -> None:
        for plan in (self._plan, self._dialect_plan):
            plan.layouts = dict.fromkeys(plan.layouts)

    def build(self, root: Hole, dialect: Dialect | None) -> object:
        if dialect is None:
            self._nodes.clear()
            root.binders = ()
        return self._value(root, self._plan if dialect is None else self._dialect_plan)

    def _value(self, hole: Hole, plan: _Plan) -> object:
        rule: Rule = hole.rule or self._decide(hole)
        if self._has_conditions and rule.fields:
            self._admit(hole, rule)
        layout = plan.layouts[rule]
        if layout is not None:
            node: object = _new(layout.cls)
            if layout.fields:
                self._nodes[id(node)] = node, hole.children, layout, plan
            for name, value in layout.constants:
                _store(node, name, value)
            return node
        if rule.kind == "atom":
            return plan.makers[rule]
        return rule.apply([self._value(child, plan) for child in hole.children], plan.makers[rule])

    def _admit(self, hole: Hole, rule: Rule) -> None:
        """Discard the run if this node is flawed. Keys are decided before values, so that prunes all of those."""
        if rule.indices or rule.kind == "sequence":
            assume(flaw_at(hole, hole.position.sort, hole.binders, self._rule_of) is None)
        for number, child in enumerate(hole.children):
            child.binders = inside(rule, number, hole.binders)

    def _rule_of(self, hole: Hole) -> Rule:
        return hole.rule or self._decide(hole)

    def _hook(self, cls: type, names: set[str]) -> None:
        nodes, value_of = self._nodes, self._value

        class Field:
            """With no `__set__`, it is asked only while the instance lacks the attribute."""

            def __init__(self, name: str) -> None:
                self.name = name
                self.hidden = vars(cls).get(name, ABSENT)

            def __get__(self, node: object, owner: type) -> object:
                name = self.name
                try:
                    _, holes, layout, plan = nodes[id(node)]
                    hole = holes[layout.fields[name]]
                except KeyError:
                    return _class_attribute(cls, name, self.hidden, node, owner)
                value = value_of(hole, plan)
                _store(node, name, value)
                return value

        def empty_slot(node: object, name: str) -> object:
            entry = nodes.get(id(node))
            if entry is not None and name in entry[2].fields:
                value = value_of(entry[1][entry[2].fields[name]], entry[3])
                _store(node, name, value)
                return value
            if missing is None:
                raise AttributeError(f"{type(node).__name__!r} object has no attribute {name!r}")
            return missing(node, name)

        missing = getattr(cls, "__getattr__", None)
        for name in sorted(names):
            if type(getattr(cls, name, None)) is MemberDescriptorType:
                cls.__getattr__ = empty_slot  # type: ignore[attr-defined]
            else:
                setattr(cls, name, Field(name))
        attributes = next((vars(base)["__dict__"] for base in cls.__mro__ if "__dict__" in vars(base)), None)
        if attributes is not None:
            hook = property(self._completing(attributes.__get__), self._completing(attributes.__set__))
            cpython.replace_dict_descriptor(cls, hook)
        for method in ("__reduce_ex__", "__getstate__", "__delattr__"):
            setattr(cls, method, self._completing(getattr(cls, method)))

    def _completing(self, method: Callable[..., object]) -> Callable[..., Any]:
        def complete_first(node: object, *arguments: object) -> object:
            if id(node) in self._nodes:
                self._complete(node)
            return method(node, *arguments)

        return complete_first

    def _complete(self, node: object) -> None:
        """Fetch every field, and leave the attributes in the order that the constructor would have."""
        layout = self._nodes[id(node)][2]
        for name in layout.fields:
            getattr(node, name)
        del self._nodes[id(node)]
        if cpython.has_dict(layout.cls):
            attributes = vars(node)
            ordered = {name: attributes[name] for name in layout.order if name in attributes} | attributes
            attributes.clear()
            attributes.update(ordered)


def _class_attribute(cls: type, name: str, hidden: Any, node: object, owner: type) -> object:
    """What looking up `name` would give if there were no hook in place of `hidden`, the class's own attribute."""
    if hidden is ABSENT:
        return getattr(super(cls, owner if node is None else node), name)
    return hidden.__get__(node, owner) if hasattr(type(hidden), "__get__") else hidden
