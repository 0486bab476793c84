"""The judgements that built the context of a variable that has the wrong type, or no value."""

from __future__ import annotations

from collections.abc import Iterator

from tcverify.blame.involvement import Role
from tcverify.blame.recording import Node, Recording
from tcverify.blame.silhouettes import fields_of
from tcverify.blame.traced_runs import TracedRun, type_in
from tcverify.blame.visits import Visit
from tcverify.explain.transcript import NodePath
from tcverify.model.syntax import Tree


def binder_roles(
    run: TracedRun, variable: Node | None, stores: list[Visit], has_failed: bool
) -> dict[Role, list[Visit]]:
    """No name is known to be a binder, so any term that mentions the variable's is taken for one.

    `stores` are the judgements that passed the variable's value on.
    """
    if variable is None or variable.tree is None or variable.path is None or variable.has_terms:
        return {}
    names, path = set(names_in(variable.tree)), variable.path
    nearest: list[Visit] = []
    others: list[Visit] = []
    for judgements in sorted(run.judgements.values(), key=_depth):
        node = judgements[0].node
        if node and node.tree and node.rule is not variable.rule and not names.isdisjoint(names_in(node.tree)):
            encloses = _holds(judgements[0], path)
            others += nearest if encloses else judgements
            nearest = judgements if encloses else nearest
    roles = {Role.BINDS_ELSEWHERE: others, Role.BINDS: nearest}
    if any(_holds(each, path) for each in others):
        roles[Role.SHADOWS] = nearest
    is_assigned = any(holder in others for holder in stores)  # so its type is rightly still the declared one
    for use in [] if is_assigned else run.judgements.get(id(variable.value), [])[-1:]:
        if any(_offers(binder, use, run.recording) for binder in nearest) and not use.raised:
            continue
        sources = [binder for binder in others if not use.raised and _offers(binder, use, run.recording)]
        if sources and (has_failed or nearest) and not any(_holds(each, path) for each in sources):
            roles[Role.LEAKS] = [_scope_of(sources[-1], path)]
        elif use.raised or sources:
            roles[Role.MISBINDS] = nearest
        elif nearest:
            roles[Role.INVENTS] = [use]
    return {role: judgements for role, judgements in roles.items() if judgements}


def names_in(tree: Tree) -> Iterator[str]:
    """The strings among its own fields."""
    for child in tree.children:
        if child.rule.kind == "sequence":
            yield from names_in(child)
        elif type(child.rule.make) is str:
            yield child.rule.make


def _offers(binder: Visit, use: Visit, recording: Recording) -> bool:
    """Whether the variable's type is among the binder's annotations, or the types of its other operands."""
    assert binder.node is not None
    held = [each for each in fields_of(binder.node.value) if recording.node_of(each) is None]
    beside = [each for each in binder.premises if use not in each.as_they_end()]
    made = [step.result for step in binder.steps[1:] if not step.calls]
    wanted = recording.silhouettes.of(type_in(use, recording))
    offered = (*held, *made, *(type_in(each, recording) for each in beside))
    return any(recording.silhouettes.of(each).holds(wanted) for each in offered)


def _holds(visit: Visit, path: NodePath) -> bool:
    own = visit.node.path if visit.node else None
    return own is None or path[: len(own)] == own


def _scope_of(visit: Visit, path: NodePath) -> Visit:
    """The scope that should have ended: the binder's own if it has a body, as `let` has."""
    if len(visit.premises) > 1:
        return visit
    while visit.parent is not None and not _holds(visit.parent, path):
        visit = visit.parent
    return visit


def _depth(judgements: list[Visit]) -> int:
    node = judgements[0].node
    return len(node.path or ()) if node else 0
