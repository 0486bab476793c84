"""Recovering a derivation from the calls that the user's code makes, with no annotation. It runs in a worker.

`invocations` records them, `modes` tells what went in and what came out, and `pruning` keeps the judgements.
"""

from __future__ import annotations

import linecache
import traceback
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import starmap
from types import CodeType

from tcverify.explain import modes, pruning
from tcverify.explain.describer import Describer, attempt, shorten
from tcverify.explain.inspecting import scopes
from tcverify.explain.invocations import Call, Recorder, Worded
from tcverify.explain.transcript import Bindings, Failure, Judgement, Place, Trace
from tcverify.explain.turns import Loops
from tcverify.explain.unifiers import SUBSTITUTION, Unifier
from tcverify.model.printing import as_source
from tcverify.model.source import code_of, is_user_file
from tcverify.model.syntax import Dialect, Syntax, Tree

#: A judgement keeps no premises below this depth.
_DEEPEST = 120
_LONGEST_RESULT, _LONGEST_ELABORATED = 400, 44


class Tracer:
    """Builds one copy of a program, and traces calls on it."""

    def __init__(
        self, syntax: Syntax, tree: Tree, show: Callable[..., str] | None = None, dialect: Dialect | None = None
    ) -> None:
        self.describer = Describer(syntax.whole or syntax, show)
        self.program = self.describer.build(tree, dialect or {})
        self._loops = Loops()
        #: The functions that the checker has called on nodes.
        self._checker: set[CodeType] = set()
        #: The text of what the program declares under some names, such as a class that does not hold its own.
        self._declarations: dict[tuple[str, ...], str] = {}
        #: The program as `show` prints it, or as the source that it is.
        self.shown = self._overhear(show) if show else attempt(as_source, self.program)

    def trace(
        self, function: Callable[..., object], term: object, typing: bool
    ) -> tuple[Trace, object, BaseException | None]:
        """Call `function(term)`. Returns the trace, the value, and the exception that came in place of a value.

        For `typing`, results are put into words at the end, when unification has filled them in.
        """
        describer, recorder = self.describer, Recorder(self.describer, self._loops, typing)
        term_text = describer.term(term)
        error, top = recorder.record(function, term), recorder.top
        lines = [*starmap(_place, recorder.lines.items())][::-1]
        unifier = Unifier(describer)
        value = unifier.apply(top.value) if typing else top.value
        describe = describer.result if typing else describer.outcome
        result = describe(value, _LONGEST_RESULT) if top.returned else None
        pruning.choose_subjects(top, describer, typing)
        origin = _origin(top) or next((line for line in lines if line.function != "<lambda>"), None)
        if typing:
            describer.note_type(top.value)
            self._checker |= {call.code for call in top.walk()}
            for name, table in recorder.tables.values():
                unifier.learn(table if SUBSTITUTION.search(name) else {})
        self._find_modes(top, unifier, typing)
        root, ranks = self._root(top, typing)
        writer = _Writer(self, root, ranks, unifier if typing else None)
        judgement = writer.judgement(root, 0)
        if root is top:
            judgement.function, judgement.term, judgement.place = getattr(function, "__name__", ""), term_text, None
        if root.subject is self.program and "\n" in (self.shown or "").strip() and judgement.term.endswith("…"):
            judgement.term = "the program"
        failure = None if error is None else failure_of(error)
        trace = Trace(judgement, result, failure, lines, type(top.value).__name__, origin, frozenset(recorder.visited))
        return trace, top.value, error

    def _find_modes(self, top: Call, unifier: Unifier, typing: bool) -> None:
        describer, top.result = self.describer, top.value
        modes.split_results(top, describer, unifier, typing)
        if typing:
            for call in top.walk():
                describer.note_type(call.result if call.result is not call.value else None)
            modes.find_expected(top, describer)
            for call in reversed(list(top.walk())):
                describer.adopt(call.elaborated, describer.path_of(call.subject))

    def _root(self, top: Call, typing: bool) -> tuple[Call, pruning.Ranks]:
        """The call that is the whole derivation or run. It is `top` if the user's code has none."""
        term, children = top.subject, top.children
        if not typing:
            pruning.drop_checking(top, self._checker)
        is_translated = top.children is not children or isinstance(term, str)
        pruning.drop_side_questions(top, self.describer, typing)
        pruning.drop_idle_turns(top)
        ranks = pruning.ranks_of(top, self.describer)
        premises = [kept for child in top.children for kept in pruning.merged(child, ranks)]
        if (
            len(premises) == 1
            and premises[0].returned == top.returned
            and (premises[0].subject is term or is_translated)
        ):
            return premises[0], ranks
        top.children = [each for p in premises for each in (p.children if p.subject is term and not p.run else [p])]
        return top, ranks

    def _overhear(self, show: Callable[..., str]) -> str | None:
        """Call `show`, and learn the text of each node from what its helpers return for that node."""
        describer, recorder = self.describer, Recorder(self.describer, self._loops, typing=True, watches_state=False)
        recorder.record(lambda program: attempt(show, program), self.program)
        calls = [call for call in recorder.top.walk() if not call.loop]
        uses = Counter(call.code for call in calls)
        for call in sorted(calls[::-1], key=lambda call: uses[call.code]):  # the general printer has the last word
            known = [node for node in call.nodes.values() if describer.path_of(node) is not None]
            lines = call.value if isinstance(call.value, list) else [call.value]
            if not known or not lines or not all(isinstance(line, str) for line in lines):
                continue
            node = max(known, key=lambda node: len(describer.path_of(node) or ()))
            if node is self.program:
                self._declarations[call.strings] = " ".join(map(str, lines))
            elif call.listed.isdisjoint(describer.nodes):
                describer.written[id(node)] = " ".join(map(str, lines))
        return recorder.top.value if isinstance(recorder.top.value, str) else None

    def subject_text(self, call: Call) -> str:
        """A declaration that `show` has no helper for is known by the name that is passed along with it."""
        rule = self.describer.rule_of(call.subject)
        if rule and call.strings and self.shown and id(call.subject) not in self.describer.written:
            if call.strings in self._declarations:
                return shorten(self._declarations[call.strings], 80)
            if "name" in call.arguments:
                return f"{rule.name} {call.strings[0]}"
        return (f"run {call.run}: " if call.run else "") + self.describer.term(call.subject)


class _Writer:
    """Puts the calls that are left into words. Only a checker's have a unifier."""

    def __init__(self, tracer: Tracer, root: Call, ranks: pruning.Ranks, unifier: Unifier | None) -> None:
        self._tracer, self._describer, self._unifier = tracer, tracer.describer, unifier
        #: The functions that sometimes return a value, so that None from them is one too.
        self._speaking = {name for name, rank in ranks.items() if rank.speaks}
        self._after = cache(self._state_after)
        self._state = modes.find_state(root, unifier is not None, self._after)

    def judgement(self, call: Call, depth: int) -> Judgement:
        describer, children = self._describer, call.children
        if depth >= _DEEPEST:
            failed = [each for each in call.walk() if not each.returned][1:]
            children = failed[-1:] if depth == _DEEPEST else []
        rule, term = describer.rule_of(call.subject), self._tracer.subject_text(call)
        result = "" if call.result is None else self._text(call, call.result)
        is_rewritten = call.elaborated is not None and describer.term(call.elaborated) != term
        inputs, outputs = self._inputs_and_outputs(call)
        outputs = (*self._new_context(call), *outputs) if call.returned else ()
        if call.value is None and call.name in self._speaking and not (result or outputs or call.loop or call.against):
            result = "None"
        return Judgement(
            call.name,
            rule.name if rule else "",
            term,
            describer.path_of(call.subject),
            self._context(call.environments[0]) if call.environments else (),
            result if call.returned else None,
            _place(call.code, call.line),
            [self.judgement(child, depth + 1) for child in children],
            expected="" if call.expected is None else self._text(call, call.expected),
            elaborated=describer.term(call.elaborated, _LONGEST_ELABORATED) if is_rewritten else "",
            inputs=inputs,
            outputs=outputs,
            raised=call.raised,
        )

    def _text(self, call: Call, value: object) -> str:
        value = call.snapshots.get(id(value), value)
        if isinstance(value, Worded):
            return value.text
        return self._describer.result(self._unifier.apply(value)) if self._unifier else self._describer.outcome(value)

    def _context(self, environment: object) -> Bindings:
        if isinstance(environment, Worded):
            return environment.bindings
        if self._unifier is None:
            return self._describer.context(environment, of_a_run=True)
        return self._describer.context(self._unifier.apply(environment))

    def _state_after(self, call: Call) -> dict[str, str]:
        return call.after | {name: self._text(call, value) for name, value in call.passed_on if name in call.before}

    def _inputs_and_outputs(self, call: Call) -> tuple[Bindings, Bindings]:
        """The main state is always an input, and any other only where it changes."""
        before, after, (changing, main, inherited) = call.before, self._after(call), self._state
        changed = [name for name in changing if name in before and after.get(name, before[name]) != before[name]]
        shown = [name for name in dict.fromkeys([main or "", *changed, *inherited]) if name in before]
        extra = [
            (name, self._text(call, value))
            for name, value in call.passed_on
            if name not in {*before, call.scope} - {""}
        ]
        return (
            tuple((name.lstrip("."), before[name]) for name in shown if name != call.scope),
            (
                *((name.lstrip("."), after[name]) for name in changed if name != call.scope),
                *((name, text) for name, text in extra if text not in ("{}", "[]", "()", "None")),
            ),
        )

    def _new_context(self, call: Call) -> Bindings:
        """A checker's whole context if the call changed it, as one output; for a run, the bindings that changed."""
        returned = [value for name, value in call.passed_on if name and name == call.scope]
        if not self._unifier and call.value is not None and call.value is call.arguments.get(call.scope):
            return ()  # the result is the environment
        if returned and not self._unifier:
            text = self._text(call, returned[0])
            return () if text == call.before.get(call.scope) else (("", text),)
        latest = [scopes(call.snapshots.get(id(value), value)) for value in returned] or call.environments[1:]
        if not latest or not call.environments:
            return ()
        context, new = self._context(call.environments[0]), self._context(latest[0])
        if new == context:
            return ()
        if self._unifier:
            return (("", ", ".join(f"{name}: {text}" if name else text for name, text in new) or "∅"),)
        return tuple(binding for binding in new if binding not in context or not binding[0])


def _origin(top: Call) -> Place | None:
    """The line that returned the result, in the first function that does more than pass it on."""
    call = top
    while call.children:
        last = call.children[-1]
        passes_on = last.value is call.value and last.subject is call.subject
        if not (call is top or call.name == "<lambda>" or passes_on):
            break
        call = last
    return None if call is top or call.name == "<lambda>" else _place(call.code, call.line)


def failure_of(error: BaseException) -> Failure:
    return Failure(type(error).__name__, shorten(attempt(str, error) or "", 400), next(iter(places_of(error)), None))


def places_of(error: BaseException) -> list[Place]:
    """The lines of the user's that an exception passed through, the innermost first."""
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return [_place(code, line) for code, line in frames[::-1] if is_user_file(code.co_filename)]


def place_of(function: object) -> Place | None:
    """The line on which a function begins."""
    code = code_of(function)
    place = code and _place(code, code.co_firstlineno)
    return place if place and place.text else None


def _place(code: CodeType, line: int) -> Place:
    return Place(code.co_filename, line, code.co_name, linecache.getline(code.co_filename, line).strip()[:200])
