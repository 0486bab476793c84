"""The terminal's report of `prove`."""

from __future__ import annotations

from typing import Any

from tcverify.queries.result import COUNTEREXAMPLE, ERROR, PROVED, Result
from tcverify.report.output import Renderer
from tcverify.report.text import describe, footer, headline, table

_METHODS = {
    "spacer": "Spacer inferred the relation",
    "shapes": "The relation is the least one over the shapes of types and values",
    "predicates": "The relation is the least one over shapes and your predicates",
    "invariant": "The relation is your invariant",
}


def describe_proof(result: Result) -> str:
    extra = result.extra
    if result.verdict == ERROR or not extra:
        return describe(result)
    instance = ["The induction fails here:", "", table(extra["instance"]), ""] if extra["instance"] else []
    if result.verdict == COUNTEREXAMPLE:
        first, *rest = describe(result).split("\n")
        ending = len(rest) - len(footer(result))
        return "\n".join([first, *rest[:ending], *instance, *rest[ending:]])
    lines = [headline(result), ""]
    if result.verdict == PROVED:
        several = len({tuple(relation["terms"]) for relation in extra["relation"]}) > 1
        for relation in extra["relation"]:
            lines += [*_relation(relation, several), ""]
        lines += [f"{_METHODS[extra['method']]}; plain queries then checked all {extra['clauses']} clauses."]
        lines += _quantified(result)
        lines += (
            [f"Cross-checked on CPython with {result.searched.cross_checked:,} programs."] if result.searched else []
        )
    elif instance:
        lines += [*instance, "Either a larger program goes wrong, or no real subterm behaves as given. To rule that"]
        lines += ["out, say what relates a type and a value, with --predicates or --invariant.", "", *footer(result)]
        return "\n".join(lines)
    elif extra["method"] is None and extra["constructor"]:
        lines += ["`tcverify check` can still search this language up to a bound."]
    return "\n".join(lines + footer(Result("", None, "", result.engine, **_asides(result))))


def _asides(result: Result) -> dict[str, Any]:
    return {name: getattr(result, name) for name in ("seconds", "about", "notes", "warnings")}


def _relation(relation: dict[str, Any], several_sorts: bool) -> list[str]:
    checker, evaluator = relation["functions"]
    if names := relation["names"]:
        title = f"provided that their environments agree on {', '.join(names)} like this:"
    else:
        sort = f" ({', '.join(relation['terms'])})" * several_sorts
        title = f"For any term{sort}, {checker} and {evaluator} agree like this:"
    rows = [(row["type"], " or ".join(row["values"])) for row in relation["rows"]]
    return [title, table([("type", "value"), *rows])]


def _quantified(result: Result) -> list[str]:
    """What the fields that have no finite set of their own ranged over."""
    domains = result.searched.domains if result.searched else {}
    parts = ["int fields hold any integer"] * result.extra["every_int"]
    parts += [f"{name} fields hold only {', '.join(map(repr, values))}" for name, values in domains.items()]
    return [f"In this proof, {'; '.join(parts)}."] if parts else []


RENDERER = Renderer(describe_proof)
