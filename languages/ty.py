"""ty itself, as found on PATH. A warning makes it exit with 1, and so counts as a rejection."""

from tcverify import BatchChecker

from ._python import PYTHON

language = BatchChecker(
    PYTHON,
    ["ty"],
    subcommand=["check"],
    plumbing=["--config-file", "ty.toml", "--output-format", "concise"],
    settings={"ty.toml": ""},
    error=r"\.py:(?P<line>\d+):\d+: (error|warning)",
    revealed=r"\.py:(?P<line>\d+):\d+: info\[revealed-type\] Revealed type: `(?P<type>.*)`",
    install="pip install ty",
    about="ty, as found on PATH",
)
