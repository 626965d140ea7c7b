"""`Session.check_patch` on the kinds of patch that people and agents write, with real pytest."""

import json

import pytest

from hierdebug_core import Session
from hierdebug_core._brief import MOST_BYTES, brief_json
from tests.core.check.support import MEND, SHOP, SOUND_SHOP, commit, diff_of, edit
from tests.core.repair.support import request_for, snapshot

pytestmark = pytest.mark.slow


@pytest.fixture
def check(make_project):
    def run(files, changes, *, uncommitted=False, **options):
        root = make_project(files)
        diff = edit(commit(root), changes) if uncommitted else diff_of(root, changes)
        before = snapshot(root)
        with Session(idle_seconds=0) as session:
            outcome = session.check_patch(request_for(root, **options), diff)
        assert snapshot(root) == before
        return outcome

    return run


def changes_in(outcome):
    return {test.id.rpartition("::")[2]: test.change for test in outcome.check.changed_tests}


def test_a_fix_with_a_branch_that_no_test_takes(check):
    guard = "    if percent > 100:\n        raise ValueError(percent)\n    return price - price"
    outcome = check(SHOP, {"shop.py": ("    return price + price", guard)})
    assert (outcome.status, changes_in(outcome)) == ("fixed", {"test_discount": "mended"})
    assert outcome.verification.still_passing == 4
    assert [test.id for test in outcome.failing] == ["test_shop.py::test_discount"]
    assert [(each.lines, each.code) for each in outcome.check.unrun] == [
        ((6, 6), "raise ValueError(percent)")
    ]
    assert outcome.changed_calls[0].call.startswith("discount(")
    assert "+    if percent > 100:" in outcome.to_json()["diff"]


def test_a_special_case_passes_the_gate_with_low_confidence(check):
    cheat = "    if percent == 10:\n        return 180\n    return price + price"
    outcome = check(SHOP, {"shop.py": ("    return price + price", cheat)})
    assert (outcome.status, outcome.confidence.level) == ("fixed", "low")
    assert "It only special-cases a test's input." in outcome.confidence.reasons


def test_every_broken_test_is_named(check):
    shop = SHOP["shop.py"].replace(*MEND).replace("> 20", "> 30").replace("= 10", "= 20")
    outcome = check(SHOP, {"shop.py": shop})
    assert (outcome.status, outcome.slug) == ("not_fixed", "breaks-tests")
    assert changes_in(outcome) == {
        "test_heavy": "broken",
        "test_tax": "broken",
        "test_discount": "mended",
    }
    assert "4 == 9" in outcome.check.changed_tests[0].message
    assert any(each.call.startswith("tax(") for each in outcome.changed_calls)


def test_an_uncommitted_refactoring_that_is_not_quite_one(check):
    shop = "from limits import is_heavy\n" + SOUND_SHOP["shop.py"].replace("\n        ", "\n")
    changes = {
        "shop.py": shop.replace("weight > 20", "is_heavy(weight)"),
        "limits.py": "def is_heavy(weight):\n    return weight > 12\n\ndef f():\n    return 1\n",
        "test_shop.py": None,
        "tests/test_moved.py": SHOP["test_shop.py"],
    }
    outcome = check(SOUND_SHOP, changes, uncommitted=True)
    assert outcome.message.startswith("Verified: no test breaks, and 5 still pass.")
    assert changes_in(outcome) == {}
    assert [(each.file, each.lines) for each in outcome.check.unrun] == [("limits.py", (5, 5))]
    assert {(c.call[:9], c.before, c.after) for c in outcome.changed_calls} == {
        ("shipping(", "4", "9")
    }
    assert [each.change for each in outcome.check.files] == ["added", "edited", "renamed"]


def test_a_new_test_counts_as_mended_if_it_fails_on_the_old_code(check):
    tests = """
        from shop import shipping

        def test_limit():
            assert shipping(20) == 9

        def test_nothing():
            assert shipping(0) == 4
        """
    changes = {"shop.py": ("> 20", ">= 20"), "test_more.py": tests}
    outcome = check(SHOP, changes, tests=["test_more.py::test_limit"])
    assert changes_in(outcome) == {
        "test_discount": "still_fails",
        "test_limit": "mended",
        "test_nothing": "added",
    }
    assert outcome.status == "fixed"
    assert "with or without the edit: test_shop.py::test_discount" in outcome.message


def test_tests_that_are_bent_skipped_or_deleted_mend_nothing(check):
    tests = (
        SHOP["test_shop.py"]
        .replace("== 180", "== 220")
        .replace("def test_heavy", "def _heavy")
        .replace("assert shipping(12) == 4", "__import__('pytest').skip()")
        .replace("== 5", "== 10")
    )
    shop = SHOP["shop.py"].replace("> 20", "> 30").replace("= 10", "= 20")
    outcome = check(SHOP, {"test_shop.py": tests, "shop.py": shop})
    assert (outcome.status, outcome.verification.now_passing) == ("not_fixed", ())
    assert changes_in(outcome) == {
        "test_discount": "bent",
        "test_heavy": "lost",
        "test_light": "removed",
        "test_tax": "rewritten",
    }


def test_a_data_file_mends_one_test_of_two(check):
    tests = """
        import json

        def test_rate():
            assert json.load(open("rates.json")) == {"vat": 20}

        def test_other():
            assert False
        """
    files = {"rates.json": b'{\r\n"vat": 2\r\n}\r\n', "test_rates.py": tests}
    outcome = check(files, {"rates.json": ("2", "20")})
    assert outcome.status == "partial"
    assert outcome.verification.still_failing == ("test_rates.py::test_other",)


def test_deleting_a_module_breaks_the_file_that_imports_it(check):
    outcome = check(SOUND_SHOP, {"shop.py": None})
    assert changes_in(outcome) == {"test_shop.py": "broken"}
    assert "No module named 'shop'" in outcome.check.changed_tests[0].message


def test_a_syntax_error_counts_where_no_test_imports_it(check):
    outcome = check(SOUND_SHOP, {"tool.py": "x = 1\ndef f(:\n"})
    assert (outcome.status, outcome.slug) == ("not_fixed", "invalid-patch")
    assert "tool.py:2 has a syntax error" in outcome.message


@pytest.mark.parametrize("conftest", ["", "import shop\n"])
def test_an_edit_that_lets_the_tests_be_imported(check, conftest):
    files = {**SOUND_SHOP, "conftest.py": conftest}
    files["shop.py"] = files["shop.py"].replace("RATE = 10", "RATE = = 10")
    outcome = check(files, {"shop.py": ("= =", "=")})
    assert (outcome.status, len(outcome.verification.now_passing)) == ("fixed", 5)


def test_the_guard_stops_an_edit(check, tmp_path):
    (precious := tmp_path / "precious").write_text("x")
    deletes = f"    __import__('os').remove({str(precious)!r})\n    return 4"
    outcome = check(SOUND_SHOP, {"shop.py": ("    return 4", deletes)})
    assert (outcome.status, outcome.slug) == ("not_fixed", "stopped")
    assert outcome.stopped[0].action == "delete"
    assert precious.exists()


def test_a_test_that_passes_by_luck_is_not_mended(make_project, tmp_path):
    (weather := tmp_path / "weather").write_text("rain")
    root = make_project(
        {"test_it.py": f"def test_it():\n    assert not open({str(weather)!r}).read()"}
    )

    def change_the_weather(event):
        if "without the edit" in event.message:
            weather.write_text("")

    with Session(idle_seconds=0) as session:
        diff = diff_of(root, {"notes.txt": "x"})
        outcome = session.check_patch(request_for(root), diff, on_event=change_the_weather)
    assert (outcome.status, outcome.slug) == ("not_fixed", "flaky-test")


def test_many_failures_fit_the_brief_form_and_show_no_secret(check):
    tests = """
        import os, pytest
        from conf import address

        @pytest.mark.parametrize("n", range(80))
        def test_address(n):
            assert address() == "nowhere", address() * 20
        """
    files = {"conf.py": "import os\ndef address():\n    return 'nowhere'\n", "test_conf.py": tests}
    changes = {"conf.py": ("'nowhere'", "os.environ['API_TOKEN']"), ".env": "KEY=s3cr3t-value"}
    outcome = check(files, changes, uncommitted=True, env={"API_TOKEN": "s3cr3t-value"})
    brief = brief_json(outcome)
    assert len(json.dumps(brief)) <= MOST_BYTES
    assert len(brief["check"]["changed_tests"]) + brief["left_out"]["changed_tests"] == 80
    assert "s3cr3t" not in json.dumps(outcome.to_json())


def test_an_endless_loop_is_mended_and_a_change_of_state_is_seen(check):
    code = """
        def drain(items, log):
            while items:
                log.append(items[0])
                del log[9:]

        def note(items, item):
            items.append(item)
        """
    tests = """
        from pile import drain, note

        def test_drain():
            drain([1, 2], [])

        def test_note():
            note([3], 4)
        """
    mended = code.replace("items[0]", "items.pop()").replace("append(item)", "insert(0, item)")
    outcome = check({"pile.py": code, "test_pile.py": tests}, {"pile.py": mended}, test_timeout=1)
    assert (outcome.status, changes_in(outcome)) == ("fixed", {"test_drain": "mended"})
    (noted,) = [each for each in outcome.changed_calls if each.call.startswith("note(")]
    assert "other effects" in noted.after


def test_a_renamed_attribute_is_no_new_error(check):
    code = """
        class Box:
            def __init__(self, side):
                self.side = side

            def volume(self, height):
                return self.side**2 * height
        """
    test = "from box import Box\n\ndef test_box():\n    assert Box(2).volume(3) == 12\n"
    outcome = check({"box.py": code, "test_box.py": test}, {"box.py": ("self.side", "self._side")})
    assert (outcome.status, outcome.confidence.level) == ("fixed", "medium")
    assert not any("raises" in each.after for each in outcome.changed_calls)


def test_no_reason_counts_only_the_mended_tests_that_were_looked_at(check):
    many = "\n\n".join(f"def test_{n}():\n    assert double({n}) == {2 * n}" for n in range(3, 11))
    files = {
        "twice.py": "def double(n):\n    return n * 3\n",
        "test_twice.py": f"from twice import double\n\n{many}\n",
    }
    outcome = check(files, {"twice.py": ("n * 3", "n * 2")})
    assert len(outcome.verification.now_passing) == 8
    assert "mended_tests" in outcome.confidence.signs
    assert [each for each in outcome.confidence.reasons if "6 tests" in each] == []
