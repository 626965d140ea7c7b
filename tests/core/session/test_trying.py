"""`Session.try_patch` ends as one of a few results, each with the real values."""

from dataclasses import replace
from pathlib import Path

import pytest

from hierdebug_core import HierdebugError
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._source.text import SourceFile
from hierdebug_core._verify.candidate import edited_bodies
from tests.core.repair.support import request_for, snapshot

UNITS = "RATE = 10\n\ndef cents(euros):\n    return euros * RATE\n"
BILL = "from units import cents\n\ndef total(euros, off):\n    return cents(euros) + off\n"
TESTS = """
    from bill import total

    def test_nothing():
        assert total(0, 0) == 0

    def test_price():
        assert total(2, 0) == 200

    def test_discount():
        assert total(3, 7) == 293
"""
FILES = {"units.py": UNITS, "bill.py": BILL, "test_bill.py": TESTS}


def edited(**edits):
    return {Path(f"{name}.py"): FILES[f"{name}.py"].replace(*edit) for name, edit in edits.items()}


def test_each_kind_of_result_in_a_function_body(make_project, session):
    root = make_project(FILES)
    before, request = snapshot(root), request_for(root)

    def trial(**edits):
        return session.try_patch(request, edited(**edits))

    passes = trial(units=("* RATE", "* 100"), bill=("+ off", "- off"))
    assert (passes.result, len(passes.now_passing), passes.failing) == ("passes", 2, ())
    partly = trial(units=("* RATE", "* 100"))
    assert (partly.result, partly.now_passing) == ("partly_fixes", ("test_bill.py::test_price",))
    assert [(each.actual, each.expected) for each in partly.failing] == [("307", "293")]
    fails = trial(bill=("+ off", "- off"))
    assert (fails.result, [each.actual for each in fails.failing]) == ("still_fails", ["20", "23"])
    breaks = trial(bill=("+ off", "+ 180"))
    assert (breaks.result, breaks.failing[0].id) == ("breaks", "test_bill.py::test_nothing")
    stopped = trial(bill=("cents(euros)", "open('units.py', 'w').close()"))
    assert (stopped.result, Path(stopped.stopped[0].subject)) == ("stopped", root / "units.py")
    invalid = trial(bill=("return", "nonlocal x; return"))
    assert (invalid.result, "nonlocal 'x' found (line 4)" in invalid.message) == ("invalid", True)
    assert snapshot(root) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "new, result, words",
    [
        ("RATE = 100", "partly_fixes", "307"),
        ("RATE = (100", "invalid", "'(' was never closed (line 1)"),
        ("RATE = HUNDRED", "invalid", "NameError"),
        ("RATE = 100; open('bill.py', 'w')", "stopped", "bill.py"),
    ],
)
def test_an_edit_that_acts_on_import(make_project, session, new, result, words):
    root = make_project(FILES)
    trial = session.try_patch(request_for(root), edited(units=("RATE = 10", new)))
    assert (trial.result, words in trial.message) == (result, True), trial
    assert (root / "bill.py").read_text() == BILL


@pytest.mark.slow
def test_an_outcomes_patch_can_be_tried_until_its_file_changes(make_project, session):
    root = make_project({**FILES, "units.py": UNITS.replace("10", "100")})
    request = request_for(root)
    patch = session.debug(request).patch
    assert session.try_patch(request, patch).result == "passes"
    with pytest.raises(HierdebugError, match=r"bill\.py has changed since"):
        session.try_patch(replace(request, buffers={Path("bill.py"): f"# Typed.\n{BILL}"}), patch)


@pytest.mark.slow
@pytest.mark.parametrize(
    "patch, options, slug",
    [
        ({Path("test_bill.py"): ""}, {}, "bad-usage"),
        ({Path("pytest.ini"): ""}, {}, "bad-usage"),
        ({Path("bill.py"): BILL}, {}, "bad-usage"),
        ({Path("absent.py"): BILL}, {}, "unreadable-file"),
        (edited(bill=("+", "-")), {"tests": ["test_bill.py::test_nothing"]}, "no-tests"),
    ],
)
def test_what_cannot_be_tried_says_why(make_project, session, patch, options, slug):
    with pytest.raises(HierdebugError) as caught:
        session.try_patch(request_for(make_project(FILES), **options), patch)
    assert caught.value.slug == slug


@pytest.mark.parametrize(
    "old, new, names",
    [
        ("return a", "return -a", ["f"]),
        ("    # Why.\n", "    a += 1\n    # Why.\n", ["f"]),
        ("return a\n", "return a\n    a = 2\n", ["f"]),
        ("return", "yield", ["f", "C.g"]),
        ("a=1", "a=2", []),
        ("@cache", "@other", []),
        ("return a\n", "return a\nb = 2\n", []),
        ("return a\n", "return a\ndef h():\n    pass\n", []),
        ("X = 1", "X = 2", []),
    ],
)
def test_only_an_edit_within_bodies_is_swapped_into_live_functions(old, new, names):
    text = "@cache\ndef f(a=1):\n    # Why.\n    return a\n\nclass C:\n    X = 1\n"
    source = SourceFile(Path("a.py"), f"{text}    def g(self): return 0\n")
    patch = Patch((FileChange(source, source.with_text(source.text.replace(old, new))),))
    assert [function.qualname for function in edited_bodies(patch)] == names
