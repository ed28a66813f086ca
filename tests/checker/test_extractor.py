"""A check loads only the finder of pytest-examples, unless that can't stand alone."""

import subprocess
import sys

import pytest
from support import environment, write_files

FINDER = "class CodeExample: ...\ndef find_examples(): return 'found'\n"
LAYOUTS = {
    "renamed": {"__init__.py": "from .finder import *", "finder.py": FINDER},
    "leaning on its package": {
        "__init__.py": "from .find_examples import *",
        "find_examples.py": "from . import config\n" + FINDER,
        "config.py": "",
    },
    "split": {"__init__.py": FINDER, "find_examples.py": "def find_examples(): ..."},
}


def output_of(code, **settings):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=environment(**settings), text=True).split()


def test_a_check_imports_neither_pytest_nor_black():
    modules = output_of("import sys, leafwise.check; print(*sys.modules)")
    assert "leafwise.extractor" in modules
    assert {"pytest", "black"}.isdisjoint(modules)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_another_layout_is_imported_in_the_usual_way(tmp_path, layout):
    write_files(tmp_path / "pytest_examples", LAYOUTS[layout])
    code = "from leafwise.extractor import find_examples; print(find_examples())"
    assert output_of(code, PYTHONPATH=str(tmp_path)) == ["found"]
