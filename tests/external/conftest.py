import sys
from pathlib import Path

import pytest

from tcverify import Command
from tcverify.runtime.loading import load_module

HERE = Path(__file__).parent


@pytest.fixture
def tiny():
    """Makes the command of tiny.py from its arguments."""
    return lambda line, **options: Command([sys.executable, "-SE", str(HERE / "tiny.py"), *line.split()], **options)


@pytest.fixture
def reference():
    return load_module(str(HERE / "tiny_reference.py"))
