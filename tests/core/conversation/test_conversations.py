"""One conversation about the whole bug. pytest is real; the model's answers are scripted."""

import subprocess
import sys

import pytest

from hierdebug_core import HierdebugError, debug
from hierdebug_core._search.choice import Chooser
from hierdebug_core._search.search import Search
from hierdebug_core._session import run as run_module
from hierdebug_core._session.consulting import consultation
from hierdebug_core._verify.gate import Gate, Rejected
from tests.core.assist.scripted import ScriptedModel
from tests.core.conversation.test_edits import replacing
from tests.core.repair.support import changed_lines, passes_with_patch, request_for, run

pytestmark = pytest.mark.slow

FILES = {
    "words.py": '''
        JOINER = "."

        def letters(name):
            """The first letter of each word."""
            return [name[0]]

        def unused(name):
            return name.title()
    ''',
    "badges.py": """
        from words import JOINER, letters

        class Badge:
            def __init__(self, name):
                self.name = name

            def text(self):
                found = letters(self.name)
                return JOINER.join(found).upper()

            def width(self):
                return len(self.name)
    """,
    "test_badges.py": """
        from badges import Badge

        def test_two():
            assert Badge("red green").text() == "R.G"

        def test_one():
            assert Badge("blue").text() == "B"
    """,
}
GAP = {
    "files": {"gaps.py": "def gap(a, b):\n    return a + b\n"},
    "target": "gaps.py::gap",
    "expect": ["gap(9, 2) == 7", "gap(5, 4) == 1"],
    "without": (),
}
RIGHT_LINE = "return [word[0] for word in name.split()]"
CHECKS = """check
```python
assert Badge("one two three").text() == "O.T.T"
assert "X.Y" in Badge("x y").text()
assert Badge("x").text() == "X"
```"""


def editing(line):
    return replacing("    return [name[0]]", f"    {line}", "words.py")


FIX = f"It takes one letter of the whole name.\n\n{editing(RIGHT_LINE)}\n{CHECKS}"


@pytest.fixture
def converse(make_project, monkeypatch):
    """Gives the outcome, and what the model was told in each request."""

    def hold(*answers, files=FILES, context=32_000, without=("edit-search",), **settings):
        pending = iter(answers)

        def answer(prompt):
            if isinstance(given := next(pending, "GIVE UP"), Exception):
                model.last_error = given
                raise given
            return given

        model = ScriptedModel(answer, is_strong=True, can_continue=False, context_tokens=context)
        monkeypatch.setattr(run_module, "open_model", lambda *_: model)
        hold.root, hold.model = make_project(files), model
        settings |= {"model": "http://127.0.0.1:9/v1#never-contacted", "budget": 120}
        outcome = run(hold.root, without=without, **settings)
        return outcome, [prompt.messages[-1][1] for prompt in model.asked]

    return hold


def test_it_is_shown_the_whole_bug_and_its_checks_are_run_and_offered(converse):
    outcome, (opening, results) = converse(FIX, "DONE")
    for fact in (
        'assert Badge("red green").text() == "R.G"',
        "assert 'R' == 'R.G'",
        "letters(name='red green') -> ['r']",
        "From the failure back",
        'JOINER = "."',
        "class Badge:",
        "Badge also has: width",
    ):
        assert fact in opening
    assert "has a bug" not in opening
    assert "before: FAILS: the left side is 'O'; after: holds" in results
    assert "before: FAILS: the right side is 'X'; after: holds" in results
    assert (outcome.status, changed_lines(outcome)) == ("fixed", [RIGHT_LINE])
    assert outcome.explanation[-1] == "In the model's words: It takes one letter of the whole name."
    assert passes_with_patch(converse.root, outcome)

    tests = outcome.to_json()["model_tests"]
    assert tests.startswith("# Model-made")
    judged = converse.root.with_name("judged")
    with (judged / "test_badges.py").open("a") as file:
        file.write(f"\n{tests}")
    pasted = subprocess.run([sys.executable, "-m", "pytest"], cwd=judged, capture_output=True)
    assert b"3 passed" in pasted.stdout


def test_its_questions_are_answered_from_the_text_and_from_real_runs(converse):
    questions = (
        "show unused\ncallers letters.\nvalues badges.py:9 found\nvalues letters\nshow nowhere\n"
        "run\n```python\nBadge('a b').width()\n```"
    )
    outcome, (_, answers) = converse(questions, "It can't be told.\nGIVE UP")
    for fact in (
        "return name.title()",
        "badges.py:8 in Badge.text: found = letters(self.name)",
        "found = ['r']",
        "name = 'red green'",
        "does not define nowhere",
        ">>> Badge('a b').width()\n3",
    ):
        assert fact in answers
    assert outcome.status == "not_fixed"
    assert "The model gave up: It can't be told." in outcome.message


def test_each_trial_goes_back_with_its_real_result(converse):
    outcome, told = converse(
        editing("return [name[0], name[1]]"),
        editing("return [name[0]"),
        editing("return [name[0], name.split()[1][0]]"),
        FIX,
        "DONE",
    )
    assert "assert 'R.E' == 'R.G'" in told[1]
    assert "never closed" in told[2]
    assert "It mends test_badges.py::test_two.\nIt breaks test_badges.py::test_one" in told[3]
    assert "IndexError" in told[3]
    assert changed_lines(outcome) == [RIGHT_LINE]


def test_it_is_asked_for_checks_and_can_revise_after_them(converse):
    narrow = editing("return [word[0] for word in name.split()[:2]]")
    outcome, told = converse(narrow, CHECKS, editing(RIGHT_LINE), "DONE")
    assert "Give a `check` block" in told[1]
    assert "after: FAILS: the left side is 'O.T'" in told[2]
    assert "after: holds" in told[3] and "after: FAILS" not in told[3]
    assert changed_lines(outcome) == [RIGHT_LINE]


def test_an_edit_that_only_pleases_the_test_is_not_called_a_fix(converse):
    cheat = editing('return ["r", "g"] if name == "red green" else [name[0]]')
    outcome, told = converse(cheat, "DONE")
    assert "review notes" in told[1]
    assert (outcome.status, outcome.slug) == ("not_fixed", "unconvincing")


def test_its_code_can_neither_write_nor_read_private_files_nor_see_a_secret(converse):
    files = {**FILES, ".env": "KEY=kept-in-a-file\n"}
    code = (
        "import os\nopen('.env').read()\nos.environ['API_TOKEN']\nos.remove('words.py')\n"
        "while True: pass"
    )
    _, told = converse(
        f"show .env\nfind kept-in\nrun\n```python\n{code}\n```",
        files=files,
        env={"API_TOKEN": "s3cr3t-t0ken-value"},
    )
    assert "may not read hidden" in told[1]
    assert "kept-in-a-file" not in told[1]
    assert "s3cr3t" not in told[1]
    assert (converse.root / "words.py").exists()


def test_a_model_that_gets_nowhere_is_not_asked_for_ever(converse):
    outcome, told = converse(*["I wonder."] * 20)
    assert (outcome.status, len(told)) == ("not_fixed", 3)


def test_a_small_context_holds_a_long_conversation(converse):
    wrong = [editing(f"return [name[0], name[{at}]]") for at in (1, 2, 3, 5, 6, 7)]
    outcome, _ = converse(*wrong, FIX, "DONE", context=1024)
    assert changed_lines(outcome) == [RIGHT_LINE]
    last = converse.model.asked[-1]
    assert len(last.messages) < 16
    assert "test_two fails" in last.messages[1][1]


def test_a_model_that_cannot_take_part_is_reported_and_the_search_goes_on(converse, monkeypatch):
    monkeypatch.setattr(consultation, "_HEAD_START_SECONDS", 0)
    monkeypatch.setattr(Search, "has_sure_fix", lambda _: False)
    refusal = HierdebugError("The key was refused.", slug="model-refused")
    outcome, _ = converse(refusal, **GAP)
    assert (outcome.status, changed_lines(outcome)) == ("fixed", ["return a - b"])
    assert "The key was refused." in outcome.message


def test_progress_says_what_the_model_is_doing(make_project, monkeypatch):
    answers, events = iter(["show unused", FIX, "DONE"]), []
    model = ScriptedModel(lambda _: next(answers), is_strong=True, context_tokens=32_000)
    monkeypatch.setattr(run_module, "open_model", lambda *_: model)
    settings = {"model": "http://127.0.0.1:9/v1#never-contacted", "without": ["edit-search"]}
    debug(request_for(make_project(FILES), **settings), on_event=events.append)
    said = [getattr(each, "message", "") for each in events]
    assert "The model asks: show unused" in said
    assert "Running the model's checks with and without its edit" in said


def test_long_functions_crowd_out_neither_each_other_nor_their_faulty_line(converse):
    steps = "".join(f"    step_{n} = len('{'x' * 70}') + {n}\n" for n in range(150))
    files = {
        "cities.py": (
            f"def capital():\n{steps}    return 'Rome'\n\n"
            f"def greeting():\n{steps}    return 'Hello, ' + capital()\n"
        ),
        "test_cities.py": "import cities\ndef test_it(): assert cities.greeting()[7:] == 'Paris'\n",
    }
    _, (opening, answers) = converse("show capital\nshow test_it\nfind Rome", files=files)
    code = opening.partition("Some of the code")[2]
    assert "return 'Rome'" in code and "return 'Hello, ' + capital()" in code
    assert len(opening) < 13_000
    # The two short answers leave their room to the long one.
    assert "step_120 =" in answers


def test_a_test_that_a_helper_wraps_is_shown_itself(converse):
    wrapper = "def twice(test):\n    def wrapped():\n        test(); test()\n    return wrapped\n"
    tests = (
        "from badges import Badge\nfrom tests.wrapping import twice\n"
        "@twice\ndef test_two():\n    assert Badge('a b').text() == 'A.B'\n"
    )
    files = {**FILES, "tests/wrapping.py": wrapper, "test_badges.py": tests}
    _, (opening, answers) = converse("run\n```python\nBadge('ab').width()\n```", files=files)
    assert opening.split("```")[1].endswith("assert Badge('a b').text() == 'A.B'\n")
    assert answers.endswith("\n2")


@pytest.mark.parametrize("is_turned_down", [False, True])
def test_a_sure_find_ends_the_run_unless_the_gate_turns_it_down(
    converse, monkeypatch, is_turned_down
):
    refused, verify, work = [], Gate.verify, Search.work_beside_model

    def gate(self, problem, version, fixed):
        if is_turned_down and not converse.model.asked:
            refused.append(version)
            return Rejected(problem, "the test says so")
        return verify(self, problem, version, fixed)

    # Whatever the fitted weights are, and however busy the machine, the search is first and sure.
    monkeypatch.setattr(consultation, "_HEAD_START_SECONDS", 60)
    monkeypatch.setattr(consultation, "_HEAD_START_SHARE", 1)
    monkeypatch.setattr(Chooser, "chance", lambda *_: 0.99)
    monkeypatch.setattr(Search, "work_beside_model", lambda self: not refused and work(self))
    monkeypatch.setattr(Gate, "verify", gate)
    edit = replacing("a + b", "abs(a - b)", "gaps.py")
    outcome, told = converse(edit, "DONE", "DONE", **GAP)
    assert outcome.status == "fixed"
    assert bool(told) == bool(refused) == is_turned_down
