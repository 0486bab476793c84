"""One run of one rule: its choices, the ways it can end early, and the tokens that stand for what it has not seen.

A run is deterministic but for its calls of `choose`. The next run starts afresh, so nothing here is ever undone.
"""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable, Hashable, Sequence
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple, NoReturn, TypeAlias, TypeVar

from tcverify.model.hints import SIGNALS, Signal
from tcverify.runtime.survey import read_cell
from tcverify.search.rules.paths import Path
from tcverify.search.rules.raising import fail, is_faithful

#: Anything of the user's: a node, a type, a value or a context, perhaps with tokens inside.
Object: TypeAlias = Any
T = TypeVar("T")

#: Calls and loop turns in one run. A rule does a bounded amount of work, so few are needed.
_STEPS = 20_000
_LONGEST_PATH = 400


class Pruned(Signal):
    """No program takes this path, or another path covers it."""


class Restart(Signal):
    """Something was learnt about the language that changes how earlier runs should have been read."""


class Unmodelled(Signal):
    """The code did something that the argument does not cover. The message completes "it ..."."""


class Entangled(Unmodelled):
    """A rule and its subterms share more than the argument allows. It may do if that sort of subterm is not a hole."""


class Wrong(Signal):
    """The invariant breaks here, though the user's code raised nothing."""


class Side(enum.Enum):
    """Whose code is running."""

    CHECKER = "checker"
    EVALUATOR = "evaluator"
    #: The second checker of a `diff`.
    RIVAL = "other checker"

    __hash__ = object.__hash__  # an enum's own is slow


class Origin(enum.Enum):
    """How an object came to be visible outside the run. One with no origin is the run's own to change."""

    NODE = "a node of the program"
    TYPE = "a type"
    VALUE = "a value"
    #: A value whose fields are addresses, so that writes to it are modelled.
    SHARED = "a mutable value"
    #: Received from the parent's rule, or handed to a subterm's.
    ARGUMENT = "an argument"
    SCOPE = "an enclosing scope"
    #: A link of an environment that this rule made, and has handed to a subterm.
    LINK = "a scope of its own"
    LAYER = "a map of a ChainMap"

    __hash__ = object.__hash__


class AnyLink:
    """Stands for the class of every link of an environment, since a value that keeps one keeps all those behind it."""


class Place(NamedTuple):
    """A line of the user's code."""

    file: str
    line: int


class Token:
    """Stands for any of a set of objects. Rewritten code forces a token before it looks at it."""

    __slots__ = ("_world",)
    _world: World
    #: Whether it is a chain of any length, which only the user's own loops may walk.
    is_endless = False

    def force(self) -> Object:
        """Choose which object this is, no deeper than its outermost layer. The result may be a `Proxy`."""
        raise NotImplementedError

    def as_term(self) -> Object:
        """The term for this token if it can be had without forcing it, or else None."""
        return None

    def _leak(self, *_: object) -> NoReturn:
        raise Unmodelled("passes a type, a value or a subterm to code that is not modelled")

    # Should a token ever reach Python itself, nothing may be concluded from what Python makes of it.
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _leak
    __bool__ = __len__ = __iter__ = __contains__ = __getitem__ = __setitem__ = __call__ = _leak
    __index__ = __int__ = __float__ = __str__ = __repr__ = __format__ = __reduce_ex__ = _leak


class Proxy(Token):
    """Stands for an object of a known built-in class, and answers for it."""

    __slots__ = ()

    @property
    def cls(self) -> type:
        raise NotImplementedError

    def force(self) -> Object:
        return self

    def attribute(self, name: str) -> Object:
        if not hasattr(self.cls, name) and name != "maps":  # that of a ChainMap belongs to the instance
            fail(AttributeError(f"'{self.cls.__name__}' object has no attribute '{name}'"))
        raise Unmodelled(f"uses {self.cls.__name__}.{name} on something whose contents are unknown")


class Junk(Token):
    """Something that the invariant says nothing about. It may be carried along, but not looked at."""

    __slots__ = ("what",)

    def __init__(self, what: str) -> None:
        self.what = what

    def force(self) -> NoReturn:
        raise Wrong(f"it uses {self.what}")


def force(value: Object) -> Object:
    return value.force() if isinstance(value, Token) else value


def class_of(value: Object) -> type:
    """The class that the user's code would see, of something that has been forced."""
    return value.cls if isinstance(value, Proxy) else type(value)


class World:
    """The state of the run in progress."""

    def __init__(self, is_constant: Callable[[Object], bool]) -> None:
        #: Whether an object was there before any program was checked.
        self.is_constant = is_constant
        #: The user's code that has been rewritten, by `id`.
        self.users: dict[int, CodeType] = {}
        #: The greatest depth of a type.
        self.depth = 1
        #: Whether a path was ever dropped for having a deeper type. If none was, the depth played no part.
        self.bounded = False
        #: The classes of the arguments that each side writes to, and of those that it keeps beyond the call.
        self.written: dict[tuple[Side, type], Place | None] = {}
        self.kept: set[tuple[Side, type]] = set()
        #: Gives the object that a type variable stands for. The universe of types supplies it.
        self.open_type: Callable[[Any], Object] = force
        self.begin(Path())

    def begin(self, path: Path) -> None:
        self.path = path
        self.side = Side.CHECKER
        self.steps = _STEPS
        #: A signal that passed through the user's `try` or `with`. It ends the run even if it was caught.
        self.signal: BaseException | None = None
        #: Whether a `try` or a `with` has been entered, so that an exception from a subterm might be noticed.
        self.guarded = False
        self.guessed = False
        #: Counts changes that no variable shows, such as a write to an object.
        self.effects = 0
        #: How far each active `for` has got.
        self.turns: list[list[Hashable]] = []
        self.seen_states: set[Hashable] = set()
        #: By `id`. The object is held too, so that its `id` is not reused.
        self.origins: dict[int, tuple[Origin, Object]] = {}
        #: The token that each object was forced from, by the object's `id`.
        self.sources: dict[int, Token] = {}
        self.held: list[Object] = []
        #: The types and the parts of the node that have been made into objects.
        self.forced: list[Object] = []
        #: The variables of the closures that have left the run, with what they held then.
        self.cells: list[tuple[CellType, Object]] = []

    def choose(self, width: int) -> int:
        if self.signal is not None:
            raise self.signal
        if width > 1:
            if self.path.length > _LONGEST_PATH:
                raise Unmodelled("looks ever deeper into a value, a type or a context")
            return self.path.choose(width)
        if width == 0:
            raise Pruned
        return 0

    def pick(self, options: Sequence[T]) -> T:
        return options[self.choose(len(options))]

    def maybe(self) -> bool:
        return self.choose(2) == 0

    def guess(self) -> bool:
        """An answer that the abstraction has lost, so that no program may give it."""
        self.guessed = True
        return self.maybe()

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """The items in any order."""
        rest = list(items)
        return [rest.pop(self.choose(len(rest))) for _ in items]

    def too_deep(self) -> NoReturn:
        self.bounded = True
        raise Pruned

    @property
    def steps_taken(self) -> int:
        return _STEPS - self.steps

    def tick(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise Unmodelled("loops, or recurses on something other than its subterms")

    def mark(self, value: Object, origin: Origin) -> None:
        self.origins[id(value)] = origin, value

    def keep(self, value: Object, origin: Origin) -> None:
        """Note that a mutable object lives on after the rule, inside a type, a value or a scope."""
        before = self.origin(value)
        if before is Origin.ARGUMENT:
            self.kept.add((self.side, class_of(value)))
        if before is Origin.LINK:
            self.kept.add((self.side, AnyLink))
        if before is None:
            self.mark(value, origin)

    def origin(self, value: Object) -> Origin | None:
        entry = self.origins.get(id(value))
        return entry[0] if entry else None

    def watch(self, function: FunctionType) -> None:
        self.cells += [(cell, read_cell(cell)) for cell in function.__closure__ or ()]

    def check_cells(self) -> None:
        if any(read_cell(cell) is not held for cell, held in self.cells):
            raise Unmodelled("assigns a variable after a closure over it has been passed on")

    def note_signal(self) -> None:
        """For the exception in flight. Neither a signal nor an error about a token or a model may be caught."""
        error = sys.exception()
        if self.signal is not None or error is None:
            return
        if isinstance(error, SIGNALS):
            self.signal = error
        elif not is_faithful(error, self.users):
            self.signal = Unmodelled(f"uses Python in a way that is not modelled, and meets a {type(error).__name__}")
            self.signal.with_traceback(error.__traceback__)

    def require_faithful(self) -> None:
        """Whoever catches an exception calls this first. It ends the run unless CPython would have raised that too."""
        self.note_signal()
        if self.signal is not None:
            raise self.signal from None

    def note_guard(self) -> None:
        self.guarded = True
