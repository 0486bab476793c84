"""Summarising calls: running each once for all programs, remembering it, and deciding how far to unroll."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence

from tcverify.interpreter import joining as scheduler
from tcverify.interpreter.calling import Callees, Request
from tcverify.interpreter.compiler.code import CALL, RETURN, Code, Instruction
from tcverify.interpreter.equality import equal
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.joining import Members
from tcverify.interpreter.kinds import HAS_REF, SYMBOLIC
from tcverify.interpreter.lifting import Lifter
from tcverify.interpreter.signals import Ended, Peek, Restart
from tcverify.interpreter.summary import CUT, DISCARD, FUEL, Frame, Heap, Summary, Suspension
from tcverify.interpreter.thread import Audit, Thread, merge_heaps
from tcverify.interpreter.values import Cell, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard

#: How many calls of a lambda, a generator or one of our own functions may be active at once. These use no fuel.
_UNCHARGED = 250
#: Recursion on a shrinking value no higher than this is unrolled without asking; for text, the second.
_SMALL, _SMALL_FOR_TEXT = 3, 6
#: How many summaries of one call are kept, for different states of the heap.
_VARIANTS = 8


def _entry(pool: Pool, count: int, keywords: tuple[str, ...]) -> Code:
    """Code that calls its first input on the others."""
    call = Instruction(CALL, "", tuple(range(count)), 0, None, 0, 0, None, keywords=keywords, reach=0b10)
    leave = Instruction(RETURN, "", (0,), None, None, 0, 0, None, live=(0,))
    code = Code("<entry>", "", object(), False, False, False, (), 0, (), False, False, list(range(count)))
    code.registers, code.instructions = [pool.missing] * count, [call, leave]
    return code


class Machine:
    """Interprets Python over the values of one pool.

    Recursion is unrolled on demand. A recursive call that does not plainly descend is made only if one of the
    sample programs gets there; otherwise it is cut, which is an outcome of its own. Whoever wants a complete
    answer asks the solver for programs that reach the cuts, adds them to the samples, and calls again.
    """

    def __init__(self, pool: Pool, fuel: int) -> None:
        self.pool, self.fuel = pool, fuel
        self.lifter = Lifter(pool)
        self.callees = Callees(pool, self.lifter)
        self.guesses: dict[Guard, tuple[str, int]] = {}
        self.suspensions: dict[str, Suspension] = {}
        #: By function: calls interpreted, calls answered from memory, and gates made in its own body.
        self.profile: dict[Code, list[int]] = {}
        #: Supplies the summary of a call that looks inside a node that is closed.
        self.observe: Callable[[Request, Cell], Summary] | None = None
        self._memo: dict[Members, list[Summary]] = {}
        self._active: dict[Hashable, list[Frame]] = {}
        self._gates_counted = 0

    def call(
        self,
        function: object,
        arguments: Sequence[Value],
        heap: Heap | None = None,
        samples: int = 0,
        keywords: dict[str, Value] | None = None,
    ) -> Summary:
        """Call a Python callable, unrolling as far as the given sample programs go."""
        arguments = [*arguments, *(keywords or {}).values()]
        code = _entry(self.pool, len(arguments) + 1, tuple(keywords or ()))
        frame = Frame(code, (self.lifter.lift(function), *arguments), None, TRUE)
        native = getattr(getattr(function, "__func__", function), "__code__", None)
        frame.site = (native.co_filename, native.co_firstlineno) if native else ("<grammar>", 0)
        frame.extra_samples = samples
        summary = self._interpret(frame, [(TRUE, frame)], heap or {})
        for label in [label for label in summary.marks if label in self.suspensions]:
            self._refuse_abandoning(summary, self.suspensions[label], summary.marks.pop(label))
        return summary

    def _refuse_abandoning(self, summary: Summary, place: Suspension, has_waited: Guard) -> None:
        """A generator that is never finished may have been closed at any moment, and its cleanup have changed the run.

        A run that is stopped leaves no heap, so it counts as abandoning any generator that has ever waited here.
        """
        pool, circuit, zero, abandons = self.pool, self.pool.circuit, self.pool.const(0), []
        for ended, writes in ((summary.returns, summary.writes), (summary.raises, summary.error_writes)):
            abandons.append(circuit.both(ended, -equal(pool, writes.pop(place.waiting, zero), zero)))
        summary.returns = circuit.both(summary.returns, -abandons[0])
        summary.raises = circuit.both(summary.raises, -abandons[1])
        summary.reads = tuple(read for read in summary.reads if read[0] is not place.waiting)
        for reason in (FUEL, DISCARD):
            if reason in summary.aborts:
                abandons.append(circuit.both(summary.aborts[reason], has_waited))
                summary.aborts[reason] = circuit.both(summary.aborts[reason], -has_waited)
        if (refused := circuit.any_of(abandons)) != FALSE:
            summary.aborts[place.file, place.line, "a generator that is left unfinished with a cleanup to run"] = (
                refused
            )

    def invoke(self, request: Request) -> Summary:
        """Make again, from the top, a call that has been made before."""
        return self.summarise(request, Thread(self, Frame(_entry(self.pool, 1, ()), (), None, TRUE), [], {}))

    def try_call(self, function: object, argument: Value) -> Summary:
        """What a method does with `argument`, apart from whatever is running."""
        calls, self._active = self._active, {}
        try:
            return self.call(function, [argument])
        finally:
            self._active = calls

    def call_now(
        self,
        thread: Thread,
        function: Value,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value],
        audit: Audit | None,
    ) -> Value:
        result = self.callees.resolve(thread, function, arguments, keywords)
        if isinstance(result, Value):
            return result
        summary = self.summarise(result, thread)
        if audit:
            audit(thread, summary)
        if not scheduler.resume([thread], thread.guard, summary):
            raise Ended
        return summary.value

    def summarise(self, request: Request, thread: Thread) -> Summary:
        return self.summarise_together(((TRUE, request),), thread)

    def summarise_together(self, members: Members, thread: Thread) -> Summary:
        """One summary for calls of which, wherever it is used, exactly one is made.

        They run side by side like the arms of a `match`, so a visitor's methods share their calls on a child.
        """
        frame, variants, extra_samples = thread.frame, self._memo.get(members, []), 0
        for summary in variants:
            if self._applies(summary, thread.heap):
                cut = summary.aborts.get(CUT)
                if cut is None or not thread.is_sampled(cut):
                    self._counts(members[0][1].code)[1] += 1
                    return self._charged(summary, frame)
                extra_samples = summary.samples
                variants.remove(summary)
                break
        obstacles = [self._obstacle(request, thread, guard) for guard, request in members]
        if len(members) == 1 and obstacles[0]:
            cuts: list[tuple[Guard, Summary | None]] = [(TRUE, None)] if obstacles[0] is CUT else []
            return Summary(self.pool.nothing, FALSE, self.pool.nothing, aborts={obstacles[0]: TRUE}, unfinished=cuts)
        lead, starts = None, []
        for (guard, request), obstacle in zip(members, obstacles, strict=True):
            callee = Frame(request.code, request.inputs, frame, thread.guard, lead)
            lead = lead or callee
            callee.extra_samples, callee.together = extra_samples, len(members) > 1
            if not request.code.is_users:
                callee.site = thread.site()
            if obstacle:
                lead.abort(obstacle, guard)
            else:
                starts.append((guard, callee))
        assert lead is not None
        try:
            summary = self._run(lead, starts, thread.heap)
        except Peek as peek:
            request = members[0][1]
            closed = next((each for each in request.inputs if type(each) is Cell and each.node is peek.node), None)
            if closed is None or self.observe is None or len(members) > 1:
                raise
            summary = self.observe(request, closed)
        for _, request in members:
            if request.code.charged:
                summary.nesting[request.code.definition] = summary.nesting.get(request.code.definition, 0) + 1
        if any(callee.out_of_fuel for _, callee in starts) or any(each not in (None, CUT) for each in obstacles):
            summary.fuel_depths = self._depths(summary)
        self._memo[members] = [summary, *variants][:_VARIANTS]
        return self._charged(summary, frame)

    def _counts(self, code: Code) -> list[int]:
        return self.profile.get(code) or self.profile.setdefault(code, [0, 0, 0])

    def _obstacle(self, request: Request, thread: Thread, guard: Guard) -> Hashable:
        """Why a call is not to be made, as the reason for an abort; or None."""
        code, frame, assumptions = request.code, thread.frame, self.pool.assumptions
        stack = self._active.get(code.definition)
        if not stack:
            return None
        self._note_cycle(frame, stack[-1])
        if len(stack) >= (self.fuel if code.charged else _UNCHARGED):
            if any(each.together for each in stack):  # each was counted as active, though only one is
                assumptions.together = False
                raise Restart
            frame.out_of_fuel = True
            if not code.is_users:
                return (*thread.site(), "a built-in on a value that holds itself, or that is nested very deeply")
            if not code.charged:
                return (*thread.site(), f"more than {_UNCHARGED} active calls of a lambda or a generator")
            frame.nesting.setdefault(code.definition, 0)
            return FUEL
        if self._descends(request, stack[-1]):
            return None
        return None if thread.is_sampled(guard) else CUT

    def _run(self, lead: Frame, starts: list[tuple[Guard, Frame]], heap: Heap) -> Summary:
        stacks = [self._active.setdefault(callee.code.definition, []) for _, callee in starts]
        for stack, (_, callee) in zip(stacks, starts, strict=True):
            stack.append(callee)
            self._counts(callee.code)[0] += 1
        try:
            return self._interpret(lead, starts, heap)
        finally:
            for stack in stacks:
                stack.pop()

    def _depths(self, summary: Summary) -> tuple[int, ...]:
        return tuple(len(self._active.get(definition, ())) for definition in summary.nesting)

    def _applies(self, summary: Summary, heap: Heap) -> bool:
        for slot, value in summary.reads:
            if heap.get(slot) is not value:
                return False
        if summary.fuel_depths is not None:
            return summary.fuel_depths == self._depths(summary)
        return self.has_fuel_for(summary.nesting)

    def has_fuel_for(self, nesting: dict[Hashable, int]) -> bool:
        active, fuel = self._active, self.fuel
        return all(need + len(active.get(definition, ())) <= fuel for definition, need in nesting.items())

    @staticmethod
    def _charged(summary: Summary, frame: Frame) -> Summary:
        """Count the callee's use of fuel as the caller's."""
        nesting = frame.nesting
        for definition, need in summary.nesting.items():
            if need >= nesting.get(definition, 0):
                nesting[definition] = need
        frame.out_of_fuel = frame.out_of_fuel or summary.fuel_depths is not None
        return summary

    def _note_cycle(self, caller: Frame, earlier: Frame) -> None:
        recursive, frame = self.pool.assumptions.recursive, caller
        recursive.add(earlier.code.definition)
        while frame.parent is not None:
            recursive.add(frame.code.definition)
            if frame.parent is earlier.parent:
                break
            frame = frame.parent

    def _descends(self, request: Request, earlier: Frame) -> bool:
        """Whether a recursive call is so plainly closer to its end that it is not worth asking the solver."""
        small = _SMALL_FOR_TEXT if request.code.textual else _SMALL
        flags = 0
        for new, old in zip(request.inputs, earlier.arguments, strict=False):
            flags |= new.flags
            if new.height < old.height and self._is_below(new, old):
                return True
        if not flags & (SYMBOLIC | HAS_REF):
            return True
        changed = [(new, old) for new, old in zip(request.inputs, earlier.arguments, strict=False) if new is not old]
        heights = [new.height for new, _ in changed]
        return bool(changed) and max(heights) <= small and sum(heights) < sum(old.height for _, old in changed)

    def _is_below(self, new: Value, old: Value) -> bool:
        """Whether `new` is always a child or a grandchild, in the program, of what `old` may be."""
        above = {leaf.node for leaf in self.pool.leaves(old) if type(leaf) is Cell}
        if not above:
            return False
        for leaf in self.pool.leaves(new):
            parent = leaf.node.parent if type(leaf) is Cell else None
            if parent not in above and (parent is None or parent.parent not in above):
                return False
        return True

    def _interpret(self, frame: Frame, starts: list[tuple[Guard, Frame]], heap: Heap) -> Summary:
        """Run each of `starts` under its guard. They all record what they do in `frame`."""
        pool, code = self.pool, frame.code
        any_of, gates = pool.circuit.any_of, pool.circuit.gates
        before, counted = len(gates), self._gates_counted
        threads = []
        for guard, callee in starts:
            registers = callee.code.registers.copy()
            for register, value in zip(callee.code.inputs, callee.arguments, strict=True):
                registers[register] = value
            threads.append(Thread(self, callee, registers, heap))
            threads[-1].guard, threads[-1].pc = guard, callee.code.entry
        scheduler.run(self, threads)
        results, errors = frame.results, [entry for entry in frame.errors if entry[0] != FALSE]
        summary = Summary(
            results[0][1] if len(results) == 1 else pool.merge([(guard, value) for guard, value, _ in results]),
            any_of([entry[0] for entry in results]) if errors or frame.aborts or not results else TRUE,
            pool.merge([(guard, value) for guard, value, _ in errors]) if errors else pool.nothing,
            any_of([entry[0] for entry in errors]),
            {reason: any_of(guards) for reason, guards in frame.aborts.items()},
            {label: any_of(guards) for label, guards in frame.marks.items()},
            unfinished=frame.unfinished if CUT in frame.aborts else [],
            nesting=frame.nesting,
        )
        if summary.unfinished:
            summary.samples = frame.samples(pool.circuit)
        if frame.touched:
            self._record_effects(summary, frame, heap, errors)
        own = len(gates) - before - (self._gates_counted - counted)
        self._gates_counted += own
        if code in self.profile:
            self.profile[code][2] += own
        return summary

    def _record_effects(
        self, summary: Summary, frame: Frame, entry: Heap, errors: list[tuple[Guard, Value, Heap]]
    ) -> None:
        pool = self.pool
        changes: list[Heap] = []
        for exits in (frame.results, errors):
            heap = merge_heaps(pool, [(guard, each) for guard, _, each in exits]) if exits else entry
            changes.append({s: heap[s] for s in frame.touched if s in heap and heap[s] is not entry.get(s)})
        old = {slot for slot in frame.touched if slot.anchor is None or slot.anchor in entry}
        # Objects that the call made are forgotten, unless something that outlives it may refer to one.
        for index, outcome in enumerate((summary.value, summary.error)):
            kept = {slot: value for slot, value in changes[index].items() if slot in old}
            if not any(value.flags & HAS_REF for value in (outcome, *kept.values())):
                changes[index] = kept
        summary.writes, summary.error_writes = changes
        # An object that is kept must be absent when the summary is used again, or two would share its slots.
        # So must one that the call could not find, because no program had it then.
        depends = [slot for slot in frame.touched if slot in old or slot.anchor not in frame.made]
        summary.reads = tuple((slot, entry.get(slot)) for slot in dict.fromkeys([*depends, *changes[0], *changes[1]]))
