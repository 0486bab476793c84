"""What happened to one program, as plain text and numbers that any process can hold and any report can show."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

#: Where a node is in a `Tree`: the index of each child on the way down, counting from 0.
NodePath: TypeAlias = tuple[int, ...]
#: Names, each with the text of its value. A name may be empty.
Bindings: TypeAlias = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Place:
    """A line of the user's code."""

    file: str
    line: int
    function: str
    text: str


class Failure(NamedTuple):
    """An exception that came out of the user's code."""

    exception: str
    message: str
    #: The innermost frame that is the user's.
    place: Place | None

    def __str__(self) -> str:
        return f"{self.exception}: {self.message}" if self.message else self.exception


@dataclass
class Judgement:
    """A call of the user's checker or evaluator on one node, with the calls on other nodes that it made."""

    function: str
    constructor: str
    term: str
    #: None for a node that was made during the run.
    path: NodePath | None
    #: The environment's entries.
    context: Bindings
    #: The type or the value. None if the call raised, and empty if it returned neither.
    result: str | None
    #: The line at which the call returned or raised.
    place: Place | None = None
    premises: list[Judgement] = field(default_factory=list)
    #: The type that the node was checked against, in a bidirectional checker.
    expected: str = ""
    #: The term that the checker made of the node.
    elaborated: str = ""
    #: What else went in and came out, such as a stack or the variables that have moved.
    inputs: Bindings = ()
    outputs: Bindings = ()
    #: The class of the exception, if the call raised.
    raised: str = ""

    def walk(self) -> Iterator[Judgement]:
        """This judgement and all above it, in the order in which the calls began."""
        yield self
        for premise in self.premises:
            yield from premise.walk()


@dataclass
class Trace:
    """One call of a checker or an evaluator: it has a result or a failure, or, if it was cut short, neither."""

    root: Judgement
    result: str | None
    failure: Failure | None = None
    #: The last line that each function ran, the latest first, and the class of the result.
    lines: list[Place] = field(default_factory=list)
    result_class: str = ""
    #: The line that returned the result. Functions that only pass it on, such as an adapter's, do not count.
    origin: Place | None = None
    #: Every line that ran, with its file.
    visited: frozenset[tuple[str, int]] = frozenset()

    @property
    def failing(self) -> list[Judgement]:
        """The calls that the exception passed through, outermost first."""
        chain = [self.root] if self.root.result is None else []
        while chain and chain[-1].premises and (last := chain[-1].premises[-1]).result is None:
            if last.raised != chain[-1].raised and len(chain) > 1:  # it was caught, as a `break` is
                break
            chain.append(last)
        return chain


@dataclass(frozen=True)
class Suspect:
    """One arm or one function of the user's code that may be at fault."""

    file: str
    line: int
    end_line: int
    rule: str
    #: The node of the program whose judgement used it, if there is one.
    path: NodePath | None = None


@dataclass(frozen=True)
class Blame:
    """The likely cause of a finding."""

    #: The likeliest first.
    suspects: tuple[Suspect, ...] = ()
    #: One sentence that follows the offending value from where it was made to where it failed.
    story: str = ""
    #: What the faulty rule answers for programs near the witness, packed for `--known`.
    samples: str | None = field(default=None, repr=False)


@dataclass
class Explanation:
    """A traced replay of one program."""

    #: The program as the language's `show` prints it.
    shown: str | None = None
    typing: Trace | None = None
    #: A big-step run, or the last small step.
    run: Trace | None = None
    #: Each term of a small-step run, with its type: None if it has none, and empty if it was not checked.
    steps: list[tuple[str, str | None]] = field(default_factory=list)
    #: The derivation for the term that lost its type.
    retyping: Trace | None = None
    #: What the run returned; and the same for JSON, where a string has no quotes of its own.
    value: str | None = None
    plain_value: str | None = None
    #: What went wrong, or why the program was rejected; the line of the user's code; the node at fault.
    message: str = ""
    place: Place | None = None
    culprit: NodePath | None = None
    blame: Blame = field(default_factory=Blame)
    #: What `elaborate` made of the program, which is what ran.
    elaborated: str | None = None

    @property
    def type(self) -> str | None:
        return self.typing.result if self.typing else None
