"""The command line. Each command is the function `command` in the module of its name."""

from __future__ import annotations

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    gc.disable()  # start-up makes many objects and no garbage
    try:
        from tcverify.cli.app import dispatch

        gc.freeze()
        gc.set_threshold(50_000)  # nor does importing the command and its engine
        gc.enable()
        code = dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    # Everything is flushed as it is written. The threads and exit handlers of a user's module get no last word.
    os._exit(code)
