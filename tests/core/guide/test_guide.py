"""The choice of questions, on trees of calls whose faulty function is known."""

import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hierdebug_core import Outcome, Request
from hierdebug_core._results import Call, Case, Change, FailingTest
from hierdebug_core._surface.guide import Culprit, Guide, Question

TEST = "tests/test_a.py::test_a"


def function(number):
    return Culprit(function=f"f{number}", file="a.py", line=number)


def guide_on(callers, weights=None):
    """Call n is of function n, and `callers[n - 1]` made it. 0 is the test."""
    calls = [Call(case=Case(inputs={}, actual="", test=TEST))]
    for number, caller in enumerate(callers, 1):
        suspicion = {function(number): weights[number - 1] if weights else 1}
        case = Case(inputs={"x": str(number)}, actual="1", test=TEST)
        calls.append(Call(function=function(number), case=case, caller=caller, suspicion=suspicion))
    known = {"failing": (FailingTest(id=TEST, message=""),), "calls": tuple(calls)}
    return Guide(Outcome(status="not_fixed", message="", root=Path("/p"), **known))


def followed(guide, faulty, *, unsure=()):
    wrong, at = set(), faulty
    while at:
        wrong.add(at)
        at = guide.outcome.calls[at].caller
    while question := guide.question:
        at = question.line
        guide = guide.answer("unsure" if at in unsure else "wrong" if at in wrong else "right")
    return guide


@st.composite
def trees(draw):
    size = draw(st.integers(1, 8))
    return [draw(st.integers(0, at)) for at in range(size)], draw(st.integers(1, size))


@settings(max_examples=60)
@given(trees())
def test_true_answers_end_at_the_faulty_function(tree):
    callers, faulty = tree
    guide = followed(guide_on(callers), faulty)
    assert guide.culprit == function(faulty)
    assert len({at for at, _ in guide.answers}) == guide.asked


@pytest.mark.parametrize("faulty", [1, 13, 32])
def test_each_question_halves_the_suspicion(faulty):
    chain = guide_on(range(32))
    assert 15 <= chain.question.line <= 18
    guide = followed(chain, faulty)
    assert guide.culprit == function(faulty)
    assert guide.asked <= math.log2(32) + 3


def test_the_likeliest_function_is_asked_about_first():
    assert guide_on([0, 1, 1, 1], weights=[1, 1, 4, 1]).question.function == "f3"


def test_one_question_is_asked_however_sure_the_tests_are():
    assert followed(guide_on([0, 1], weights=[100, 1]), 2).culprit == function(2)
    alone = guide_on([0])
    assert alone.question is None
    assert alone.conclusion == "The only suspect is f1 (a.py:1), so there is nothing to ask."


def test_not_sure_leads_to_another_question_and_shifts_nothing():
    first = guide_on([0, 1, 2, 3])
    second = first.answer("unsure")
    assert second.question != first.question
    assert second.shares == first.shares
    assert followed(first, 4, unsure=[first.question.line]).culprit == function(4)


def test_the_conclusion_claims_no_more_than_the_answers_show():
    guide = guide_on([0, 1])
    assert followed(guide, 2).conclusion == "Your answer points to f2 (a.py:2)."
    assert "going by the tests alone" in followed(guide, 2, unsure=[1, 2]).conclusion
    assert "is not ruled out" in followed(guide_on([0, 1, 2]), 3, unsure=[3]).conclusion
    nothing = Guide(Outcome(status="not_fixed", message=""))
    assert (nothing.question, nothing.culprit) == (None, None)


@pytest.mark.parametrize(
    ("given", "target", "tests"),
    [
        ({}, "/p/a.py:2", ()),
        ({"target": "b.py::g", "tests": ("t.py::t",)}, "/p/a.py:2", ("t.py::t",)),
        ({"target": TEST}, "/p/a.py:2", (TEST,)),
        ({"target": "tests"}, "/p/a.py:2", (TEST,)),
        ({"target": "tests/test_a.py:4"}, "/p/a.py:2", (TEST,)),
        ({"target": "a.py:1", "expect": ("f1(1)",)}, "/p/a.py:2", ()),
        # The expectation has to be evaluated among the names of b.py.
        ({"target": "b.py::g", "expect": ("g(1)",)}, "b.py::g", ()),
    ],
)
def test_the_repair_concentrates_on_the_culprit(given, target, tests):
    request = Request(folder=Path("/p"), action="guide", **given)
    repair = followed(guide_on([0, 1]), 2).repair(request)
    assert (repair.action, Path(repair.target), repair.tests) == ("fix", Path(target), tests)


def test_without_an_answer_the_repair_is_not_narrowed():
    request = Request(folder=Path("/p"), action="guide")
    assert guide_on([0, 1]).answer("unsure").repair(request) == Request(folder=Path("/p"))


def test_a_question_tells_what_a_call_changed():
    case = Case(inputs={"self": "Bag(items=[])", "item": "'\x1b'"}, actual="None")
    change = Change(path="self.items[0]", before=None, after="1")
    assert Question(Call(function=function(1), case=case, changes=(change,))).lines == (
        r"f1(self=Bag(items=[]), item='\x1b')",
        "sets self.items[0] to 1",
    )


def test_a_question_about_large_objects_gives_each_a_row():
    node = "Node(text='a, b', parent=…, " + "child=Node(text='(', size=1), " * 9 + "size=2)"
    case = Case(inputs={"self": node, "at": "3"}, actual=repr([*range(500)]))
    changes = tuple(Change(path=f"self.all[{at}]", before=node, after=node) for at in range(9))
    lines = Question(Call(function=function(1), case=case, changes=changes)).lines
    assert "sets self.all[0] to Node(text='a, b', parent=…, …)" in lines
    assert [line[-12:] for line in lines if len(line) > 96] == ["… 500 items]"]
