"""Small faulty projects for the tests of the command line and the editors."""

import shutil
import time
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).parents[3]

CALC = """\
def add_up(numbers):
    total = 0
    for number in numbers:
        label = "é😀"; total = total - number
    return total
"""
FIXED_CALC = CALC.replace("total - number", "total + number")
TEST_CALC = """\
from calc import add_up


def test_nothing():
    assert add_up([]) == 0


def test_three():
    assert add_up([1, 20, 300]) == 321
"""
ONE_BUG = {"calc.py": CALC, "test_calc.py": TEST_CALC}
UNFIXABLE = {
    "calc.py": CALC,
    "test_calc.py": TEST_CALC.replace("add_up([1, 20, 300]) == 321", "add_up([1, 2]) == 3 == 4"),
}

_HELD_TEST = """
    import os, pathlib, time
    from calc import add_up

    HERE = pathlib.Path({!r})

    def test_three():
        total = add_up([1, 20, 300])
        for _ in range(1200):
            if not (HERE / "hold").exists():
                break
            (HERE / "waiting").write_text(str(os.getpid()))
            time.sleep(0.1)
        assert total == 321
"""


def held_project(make_project):
    """Its test leaves its process id in `../signals/waiting`, and goes on once `hold` is gone.

    Both are beside the project, since the test runs in a copy of that.
    """
    signals = make_project({"hold": ""}, "signals")
    return make_project({"calc.py": CALC, "test_calc.py": _HELD_TEST.format(str(signals))})


def held_process(root):
    """The process in which that test waits, or None until there is one."""
    marker = root / "../signals/waiting"
    pid = marker.read_text() if marker.exists() else ""
    return psutil.Process(int(pid)) if pid else None


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def copy_of_example(tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__")
    return shutil.copytree(CHECKOUT / "examples/bookshop", tmp_path / "bookshop", ignore=ignored)
