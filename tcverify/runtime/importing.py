"""Importing a user's file: from its bytes, in silence, on a clock, and apart from the files of other folders."""

from __future__ import annotations

import builtins
import contextlib
import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType, FrameType, ModuleType, SimpleNamespace
from typing import Any

from tcverify.errors import UsageError
from tcverify.files import decode, line_of
from tcverify.model.source import is_user_file, register_source
from tcverify.runtime.host import EXCLUSIVE, alarms

#: Names that a user's file never takes in `sys.modules`, because tcverify may yet import the real ones.
_RESERVED = sys.stdlib_module_names | {"__main__", "tcverify", "typer", "z3", "pysat", "typst", "pygraphviz"}
_RESERVED |= {"cloudpickle", "networkx", "psutil"}
#: A declaration of the encoding, as the language reference gives it.
_CODING = re.compile(rb"(?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
GUARD_ADVICE = 'Code that should only run as a script belongs under `if __name__ == "__main__":`'

#: The files imported so far, the earliest first, each with its module. Like `sys.modules`, this only caches; but it
#: keeps a module whose name a later file has taken, and it is how another process comes by the same objects.
_IMPORTED: dict[str, ModuleType] = {}


class _TooSlow(BaseException):
    """Raised inside an import that has used up its time."""


def import_file(path: str, timeout: float | None) -> ModuleType:
    """The module in the file. While its folder's modules are unchanged on disk, a second call gives the same one."""
    file = os.path.abspath(path)
    folder = os.path.dirname(file)
    try:
        with EXCLUSIVE, _apart(folder), _importable(folder), _silenced(), _deadline(timeout):
            _IMPORTED[file] = _execute(file)
            return _IMPORTED[file]
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise UsageError(f"cannot load {path}: {_cause(error, file, timeout)}") from None


def imported_files() -> dict[str, ModuleType]:
    """The files that another process could import again, because they are still as they were."""
    with EXCLUSIVE:
        return {file: module for file, module in _IMPORTED.items() if not is_stale(vars(module))}


def is_stale(scope: dict[str, object]) -> bool:
    """Whether these are the globals of a user's file that has changed since we imported it."""
    loader = scope.get("__loader__")
    return isinstance(loader, _Loader) and loader.is_stale()


class _Loader(SourceFileLoader):
    """Compiles the file's bytes: it neither reads nor writes a .pyc."""

    data = b""

    def get_code(self, fullname: str | None) -> CodeType:
        self.data = self.get_data(self.path)
        cookie = _CODING.match(self.data)
        try:
            text = decode(self.data, encoding=cookie[1].decode() if cookie else None)
        except UnicodeDecodeError as error:
            raise SyntaxError("the text is not UTF-8; save it as UTF-8", (self.path, line_of(error), 0, "")) from None
        register_source(self.path, text)
        return compile(text, self.path, "exec", dont_inherit=True)

    def is_stale(self) -> bool:
        try:
            return self.get_data(self.path) != self.data
        except OSError:
            return True


def _loader_of(module: object) -> _Loader | None:
    loader = vars(module).get("__loader__") if type(module) is ModuleType else None
    return loader if isinstance(loader, _Loader) else None


def _execute(file: str) -> ModuleType:
    """Run a file as the module of its own stem, where that is safe, so that other files can import from it."""
    name = os.path.splitext(os.path.basename(file))[0]
    if name in _RESERVED or "." in name or (name in sys.modules and not _holds(name, file)):
        name = f"{name.replace('.', '_')}@{os.fsencode(os.path.dirname(file)).hex()}"
    if _holds(name, file):
        return sys.modules[name]
    spec = spec_from_file_location(name, file, loader=(loader := _Loader(name, file)))
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


def _holds(name: str, file: str) -> bool:
    loader = _loader_of(sys.modules.get(name))
    return loader is not None and loader.path == file


@contextlib.contextmanager
def _apart(folder: str) -> Iterator[None]:
    """Hide the modules that would be mistaken for those of `folder`, and forget any that have been edited.

    Other modules stay, which is how a student's file can import from a reference in another folder.
    """
    loaded = {name: loader for name, module in list(sys.modules.items()) if (loader := _loader_of(module))}
    if any(loader.is_stale() for loader in loaded.values()):
        for name in loaded:
            del sys.modules[name]
    hidden: dict[str, ModuleType] = {}
    tops = {name.partition(".")[0] for name in sys.modules} - _RESERVED
    for top in tops:
        theirs = getattr(sys.modules.get(top), "__dict__", {}).get("__file__") or ""
        here = [os.path.join(folder, top + ".py"), os.path.join(folder, top, "__init__.py")]
        if theirs not in here and any(map(os.path.isfile, here)):
            hidden |= {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == top}
    try:
        yield
    finally:
        sys.modules.update({name: module for name, module in hidden.items() if not _loader_of(module)})


class _Finder:
    """Finds a folder's modules before all others, and gives them our loader."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        places = [self._folder] if path is None else [p for p in path if p.startswith(os.path.join(self._folder, top))]
        spec = None if top in _RESERVED else PathFinder.find_spec(name, places)
        if spec is None or type(spec.loader) is not SourceFileLoader or spec.origin is None:
            return None
        spec.loader = _Loader(name, spec.origin)
        return spec


@contextlib.contextmanager
def _importable(folder: str) -> Iterator[None]:
    """Let the folder's files import one another, even by a relative name or one that the standard library has."""
    plain_import = builtins.__import__

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> object:
        importer = globals.get("__loader__") if isinstance(globals, dict) else None
        if not isinstance(importer, _Loader) or os.path.dirname(importer.path) != folder:
            return plain_import(name, globals, locals, fromlist, level)
        if level == 1 and not name:
            return SimpleNamespace(**{each: import_(each, globals) for each in fromlist})
        file = os.path.join(folder, name + ".py")
        if name in sys.stdlib_module_names and file != importer.path and os.path.isfile(file):
            module = _execute(file)
            if all(each == "*" or hasattr(module, each) for each in fromlist or ()):
                return module
        return plain_import(name, globals, locals, fromlist, 0 if level == 1 else level)

    # The folder stays on the path for imports inside functions, and last, so that it shadows nothing of ours.
    root = folder
    while os.path.isfile(os.path.join(root, "__init__.py")) and root != os.path.dirname(root):
        root = os.path.dirname(root)
    sys.path += [place for place in dict.fromkeys((folder, root)) if place not in sys.path]
    PathFinder.invalidate_caches()
    finder = _Finder(folder)
    sys.meta_path.insert(0, finder)
    builtins.__import__ = import_  # type: ignore[assignment]
    try:
        yield
    finally:
        builtins.__import__ = plain_import
        sys.meta_path.remove(finder)


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """No input, no output and no arguments; afterwards, the working directory that there was before."""
    before = sys.stdin, sys.stdout, sys.stderr, sys.argv
    for stream in filter(None, before[1:3]):
        stream.flush()
    with contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError):
            undo.callback(os.chdir, os.getcwd())
        nowhere = os.open(os.devnull, os.O_RDWR)
        undo.callback(os.close, nowhere)
        for descriptor in (0, 1, 2):
            undo.callback(os.close, saved := os.dup(descriptor))
            undo.callback(os.dup2, saved, descriptor)
            os.dup2(nowhere, descriptor)
        # Left open: the module may keep them, as `logging.basicConfig` does.
        sys.stdin = open(os.devnull)  # noqa: SIM115
        sys.stdout = sys.stderr = open(os.devnull, "w", errors="replace")  # noqa: SIM115
        sys.argv = sys.argv[:1]
        try:
            yield
        finally:
            sys.stdin, sys.stdout, sys.stderr, sys.argv = before
            for original in filter(None, (sys.__stdout__, sys.__stderr__)):
                with contextlib.suppress(OSError, ValueError):
                    original.flush()


@contextlib.contextmanager
def _deadline(seconds: float | None) -> Iterator[None]:
    """Interrupt the user's code after `seconds`, and again and again in case it catches that."""
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(_: int, frame: FrameType | None) -> None:
        while frame and not isinstance(frame.f_globals.get("__loader__"), _Loader):
            frame = frame.f_back
        if frame:
            raise _TooSlow

    with alarms(min(seconds, 1e6), interrupt):
        yield


def _cause(error: BaseException, file: str, timeout: float | None) -> str:
    import traceback

    def place(name: str | None, line: int | None) -> str:
        shown = "" if name in (file, None) else f"{os.path.basename(name or '')}, "
        return f"{shown}line {line}: " if line else shown

    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_user_file(frame.filename)]
    where = place(frames[-1].filename, frames[-1].lineno) if frames else ""
    match error:
        case SyntaxError() if error.filename:
            return f"{place(error.filename, error.lineno)}{type(error).__name__}: {error.msg}"
        case _TooSlow():
            return f"{where}the import was still running after {timeout:g} s. {GUARD_ADVICE}"
        case SystemExit():
            return f"{where}it calls sys.exit when imported. {GUARD_ADVICE}"
        case EOFError():
            return f"{where}it reads input when imported. {GUARD_ADVICE}"
        case UsageError():
            return f"{where}{error}"
        case OSError() if not frames:
            return error.strerror or str(error)
    return where + traceback.format_exception_only(error)[0].strip().replace("\n", " ")[:500]
