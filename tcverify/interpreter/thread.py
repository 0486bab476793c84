"""One path through a call: its guard, its registers, its heap, and what it has learnt about classes.

An operation is written as if for a single case. When it needs to know which, it asks the thread, which forks; the
operation is then run again in each fork, and the forks merge at the next instruction. So an operation must ask
all its questions before it writes anything.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NoReturn, Protocol, TypeAlias, TypeVar

from tcverify.interpreter import scalars, sequences
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import HAS_LOCAL, Kind
from tcverify.interpreter.lifting import Lifter
from tcverify.interpreter.signals import SHARED, Ended, Fork
from tcverify.interpreter.summary import Frame, Heap, Summary, Suspension
from tcverify.interpreter.values import Const, Record, Ref, Slot, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard

#: Sees the summary of a call before the thread takes it on, and may refuse it.
Audit: TypeAlias = Callable[["Thread", Summary], None]
_Case = TypeVar("_Case")


class Host(Protocol):
    """What operations need of the machine."""

    pool: Pool
    lifter: Lifter
    fuel: int
    #: Inputs that choose the order of a set, with the line that iterates over it.
    guesses: dict[Guard, tuple[str, int]]
    #: By the label of the mark that says that a generator has waited there.
    suspensions: dict[str, Suspension]

    def call_now(
        self,
        thread: Thread,
        function: Value,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value],
        audit: Audit | None,
    ) -> Value: ...
    def try_call(self, function: object, argument: Value) -> Summary: ...


class Thread:
    __slots__ = (
        "calls", "choices", "escaped", "facts", "focus", "frame", "guard", "heap", "host", "own", "pc", "pool",
        "registers", "tests",
    )  # fmt: skip

    def __init__(self, host: Host, frame: Frame, registers: list[Value], heap: Heap) -> None:
        self.host, self.pool, self.frame, self.registers, self.heap = host, host.pool, frame, registers, heap
        self.pc, self.guard = 0, TRUE
        # These four are shared between threads, so they are replaced and never changed.
        #: The classes that a value can still have here, as a mask.
        self.facts: dict[Value, int] = {}
        #: What the latest tests of a class would teach: for a guard, a value and the mask of its classes.
        self.tests: Mapping[Guard, tuple[Value, int]] | None = None
        #: The contents of this call's LOCAL containers, and those of them that have been let out.
        self.own: dict[Ref, Value] = {}
        self.escaped: frozenset[Ref] = frozenset()
        #: The value last tested, the guard before any test of it, and the guard after.
        self.focus: tuple[Value, Guard, Guard] | None = None
        #: The answers that this operation has had so far, while it is being run again.
        self.choices: dict[Hashable, Any] | None = None
        self.calls = 0

    def copy(self) -> Thread:
        twin = Thread.__new__(Thread)
        twin.host, twin.pool, twin.frame, twin.heap = self.host, self.pool, self.frame, self.heap
        twin.registers, twin.pc, twin.guard, twin.facts = self.registers.copy(), self.pc, self.guard, self.facts
        twin.tests, twin.own, twin.escaped, twin.focus = self.tests, self.own, self.escaped, self.focus
        twin.choices, twin.calls = None, 0
        return twin

    def assume(self, guard: Guard) -> bool:
        """Keep only the programs for which `guard` holds. False if there are plainly none."""
        both, tests = self.pool.circuit.both, self.tests
        if not tests or (guard not in tests and -guard not in tests):
            self.guard = both(self.guard, guard)
            return self.guard != FALSE
        value, mask = tests[guard] if guard in tests else tests[-guard]
        mask = self.mask(value) & (mask if guard in tests else ~mask)
        self.facts = {**self.facts, value: mask}
        # A chain of tests on one value leaves one conjunct, not one for each class that it has ruled out.
        focus = self.focus
        base = focus[1] if focus and focus[0] is value and focus[2] == self.guard else self.guard
        self.guard = both(base, self.pool.test(value, mask))
        self.focus = value, base, self.guard
        return self.guard != FALSE

    def mask(self, value: Value) -> int:
        return self.facts.get(value) or value.mask

    def narrowed(self, value: Value) -> Value:
        mask = self.facts.get(value)
        return value if mask is None else self.pool.narrow(value, mask)

    def has_class(self, value: Value, mask: int) -> Guard:
        """Whether the value's class is in `mask`. A branch on the answer will remember it."""
        possible = self.facts.get(value) or value.mask
        if not possible & ~mask:
            if not possible:
                raise Ended
            return TRUE
        if not possible & mask:
            return FALSE
        guard = self.pool.test(value, mask)
        self.tests = {guard: (value, mask)}
        return guard

    def pick(self, key: Hashable, cases: list[tuple[Guard, _Case]]) -> _Case:
        if self.choices is not None and key in self.choices:
            return self.choices[key]
        if len(cases) == 1:
            return cases[0][1]
        raise Fork(key, cases)

    def decide(self, guard: Guard) -> bool:
        if guard in (TRUE, FALSE):
            return guard == TRUE
        return self.pick(guard, [(guard, True), (-guard, False)])

    def kind(self, value: Value) -> Kind:
        kinds = self.pool.kinds(self.facts.get(value) or value.mask)
        if len(kinds) == 1:
            return kinds[0]
        cases = [(self.pool.test(value, kind.bit), kind) for kind in kinds]
        self.tests = {guard: (value, kind.bit) for guard, kind in cases if guard != FALSE}
        kind = self.pick((Kind, value), cases)
        self.facts = {**self.facts, value: kind.bit}
        return kind

    def leaf(self, value: Value) -> Value:
        leaves = self.pool.leaves(self.narrowed(value))
        return self.pick((Value, value), [(guard, leaf) for leaf, guard in leaves.items()])

    def constant(self, value: Value) -> Any:
        if type(value) is Const:
            return value.python
        constants = scalars.constants(self.pool, self.narrowed(value))
        return self.pick((Const, value), [(guard, constant.python) for constant, guard in constants.items()])

    def items(self, sequence: Value) -> tuple[Value, ...]:
        return self.pick((tuple, sequence), sequences.rows(self.pool, sequence))

    def call(self, function: object, /, *arguments: Value, **keywords: Value) -> Value:
        """Call a value, or a Python function, from inside an operation. Its exceptions are raised here."""
        return self.audited_call(None, function, *arguments, **keywords)

    def audited_call(self, audit: Audit | None, function: object, /, *arguments: Value, **keywords: Value) -> Value:
        if self.choices is None:
            raise Fork(None, [(TRUE, None)])  # from now on, remember the calls that have been made
        function = function if isinstance(function, Value) else self.pool.const(function)
        key, self.calls = (self.calls, function, arguments), self.calls + 1
        if key not in self.choices:
            self.choices[key] = self.host.call_now(self, function, arguments, keywords, audit)
        return self.choices[key]

    def throw(self, guard: Guard, error: Value, heap: Heap | None = None) -> None:
        """Raise `error` for those of this thread's programs for which `guard` holds. The thread is unchanged."""
        guard = self.pool.circuit.both(self.guard, guard)
        if guard == FALSE:
            return
        handler = self.frame.code.instructions[self.pc].handler
        if handler is None:
            self.frame.errors.append((guard, error, self.heap if heap is None else heap))
        else:
            twin = self.copy()
            twin.guard, twin.pc, twin.heap = guard, handler[0].pc, self.heap if heap is None else heap
            twin.registers[handler[1]] = error
            self.frame.waiting.setdefault(twin.pc, []).append(twin)

    def fail_if(self, guard: Guard, cls: type[BaseException], *arguments: Value) -> None:
        """Raise one of Python's own errors where `guard` holds, and carry on where it does not."""
        if guard != FALSE:
            self.throw(guard, self.pool.error(cls, *arguments))
            if not self.assume(-guard):
                raise Ended

    def fail(self, cls: type[BaseException]) -> NoReturn:
        self.fail_if(TRUE, cls)
        raise Ended

    def abort_if(self, guard: Guard, reason: Hashable) -> None:
        self.frame.abort(reason, self.pool.circuit.both(self.guard, guard))
        if not self.assume(-guard):
            raise Ended

    def refuse_if(self, guard: Guard, what: str) -> None:
        if guard != FALSE:
            self.abort_if(guard, (*self.site(), what))

    def site(self) -> tuple[str, int]:
        """The user's line that is being run."""
        code = self.frame.code
        return (code.file, code.instructions[self.pc].line) if code.is_users else self.frame.site

    def origin(self) -> Hashable:
        """Names the expression being run, as the origin of the containers that it makes."""
        instruction = self.frame.code.instructions[self.pc]
        return self.frame.code.file, instruction.line, instruction.column

    def is_sampled(self, guard: Guard = TRUE) -> bool:
        """Whether one of the sample programs for which `guard` holds comes this way."""
        circuit = self.pool.circuit
        samples = self.frame.samples(circuit)
        return bool(samples and samples & circuit.signature(self.guard) & circuit.signature(guard))

    def read(self, slot: Slot) -> Value:
        self.frame.touched[slot] = None
        if slot.anchor:
            self.frame.touched[slot.anchor] = None
        return held(self.pool, self.heap, slot)

    def write(self, slot: Slot, value: Value) -> None:
        self.read(slot)
        if slot.anchor is slot and slot not in self.heap:
            self.frame.made.add(slot)
        self.heap = {**self.heap, slot: value}

    def escape(self, value: Value) -> Value:
        """The value as it may be stored or passed on: narrowed, and with no container of this call's own."""
        if value in self.facts:
            value = self.pool.narrow(value, self.facts[value])
        if value.flags & HAS_LOCAL:
            self.escaped = self.escaped.union(_locals_in(self.pool, value))
            return self.snapshot(value)
        return value

    def snapshot(self, value: Value) -> Value:
        """As `escape`, for a use that is over before this thread moves on."""
        value, pool = self.narrowed(value), self.pool
        if not value.flags & HAS_LOCAL:
            return value
        parts = []
        for leaf, guard in pool.leaves(value).items():
            if type(leaf) is Ref and leaf.flags & HAS_LOCAL:
                leaf = pool.box(leaf.kind, self.own[leaf], leaf.origin) if leaf in self.own else pool.nothing
            elif type(leaf) is Record and leaf.flags & HAS_LOCAL:
                leaf = pool.record(leaf.kind, leaf.names, tuple(map(self.snapshot, leaf.items)))
            parts.append((guard, leaf))
        return pool.merge(parts)

    def check_open(self, ref: Ref) -> None:
        """An instance that was let out of its own constructor cannot be replaced by a value."""
        if ref.sealed:
            self.pool.assumptions.promote([ref.origin], SHARED, f"this use of a {ref.kind}")


def _locals_in(pool: Pool, value: Value) -> list[Ref]:
    found = []
    for leaf in pool.leaves(value):
        if leaf.flags & HAS_LOCAL:
            parts = leaf.items if type(leaf) is Record else ()
            found += [leaf] if type(leaf) is Ref else [ref for part in parts for ref in _locals_in(pool, part)]
    return found


def held(pool: Pool, heap: Heap, slot: Slot) -> Value:
    value = heap.get(slot)
    if value is not None:
        return value
    if slot.anchor is None:
        return slot.initial() if slot.initial else pool.missing
    return pool.missing if slot.anchor in heap else pool.nothing


def merge_heaps(pool: Pool, heaps: Sequence[tuple[Guard, Heap]]) -> Heap:
    first = heaps[0][1]
    others = [heap for _, heap in heaps if heap is not first]
    if not others:
        return first
    merged = dict(first)
    differing: dict[Slot, None] = {}
    for heap in others:
        differing.update({slot: None for slot, value in heap.items() if first.get(slot) is not value})
        differing.update({slot: None for slot in first if slot not in heap})
    for slot in differing:
        merged[slot] = pool.merge([(guard, held(pool, heap, slot)) for guard, heap in heaps])
    return merged


def join(threads: list[Thread], live: Sequence[int]) -> Thread:
    """One thread that stands for several, which are at the same instruction and have exclusive guards."""
    first, pool = threads[0], threads[0].pool
    others = threads[1:]
    for register in live:
        value = first.registers[register]
        for other in others:
            if other.registers[register] is not value:
                first.registers[register] = pool.merge([(t.guard, t.narrowed(t.registers[register])) for t in threads])
                break
    facts, heaps, owns = first.facts, False, False
    for other in others:
        if other.facts is not facts:
            theirs = other.facts
            facts = {value: mask | theirs[value] for value, mask in facts.items() if value in theirs}
        heaps = heaps or other.heap is not first.heap
        owns = owns or other.own is not first.own or other.escaped is not first.escaped
    if heaps:
        first.heap = merge_heaps(pool, [(thread.guard, thread.heap) for thread in threads])
    if owns:
        refs = dict.fromkeys(ref for thread in threads for ref in thread.own)
        first.own = {ref: pool.merge([(t.guard, t.own[ref]) for t in threads if ref in t.own]) for ref in refs}
        first.escaped = first.escaped.union(*(other.escaped for other in others))
    first.facts, first.tests = facts, None
    focus = first.focus
    if focus and all(t.focus and t.focus[:2] == focus[:2] and t.focus[2] == t.guard for t in threads):
        first.guard = pool.circuit.both(focus[1], pool.test(focus[0], facts[focus[0]]))
        first.focus = focus[0], focus[1], first.guard
    else:
        first.guard = pool.circuit.any_of([thread.guard for thread in threads])
    return first
