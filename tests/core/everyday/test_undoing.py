"""Finding the recent change that broke a test, with real git and real pytest."""

import pytest

from hierdebug_core._budget import Budget
from hierdebug_core._evidence.gathering import Gatherer
from hierdebug_core._evidence.history import History
from hierdebug_core._propose.proposal import Proposal
from hierdebug_core._propose.undo.intent import sign_of_intent
from hierdebug_core._propose.undo.pieces import pieces_of
from hierdebug_core._propose.undo.proposer import UndoProposer
from tests.core.everyday.support import commit, edit, git, project_at
from tests.core.repair.support import run
from tests.core.search.support import opened

FEES = """\
MINIMUM = 5


def fee(amount, rate=2):
    \"\"\"The fee for an amount.\"\"\"
    amount = abs(amount)
    charge = amount * rate
    return max(charge, MINIMUM)


def label(name):
    return name.title()
"""
TESTS = "from fees import *\ndef test_fee():\n    assert (fee(-4), fee(1)) == (8, 5)\n"
FILES = {"fees.py": FEES, "test_fees.py": TESTS}


def undoings(root):
    with opened(root) as project:
        question, runner, history = (
            project.run,
            project.inquiry.runner,
            History(project.run.workspace),
        )
        gatherer = Gatherer(runner, project.inquiry.recorder, history, lambda all: all)
        evidence = gatherer.of_original(project.problem)
        budget = Budget(question.clock, question.cancellation, seconds=60)
        offers = UndoProposer(runner, history, question.say, deduced=lambda _: None).offers(
            evidence, budget, thorough=True
        )
        return [
            made for each in offers for made in each.make(evidence) if isinstance(made, Proposal)
        ]


def text_after(proposal):
    (change,) = proposal.patch
    return change.after.text


@pytest.mark.slow
def test_only_the_staged_line_that_broke_the_test_comes_back(make_project):
    root = make_project({**FILES, "fees.py": FEES.replace("\n", "\r\n").encode()})
    commit(root.parent)
    edit(root, "fees.py", "    amount = abs(amount)\r\n", "")
    git(root, "add", ".")
    kept = {"amount * rate": "rate * amount", "charge": "due", "title": "upper"}
    wanted = FEES.replace("\n", "\r\n")
    for old, new in kept.items():
        edit(root, "fees.py", old, new)
        wanted = wanted.replace(old, new)
    (undo,) = undoings(root)
    assert text_after(undo) == wanted
    assert undo.description == "undid what an uncommitted change did at fees.py:6"
    assert undo.prior >= 0.5


@pytest.mark.slow
def test_a_constant_and_a_default_of_an_older_commit_go_back_together(make_project):
    root = make_project(FILES)
    commit(root)
    edit(root, "fees.py", "MINIMUM = 5", "MINIMUM = 50")
    edit(root, "fees.py", "rate=2", "rate=20")
    short_hash = commit(root, "Tidy up")
    edit(root, "fees.py", "amount * rate", "rate * amount")
    commit(root, "Later work")
    (undo,) = undoings(root)
    assert text_after(undo) == FEES.replace("amount * rate", "rate * amount")
    assert f'commit {short_hash} ("Tidy up") did at fees.py:1, fees.py:4' in undo.note


@pytest.mark.slow
def test_a_change_is_found_beside_new_code_that_the_test_needs(make_project):
    root = make_project(FILES)
    commit(root)
    edit(root, "fees.py", "def label", "def double(n):\n    return 2 * n\n\n\ndef label")
    edit(root, "fees.py", "title", "upper")
    edit(
        root,
        "test_fees.py",
        "    assert",
        "    assert label('ab') == 'AB' and double(1) == 2\n    assert",
    )
    good = (root / "fees.py").read_text()
    edit(root, "fees.py", "max(charge, MINIMUM)", "min(charge, MINIMUM)  # Now a cap.")
    (undo,) = undoings(root)
    assert text_after(undo) == good
    assert "the test may be outdated" in undo.note
    assert undo.prior < 0.5


@pytest.mark.slow
def test_a_moved_line_is_put_back_and_the_result_is_called_an_undo(make_project):
    root = make_project(FILES)
    commit(root)
    first, second = "    amount = abs(amount)\n", "    charge = amount * rate\n"
    edit(root, "fees.py", first + second, second + first)
    outcome = run(root)
    assert (outcome.status, outcome.patch.changes[0].after.text) == ("fixed", FEES)
    assert outcome.explanation[0].startswith("undid what an uncommitted change did at fees.py:")


@pytest.mark.parametrize(
    "message, also, sign",
    [
        ("Work on labels", None, ""),
        ("Refactor the minimum fee", None, ""),
        ("Raise the minimum", None, "the commit's message says so"),
        ("Work", ("fees.py", "MINIMUM = 7", "# As agreed.\nMINIMUM = 7"), "comment was changed"),
        ("Work", ("test_more.py", "MINIMUM == 5", "MINIMUM == 7"), "tests of it were changed"),
        ("Work", ("fees.py", "amount, rate=2", "amount, *, cap, rate=2"), "a new signature"),
    ],
)
def test_signs_that_a_change_was_meant(make_project, message, also, sign):
    root = make_project({**FILES, "test_more.py": "def test_it():\n    assert MINIMUM == 5\n"})
    commit(root)
    edit(root, "fees.py", "MINIMUM = 5", "MINIMUM = 7")
    if also:
        edit(root, *also)
    commit(root, message)
    project = project_at(root)
    ((change, before, after),) = project.versions(root / "fees.py")
    every = pieces_of(project.at(root / "fees.py"), before, after)
    found = sign_of_intent(project, change, [each for each in every if not each.is_prose], every)
    assert sign in found and bool(sign) == bool(found)


def test_there_is_no_history_without_git_or_without_commits(make_project):
    root = make_project(FILES)
    assert project_at(root).history.changes == []
    git(root, "init", "-q")
    git(root, "add", ".")
    assert project_at(root).history.changes == []
    assert project_at(root).history.undoings_of(root / "fees.py") == []
