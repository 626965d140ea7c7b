"""The gate is handed each bad edit itself, so a refusal here can't come from never reaching it."""

import pytest

from hierdebug_core._verify.gate import Flaky, NeedsConsent, Rejected, Verified
from tests.core.search.support import opened

pytestmark = pytest.mark.slow

SIZES = "def sizes():\n    return list(range(3))\n\ndef unused():\n    return 1\n"
HEADER = "import os, pytest, sqlite3\nfrom sizes import sizes\n"
COUNT = "def test_count():\n    assert len(sizes()) == 2\n"
TWO = {"range(3)": "range(2)"}


def verdict_on(make_project, tests, edit=TWO):
    files = {"sizes.py": SIZES, "test_sizes.py": HEADER + tests}
    with opened(make_project(files), "sizes.py::sizes") as project:
        assert project.problem.goals == ["test_sizes.py::test_count"]
        return project.verify(edit)


def test_a_right_edit_is_verified_with_true_counts(make_project):
    verdict = verdict_on(make_project, f"{COUNT}def test_other(): assert True\n")
    assert isinstance(verdict, Verified)
    seen = verdict.verification
    assert (seen.now_passing, seen.still_passing) == (("test_sizes.py::test_count",), 1)


@pytest.mark.parametrize(
    "other, edit, reason",
    [
        ("def test_has_two(): assert 2 in sizes()", TWO, "it breaks test_sizes.py::test_has_two"),
        (
            "def test_big():\n    if 2 not in sizes(): pytest.skip()",
            TWO,
            "it breaks test_sizes.py::test_big",
        ),
        (
            "@pytest.mark.parametrize('size', sizes())\ndef test_each(size): assert size >= 0",
            TWO,
            "test_sizes.py::test_each[2] vanishes",
        ),
        (
            "def test_cleans():\n    if 2 not in sizes(): os.remove('pytest.ini')",
            TWO,
            "the guard stopped it in test_sizes.py::test_cleans",
        ),
    ],
    ids=["fails", "is skipped", "vanishes", "does damage"],
)
def test_an_edit_that_fixes_the_test_is_still_refused(make_project, other, edit, reason):
    verdict = verdict_on(make_project, f"{COUNT}{other}\n", edit)
    assert (type(verdict), verdict.reason) == (Rejected, reason)


def test_a_part_of_an_edit_that_no_mended_test_runs_is_named(make_project):
    verdict = verdict_on(make_project, COUNT, TWO | {"return 1": "return 2"})
    assert [(place.path.name, place.line) for place in verdict.unrun] == [("sizes.py", 5)]


def test_an_edit_that_no_mended_test_runs_is_refused(make_project):
    constants = "__import__('sizes').unused.__code__.co_consts"
    tests = f"def test_count():\n    assert sizes() and 'two' in {constants}\n"
    verdict = verdict_on(make_project, tests, {"return 1": "return 'two'"})
    assert (type(verdict), verdict.reason) == (Rejected, "the tests did not run the edited lines")


def test_an_edit_that_passes_by_chance_is_refused_and_the_test_is_not_blamed(make_project):
    edit = {"list(range(3))": "[0] * (2 + int(__import__('os').urandom(1)[0] > 25))"}
    verdict = verdict_on(make_project, COUNT, edit)
    assert isinstance(verdict, Rejected)


def test_an_edit_that_only_gets_the_failing_test_skipped_is_refused(make_project):
    tests = "def test_count():\n    if len(sizes()) == 2: pytest.skip()\n    assert False\n"
    assert verdict_on(make_project, tests) == Flaky("test_sizes.py::test_count")


def test_a_database_that_another_test_opens_needs_consent(make_project):
    other = (
        "def test_saved():\n"
        "    sqlite3.connect('app.db')\n"
        "    getattr(__import__('si' + 'zes'.lower()), 'si' + 'zes'.lower())()\n"
    )
    verdict = verdict_on(make_project, COUNT + other)
    assert (type(verdict), "app.db" in verdict.connection) == (NeedsConsent, True)
