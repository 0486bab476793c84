"""The engines for languages. To add one, write a package and add its line here.

An engine is a function `search(job)` that yields events. It runs in a process of its own, which it may change freely
and which may be killed at any moment. It returns when it has nothing more to learn, and raises `Refusal` for code
that it cannot take.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from tcverify.errors import UsageError

if TYPE_CHECKING:
    from tcverify.search.question import Question

#: In place of an engine's name: all of them, as the policy sees fit.
AUTO = "auto"


class Engine(NamedTuple):
    #: The module that has `search`. It is imported only if the engine is started.
    module: str
    #: It can finish a bound, and so give a pass.
    exhaustive: bool = True
    #: It reasons about a model of the user's code. It may refuse that code, and CPython has the last word.
    models: bool = False
    #: Its time to a find depends so much on its seed that two of it beat one with twice the time.
    seeded: bool = False
    #: It reasons by induction on the typing rules, and so ignores depth and size.
    inductive: bool = False
    #: It can be given a `Part` of the programs.
    splits: bool = False
    #: Its memory grows with what it covers.
    grows: bool = False


#: The first has a head start.
ENGINES = {
    "symbolic": Engine("tcverify.search.symbolic.deepening", models=True, grows=True),
    "enumerate": Engine("tcverify.search.enumerate.sweeping", splits=True),
    "explore": Engine("tcverify.search.explore.exploration", exhaustive=False, seeded=True),
    "rules": Engine("tcverify.search.rules.hunting", exhaustive=False, inductive=True, grows=True),
}
#: The modules that take the place of those for a question about a `Command`. The other engines need Python source.
_FOR_COMMANDS = {"enumerate": "tcverify.search.batches.exhausting", "explore": "tcverify.search.batches.guiding"}
#: What runs before any of those, and the names under which it runs saved findings and a language's examples.
TRIAL = Engine("tcverify.search.trial", exhaustive=False)
CORPUS, EXAMPLES = "corpus", "examples"
#: The engine that is right by construction, for when others are in doubt.
REFERENCE_ENGINE = "enumerate"
#: The engine that makes claims about programs of any size.
INDUCTIVE_ENGINE = "rules"


def engines_for(question: Question, chosen: str) -> dict[str, Engine]:
    """The engines that can take the question. Raises `UsageError` if the `chosen` one cannot."""
    if not (commands := question.commands):
        return ENGINES
    if chosen not in (AUTO, *_FOR_COMMANDS):
        choices = ", ".join([AUTO, *_FOR_COMMANDS])
        raise UsageError(f"the {chosen} engine reads Python source, and `{commands[0]}` is a command. Choose {choices}")
    return {name: ENGINES[name]._replace(module=module) for name, module in _FOR_COMMANDS.items()}


def only_samples(engine: str) -> bool:
    return engine in ENGINES and not (ENGINES[engine].exhaustive or ENGINES[engine].inductive)


def is_inductive(engine: str) -> bool:
    return engine in ENGINES and ENGINES[engine].inductive
