"""A run that broke the invariant, kept so that it can steer the generator and be shown in the language's terms."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tcverify.model.syntax import Rule
from tcverify.search.rules.facts import Proof
from tcverify.search.rules.harness import Machine
from tcverify.search.rules.runs import Run
from tcverify.search.rules.tasks import Trouble
from tcverify.search.rules.wording import Words
from tcverify.search.rules.world import Place, Wrong


class Instance(NamedTuple):
    """A rule instance in words."""

    node: str
    #: What was assumed of the subterms, the variables and the values.
    given: tuple[str, ...]
    #: What then happens.
    outcome: str


@dataclass(eq=False)
class Alarm:
    trouble: Trouble
    rule: Rule | None
    place: Place | None
    instance: Instance
    #: The shortest ways in which it came about.
    proofs: list[Proof] = field(default_factory=list)


def alarm_of(
    machine: Machine, run: Run | None, trouble: Trouble, cause: BaseException | None, place: Place | None
) -> Alarm:
    words = Words(machine)
    node = words.node(run.node, run.node.sort) if run else "any term"
    given = [words.premise(name, premise) for name, hole in words.holes for premise in hole.premises]
    for view in run.views.values() if run else ():
        given += [words.binding(key, type_) for key, type_ in view.types.items()]
    for token, fact, _ in machine.values.opened:
        if len(token.address) > 1:
            given.append(f"a value of type {words.type(token.address[-1])} is {words.value(fact.value.skeleton)}")
    if run and run.result is not None:
        node += f" : {words.type(run.result)}"
    outcome = trouble.value
    if isinstance(cause, Wrong):
        outcome = str(cause)
    elif cause is not None:
        details = ", ".join(each if type(each) is str else "..." for each in cause.args)
        outcome += f" with {type(cause).__name__}" + (f": {details}" if details.strip(".") else "")
    return Alarm(trouble, run.node.rule if run else None, place, Instance(node, tuple(dict.fromkeys(given)), outcome))
