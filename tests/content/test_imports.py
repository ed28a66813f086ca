"""Imports run one way, as the architecture page says."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from support import ROOT

SOURCE = ROOT / "src"


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(path.parent.relative_to(SOURCE).parts)
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


IMPORTS = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): set(imported_by(path))
    for path in SOURCE.rglob("*.py")
}


def imports_of(part):
    return {name for module, names in IMPORTS.items() if part(module) for name in names}


def test_only_the_site_imports_the_site_or_mkdocs():
    names = imports_of(lambda module: not module.startswith("leafwise.site."))
    assert [name for name in names if name.startswith(("mkdocs", "leafwise.site."))] == []


def test_the_simulator_imports_nothing_else_of_the_package():
    names = imports_of(lambda module: module.startswith("leafwise.simulator."))
    ours = {name.split(".")[1] for name in names if name.startswith("leafwise.")}
    assert ours == {"simulator"}


def test_the_site_runs_no_block():
    names = imports_of(lambda module: module.startswith("leafwise.site."))
    ours = {name.split(".")[1] for name in names if name.startswith("leafwise.")}
    assert "report" in ours
    assert ours.isdisjoint({"check", "runner", "worker", "prepare", "execute", "script"})


def test_no_modules_import_each_other():
    graph = {
        module: {name if name in IMPORTS else name.rpartition(".")[0] for name in names}
        for module, names in IMPORTS.items()
    }
    order = list(TopologicalSorter(graph).static_order())  # Raises on a cycle.
    assert order.index("leafwise.blocks") < order.index("leafwise.cli")
