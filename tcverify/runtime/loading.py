"""Finding what `LANG[:name]` refers to: a module-level object of a bundled language or of a file."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TypeVar

from tcverify.errors import UsageError
from tcverify.model.definition import Language
from tcverify.model.reading import nearest
from tcverify.model.transition_system import System

T = TypeVar("T")

BUNDLE = "tcverify.languages"
_EXAMPLES: dict[object, str] = {
    Language: " Add one: language = Language(grammar=..., typecheck=..., evaluate=...)",
    System: " Add one: system = System(initial=..., inputs=..., step=..., error=...)",
}


def load_language(reference: str | os.PathLike[str], timeout: float | None = None) -> Language:
    """The language that a command's LANG argument names. `timeout` limits the import."""
    return load_object(reference, Language, "language", timeout)


def load_subject(reference: str | os.PathLike[str], timeout: float | None = None) -> Language | System:
    """The language or the system that a command's argument names."""
    target = split_reference(os.fspath(reference))[0]
    module = None if _claimant(target) else load_module(target, timeout)
    if module is None or (members_of(module, System) and not members_of(module, Language)):
        return load_object(reference, System, "system", timeout)
    return load_object(reference, (Language, System) if members_of(module, System) else Language, "language", timeout)


def load_object(
    reference: str | os.PathLike[str], kind: type[T] | tuple[type, ...], default: str, timeout: float | None = None
) -> T:
    """The instance of `kind` that `reference` names, or the one called `default` if it names only a module.

    `kind` is as for `isinstance`, so `collections.abc.Callable` asks for a bare function.
    """
    target, name = split_reference(os.fspath(reference))
    if claimant := _claimant(target):
        claimed = claimant.load(os.path.expanduser(target), name)
        if not isinstance(claimed, kind):
            raise UsageError(f"{target} holds a {type(claimed).__name__}, not a {_noun(kind)}. Try reach or run")
        return claimed  # type: ignore[return-value]
    module = load_module(target, timeout)
    members = members_of(module, kind)
    wanted = (name or default).replace("-", "_")
    if wanted in members:
        return members[wanted]
    noun = _noun(kind)
    if wanted in vars(module):
        found = type(vars(module)[wanted]).__name__
        if found == "BatchChecker":
            raise UsageError(f"{reference} is a production checker. Only check takes one: tcverify check {reference}")
        raise UsageError(f"{wanted} in {target} is of type {found}, not a {noun}")
    known = [each.replace("_", "-") for each in members if not each.startswith("_")]
    problem = f"{target} has no {noun} called {name or default}."
    if not known:
        example = _EXAMPLES.get(kind, "")
        if kind in (Language, System) and members_of(module, (Language, System)):
            example = " It has a System: try reach" if kind is Language else " It has a Language: try check"
        raise UsageError(problem + example)
    advice = nearest(name, known) if name else f" Choose one, as in {target}:{known[0]}."
    raise UsageError(f"{problem}{advice} It has: {', '.join(known[:12])}")


def named_object(reference: str, default: str, timeout: float | None = None) -> object:
    """Whatever `reference` names in a Python module, or None."""
    target, name = split_reference(reference)
    return None if _claimant(target) else vars(load_module(target, timeout)).get((name or default).replace("-", "_"))


def split_reference(reference: str) -> tuple[str, str | None]:
    """The module and the name after the colon, if any. A file may have colons in its own path."""
    target, colon, name = reference.rpartition(":")
    if colon and target and not os.path.isfile(reference) and (not name or name.replace("-", "_").isidentifier()):
        return target, name or None
    return reference, None


def load_module(target: str, timeout: float | None = None) -> ModuleType:
    """A bundled module, by name, or a file. A bundled name wins over a file that has the same name and no suffix."""
    names = bundled_names()
    if target.replace("_", "-") in names:
        return importlib.import_module(f"{BUNDLE}.{target.replace('-', '_')}")
    path = os.path.expanduser(target)
    if os.path.isdir(path):
        raise UsageError(f"{target} is a folder; name the Python file in it that defines the language")
    if os.path.lexists(path):
        from tcverify.runtime.importing import import_file

        return import_file(path, timeout)
    folder = os.path.dirname(path)
    try:
        files = [os.path.join(folder, name) for name in sorted(os.listdir(folder or ".")) if name.endswith(".py")]
    except (OSError, ValueError):
        files = []
    if folder or "." in target:
        raise UsageError(f"there is no file {target}.{nearest(path, files)}")
    advice = nearest(target.lower(), [*names, *files])
    raise UsageError(f"{target!r} is neither a bundled language nor a file.{advice} `tcverify list` shows them all")


def _claimant(target: str) -> ModuleType | None:
    """The bundled module whose `SUFFIXES` hold that of a file. Its `load(path, variant)` reads the file."""
    suffix = os.path.splitext(target)[1].lower()
    if suffix in ("", ".py") or not os.path.isfile(os.path.expanduser(target)):
        return None
    return next((each for each in map(load_module, bundled_names()) if suffix in getattr(each, "SUFFIXES", ())), None)


def bundled_names() -> list[str]:
    """The bundled modules, as commands spell them."""
    (folder,) = importlib.import_module(BUNDLE).__path__
    names = [
        entry.removesuffix(".py")
        for entry in os.listdir(folder)
        if entry.endswith(".py") or os.path.isfile(os.path.join(folder, entry, "__init__.py"))
    ]
    return sorted(name.replace("_", "-") for name in names if not name.startswith(("_", ".")))


@contextlib.contextmanager
def bundled_by_short_name() -> Iterator[None]:
    """Let `from stlc import Term` mean a bundled reference, as it would mean a reference in stlc.py."""
    names = [name.replace("-", "_") for name in bundled_names()]
    lent = {name: sys.modules.get(f"{BUNDLE}.{name}") for name in names if name not in sys.modules}
    # Not `imp`, which was in the standard library, and not `mypy`, which describes the package of that name.
    references = {name: module for name, module in lent.items() if module and members_of(module, Language)}
    sys.modules.update({name: module for name, module in references.items() if name != "imp"})
    try:
        yield
    finally:
        for name, module in lent.items():
            if module and sys.modules.get(name) is module:
                del sys.modules[name]


def load_function(name: str, beside: str | None, timeout: float | None = None) -> Callable[..., object]:
    """A function given as file.py:function, or by its bare name in the file of the LANG `beside`."""
    if split_reference(name)[1] is None:
        if beside is None or not name.replace("-", "_").isidentifier():
            raise UsageError(f"expected a function in the language's file, or file.py:function, not {name!r}")
        name = f"{split_reference(beside)[0]}:{name}"
    return load_object(name, (Callable,), "", timeout)  # type: ignore[arg-type]


def members_of(module: ModuleType, kind: type[T] | tuple[type, ...]) -> dict[str, Any]:
    """The module-level instances of `kind`, in the order of their definition."""
    return {name: value for name, value in vars(module).items() if isinstance(value, kind)}


def _noun(kind: type | tuple[type, ...]) -> str:
    names = [each.__name__ for each in (kind if isinstance(kind, tuple) else (kind,))]
    return " or ".join("function" if name == "Callable" else name for name in names)
