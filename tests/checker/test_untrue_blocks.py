"""Each way in which a block can mislead fails, at the line that misleads."""

import pytest
from support import CPU_AND_SIM, CPU_ONLY, FRESH, LIKE_TORCH, check, fenced

LONG = "raise ValueError('the first twenty characters and the rest')"
WARN = "import warnings\nwarnings.warn('careful')"
IGNORE = "import warnings\nwarnings.simplefilter('ignore')"
NOISY = "class A:\n    def __del__(self): print(1)"
LATE_PROCESS = (
    "from multiprocessing import Process\n"
    "import time\n"
    "def late(): time.sleep(0.2), print(1)\n"
    "if __name__ == '__main__':"
)

# name: (source, line within the source, part of the message)
UNTRUE = {
    "wrong value": ("print(1)\n#> 2", 2, "differs"),
    "under a false if": ("if False:\n    print(1)\n    #> 1", 3, "not produced"),
    "in an idle except": ("try:\n    pass\nexcept OSError:\n    print(1)\n#> 1", 5, "not produced"),
    "in an empty loop": ("for _ in []:\n    print(1)\n    #> 1", 3, "not produced"),
    "after a bare expression": ("1 + 1\n#> 2", 2, "not produced"),
    "after stdout.write": ("import sys\nsys.stdout.write('a\\n')\n#> b", 3, "differs"),
    "one line too many": ("print(1)\n#> 1\n#> 1", 3, "not produced"),
    "an empty line too many": ("print(1)\n#> 1\n#>", 3, "not produced"),
    "unshown print": ("print(1)\n#> 1\nprint(2)", 3, "not shown"),
    "unshown empty line": ("print('1\\n')\n#> 1", 2, "not shown"),
    "unshown stderr": ("import sys\nprint(1, file=sys.stderr)", 2, "not shown"),
    "unshown raw write": ("import os\nos.write(1, b'1')", 2, "not shown"),
    "unshown child output": ("import os\nos.system('echo 1')", 2, "not shown"),
    "unshown C output": ("import ctypes\nctypes.CDLL(None).printf(b'1')", 2, "not shown"),
    "unshown exit handler": ("import atexit\natexit.register(print, 1)", 2, "not shown"),
    "unshown thread": ("import threading\nthreading.Timer(0.2, print, [1]).start()", 2, "shown"),
    "unshown finaliser": (f"{NOISY}\na = A()", 3, "not shown"),
    "unshown finaliser of a cycle": (f"{NOISY}\na = A()\na.itself = a", 4, "not shown"),
    "unshown finaliser, held elsewhere": (f"{NOISY}\na = A()\nimport os\nos.A = A", 5, "not shown"),
    "unshown weak finaliser": ("import weakref\nweakref.finalize(int, print, 1)", 2, "not shown"),
    "unshown process": (f"{LATE_PROCESS}\n    Process(target=late).start()", 4, "not shown"),
    "unshown warning": (WARN, 2, "not shown"),
    "unshown syntax warning": ("x = 1\ny = x is 1", 2, "not shown"),
    "unshown warning of the tokeniser": ("x = 1\ny = 1if x else 2", 2, "not shown"),
    "syntax warning, filtered too late": (f"{IGNORE}\nx = 1\ny = x is 1", 4, "not shown"),
    "syntax warning, never reached": ("raise OSError\n#> OSError\ny = x is 1", 2, "differs"),
    "another warning": (f"{WARN}\n#> FutureWarning: careful", 3, "differs"),
    "under the next statement": ("print(1)\nx = 2\n#> 1", 1, "not shown"),
    "inside the helper": ("def f():\n    print(1)\n    #> 1\nf()", 3, "not produced"),
    "out of order": ("print('a\\nb')\n#> b\n#> a", 2, "differs"),
    "under the other lane": ("print(1)\n#> [cuda] 1", 1, "not shown"),
    "an unknown lane": ("print(1)\n#> [gpu] 1", 2, "differs"),
    "reindented": ("print(' a')\n#> a", 2, "differs"),
    "error not raised": ("int('1')\n#> ValueError: invalid literal", 2, "not produced"),
    "another error": ("raise KeyError(1)\n#> IndexError: 1", 2, "differs"),
    "unshown error": ("print(1)\n#> 1\n1 / 0", 3, "not shown"),
    "after an error": ("raise OSError\n#> OSError\nprint(1)\n#> 1", 4, "never printed"),
    "half a message": ("raise OSError('a\\nb')\n#> OSError: a", 2, "not shown"),
    "cut too early": (f"{LONG}\n#> ValueError: the first twenty ch ...", 2, "20 characters"),
    "cut, wrong start": (f"{LONG}\n#> ValueError: the first thirty characters ...", 2, "differs"),
    "cut in the middle": (f"{LONG}\n#> ValueError: the first twenty characters ... rest", 2, "dif"),
    "cut of nothing": ("raise OSError('a' * 20)\n#> OSError: aaaaaaaaaaaaaaaaaaaa ...", 2, "cut"),
    "cut of a print": ("print('OSError: ' + 'a' * 30)\n#> OSError: " + "a" * 25 + " ...", 2, "cut"),
    "bare ellipsis": ("print(1)\n#> ...", 2, "differs"),
    "address for a number": ("print(hex(255))\n#> 0x...", 2, "differs"),
    "address hiding text": ("print(object(), 'x')\n#> <object object at 0x...", 2, "differs"),
    "regular expression": ("print('abc')\n#> a.*", 2, "differs"),
    "no output": ("x = 1", 0, "must show output"),
    "only a comment": ("# nothing", 0, "must show output"),
    "output after code": ("print(1)\n#> 1\nx = 1  #> 2", 3, "own line"),
    "output without a space": ("print(1)\n#> 1\n#>2", 3, "space"),
    "output before code": ("#> 1\nprint(1)", 1, "before any statement"),
    "not Python": ("print(1)\n#> 1\nprint(", 3, "valid Python"),
    "a stray return": ("print(1)\n#> 1\nreturn", 3, "valid Python"),
    "sys.exit": ("import sys\nprint(1)\n#> 1\nsys.exit(0)", 4, "exits early"),
    "a shown exit": ("raise SystemExit(0)\n#> SystemExit: 0", 1, "exits early"),
    "os._exit": ("import os\nprint(1)\n#> 1\nos._exit(0)", 4, "exit code 0"),
    "killed": ("import os\nprint(1)\n#> 1\nos.kill(os.getpid(), 9)", 4, "signal 9"),
    "kills its group": ("import os\nprint(1)\n#> 1\nos.killpg(0, 9)", 4, "signal 9"),
    "kills its parent": ("import os, time\nos.kill(os.getppid(), 9)\ntime.sleep(9)", 0, "killed"),
    "crashes": ("import ctypes\nprint(1)\n#> 1\nctypes.string_at(0)", 4, "signal 11"),
    "leans on a preloaded torch": ("print(torch.ones(()).item())\n#> 1.0", 2, "differs"),
}


@pytest.fixture(scope="module", params=[{}, FRESH], ids=["forked", "fresh"])
def outcome(request, tmp_path_factory):
    pages = {f"{name}.md": fenced(case[0] + LIKE_TORCH) for name, case in UNTRUE.items()}
    pages["z, run last.md"] = fenced("print(1)\n#> 1")
    # The user's own settings must not hide a warning.
    env = request.param | {"PYTHONWARNINGS": "ignore"}
    return check(tmp_path_factory.mktemp("untrue"), pages, *CPU_ONLY, env=env)


@pytest.mark.parametrize("name", UNTRUE)
def test_fails_at_the_line_that_misleads(outcome, name):
    _, line, message = UNTRUE[name]
    assert outcome.statuses(f"{name}.md") == ["failed"]
    problem = outcome.problems(f"{name}.md")[0]
    assert problem["line"] == line + 1
    assert message in problem["message"]
    assert f"{name}.md:{line + 1}:" in outcome.stdout


def test_the_other_blocks_still_run(outcome):
    assert outcome.code == 1
    assert outcome.statuses("z, run last.md") == ["passed"]


def test_each_lane_answers_for_its_own_lines(tmp_path):
    ask = "import torch\nprint(torch.cuda.is_available())\n"
    pages = {
        "swapped.md": fenced(ask + "#> [cpu] True\n#> [cuda] False"),
        "unmarked.md": fenced(ask + "#> False"),
        "never.md": fenced(ask + "#> True\n#> [cpu] False", ' {requires="cuda"}'),
    }
    outcome = check(tmp_path, pages, *CPU_AND_SIM)
    assert [p["line"] for p in outcome.problems("swapped.md", "cpu")] == [4]
    assert [p["line"] for p in outcome.problems("swapped.md", "sim")] == [5]
    assert outcome.statuses("unmarked.md", "cpu") == ["passed"]
    assert outcome.statuses("unmarked.md", "sim") == ["failed"]
    assert "never runs on the CPU" in outcome.problems("never.md")[0]["message"]
