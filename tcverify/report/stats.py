"""`--stats`: where a search's time went."""

from __future__ import annotations

from tcverify.report.result import Result
from tcverify.report.text import table

_MOST_FUNCTIONS = 20


def describe_counters(result: Result) -> str:
    lines = []
    for engine, counters in result.counters.items():
        rows = [(name, _number(name, value)) for name, value in counters.items() if name != "functions"]
        lines += [f"Statistics of the {engine} engine", table(rows)]
        if functions := counters.get("functions"):
            lines += ["", *_by_function(functions)]
    return "\n".join(lines) or "The engines reported no statistics."


def _number(name: str, value: object) -> str:
    if name in ("encode", "solve"):
        return f"{value:.3f} s"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}" if isinstance(value, float) else str(value)


def _by_function(functions: dict[str, dict[str, int]]) -> list[str]:
    columns = "calls", "reused", "gates"
    costliest = sorted(functions, key=lambda name: (-functions[name].get("gates", 0), name))[:_MOST_FUNCTIONS]
    width = max(map(len, [*costliest, "function"]))
    rows = [("function", columns)] + [(n, tuple(f"{functions[n].get(c, 0):,}" for c in columns)) for n in costliest]
    return [f"  {name:{width}}" + "".join(f"{cell:>11}" for cell in cells) for name, cells in rows]
