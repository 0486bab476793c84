"""A user's own file: a small grammar, and a checker in each of its moods."""

import sys
from dataclasses import replace
from pathlib import Path

from tcverify.languages import mypy

from tcverify import BatchChecker, Grammar, templates

grammar = Grammar(
    "statement",
    statement=[*templates("plain", "$new = $value", "$new = $old"), *templates("call", "$new = same($old)")],
    value=[*templates("plain", "0", '"a"'), *templates("float", "0.5")],
    new=["x", "y", "z"],
    old=["x", "y", "z"],
)
source = replace(
    mypy.language.source,
    grammar=grammar,
    prelude={"same": "def same(a):\n    return a"},
    uses=lambda believed, value: ["$path.upper()", "$path.bit_length()"],
    checkers=[f"{__file__}:sound"],
)
language = BatchChecker(
    source,
    [sys.executable, "-I", "-S", Path(__file__).with_name("toy_checker.py")],
    name="toy",
    arguments=["unsound"],
    error=r":(?P<line>\d+): error",
    revealed=r":(?P<line>\d+): is (?P<type>\w+)",
)
sound, silent, garbled, crashing, hanging, asleep, contrary = (
    replace(language, name=mode, arguments=[mode])
    for mode in ("sound", "silent", "garbled", "crashing", "hanging", "asleep", "contrary")
)
reticent = replace(language, revealed=r":(?P<line>\d+): has (?P<type>\w+)")
missing = replace(language, command=["no-such-checker"], install="pip install it")
scouted = replace(language, arguments=["unsound too"], scouts=[__file__])
