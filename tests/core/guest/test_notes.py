"""What stands beside a line of a real trace."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from hierdebug_core._cli.trace_view import short_trace_view, trace_view
from hierdebug_core._notes import describe_change, describe_changed_call, fitted, notes_for
from hierdebug_core._results import Change, ChangedCall, Step
from tests.core.repair.support import node_named, run

CODE = """
    import math
    LIMIT = 3
    DB_PASSWORD = "hunter" + "2-again"
    SEEN = {}
    calls = 0

    class Kind:
        def __getattr__(self, name):
            setattr(self, name, Kind())

        def __repr__(self):
            return "Kind.Word"

    class Net:
        WEIGHT = 0.5

        def __init__(self):
            self.title = "a long title " * 20
            self.links = {1: {2}, 2: {3}}
            self.size = 2

        def drop(self, n):
            global calls
            count = 0
            kind = Kind()
            for others in self.links.values():
                others.discard(n)
            if self.size > LIMIT and count:
                count = 1
            n = abs(n)
            scale = self.WEIGHT * math.pi
            SEEN[n] = [LIMIT for _ in "a"]
            calls += 1
            ok = len(DB_PASSWORD)
            try:
                self.links[9]
            except KeyError:
                pass
            return [*range(500), n, *range(500)]

    def check(net):
        net.drop(2)
        raise ValueError("start " + "x" * 600 + " end")
"""
TESTS = """
    from nets import Net, check

    def test_drop():
        assert Net().drop(2) == [*range(500), 3, *range(500)]

    def test_check():
        check(Net())
"""


def drawn(renderables, width):
    console = Console(width=width)
    with console.capture() as capture:
        for each in renderables:
            console.print(each)
    return capture.get()


@pytest.mark.slow
def test_a_real_trace_can_be_read(make_project):
    outcome = run(make_project({"nets.py": CODE, "test_nets.py": TESTS}), action="trace")
    lines = outcome.texts["nets.py"].splitlines()
    notes = {}
    for step in (each for each in outcome.trace.steps if each.visit == 1):
        code = lines[step.line - 1].strip()
        notes[code] = ", ".join(map(str, notes_for(step, code, width=40)))
    expected = {
        "self.size = 2": "",
        "count = 0": "",
        "kind = Kind()": "kind = Kind.Word",
        "others.discard(n)": "others = set(), self.links[1]: {2} → set()",
        "if self.size > LIMIT and count:": "LIMIT = 3, self.size = 2, count = 0",
        'SEEN[n] = [LIMIT for _ in "a"]': "SEEN[2] = [3] (new), LIMIT = 3",
        "n = abs(n)": "n = 2",
        "calls += 1": "calls: 0 → 1",
        "ok = len(DB_PASSWORD)": "ok = 13, DB_PASSWORD = '<hidden>'",
        "self.links[9]": "caught KeyError: 9, self.links = {1: set(), 2: {3}}",
        "return [*range(500), n, *range(500)]": "returns [0, 1, 2, 3, 4, 5, 6, 7, … 1001 items]",
    }
    assert {code: notes[code] for code in expected} == expected
    assert "self.WEIGHT = 0.5, math.pi = 3.14159" in notes["scale = self.WEIGHT * math.pi"]

    (case,) = (each for each in node_named(outcome, "Net.drop").cases if each.expected)
    assert (case.wrong, case.difference) == (True, "at [500], 2 != 3")
    assert outcome.failing[0].message.startswith("AssertionError: at [500], 2 != 3\nassert [")
    raised = outcome.other_traces[0].steps[-1].values["raise"]
    assert raised == outcome.failing[1].message == f"ValueError: start {'x' * 600} end"

    for width in (40, 80, 160):
        text = drawn(trace_view(outcome, everything=True), width)
        assert max(map(len, text.splitlines())) <= width
    assert next(row for row in text.splitlines() if "count = 1" in row).endswith("not run")
    places = [("nets.py", 27), ("nets.py", 19), ("nets.py", 39), ("gone.py", 1)]
    for most in range(2, 14):
        rows = drawn(short_trace_view(outcome, places, most_lines=most), 80).splitlines()
        assert 2 <= len(rows) <= most
        assert any("others = set(), self.links[1]: {2}" in row for row in rows)


@given(st.lists(st.integers() | st.text(max_size=9) | st.tuples(st.none()), max_size=40))
def test_a_list_that_is_cut_says_how_long_it_is(items):
    text = fitted(repr(items), 48)
    assert len(text) <= 48
    assert text == repr(items) or len(items) < 3 or text.endswith(f"… {len(items)} items]")


def test_a_changed_text_is_shown_from_where_it_changed():
    old = "SELECT name, price FROM products WHERE price > 3"
    change = Change(path="self.sql", before=repr(old), after=repr(f"{old} LIMIT 1"))
    assert describe_change(change, 30) == "self.sql: …'RE price > 3' → …'RE price > 3 LIMIT 1'"


def test_a_change_to_a_big_array_is_shown_in_place_of_its_start():
    values, change = (
        {"out": "<array 200 int64 [0, 1, …]>"},
        Change(path="out[1]", before="0", after="1"),
    )
    step = Step(file="a.py", line=1, values=values, changed=("out",), changes=(change,))
    assert [*map(str, notes_for(step, "out[i] = i", width=60))] == ["out[1]: 0 → 1"]


def test_both_results_of_a_changed_call_are_shown_from_where_they_differ():
    before, after = (repr("preamble " * 20 + end) for end in ("a &amp; b", "a & b"))
    said = describe_changed_call(ChangedCall(call="render(1)", before=before, after=after))
    assert said == "render(1): …'preamble a &amp; b' before, …'preamble a & b' now"


def test_so_are_two_objects_that_would_read_the_same():
    before, after = (f"[<{'markdown.' * 9}Heading line=1 level={n}>]" for n in (1, 2))
    said = describe_changed_call(ChangedCall(call="parse()", before=before, after=after))
    assert said == "parse(): …ine=1 level=1>] before, …ine=1 level=2>] now"
