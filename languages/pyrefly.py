"""Pyrefly itself, as found on PATH. With no preset and no settings it would report next to nothing."""

from tcverify import BatchChecker

from ._python import PYTHON

language = BatchChecker(
    PYTHON,
    ["pyrefly"],
    subcommand=["check"],
    arguments=["--preset", "default"],
    plumbing=["--output-format", "min-text"],
    settings={"pyrefly.toml": ""},
    error=r"^ERROR \S*\.py:(?P<line>\d+)\S*",
    revealed=r"\.py:(?P<line>\d+)\S* revealed type: (?P<type>.*?)( \[reveal-type\])?$",
    noise=r"\bp\d+\.(\w+\.)*",
    install="pip install pyrefly",
    about="pyrefly --preset default, as found on PATH",
)
