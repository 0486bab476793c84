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
        self.names: dict[str, str] = {}

    def brief(self, text: str) -> str:
        if len(text) <= self._longest:
            return text
        return self.names.setdefault(text, f"{self._letter}{len(self.names) + 1}")


def listed(bindings: Bindings, joiner: str) -> str:
    return ", ".join(f"{name}{joiner}{value}" if name else value for name, value in bindings)


class Notation:
    """Writes `context; inputs ⊢ term : type ⇝ elaborated ⊣ outputs`, less the parts that a judgement lacks."""

    def __init__(self, trace: Trace, longest: int) -> None:
        self._judgements = judgements = list(trace.root.walk())
        self._contexts, self._states = Abbreviations("Γ", longest), Abbreviations("Δ", longest + 12)
        self._is_bidirectional = any(each.expected for each in judgements)
        self._state = [*dict.fromkeys(name for each in judgements for name, _ in (*each.inputs, *each.outputs) if name)]

    def line(self, judgement: Judgement) -> str:
        context = self._contexts.brief(listed(judgement.context, ": "))
        words = ["; ".join(filter(None, (context, self._bindings(judgement.inputs)))), "⊢", judgement.term]
        if judgement.expected:
            words += ["⇐", judgement.expected]
        if judgement.result is None:
            words.append("✗")
        elif judgement.result and judgement.result != judgement.expected:
            words += ["⇒" if self._is_bidirectional else ":", judgement.result]
        elif not (judgement.expected or judgement.elaborated or judgement.outputs):
            words.append("ok")
        if judgement.elaborated:
            words += ["⇝", judgement.elaborated]
        if judgement.outputs:
            words += ["⊣", self._bindings(judgement.outputs)]
        return printable(" ".join(filter(None, words)))

    def _bindings(self, bindings: Bindings) -> str:
        """One piece of state needs no name, which `key` gives."""
        unnamed = tuple(("", value) for _, value in bindings)
        return self._states.brief(listed(bindings if len(self._state) > 1 else unnamed, "="))

    def key(self) -> str:
        """How to read the signs that go beyond `context ⊢ term : type`, if there are any."""
        sentences = []
        if self._is_bidirectional:
            sentences.append("⇐ checks against a type that is given, and ⇒ synthesises one.")
        if any(each.elaborated for each in self._judgements):
            sentences.append("⇝ gives the elaborated term.")
        if len(self._state) == 1 and any(each.inputs for each in self._judgements):
            sentences.append(f"Just before ⊢ stands ‘{self._state[0]}’ as it goes in.")
        if any(each.outputs for each in self._judgements):
            sentences.append("After ⊣ stands the state that comes out.")
        return " ".join(sentences)

    def legend(self) -> list[tuple[str, str]]:
        """What the names in the lines so far stand for."""
        return [
            (f"where {name} is", text) for each in (self._contexts, self._states) for text, name in each.names.items()
        ]


def suspected(trace: Trace, suspects: Iterable[Suspect]) -> list[Judgement]:
    """The judgements that the likeliest suspect made: of those about its node, the ones that end within its lines."""
    suspect = next(iter(suspects), None)
    if suspect is None or suspect.path is None:
        return []
    about = [each for each in trace.root.walk() if each.path == suspect.path]
    inside = [
        each
        for each in about
        if each.place and each.place.file == suspect.file and suspect.line <= each.place.line <= suspect.end_line
    ]
    return inside or about
