"""The prelude, by name. The runner loads this too, so it needs only the standard library."""

import re
import sys
from pathlib import Path

_IMPORTS = {
    "abc": "ABC abstractmethod",
    "collections.abc": "Callable Container Hashable Iterable Iterator Mapping MutableMapping MutableSequence "
    "Sequence Set Sized",
    "contextlib": "contextmanager suppress",
    "dataclasses": "InitVar dataclass field replace",
    "enum": "Enum Flag IntEnum",
    "functools": "cached_property partial",
    "typing": "ClassVar Final Generic Literal NamedTuple NewType NotRequired ParamSpec Protocol ReadOnly Self "
    "TypedDict TypeGuard TypeIs TypeVar TypeVarTuple Unpack overload reveal_type runtime_checkable",
}
#: What `typing` has only since Python 3.13.
IS_RECENT = sys.version_info >= (3, 13)
_RECENT = re.compile(r"\b(ReadOnly|TypeIs)\b")


def read_prelude() -> dict[str, str]:
    prelude = {name: f"from {module} import {name}" for module, names in _IMPORTS.items() for name in names.split()}
    for text in Path(__file__).with_name("prelude.txt").read_text("utf-8").strip().split("\n\n"):
        prelude[re.findall(r"^(?:class |def )?(\w+)", text, re.MULTILINE)[0]] = text
    return {name: text for name, text in prelude.items() if IS_RECENT or not _RECENT.search(text)}
