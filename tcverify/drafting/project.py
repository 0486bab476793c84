"""Importing someone's checker, and the modules around it, as the adapter will."""

from __future__ import annotations

import ast
import contextlib
import json
import keyword
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from tcverify.errors import UsageError
from tcverify.model.reading import nearest
from tcverify.model.source import is_user_file, source_of
from tcverify.runtime.importing import import_file

#: The files beside the given one that are imported too, since they may hold the other half.
_SIBLING = re.compile(r"eval|interp|semantic|machine|runtime|reduc|step|check|typing|typer|infer|^core$")
#: The names that an adapter uses for itself.
_TAKEN = frozenset({"language", "program", "check_program", "run_program", "result"})


class Project:
    """The modules, the given one first, and the folders that they are imported from."""

    def __init__(self, target: str, timeout: float | None) -> None:
        self._timeout = timeout
        file = _file_of(target)
        self.folders: list[Path] = []
        if file is None:
            self.folders = [Path.cwd()] if Path(target.partition(".")[0]).is_dir() else []
            self.modules = [self._import(target, target)]
            file = Path(
                getattr(self.modules[0], "__file__", None) or next(iter(self.modules[0].__path__)) + "/__init__.py"
            )
            self._root = _root_of(file)
        else:
            self._root = _root_of(file)
            self.folders = list(dict.fromkeys([self._root, *([file.parent] if _imports_a_sibling(file) else [])]))
            self.modules = [self._load(file, target)] if file.is_file() else []
        for sibling in sorted(file.parent.glob("*.py")):
            if sibling != file and _SIBLING.search(sibling.stem.lower()) and "test" not in sibling.stem:
                with contextlib.suppress(UsageError):
                    if "Language(" not in source_of(str(sibling)):  # as an earlier adapter has
                        self.modules.append(self._load(sibling, sibling.name))
        for module in self.modules:
            homes = [each if isinstance(each, ModuleType) else _home(each) for each in list(vars(module).values())]
            self.modules += [
                each for each in dict.fromkeys(homes) if each and self._owns(each) and each not in self.modules
            ]
        self.modules = list(dict.fromkeys(self.modules))
        self.sources = {module: _parsed(module) for module in self.modules}
        self._used: dict[ModuleType, str] = {}

    def members(self) -> Iterator[tuple[ModuleType, str, object]]:
        for module in self.modules:
            yield from ((module, name, held) for name, held in list(vars(module).items()) if not name.startswith("__"))

    def classes(self) -> list[type]:
        """In the order of their definitions."""
        return list(
            dict.fromkeys(held for home, _, held in self.members() if isinstance(held, type) and _home(held) is home)
        )

    def spell(self, value: object) -> str:
        """An expression for something that the project names, in an adapter that starts with `imports`."""
        holders = [(module, name) for module, name, held in self.members() if held is value]
        if not holders or _home(value) is sys.modules["builtins"]:
            return getattr(value, "__name__", repr(value))
        module, name = max(
            holders, key=lambda pair: (pair[0] is _home(value), pair[1] == getattr(value, "__name__", ""))
        )
        return f"{self.alias(module)}.{name}"

    def alias(self, module: ModuleType) -> str:
        if module not in self._used:
            name = re.sub(r"\W|^(?=\d)", "_", _name_of(module).rpartition(".")[2])
            while name in (*_TAKEN, *self._used.values(), *sys.stdlib_module_names) or keyword.iskeyword(name):
                name += "_"
            self._used[module] = name
        return self._used[module]

    def imports(self, adapter: Path, text: str) -> tuple[list[str], list[str], list[str]]:
        """What `text` needs above it: the standard imports, the lines that extend the path, and the project's."""
        standard, path, own = [], [], []
        for folder in [each for each in self.folders if each != adapter.parent]:
            standard += ["import sys", "from pathlib import Path"]
            relative = json.dumps(_relative(folder, adapter.parent), ensure_ascii=False)
            path.append(f"sys.path.append(str((Path(__file__).parent / {relative}).resolve()))")
        for module, alias in self._used.items():
            name = _name_of(module)
            if not re.search(rf"\b{alias}\.", text):
                continue
            if not all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split(".")):
                standard.append("import importlib")
                own.append(f"{alias} = importlib.import_module({name!r})")
            else:
                own.append(f"import {name}" if name == alias else f"import {name} as {alias}")
        return list(dict.fromkeys(standard)), path, sorted(own, key=lambda line: (not line.startswith("import"), line))

    def _load(self, file: Path, target: str) -> ModuleType:
        if file.parent == self._root:
            return import_file(os.path.relpath(file) if target == file.name else str(file), self._timeout)
        return self._import(
            ".".join(file.relative_to(self._root).with_suffix("").parts).removesuffix(".__init__"), target
        )

    def _import(self, name: str, target: str) -> ModuleType:
        """Through a file that imports it, so that it is silenced and timed as a language's own imports are."""
        folders = [str(folder) for folder in self.folders]
        text = f"import importlib, sys\nsys.path += {folders!r}\nfound = importlib.import_module({name!r})"
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "adapter.py")
            probe.write_text(text, encoding="utf-8")
            try:
                found: ModuleType = import_file(str(probe), self._timeout).found
            except UsageError as error:
                cause = str(error).removeprefix(f"cannot load {probe}: ").removeprefix("line 3: ")
                raise UsageError(f"cannot import {target}: {cause}") from None
        return found

    def _owns(self, module: ModuleType) -> bool:
        file = getattr(module, "__file__", None)
        if not file or not is_user_file(file):
            return False
        if self.folders:
            return (
                Path(file).is_relative_to(self._root)
                and "site-packages" not in Path(file).relative_to(self._root).parts
            )
        return _name_of(module).partition(".")[0] == _name_of(self.modules[0]).partition(".")[0]


def nodes_in(trees: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for tree in trees:
        yield from ast.walk(tree)


def _file_of(target: str) -> Path | None:
    """The file that a path or a dotted name means from here; None for a name that only `import` can find."""
    path = Path(os.path.abspath(os.path.expanduser(target)))
    is_dotted = all(part.isidentifier() for part in target.split("."))
    dotted = Path.cwd().joinpath(*target.split(".")) if is_dotted else path
    if path.is_file() and path.suffix != ".py":
        raise UsageError(f"{target} is not a Python file; for a checker in another language, see `new --driver`")
    if path.is_file():
        return path
    if is_dotted and dotted.with_suffix(".py").is_file():
        is_namespace = "." in target and not (dotted.parent / "__init__.py").is_file()
        return None if is_namespace else dotted.with_suffix(".py")
    for folder in (path, dotted):
        if folder.is_dir():
            return folder / "__init__.py"
    if not is_dotted or target.endswith(".py"):
        files = [os.path.relpath(each) for each in path.parent.glob("*.py")]
        raise UsageError(f"there is no file {target}.{nearest(target, files)}")
    return None


def _root_of(file: Path) -> Path:
    """The folder above the outermost package that holds the file."""
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def _imports_a_sibling(file: Path) -> bool:
    """Whether it is a script that needs its own folder on the path, though that looks like a package."""
    names = re.findall(r"^(?:from|import) +(\w+)", source_of(str(file)), re.M)
    return any(file.with_name(f"{name}.py").is_file() for name in names)


def _relative(folder: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(folder, start)).as_posix()
    except ValueError:  # on another drive
        return folder.as_posix()


def _home(value: object) -> ModuleType | None:
    """Where a class or a function was defined."""
    name = getattr(value, "__module__", None) if callable(value) else None
    return sys.modules.get(name) if isinstance(name, str) else None


def _name_of(module: ModuleType) -> str:
    """The loader adds a suffix to a name that is taken."""
    return Path(module.__file__ or "").stem if "@" in module.__name__ else module.__name__


def _parsed(module: ModuleType) -> ast.Module:
    try:
        return ast.parse(source_of(getattr(module, "__file__", None) or ""))
    except (SyntaxError, ValueError):
        return ast.Module([], [])
