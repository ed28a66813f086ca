"""pytest-examples' block finder, loaded without the rest of its package.

The package imports pytest and black, which a check never uses and which are slow to load.
"""

import contextlib
import importlib.util
import sys
from importlib.machinery import PathFinder
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["CodeExample", "find_examples"]

_ALIAS = "_pytest_examples.find_examples"  # The real name stays free for whoever imports it all.


def _load_finder() -> ModuleType:
    package = importlib.util.find_spec("pytest_examples")
    spec = package and PathFinder.find_spec(_ALIAS, package.submodule_search_locations)
    if spec and spec.loader:
        finder = sys.modules[_ALIAS] = importlib.util.module_from_spec(spec)
        with contextlib.suppress(ImportError):
            spec.loader.exec_module(finder)
            if set(__all__) <= set(vars(finder)):
                return finder
    return importlib.import_module("pytest_examples")  # A later release may be laid out otherwise.


if TYPE_CHECKING:
    from pytest_examples import CodeExample, find_examples
else:
    _finder = _load_finder()
    CodeExample, find_examples = _finder.CodeExample, _finder.find_examples
