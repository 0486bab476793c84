"""The TypeScript compiler itself, as found on PATH: version 5 or later."""

import json

from tcverify import BatchChecker

from ._typescript import TYPESCRIPT

#: A batch does without the DOM's types, which are slow to load. A finding is then compiled with the defaults.
_OPTIONS = {"lib": ["es2017"], "types": [], "skipLibCheck": True, "noEmit": True, "noErrorTruncation": True}

language = BatchChecker(
    TYPESCRIPT,
    ["tsc"],
    arguments=["--strict"],
    settings={"tsconfig.json": json.dumps({"compilerOptions": _OPTIONS, "exclude": []})},
    plumbing=["--project", ".", "--pretty", "false"],
    takes_files=False,
    # tsc cannot be asked for a type, but it names the type when it denies that something `satisfies never`.
    error=r"\.ts\((?P<line>\d+),\d+\): error (?!TS1360)",
    revealed=r"\.ts\((?P<line>\d+),\d+\): error TS1360: Type '(?P<type>.*)' does not satisfy the expected type 'never'",
    crash=r"^panic: |^fatal error: |Debug Failure|^\w*Error: ",
    install="npm install --global typescript",
    about="tsc --strict, as found on PATH",
)
