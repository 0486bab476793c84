"""`suite`: build one, save it, and say what it holds."""

from __future__ import annotations

import os
import shlex
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tcverify.conformance.building import build_suite
from tcverify.conformance.cases import Case
from tcverify.conformance.storing import LINES, is_a_suite, require_room, save
from tcverify.errors import Halt, Stopped, UsageError
from tcverify.model.definition import require_bound
from tcverify.model.outcomes import Verdict
from tcverify.model.reading import counted
from tcverify.report import text
from tcverify.report.result import Json, Result
from tcverify.search.options import LanguageLike, Options

DEFAULT_TIMEOUT = 600.0


@dataclass(repr=False)
class SuiteResult(Result):
    """Its verdict is a pass if a suite was made."""

    cases: tuple[Case, ...] = ()
    out: str | None = None
    planted: int = 0
    caught: int = 0

    @property
    def rules(self) -> dict[str, dict[str, int]]:
        counts = Counter((case.rule, case.accepted) for case in self.cases)
        return {rule: {"accepted": counts[rule, True], "rejected": counts[rule, False]} for rule, _ in sorted(counts)}

    @property
    def extra(self) -> Json:
        accepted = sum(case.accepted for case in self.cases)
        sizes = {"programs": len(self.cases), "accepted": accepted, "rejected": len(self.cases) - accepted}
        return {"out": self.out, **sizes, "rules": self.rules, "planted": self.planted, "caught": self.caught}

    def text(self) -> str:
        if not self.cases:
            return super().text()
        sizes = f"{self.extra['accepted']:,} to accept and {self.extra['rejected']:,} to reject"
        where = f"Wrote {os.path.join(self.out, LINES)}" if self.out else "A suite"
        rows = [(rule, f"{count['accepted']:6,}  {count['rejected']:6,}") for rule, count in self.rules.items()]
        lines = [f"{where}: {counted(len(self.cases), 'program')}, {sizes}.", ""]
        lines += [text.table([("rule", "accept  reject"), *rows]), ""]
        if self.planted:
            rest = "" if self.caught == self.planted else " Some of the rest may change no answer."
            lines.append(f"It catches {self.caught} of {counted(self.planted, 'bug')} planted in the reference.{rest}")
        if self.out:
            folder = self.out if is_a_suite(self.out) and not self.out.startswith("-") else f"./{self.out}"
            lines.append(f"To try a checker: tcverify diff checker.py {shlex.quote(folder)}")
        return "\n".join(lines + text.closing_lines(self))


def publish(reference: LanguageLike, options: Options, out: str | os.PathLike[str] | None, most: int) -> Result:
    """With no `out`, nothing is written."""
    require_bound("max", most)
    if out is not None and not (isinstance(out, str | os.PathLike) and os.fspath(out).strip()):
        raise UsageError(f"out must be the path of a folder, not {out!r}")
    folder = None if out is None else Path(os.path.expanduser(out))
    if folder:
        require_room(folder)
    language, name = options.load(reference)
    syntax, fuel = options.syntax(language), options.fuel_for(language)
    try:
        suite = build_suite(language, syntax, fuel, most, timeout=options.timeout, seed=options.seed)
    except Stopped as stop:
        advice = "; raise --timeout" if stop.reason is Halt.TIMED_OUT else ""
        reason = f"no suite was written, as the search for its programs {stop}{advice}"
        return SuiteResult("suite", name, Verdict.INCONCLUSIVE, reason=reason, stopped=stop)
    if not any(case.accepted for case in suite.cases):
        causes = "".join(f"; {warning}" for warning in suite.warnings)
        raise UsageError(f"no suite was written, as the reference accepts none of the programs that were tried{causes}")
    warnings = [*syntax.warnings, *syntax.omissions, *suite.warnings]
    if most > 1 and all(case.accepted for case in suite.cases) and len(suite.cases) < most:
        warnings.append("the reference rejects no program. If it does so by returning a value, make it raise IllTyped")
    if folder:
        save(suite, folder, getattr(language.typecheck, "suffix", "") or ".txt")
    result = SuiteResult("suite", name, Verdict.NO_COUNTEREXAMPLE, warnings=warnings, cases=suite.cases)
    result.out, result.planted, result.caught = None if out is None else os.fspath(out), suite.planted, suite.caught
    result.seconds["total"] = time.monotonic() - options.started
    return result
