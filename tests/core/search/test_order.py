"""Which candidate, and which branch, comes next."""

from pathlib import Path
from types import SimpleNamespace as Fake

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hierdebug_core import Cancellation
from hierdebug_core._budget import Budget, Clock
from hierdebug_core._protocol.replies import Place
from hierdebug_core._rank.ranker import Features, likelihood
from hierdebug_core._search.branch import Branch
from hierdebug_core._search.frontier import Gain
from hierdebug_core._search.queue import Queue, Scored
from hierdebug_core._search.scheduling import best_children, overdue_ancestor

SHARES = st.floats(0.001, 1)


def queue_of(*candidates):
    queue = Queue(None, [], Budget(Clock(), Cancellation()))
    for each in candidates:
        queue.add(each)
    return queue


def edit(line, prior, **options):
    draft = Fake(
        place=Place(Path("a.py"), line),
        kind="name",
        is_deduced=False,
        is_guess=True,
        constant=None,
    )
    return Scored(draft=draft, features=Features(prior, 1.0), **options)


def chain(*seconds, next_score=0.02):
    branches = []
    for each in seconds:
        branch = Branch(seconds=each, frontier=Fake(queue=queue_of(edit(1, next_score))))
        if branches:
            branch.parent = branches[-1]
            branch.parent.children.append(branch)
        branches.append(branch)
    return branches


@given(SHARES, SHARES, st.integers(0, 2))
def test_each_feature_moves_the_likelihood_its_own_way(prior, suspicion, depth):
    usual = Features(prior, suspicion, depth)
    lower = [{"prior": prior / 2}, {"suspicion": suspicion / 2}, {"disturbs": True}]
    assert all(0 < likelihood(usual._replace(**each)) < likelihood(usual) for each in lower)
    assert likelihood(usual._replace(depth=depth + 1)) > likelihood(usual)


def test_an_edit_that_needs_a_new_process_waits_and_counts_for_many():
    costly, cheap, last = edit(1, 0.5, needs_import=True), edit(1, 0.1), edit(1, 0.001)
    assert queue_of(costly, cheap, last).take(10) == [cheap, costly]


def test_new_evidence_reorders_the_waiting_edits():
    first, second = edit(1, 0.2), edit(2, 0.1)
    queue = queue_of(first, second)
    queue.update(Fake(suspect_at={second.draft.place: Fake(lines={2: 3.0})}))
    taken = queue.take(2)
    assert [each.draft for each in taken] == [second.draft, first.draft]
    assert taken[0].score == pytest.approx(0.3)


def test_a_hastened_line_goes_first_and_keeps_its_scores():
    elsewhere, queued, later = edit(1, 0.05), edit(2, 0.02), edit(2, 0.01)
    queue = queue_of(elsewhere, queued)
    queue.hasten(queued.draft.place)
    queue.add(later)
    assert queue.take(3) == [queued, later, elsewhere]
    assert (queued.score, later.score) == (0.02, 0.01)


def test_a_branch_keeps_every_edit_that_fixes_a_test_but_only_its_best_guesses():
    root = Branch()
    guesses = [Branch(root, edit(1, n / 5000), Gain.DIFFERS) for n in range(1, 5000)]
    fixing = Branch(root, edit(1, 0.00001), Gain.FIXES, 1)
    root.children = [*guesses, fixing, Branch(root, edit(1, 1), Gain.FIXES, 1, dead=True)]
    kept = best_children(root)
    assert kept[:2] == [fixing, guesses[-1]]
    assert len(kept) < 500


def test_a_branch_that_gets_on_keeps_its_turn():
    assert overdue_ancestor(chain(1, 5, 5)[-1]) is None


def test_after_a_stall_each_earlier_version_gets_its_share():
    root, middle, last = chain(1, 1, 5)
    last.has_stalled = True
    assert overdue_ancestor(last) is root
    root.seconds = 4
    assert overdue_ancestor(last) is middle
    middle.seconds = 3
    assert overdue_ancestor(last) is None


def test_blind_guesses_are_owed_no_turn():
    _, last = chain(1, 5, next_score=0.0001)
    last.has_stalled = True
    assert overdue_ancestor(last) is None
