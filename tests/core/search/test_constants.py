"""Edits to constants and defaults are tried in the live modules, and only then imported."""

from pathlib import Path

import pytest

from hierdebug_core._protocol.replies import Place
from hierdebug_core._runner.runner import Runner
from hierdebug_core._source.patch import Replacement
from hierdebug_core._source.text import SourceFile
from hierdebug_core._verify.candidate import Draft
from hierdebug_core._verify.constants import constant_edit
from tests.core.repair.support import changed_lines, run

TESTS = """
    from plan import *
    def test_it():
        assert [minutes(1), minutes(2), minutes(5)] == [60, 120, 300]
"""


def values_set_by_edit_of_seven(text):
    source, at = SourceFile(Path("a.py"), text), text.index("7")
    draft = Draft(
        edits={source: [Replacement(at, at + 1, "8")]}, place=Place(source.path, 1), functions=()
    )
    edit = constant_edit(draft)
    return edit and [(each.class_name, each.function, each.name, each.text) for each in edit.values]


def test_what_is_made_of_a_constant_is_made_again():
    text = "A = 7\nB = 1\nC = A * B\nclass K:\n    d = C\n    def f(self, x=d, y=B): ...\n"
    assert values_set_by_edit_of_seven(text) == [
        ("", "", "A", "8"),
        ("", "", "C", "A * B"),
        ("K", "", "d", "C"),
        ("K", "f", "x", "d"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "A = [7]\nA.append(1)\n",
        "A = 7\nA = A + 1\n",
        "A = 7\nB = [A]\nfor each in B:\n    register(each)\n",
        "A = 7\n@cache(A)\ndef f(): ...\n",
        "class K:\n    a = 7\nprint(K.a)\n",
        "@dataclass\nclass K:\n    a: int = 7\n",
    ],
)
def test_a_value_that_the_import_acts_on_has_no_stand_in(text):
    assert values_set_by_edit_of_seven(text) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "fixed"),
    [
        (
            {"plan.py": "def minutes(n, each=61):\n    return n * each\n"},
            "def minutes(n, each=60):",
        ),
        (
            {"plan.py": "def minutes(n, *, by=61):\n    return n * by\n"},
            "def minutes(n, *, by=60):",
        ),
        (
            {"plan.py": "class U:\n    hour = 61\ndef minutes(n):\n    return n * U.hour\n"},
            "hour = 60",
        ),
        (
            {
                "units.py": "HALF = 31\nHOUR = HALF + HALF\n",
                "plan.py": "from units import HOUR\ndef minutes(n):\n    return n * HOUR\n",
            },
            "HALF = 30",
        ),
    ],
)
def test_only_edits_that_pass_cost_an_import(make_project, monkeypatch, files, fixed):
    passed, usual = [], Runner.run_tests

    def run_tests(self, orders, version, rules, **options):
        result = usual(self, orders, version, rules, **options)
        if version.imported:
            passed.append(all(report.passed for report in result.reports))
        return result

    monkeypatch.setattr(Runner, "run_tests", run_tests)
    outcome = run(make_project({**files, "test_plan.py": TESTS}))
    assert (outcome.status, changed_lines(outcome)) == ("fixed", [fixed])
    assert passed and all(passed)
