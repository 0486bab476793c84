import io
import json
import shlex
import sys
from typing import NamedTuple

import pytest
from native_support import PATIENCE

from tcverify.cli.app import dispatch
from tcverify.search.scheduler import Scheduler


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("TCVERIFY_DEBUG", raising=False)

    def run(line, stdin=b"", **files):
        for stem, text in files.items():
            (tmp_path / f"{stem}.py").write_text(text, encoding="utf-8")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        ran = Ran(dispatch(shlex.split(line)), *capfd.readouterr())
        assert "Traceback" not in ran.err
        return ran

    return run


@pytest.fixture
def unhurried(monkeypatch):
    """Searches go as on a fast machine: the first engine wins any race, and no count is cut short by the clock."""
    monkeypatch.setattr("tcverify.search.policy.HEAD_START", 5.0)
    monkeypatch.setattr("tcverify.search.policy.starts_at_once", lambda *_: False)
    monkeypatch.setattr("tcverify.adequacy.appraisal._MOST_SECONDS", PATIENCE)


@pytest.fixture
def time_out_at(monkeypatch):
    """Given a test of events, makes the timeout fall when the first that passes it is heard."""

    def arrange(is_last):
        hear = Scheduler._hear

        def hear_and_time_out(scheduler, entrant, event):
            if is_last(event):
                scheduler._started = scheduler._plan.clock() - scheduler._plan.timeout
                monkeypatch.setattr(Scheduler, "_hear", hear)
            hear(scheduler, entrant, event)

        monkeypatch.setattr(Scheduler, "_hear", hear_and_time_out)
        monkeypatch.setattr("tcverify.search.policy._GRACE", PATIENCE)

    return arrange
