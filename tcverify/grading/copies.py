"""The folder in which students' files are put when they cannot be used where they are."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
from pathlib import Path

from tcverify.errors import UsageError
from tcverify.grading.unpacking import Contents, Unmarkable

#: Says that the folder is ours to empty.
_MARKER = ".made-by-tcverify"
#: The errors that a student's own names can cause. Any other is the machine's, and must not cost them their marks.
_BAD_NAME = errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EILSEQ, errno.EINVAL


def make_copy(workspace: Path, name: str, files: Contents) -> Path:
    """A folder with these files and no others, whatever an earlier run left there."""
    folder = workspace / name
    try:
        workspace.mkdir(parents=True, exist_ok=True)
        if not (workspace / _MARKER).exists() and any(workspace.iterdir()):
            raise UsageError(f"{workspace} holds files that tcverify did not put there; choose another --out")
        (workspace / _MARKER).touch()
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
        elif folder.exists():
            shutil.rmtree(folder)
        folder.mkdir()
        for path, data in files.items():
            _write(folder / path, data)
    except OSError as error:
        raise UsageError(f"cannot copy the submissions to {workspace}: {error.strerror}") from None
    return folder


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if data.startswith((b"#!", b"\x7fELF")):  # an upload loses its permissions
            path.chmod(path.stat().st_mode | 0o100)
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno not in _BAD_NAME:
            raise
        raise Unmarkable(f"a file cannot be given the name {path.name[:80]!r}") from None


def digest_of(files: Contents) -> str:
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(os.fsencode(path) + b"\0" + hashlib.sha256(files[path]).digest())
    return digest.hexdigest()
