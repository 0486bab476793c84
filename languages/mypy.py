"""mypy itself, as found on PATH."""

from tcverify import BatchChecker

from ._python import PYTHON

language = BatchChecker(
    PYTHON,
    ["mypy"],
    arguments=["--strict"],
    settings={"mypy.ini": "[mypy]\n"},
    error=r"\.py:(?P<line>\d+)(:\d+)*: error",
    revealed=r'\.py:(?P<line>\d+)(:\d+)*: note: Revealed type is "(?P<type>.*)"',
    noise=r"@\d+|`-?\d+|\b(program\d+|builtins|typing)\.",
    install="pip install mypy",
    about="mypy --strict, as found on PATH",
)
