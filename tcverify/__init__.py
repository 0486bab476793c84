"""Find the program that breaks a type system.

The names in `__all__` are the whole public interface, with the bundled languages in `tcverify.languages`.
Every other module is private and may change in any release.
"""

import os as _os
from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from tcverify.errors import UsageError
from tcverify.external.command import Command
from tcverify.model.definition import IllTyped, Language, Stuck
from tcverify.model.grammar import Grammar
from tcverify.model.hints import assume, sometimes, sometimes_each
from tcverify.model.lark_parsing import lark_parser
from tcverify.model.markers import Binds, Index, Items
from tcverify.model.renaming import up_to_renaming
from tcverify.model.transition_system import System

if _TYPE_CHECKING:
    from tcverify.api import assert_no_counterexample, check, cover, diff, mutate, prove, reach, run, suite, verify
    from tcverify.checkers.description import BatchChecker, SourceLanguage
    from tcverify.checkers.templating import templates

__version__ = "0.1.0"

__all__ = [
    "BatchChecker",
    "Binds",
    "Command",
    "Grammar",
    "IllTyped",
    "Index",
    "Items",
    "Language",
    "SourceLanguage",
    "Stuck",
    "System",
    "UsageError",
    "assert_no_counterexample",
    "assume",
    "check",
    "cover",
    "diff",
    "lark_parser",
    "mutate",
    "prove",
    "reach",
    "run",
    "sometimes",
    "sometimes_each",
    "suite",
    "templates",
    "up_to_renaming",
    "verify",
]

#: Where the names are that few language files need, unless that is `api`.
_HOMES = {
    "BatchChecker": "checkers.description",
    "SourceLanguage": "checkers.description",
    "templates": "checkers.templating",
}

# A wheel carries languages/ inside this package; in a checkout it sits beside it.
if not _os.path.isdir(_os.path.join(__path__[0], "languages")):
    __path__.append(_os.path.dirname(__path__[0]))


def __getattr__(name: str) -> object:
    """Import the searching half on first use, so that importing a language file stays quick."""
    if name in __all__:
        return getattr(_import_module(f"tcverify.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'tcverify' has no attribute {name!r}")
