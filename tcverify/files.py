"""Reading text as people save it, and writing files so that a failure loses nothing."""

from __future__ import annotations

import contextlib
import io
import json
import os
from pathlib import Path

from tcverify.errors import UsageError


def decode(data: bytes, errors: str = "strict", encoding: str | None = None) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, unless the file declares its `encoding`.

    Every line ends in a newline alone.
    """
    return io.TextIOWrapper(io.BytesIO(data), encoding or json.detect_encoding(data), errors).read()


def line_of(error: UnicodeDecodeError) -> int:
    return error.object.count(b"\n", 0, error.start) + 1


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, making its folder if need be."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    scratch = path.parent / f".tcverify-{os.urandom(6).hex()}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_bytes(data)
        scratch.replace(path)
    except FileExistsError:
        raise UsageError(f"cannot write {path}: {path.parent} is a file, not a folder") from None
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()
