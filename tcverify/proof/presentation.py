"""The result of `prove` on a language, and its report."""

from __future__ import annotations

from dataclasses import dataclass

from tcverify.model.outcomes import Verdict
from tcverify.proof.conclusion import Attempt, Method
from tcverify.report.result import Json, Result
from tcverify.report.text import any_size, closing_lines, footer, headline, table

_QUERIED = "; plain queries then checked all {} clauses."
_METHODS = {
    Method.RULES: "The relation is the least one that all {} rules keep to, each run with holes for its subterms.",
    Method.SPACER: "Spacer inferred the relation" + _QUERIED,
    Method.SHAPES: "The relation is the least one over the shapes of types and values" + _QUERIED,
    Method.PREDICATES: "The relation is the least one over shapes and your predicates" + _QUERIED,
    Method.INVARIANT: "The relation is your invariant" + _QUERIED,
}


@dataclass(repr=False, kw_only=True)
class ProofResult(Result):
    attempt: Attempt
    #: A bare `int` field stood for every integer.
    every_int: bool

    @property
    def extra(self) -> Json:
        attempt = self.attempt
        return {
            "method": attempt.method,
            "clauses": attempt.clauses,
            "relation": attempt.relations,
            "constructor": attempt.constructor,
            "instance": [list(row) for row in attempt.instance],
            "every_int": self.every_int,
        }

    def text(self) -> str:
        attempt = self.attempt
        instance = ["The induction fails here:", "", table(attempt.instance), ""] if attempt.instance else []
        if self.verdict == Verdict.COUNTEREXAMPLE:
            lines = super().text().split("\n")
            ending = len(lines) - len(footer(self))
            return "\n".join([*lines[:ending], *instance, *lines[ending:]])
        lines = [headline(self), ""]
        if self.verdict == Verdict.PROVED and attempt.method:
            several = len({tuple(relation["terms"]) for relation in attempt.relations}) > 1
            for relation in attempt.relations:
                lines += [*_relation(relation, several), ""]
            lines += [_METHODS[attempt.method].format(attempt.clauses)]
            lines += _quantified(self)
        elif instance:
            lines += [
                *instance,
                "Either a larger program goes wrong, or no real subterm behaves as given. To rule that",
            ]
            lines += ["out, say what relates a type and a value, with --predicates or --invariant.", "", *footer(self)]
            return "\n".join(lines)
        elif attempt.method is None and attempt.constructor:
            lines += ["`tcverify check` can still search this language up to a bound."]
        if self.any_size and self.verdict != Verdict.PROVED:
            width = f" and lists of at most {self.searched.width} items" if self.searched else ""
            lines += [f"Rule by rule: no counterexample among {any_size(self.any_size)}, with the given names{width}."]
        return "\n".join(lines + ([f"Language: {self.about}"] if self.about else []) + closing_lines(self))


def _relation(relation: Json, several_sorts: bool) -> list[str]:
    checker, evaluator = relation["functions"]
    if names := relation["names"]:
        title = f"provided that their environments agree on {', '.join(names)} like this:"
    else:
        sort = f" ({', '.join(relation['terms'])})" if several_sorts else ""
        title = f"For any term{sort}, {checker} and {evaluator} agree like this:"
    rows = [(row["type"], " or ".join(row["values"])) for row in relation["rows"]]
    return [title, table([("type", "value"), *rows])]


def _quantified(result: ProofResult) -> list[str]:
    """What the fields that have no finite set of their own ranged over."""
    domains = result.searched.domains if result.searched else {}
    parts = ["int fields hold any integer"] if result.every_int else []
    parts += [f"{name} fields hold only {', '.join(map(repr, values))}" for name, values in domains.items()]
    return [f"In this proof, {'; '.join(parts)}."] if parts else []
