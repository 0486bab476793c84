"""Pyright itself, as found on PATH. It is the slowest by far, so the search starts from what the others get wrong."""

from tcverify import BatchChecker

from ._python import PYTHON

language = BatchChecker(
    PYTHON,
    ["pyright"],
    settings={"pyrightconfig.json": "{}"},
    error=r"\.py:(?P<line>\d+):\d+ - error",
    revealed=r'\.py:(?P<line>\d+):\d+ - information: Type of ".*" is "(?P<type>.*)"',
    scouts=["ty", "pyrefly", "mypy"],
    install="pip install 'pyright[nodejs]'",
    about="pyright, as found on PATH",
)
