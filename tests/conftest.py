import io
import json
import shlex
import sys
from typing import NamedTuple

import pytest

from tcverify.cli.app import dispatch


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
