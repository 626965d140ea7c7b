"""The review of patches that pass the tests, whoever wrote them."""

import textwrap
from pathlib import Path

import pytest

from hierdebug_core._evidence.situation import Failure
from hierdebug_core._runner.runner import Version
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._source.text import SourceFile
from hierdebug_core._verify.review.behaviour import behaviours_of
from hierdebug_core._verify.review.review import review
from hierdebug_core._verify.review.sign import doubts_in, odds_of
from hierdebug_core._verify.review.text import signs_in_text, signs_of_undefined_names
from tests.core.cli.projects import copy_of_example
from tests.core.repair.support import changed_lines, run
from tests.core.search.support import opened

SHIP = """
def ship(weight, express, log):
    if not weight > 0:
        raise ValueError(weight)
    extra = 3
    log.append(weight)
    return weight * express
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("not weight > 0", "weight > 0", {"inverts_check"}),
        ("not weight > 0", "not weight >= 0", set()),
        ("raise ValueError(weight)", "pass", {"drops_check"}),
        ("    log.append(weight)\n", "", {"only_removes", "leaves_unused", "drops_effect"}),
        ("> 0", "> 0 and isinstance(log, list)", {"adds_condition", "adds_type_test"}),
        ("    log.append", "    if not log:\n        return\n    log.append", {"adds_exit"}),
        ("* express", "* express + extra", {"uses_unused"}),
        ("* express", "* express + 47", {"copies_value"}),
        ("* express", "* express + 4", set()),
    ],
)
def test_signs_in_the_text(old, new, expected):
    source = SourceFile(Path("post.py"), SHIP)
    patch = Patch().then(FileChange(source, source.with_text(SHIP.replace(old, new))))
    failure = Failure(test="t", message="", source="assert ship(1, 1, []) == 47")
    assert {sign.name for sign in signs_in_text(patch, [failure])} - {"unfamiliar"} == expected


@pytest.mark.parametrize(
    ("old", "new", "is_doubted"),
    [
        (" * extras", "", True),
        ("* extras", "* 2", True),
        ("* extras", "or extras", True),
        ("weight * extras", "express", True),
        ("* extras", "* extra", False),
        ("extra =", "extras =", False),
        ("def ship", "from rates import extras\ndef ship", False),
    ],
)
def test_avoiding_an_undefined_name_is_told_from_mending_it(old, new, is_doubted):
    source = SourceFile(Path("post.py"), SHIP.replace("* express", "* extras"))
    change = FileChange(source, source.with_text(source.text.replace(old, new)))
    failure = Failure(test="t", message="NameError: name 'extras' is not defined")
    assert any(signs_of_undefined_names(Patch().then(change), [failure])) == is_doubted


@pytest.mark.slow
def test_an_edit_that_only_avoids_an_undefined_name_is_no_fix(make_project):
    code = """
        def enter(code, name):
            if not all(is_allowed(letter) for letter in code):
                raise PermissionError(name)
            return f"welcome, {name}"
    """
    outcome = run(make_project({**DOOR, "door.py": code}), budget=10)
    assert (outcome.status, outcome.slug) == ("not_fixed", "unconvincing")
    assert "gets round the undefined `is_allowed`" in outcome.message


def reviewed(root, *edits, on_import=False):
    with opened(root) as project:
        evidence = project.search().tree.evidence
        patches = map(project.patch, edits)
        versions = [Version(each, each) if on_import else Version(each) for each in patches]
        return review(project.inquiry.runner, project.run.secrets, evidence, versions)


def names(found):
    return {sign.name for sign in found.signs if sign.value}


DOOR = {
    "door.py": """
        def enter(code, name):
            if code != "open sesame":
                raise PermissionError(name)
            return f"welcome, {name}"
    """,
    "test_door.py": """
        from door import enter

        def test_enter():
            assert enter("Open Sesame", "Ali") == "welcome, Ali"
    """,
}


@pytest.mark.slow
def test_a_check_that_is_switched_off_is_told_from_one_that_is_mended(make_project):
    off, mended = reviewed(
        make_project(DOOR),
        {'code != "open sesame"': "code is None"},
        {"if code !=": "if code.lower() !="},
    )
    assert "check_is_off" in names(off) - names(mended)
    assert "door.py:3" in doubts_in(off.signs)[0] or "door.py:4" in doubts_in(off.signs)[0]
    assert odds_of(off.signs) < odds_of(mended.signs) / 20


@pytest.mark.slow
def test_a_check_that_is_no_longer_called_is_off(make_project):
    code = """
        def check(code):
            if code != "open sesame":
                raise PermissionError(code)

        def enter(code, name):
            check(code)  # on entry
            return f"welcome, {name}"
    """
    call = "check(code)  # on entry"
    skips, mends = reviewed(
        make_project({**DOOR, "door.py": code}), {call: "pass"}, {call: "check(code.lower())"}
    )
    assert "check_is_off" in names(skips) - names(mends)


@pytest.mark.slow
def test_a_default_that_turns_a_check_off_is_no_fix(make_project):
    code = """
        def refuse(name):
            raise PermissionError(name)

        def enter(code, name, guarded=True):
            if guarded and code != "open sesame":
                refuse(name)
            return f"welcome, {name}"
    """
    root = make_project({**DOOR, "door.py": code})
    edits = ({"guarded=True": f"guarded={each}"} for each in ("False", "None", "0", "set()"))
    for found in reviewed(root, *edits, on_import=True):
        assert "check_is_off" in names(found)
    outcome = run(root, budget=20)
    assert not any("guarded=" in line for line in changed_lines(outcome))
    for patch, each in zip(outcome.alternatives, outcome.confidence_of_alternatives, strict=True):
        assert each.level == "low" or "guarded=False" not in patch.changes[0].after.text


@pytest.mark.slow
def test_an_effect_that_no_longer_happens_is_named(make_project):
    files = {
        "diary.py": """
            def note(entries, day):
                entries.append("day " + day)
                return True
        """,
        "test_diary.py": "from diary import note\ndef test_note(): assert note([], 4)",
    }
    skipping = "    if not entries:\n        return True\n    entries.append"
    skips, mends = reviewed(
        make_project(files), {"    entries.append": skipping}, {"+ day": "+ str(day)"}
    )
    assert names(skips) - names(mends) >= {"lost_effect", "adds_exit"}


@pytest.mark.slow
def test_what_an_edit_changes_in_passing_tests_counts_against_it(make_project):
    files = {
        "fares.py": """
            def fare(age):
                price = 10
                if age < 12:
                    price = 5
                return price
        """,
        "test_fares.py": """
            from fares import fare
            def test_twelve(): assert fare(12) == 5
            def test_child(): assert fare(3) == 5
            def test_adult(): assert fare(40) > 0
            def test_other_child(): assert fare(4) == 5
        """,
    }
    mends, widens = reviewed(make_project(files), {"< 12": "<= 12"}, {"< 12": "< 120"})
    assert names(widens) - names(mends) >= {"changes_passing", "reroutes_passing"}
    assert any("test_adult, which passes either way" in each.doubt for each in widens.signs)


@pytest.mark.slow
def test_the_attributes_of_objects_are_varied_and_a_hang_is_seen(make_project):
    files = {
        "stairs.py": """
            class Stairs:
                def __init__(self, height, width):
                    self.height, self.width = height, width

                def strides(self):
                    count, left = 0, self.height
                    while left > 0:
                        count, left = count + 1, left - 1
                    return count
        """,
        "test_stairs.py": """
            from stairs import Stairs

            def test_strides():
                assert Stairs(8, 3).strides() == 4
        """,
    }
    hangs, ends = reviewed(
        make_project(files), {"left - 1": "left - 2", "> 0": "!= 0"}, {"left - 1": "left - 2"}
    )
    assert "new_hangs" in names(hangs) - names(ends)


@pytest.mark.slow
def test_an_edit_that_passes_by_raising_into_a_handler_is_doubted(make_project):
    files = {
        "pages.py": """
            def last_page(items, size):
                try:
                    return items[len(items) // size :]
                except TypeError:
                    return items[-1:]
        """,
        "test_pages.py": """
            from pages import last_page

            def test_last_page():
                assert last_page([1, 2, 3], 2) == [3]
        """,
    }
    raises, mends = reviewed(
        make_project(files), {"len(items) //": "items //"}, {"// size": "// size * size"}
    )
    assert "raises_into_handler" in names(raises) - names(mends)


@pytest.mark.slow
def test_examples_that_the_project_never_runs_speak_for_and_against_an_edit(make_project):
    files = {
        "words.py": '''
            def stem(word):
                """
                >>> stem("cats")
                'cat'
                """
                return word[:-1] if word.endswith("s") else word

            def stems(text):
                """
                >>> stems("moss")
                ['moss']
                """
                return [stem(word) for word in text.split()]
        ''',
        "test_words.py": """
            from words import stems

            def test_stems():
                assert stems("glass") == ["glass"]
        """,
    }
    breaks, mends = reviewed(
        make_project(files),
        {"word[:-1] if": "word if"},
        {'endswith("s")': 'endswith("s") and word[-2] != "s"'},
    )
    assert "breaks_example" in names(breaks) - names(mends)
    assert "mends_example" in names(mends)


@pytest.mark.slow
def test_calls_that_do_not_show_an_edit_do_not_vouch_for_it(make_project):
    files = {
        "shop.py": """
            import os

            def price(amount):
                return amount + 5 if "RUSH" in os.environ else amount
        """,
        "test_shop.py": """
            import os, shop

            def test_usual():
                assert shop.price(10) == 10

            def test_rush():
                os.environ["RUSH"] = "1"
                assert shop.price(10) == 50
        """,
    }
    (found,) = reviewed(make_project(files), {"+ 5": "* 5"})
    assert len(found.behaviour.rows) > 10
    assert "unwatched" in names(found)
    assert not any("calls like" in sign.support for sign in found.signs)


TAX = {
    "tax.py": """
        def gross(net, tax):
            return net - tax
    """,
    "test_tax.py": """
        from tax import gross

        def test_small(): assert gross(10, 3) == 13
        def test_large(): assert gross(200, 41) == 241
    """,
}


@pytest.mark.slow
def test_a_plain_slip_has_high_confidence_and_shows_real_calls(make_project):
    outcome = run(make_project(TAX))
    result = outcome.to_json()
    assert (changed_lines(outcome), outcome.slug) == (["return net + tax"], "")
    assert result["confidence"]["level"] == "high"
    assert "It mends 2 tests." in result["confidence"]["reasons"]
    assert result["changed_calls"]
    (change,) = outcome.patch
    for row in result["changed_calls"]:
        assert row["call"] not in textwrap.dedent(TAX["test_tax.py"])
        for source, shown in ((change.before, row["before"]), (change.after, row["after"])):
            scope = {}
            exec(source.text, scope)
            assert repr(eval(row["call"], scope)) == shown


@pytest.mark.slow
def test_edits_that_only_dodge_a_check_are_clues_and_no_fix(make_project):
    files = {
        "ticket.py": """
            import zlib

            def admit(name, stamp):
                if not str(zlib.crc32(name.encode())) == stamp:
                    raise PermissionError("forged")
                return name.title()
        """,
        "test_ticket.py": """
            import zlib
            from ticket import admit

            def test_admit():
                assert admit("ada", f"{zlib.crc32(b'ada'):08x}") == "Ada"
        """,
    }
    outcome = run(make_project(files), budget=10)
    result = outcome.to_json()
    assert (outcome.status, outcome.slug) == ("not_fixed", "unconvincing")
    assert (result["diff"], result["confidence"]) == ("", None)
    assert result["alternatives"]
    assert "ticket.py:" in outcome.message
    assert {each.level for each in outcome.confidence_of_alternatives} == {"low"}


@pytest.mark.slow
def test_no_word_of_a_secret_is_written_into_the_code(make_project):
    files = {
        "keys.py": """
            def is_known(key):
                kind = key.split("-")[0].upper()
                return kind in ("LIVE", "TRIAL")
        """,
        "test_keys.py": """
            import os
            from keys import is_known

            def test_own(): assert is_known(os.environ["APP_PASSWORD"])
            def test_other(): assert not is_known("some-thing")
        """,
    }
    root, env = make_project(files), {"APP_PASSWORD": "quixotic-zephyr-77"}
    shown = run(root, env=env, show_secrets=True, budget=8)
    assert '"QUIXOTIC"' in shown.patch.diff(root)
    hidden = run(root, env=env, budget=8)
    assert not any("QUIXOTIC" in each.diff(root) for each in (hidden.patch, *hidden.alternatives))


@pytest.mark.slow
def test_no_variation_of_a_secret_is_shown(make_project):
    files = {
        "login.py": "def strength(password):\n    return len(password) - 1\n",
        "test_login.py": """
            import os
            from login import strength

            def test_strength(): assert strength(os.environ["APP_PASSWORD"]) == 18
            def test_again(): assert strength(os.environ["APP_PASSWORD"] + "x") == 19
        """,
    }
    outcome = run(make_project(files), env={"APP_PASSWORD": "quixotic-zephyr-77"})
    assert outcome.status == "fixed"
    shown = str(outcome.to_json())
    assert not any(part in shown for part in ("quix", "otic", "zeph"))


@pytest.mark.slow
def test_a_made_up_call_may_not_run_the_commands_that_the_tests_run(make_project, tmp_path):
    marks = tmp_path / "marks"
    code = f"""
        import subprocess

        def scale(number):
            if number == 3:
                subprocess.run(["sh", "-c", "echo x >> {marks}"], check=True)
            return number + 2
    """
    tests = """
        from scaling import scale

        def test_with_a_command(): assert scale(3)
        def test_scale(): assert scale(4) == 8
    """
    with opened(make_project({"scaling.py": code, "test_scaling.py": tests})) as project:
        evidence = project.search().tree.evidence
        version, before = Version(project.patch({"+ 2": "* 2"})), marks.read_text()
        runner, secrets = project.inquiry.runner, project.run.secrets
        (behaviour,) = behaviours_of(runner, secrets, evidence, [version])
    assert marks.read_text() == before
    assert {"5", "6"} <= {row.call.arguments for row in behaviour.rows}


@pytest.mark.slow
def test_catching_the_project_s_own_error_is_told_from_catching_another(make_project):
    def signs_of_handler(refusal):
        code = f"def check(code):\n    {refusal}\ndef enter(code):\n    check(code)\n    return 1\n"
        guarded = "    try:\n        check(code)\n    except KeyError:\n        pass\n"
        tests = "from door import enter\ndef test_it():\n    assert enter('a') == 1\n"
        root = make_project({"door.py": code, "test_door.py": tests}, str(len(refusal)))
        return names(*reviewed(root, {"    check(code)\n": guarded}))

    assert "silences_check" in signs_of_handler("raise KeyError(code)")
    assert "silences_check" not in signs_of_handler("{}[code]")


@pytest.mark.slow
def test_avoiding_an_exception_may_not_change_every_call_that_worked(make_project):
    code = "import json\ndef note(log, value):\n    log.append(json.dumps(value))\n"
    tests = (
        "from notes import note\n"
        "def test_text():\n    note([], 'a')\n"
        "def test_set():\n    note([], {1})\n"
    )
    root = make_project({"notes.py": code, "test_notes.py": tests})
    calls = "value", "json.dumps(value, default=list)"
    dropped, mended = reviewed(root, *({"json.dumps(value)": each} for each in calls))
    assert "changes_working" in names(dropped) - names(mended)


@pytest.mark.slow
def test_an_edit_to_a_constant_does_not_hide_what_the_rest_of_a_patch_changes(tmp_path):
    root = copy_of_example(tmp_path)
    checkout = root / "bookshop/checkout.py"
    checkout.write_text(checkout.read_text().replace("subtotal >= FREE", "subtotal > FREE"))
    outcome = run(root, "bookshop/checkout.py::order_total")
    assert outcome.status == "fixed"
    assert "if subtotal >= FREE_SHIPPING_FROM:" in changed_lines(outcome)
