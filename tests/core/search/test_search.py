"""The search, on scripted proposals and real pytest. No result here depends on elapsed time."""

from dataclasses import replace

import pytest

from hierdebug_core import Cancelled
from hierdebug_core._propose.edits.proposer import EditProposer
from hierdebug_core._propose.proposal import Offer, Proposer, SlowProposer
from hierdebug_core._search.repair import repair
from hierdebug_core._search.tree import Response
from hierdebug_core._verify.gate import Rejected, Verified
from tests.core.search.support import Scripted, opened

TWO_BUGS = {
    "units.py": "def cents(euros):\n    return euros * 10\n",
    "bill.py": """
        from units import cents

        def total(euros, discount):
            price = cents(euros)
            return price + discount
    """,
    "test_bill.py": """
        from bill import total

        def test_nothing():
            assert total(0, 0) == 0

        def test_price():
            assert total(2, 0) == 200

        def test_discount():
            assert total(3, 7) == 293
    """,
}
UNSEEN_TEST = {
    "maths.py": "def combine(a, b):\n    return a - b\n",
    "test_maths.py": "from maths import *\ndef test_sum():\n    assert combine(2, 2) == 4\n",
    "test_hidden.py": """
        def test_it():
            assert getattr(__import__("maths"), "com" + "bine".lower())(3, 0)
    """,
}
PRICE, DISCOUNT = {"* 10": "* 100"}, {"+ discount": "- discount"}


@pytest.fixture
def bill(make_project):
    with opened(make_project(TWO_BUGS), "bill.py::total") as project:
        yield project


def best_of(search):
    best = next(search.solutions(), None)
    return best and [edit.draft.description for edit in best.edits]


def test_it_builds_on_an_edit_that_fixes_only_some_tests(bill):
    assert best_of(bill.search(Scripted((0.5, DISCOUNT), (0.1, PRICE)))) == ["* 100", "- discount"]


def test_a_flat_search_does_not(bill):
    search = bill.search(Scripted((0.5, DISCOUNT), (0.1, PRICE)), most_edits=1)
    assert (best_of(search), search.parts.budget.tried) == (None, 2)
    assert [each.failing for each in search.partial_fixes()] == [["test_bill.py::test_discount"]]


def test_one_proposal_may_edit_several_files(bill):
    result = repair(bill.search(Scripted((0.5, PRICE | DISCOUNT)), most_edits=1), bill.gate)
    assert isinstance(result.verdict, Verified)
    assert [change.path.name for change in result.verdict.patch] == ["bill.py", "units.py"]


def test_of_two_fixes_the_likelier_is_offered_and_the_other_is_listed(bill):
    odd = DISCOUNT | {"* 10": "* 50 * 2"}
    result = repair(bill.search(Scripted((0.2, odd), (0.5, PRICE | DISCOUNT))), bill.gate)
    assert "euros * 100" in result.verdict.patch.changes[1].after.text
    assert ["* 50 * 2" in patch.changes[1].after.text for patch in result.alternatives] == [True]


@pytest.mark.parametrize("candidates", [1, 10])
def test_a_budget_of_candidates_is_kept_exactly(bill, candidates):
    search = bill.search(EditProposer(), candidates=candidates)
    assert (best_of(search), search.parts.budget.tried) == (None, candidates)


class Interrupting(Proposer):
    """Does something while it makes the first edits, and notes whether more are asked for."""

    def __init__(self, action):
        self._action, self.asked = action, 0

    def offers(self, evidence, budget, *, thorough):
        return [Offer(score, self._make) for score in (0.9, 0.8)]

    def _make(self, evidence):
        self.asked += 1
        self._action()
        return []


def test_no_more_edits_are_made_once_the_clock_has_passed_the_budget(bill):
    slow = Interrupting(lambda: bill.run.clock.sleep(61))
    search = bill.search(slow, Scripted((0.1, PRICE | DISCOUNT)), seconds=60)
    assert (best_of(search), slow.asked, search.parts.budget.tried) == (None, 1, 0)


def test_nor_after_a_cancellation(bill):
    cancelling = Interrupting(bill.run.cancellation.cancel)
    with pytest.raises(Cancelled):
        best_of(bill.search(cancelling))
    assert cancelling.asked == 1


class Listening(SlowProposer):
    def __init__(self, *texts):
        self._scripted = Scripted(*((0.5, each) for each in texts))
        self._waiting, self.heard = [], []

    def consider(self, evidence):
        offers = self._scripted.offers(evidence, None, thorough=True)
        self._waiting = [replace(offer.make(evidence)[0], wants_trial=True) for offer in offers]

    def take(self):
        return [self._waiting.pop(0)] if self._waiting else []

    @property
    def exhausted(self):
        return not self._waiting

    def hear(self, proposal, trial):
        self.heard.append(trial)


def test_a_slow_proposer_hears_what_really_happened(bill):
    edits = [{"* 10": "* (10"}, {"* 10": "* 10 + 1"}, {"* 10": "* 11"}, PRICE | DISCOUNT]
    proposer = Listening(*edits)
    assert best_of(bill.search(proposer)) == ["* 100, - discount"]
    invalid, breaks, fails, passes = proposer.heard
    assert (invalid.result, "never closed" in invalid.message) == ("invalid", True)
    assert (breaks.result, breaks.failing[0].id) == ("breaks", "test_bill.py::test_nothing")
    assert (fails.result, fails.failing[0].actual) == ("still_fails", "22")
    assert (passes.result, len(passes.now_passing)) == ("passes", 2)


class Ticking(Scripted):
    """Takes 10 s of the clock to make its offers."""

    def offers(self, evidence, budget, *, thorough):
        budget.clock.sleep(10)
        return super().offers(evidence, budget, thorough=thorough)


@pytest.mark.parametrize("needs_a_core", [True, False])
def test_only_a_model_that_needs_a_core_waits_for_the_search(bill, needs_a_core):
    model = Listening({"* 10": "* 11"})
    model.needs_a_core = needs_a_core
    search = bill.search(Ticking((0.5, PRICE), (0.5, DISCOUNT)), model, seconds=300)
    assert set(best_of(search)) == {"* 100", "- discount"}
    assert bool(model.heard) != needs_a_core


def test_a_model_that_needs_a_core_starts_when_the_search_has_nothing_left(bill):
    model = Listening(PRICE | DISCOUNT)
    model.needs_a_core = True
    assert best_of(bill.search(model, seconds=300)) == ["* 100, - discount"]
    assert bill.run.clock.now() < 10


@pytest.mark.slow
def test_it_goes_on_after_the_gate_turns_a_solution_down(make_project, monkeypatch):
    with opened(make_project(UNSEEN_TEST), "maths.py::combine") as project:
        verdicts, verify = [], project.gate.verify
        monkeypatch.setattr(
            project.gate, "verify", lambda *given: verdicts.append(verify(*given)) or verdicts[-1]
        )
        edits = Scripted((0.9, {"a - b": "a * b"}), (0.01, {"a - b": "a + b"}))
        result = repair(project.search(edits), project.gate)
    assert [type(verdict) for verdict in verdicts] == [Rejected, Verified]
    assert (verdicts[0].broken_test, result.explanation) == ("test_hidden.py::test_it", ["a + b"])


def test_an_edit_that_the_gate_turns_down_does_not_hide_a_clue(make_project):
    with opened(make_project(UNSEEN_TEST), "maths.py::combine") as project:
        edits = Scripted((0.9, {"a - b": "a * b"}), (1e-6, {"a - b": "4 if a == 2 else a"}))
        search = project.search(edits)
        result = repair(search, project.gate)
    assert [each.dead for each in search.chooser.reviewed] == [True, False]
    assert (result.verdict, result.explanation) == (None, ["4 if a == 2 else a"])


def test_a_line_counts_for_more_if_its_edit_breaks_no_test(make_project):
    files = {
        "maths.py": "def scale(a):\n    b = a * 2\n    return min(b, 10)\n",
        "test_maths.py": "from maths import scale\n"
        "def test_small(): assert scale(1) == 2\ndef test_large(): assert scale(6) == 6\n",
    }
    with opened(make_project(files)) as project:
        search = project.search(Scripted((0.5, {"a * 2": "a * 1"}), (0.5, {"10": "6"})))
        best_of(search)
    responses = {place.line: each for place, each in search.tree.responses.items()}
    assert responses[3] == Response.PASSES != responses.get(2)


@pytest.mark.parametrize(("argument", "is_blind"), [("None", False), ("threading.Lock()", True)])
def test_a_guess_is_blind_if_its_calls_can_not_be_varied(make_project, argument, is_blind):
    checks = "".join(f"def test_{n}(): assert add({n}, 2, held) == {n + 2}\n" for n in (1, 5, 9))
    files = {
        "maths.py": "def add(a, b, held):\n    return a - b\n",
        "test_maths.py": f"import threading\nfrom maths import add\nheld = {argument}\n{checks}",
    }
    with opened(make_project(files)) as project:
        search = project.search(Scripted((0.9, {"a - b": "a + b"})))
        best = next(search.solutions())
    assert search.chooser.chance(best) > 0.9
    assert search.chooser.is_blind_guess(best) == is_blind


def test_what_the_search_learns_leaves_the_first_evidence_as_it_was(bill):
    search = bill.search(Scripted((0.5, {"* 10": "* 11"})))
    first = search.tree.evidence
    before = ([each.case for each in first.recording.cases], repr(first.ranking))
    assert best_of(search) is None
    assert "forced" in {each.case.origin for each in search.tree.evidence.recording.cases}
    assert ([each.case for each in first.recording.cases], repr(first.ranking)) == before
    assert first.problem is bill.problem


def test_an_edit_gets_its_own_run_if_one_that_behaves_alike_got_the_test_further(make_project):
    code = "def longer(a, b):\n    return b if len(b) < len(a) else a\n"
    tests = """
        from words import longer

        def test_it():
            assert longer("a", "bb") == "bb"
            assert longer("a", "b") == "a"
    """
    with opened(make_project({"words.py": code, "test_words.py": tests})) as project:
        edits = Scripted((0.3, {"<": ">="}), (0.1, {"<": ">"}))
        assert best_of(project.search(edits, most_edits=1)) == [">"]


@pytest.mark.parametrize(
    ("state", "store", "load"),
    [
        ("import threading\nNOW = threading.local()", "NOW.v = v", "getattr(NOW, 'v', 'en')"),
        ("import contextvars\nNOW = contextvars.ContextVar('v')", "NOW.set(v)", "NOW.get('en')"),
        ("import os", "os.environ['V'] = v", "os.environ.get('V', 'en')"),
        ("NOW = 'en'", "global NOW; NOW = v", "NOW"),
    ],
)
def test_a_replay_without_the_tests_state_rules_out_no_edit(make_project, state, store, load):
    code = f"{state}\ndef speak(v):\n    {store}\ndef point():\n"
    code += f"    return {{'de': ','}}.get({load}, '.')\n"
    tests = "from marks import *\ndef test_it():\n    speak('fi')\n    assert point() == ','\n"
    with opened(make_project({"marks.py": code, "test_marks.py": tests})) as project:
        search = project.search(Scripted((0.5, {"'de': ','": "'de': ',', 'fi': ','"})))
        search.tree.step(search.tree.root)
        assert [each.failing for each in search.tree.root.children] == [[]]


def test_a_rival_that_breaks_a_test_outside_the_sample_is_no_rival(make_project):
    files = {
        "maths.py": "def combine(a, b):\n    return a - b\n",
        "test_maths.py": "from maths import *\ndef test_sum():\n    assert combine(2, 2) == 4\n",
        "test_other.py": "from maths import *\ndef test_zero():\n    assert combine(3, 0) == 3\n",
    }
    edits = [(0.03, {"a - b": each}) for each in ("a * b", "a ** b", "a + b")]
    with opened(make_project(files)) as project:
        baseline = project.problem.baseline
        sample = {test: each for test, each in baseline.alone.items() if "zero" not in test}
        project.problem = project.problem.on(replace(baseline, alone=sample))
        search = project.search(Scripted(*edits))
        best = next(search.solutions())
        assert [edit.draft.description for edit in best.edits] == ["a + b"]
        assert search.chooser.alternatives(best) == []


def test_a_candidate_that_replaces_the_class_of_a_recorded_argument_harms_no_other(make_project):
    code = "class Box:\n    side = 2\ndef area(box):\n    return box.side + 1\n"
    tests = "from boxes import *\ndef test_it():\n    assert area(Box()) == 4\n"
    spoiler = (0.9, {"box.side + 1": "globals().update(Box=box)"})
    with opened(make_project({"boxes.py": code, "test_boxes.py": tests})) as project:
        search = project.search(Scripted(spoiler, (0.5, {"+ 1": "** 2"})))
        assert best_of(search) == ["** 2"]
