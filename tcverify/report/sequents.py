"""Judgements as one line of text each, in the form that a trace calls for."""

from __future__ import annotations

from collections.abc import Iterable

from tcverify.explain.transcript import Bindings, Judgement, Suspect, Trace
from tcverify.report.plain import printable


class Abbreviations:
    """Gives long texts short names."""

    def __init__(self, letter: str, longest: int) -> None:
        self._letter, self._longest = letter, longest
        #: By the text.
        self._names: dict[str, str] = {}

    def brief(self, text: str) -> str:
        if len(text) <= self._longest:
            return text
        return self._names.setdefault(text, f"{self._letter}{len(self._names) + 1}")

    def legend(self) -> list[tuple[str, str]]:
        return [(f"where {name} is", text) for text, name in self._names.items()]


def listed(bindings: Bindings, joiner: str) -> str:
    return ", ".join(f"{name}{joiner}{value}" if name else value for name, value in bindings)


class Notation:
    """Writes `context; inputs ⊢ term : type ⇝ elaborated ⊣ outputs`, less the parts that a judgement lacks."""

    def __init__(self, trace: Trace, longest: int) -> None:
        self._judgements = judgements = list(trace.root.walk())
        self._contexts, self._states = Abbreviations("Γ", longest), Abbreviations("Δ", longest + 4)
        self._is_bidirectional = any(each.expected for each in judgements)
        changing = {name for each in judgements for name, _ in each.outputs}
        first = dict(binding for each in judgements[::-1] for binding in each.inputs)
        #: An input that no judgement changes is left out where it has its first value.
        self._usual = {name: text for name, text in first.items() if name not in changing}
        #: The one piece of state, if there is just one. It then needs no name.
        self._sole = next(iter(first)) if len(first) == 1 and not self._usual else None

    def line(self, judgement: Judgement) -> str:
        context = self._contexts.brief(listed(judgement.context, ": "))
        inputs = tuple((name, text) for name, text in judgement.inputs if self._usual.get(name) != text)
        words = ["; ".join(filter(None, (context, self._state(inputs)))), "⊢", judgement.term]
        if judgement.result and judgement.result != judgement.expected:
            words += ["⇒" if self._is_bidirectional else ":", judgement.result]
        if judgement.expected:
            words += ["⇐", judgement.expected]
        if judgement.elaborated:
            words += ["⇝", judgement.elaborated]
        if judgement.outputs:
            words += ["⊣", self._state(judgement.outputs)]
        if judgement.result is None:
            words.append("✗")
        elif words[-1] is judgement.term and not judgement.result:
            words.append("ok")
        return printable(" ".join(filter(None, words)))

    def _state(self, bindings: Bindings) -> str:
        """One that has no name is a context."""
        texts = [
            ("" if name == self._sole else name, (self._states if name else self._contexts).brief(text))
            for name, text in bindings
        ]
        return listed(tuple(texts), "=")

    def key(self) -> str:
        """How to read the signs that go beyond `context ⊢ term : type`, if there are any."""
        sentences = []
        if self._is_bidirectional:
            sentences.append("⇒ gives a type that is synthesised, and ⇐ one that the term is checked against.")
        if any(each.elaborated for each in self._judgements):
            sentences.append("⇝ gives the elaborated term, where it differs.")
        if self._sole:
            sentences.append(f"Just before ⊢ stands ‘{self._sole}’ as it goes in.")
        if any(each.outputs for each in self._judgements):
            sentences.append("After ⊣ stands what else comes out: the context or the state, where it has changed.")
        if self._usual:
            sentences.append(f"Unless shown, {listed(tuple(self._usual.items()), '=')}.")
        return " ".join(sentences)

    def legend(self) -> list[tuple[str, str]]:
        """What the names in the lines so far stand for."""
        return [*self._contexts.legend(), *self._states.legend()]


def suspected(trace: Trace, suspects: Iterable[Suspect]) -> list[Judgement]:
    """The judgements that the likeliest suspect made: of those about its node, the ones that end within its lines."""
    suspect = next(iter(suspects), None)
    if suspect is None or suspect.path is None:
        return []
    if all((suspect.file, line) not in trace.visited for line in range(suspect.line, suspect.end_line + 1)):
        return []  # it is the evaluator's
    about = [each for each in trace.root.walk() if each.path == suspect.path]
    inside = [
        each
        for each in about
        if each.place and each.place.file == suspect.file and suspect.line <= each.place.line <= suspect.end_line
    ]
    return inside or about
