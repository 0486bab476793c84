"""The source keeps the shape that docs/architecture.md describes."""

import ast
import functools
import re
from collections import Counter
from pathlib import Path

import networkx as nx

SOURCE = Path(__file__).parent.parent / "tcverify"
#: A package may import those on later lines, and none on its own line.
LAYERS = [
    ["__main__"],
    ["cli", "api"],
    ["grading", "proof", "drivers", "drafting"],
    ["conformance"],
    ["equivalence", "adequacy", "systems", "checkers"],
    ["soundness"],
    ["report"],
    ["blame"],
    ["explain"],
    ["search"],
    ["interpreter"],
    ["logic", "runtime"],
    ["model"],
    ["external"],
    ["files"],
    ["errors", "cpython"],
]
MODULES = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}


@functools.cache
def parsed(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def imports_of(path, top_level_only=False):
    tree = parsed(path)
    for node in tree.body if top_level_only else ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down():
    level = {package: number for number, layer in enumerate(LAYERS) for package in layer}
    for name, path in MODULES.items():
        own = name.split(".")[0]
        for imported in imports_of(path) if name != "__init__" else ():
            first, other, *_ = [*imported.split("."), ""]
            if first == "tcverify" and other not in (own, "__version__"):
                assert level[other] > level[own], f"{name} imports {imported}"


def test_no_modules_import_each_other():
    graph = nx.DiGraph()
    for name, path in MODULES.items():
        for imported in imports_of(path, top_level_only=True):
            imported = imported.removeprefix("tcverify.")
            graph.add_edges_from((name, each) for each in (imported, imported.rpartition(".")[0]) if each in MODULES)
    assert graph.number_of_edges() > len(MODULES)
    assert not list(nx.simple_cycles(graph))


def test_no_two_modules_or_packages_share_a_name():
    """Those of the command line are named after its commands."""
    names = [
        path.parent.name if path.stem == "__init__" else path.stem
        for path in MODULES.values()
        if path.parent.name != "cli"
    ]
    assert [name for name, count in Counter(name.removesuffix("s") for name in names).items() if count > 1] == []


def test_only_one_module_relies_on_cpythons_internals():
    internals = r"import (dis|ctypes|opcode)\b|from (dis|opcode) "
    internals += r"|\.(get_referents|co_code|co_consts|co_names|f_lasti|gi_frame)\b"
    internals += r"|\.__(flags|dictoffset|basicsize)__|__create_fn__|_lru_cache_wrapper"
    relying = {name for name, path in MODULES.items() if re.search(internals, path.read_text("utf-8"))}
    assert relying - {"external.keeper"} == {"cpython"}  # which uses ctypes for a system call
