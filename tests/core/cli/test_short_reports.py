"""One screen for a person, and 8 kB for a program."""

import contextlib
import io
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import chop_cells

import hierdebug_core
from hierdebug_core import Explained, Outcome, Request
from hierdebug_core._brief import brief_json
from hierdebug_core._cli.main import main
from hierdebug_core._cli.report import print_report
from hierdebug_core._results import FailingTest, Link, Node, Suspect, Verification
from tests.core.cli.outcomes import ROOT, outcomes, patch_of
from tests.programs import QUOTE

LINK = Link(file="a.py", line=1, function="f", name="size", value="3", reason="it was counted")
FAILED = Outcome(
    status="not_fixed",
    message="No fix.",
    root=ROOT,
    failing=(FailingTest(id="test_a.py::test_a", message="assert 3 == 4"),),
    why=(LINK,),
    suspects=(
        Suspect(file="a.py", line=1, function="f"),
        Suspect(file="a.py", line=2, function="g"),
    ),
    texts={"a.py": "size = count()\nother()\n"},
)


def report(outcome, action="fix", *, terminal=False, request=None, **options):
    environment = {"TTY_COMPATIBLE": str(int(terminal)), "COLUMNS": "80"}
    with mock.patch.dict(os.environ, environment), contextlib.redirect_stdout(io.StringIO()) as out:
        print_report(request or Request(folder=Path(), action=action), outcome, **options)
    return re.sub(r"\x1b\[[\d;]*m", "", out.getvalue())


@pytest.mark.slow
@settings(max_examples=40)
@given(outcomes(), st.sampled_from(["fix", "why", "trace", "tree", "extract"]), st.booleans())
def test_a_report_never_takes_more_than_60_rows(outcome, action, terminal):
    lines = report(outcome, action, terminal=terminal, apply=True).removesuffix("\n").split("\n")
    width = 80 if terminal else 100
    assert sum(len(chop_cells(line.expandtabs(), width)) or 1 for line in lines) <= 60


@pytest.mark.slow
@settings(max_examples=40)
@given(outcomes())
def test_brief_json_is_at_most_8_kb_and_counts_what_it_leaves_out(outcome):
    brief, diff = brief_json(outcome), outcome.patch.diff(outcome.root)
    assert len(json.dumps(brief).encode()) < 8000
    for name in ("failing", "suspects", "why"):
        assert len(brief[name]) + brief["left_out"][name] == len(getattr(outcome, name))
    assert bool(brief["why"]) == bool(outcome.why)
    assert (brief["diff"], brief["left_out"]["diff_lines"]) in [(diff, 0), ("", diff.count("\n"))]


def test_the_verdict_leads_then_the_cause_the_fix_and_the_next_step():
    fixed = replace(FAILED, status="fixed", message="Fixed.", patch=patch_of("x = 1\n", "x = 2\n"))
    out = report(fixed)
    order = ["Fixed.", "assert 3 == 4", "a.py:1  size = count()", "size = 3", "+x = 2", "--apply"]
    assert out.startswith("Fixed.")
    assert sorted(order, key=out.index) == order


def test_equal_failures_are_grouped_unless_it_is_verbose():
    alike = [FailingTest(id=f"t.py::t[{n}]", message=f"assert [{n}, 'a'] == 4") for n in range(70)]
    outcome = replace(FAILED, failing=(*alike, FailingTest(id="t.py::u", message="KeyError: 1")))
    out = report(outcome)
    assert "71 failing tests\nt.py::t[0] and 69 more like it\n" in out
    assert "t.py::u\n  KeyError: 1\n" in out
    assert all(test.id in report(outcome, verbose=True) for test in alike[::23])


def test_a_few_failures_are_grouped_only_if_their_messages_are_the_same():
    messages = {"a": "assert 1 == 2", "b": "assert 3 == 4", "c": "assert 1 == 2"}
    failing = tuple(FailingTest(id=name, message=text) for name, text in messages.items())
    out = report(replace(FAILED, failing=failing))
    assert "\na and 1 more like it\n  assert 1 == 2\nb\n  assert 3 == 4\n" in out


def test_a_long_diff_says_that_it_is_cut_and_verbose_has_it_all():
    patch = patch_of("a\n", "".join(f"line_{n}\n" for n in range(90)))
    outcome = replace(FAILED, status="fixed", patch=patch)
    assert re.search(r"\+line_\d+\n… and \d+ more lines \(--verbose\)", report(outcome))
    assert patch.diff(ROOT) in report(outcome, verbose=True)


def test_a_long_name_does_not_push_its_value_out_of_sight():
    outcome = replace(FAILED, why=(replace(LINK, name="call(" * 40, value="[1, 2, 3]"),))
    assert "… = [1, 2, 3]" in report(outcome, "why")


def test_a_link_that_is_no_variable_does_not_read_like_one():
    outcome = replace(FAILED, failing=(), why=(replace(LINK, name="raise", value="KeyError: 1"),))
    out = report(outcome, "why")
    assert "from the value back" in out
    assert "    raises KeyError: 1" in out


def test_why_has_room_for_15_links():
    links = tuple(replace(LINK, line=n, name=f"v{n}", reason="long " * 19) for n in range(1, 20))
    out = report(replace(FAILED, why=links), "why")
    assert "v15 = 3" in out
    assert "4 more steps (--verbose)" in out


@pytest.mark.parametrize(("edited", "shown"), [(7, 7), (30, 4)])
def test_with_a_fix_the_chain_ends_at_the_edited_line_or_soon(edited, shown):
    links = tuple(replace(LINK, line=n) for n in range(1, 12))
    patch = patch_of("\n" * (edited - 1) + "a\n", "\n" * (edited - 1) + "b\n")
    out = report(replace(FAILED, status="fixed", why=links, patch=patch))
    assert out.count("size = 3") == shown


def test_the_tree_leads_to_the_suspect_line_and_folds_the_rest():
    def node(name, lines, status="suspect", kind="function", children=()):
        place = {"id": name, "name": name, "file": "a.py", "lines": lines}
        return Node(kind=kind, status=status, children=children, **place)

    others = tuple(node(f"aside_{n}", (9, 9), "passing") for n in range(40))
    block = node("lines 1-2", (1, 2), kind="block", children=(node("leaf", (2, 2)),))
    outcome = replace(FAILED, tree=node("top", (1, 2), children=(*others, block)))
    rows = report(outcome, "tree").partition("Tree\n")[2].partition("\n\n")[0].split("\n")
    assert [row.strip(" │├└─") for row in rows] == [
        "[suspect] top  a.py:1",
        "suspect 1, line 1: size = count()",
        "[suspect] leaf  a.py:2",
        "suspect 2, line 2: other()",
        "… 40 functions not suspected",
    ]
    assert "aside_39" in report(outcome, "tree", verbose=True)


def test_the_next_command_runs_the_same_tests():
    settings = hierdebug_core.Settings(pytest_args=("-k", "a or b"))
    request = Request(folder=Path(), target="a.py::f", tests=("t.py::t",), settings=settings)
    out = report(FAILED, request=request)
    assert f"hierdebug guide a.py::f --test t.py::t -- -k {QUOTE}a or b{QUOTE}\n" in out


@pytest.fixture
def explaining(monkeypatch):
    """A debugger that explains, and then waits to be looked at before it ends."""

    def script(look=lambda: None, outcome=FAILED):
        def debug(request, on_event, **_):
            on_event(Explained(outcome=outcome))
            look()
            return outcome

        monkeypatch.setattr(hierdebug_core, "debug", debug)

    return script


def test_the_cause_is_told_while_the_search_goes_on(explaining, capsys):
    early = []
    explaining(lambda: early.append(capsys.readouterr().err))
    main(["fix"])
    assert "size = 3" in early[0]
    assert capsys.readouterr().out.count("size = 3") == 1


@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_the_cause_is_told_once_where_both_streams_go_to_one_file(explaining, tmp_path, flags):
    explaining()
    with (
        open(tmp_path / "log", "w", encoding="utf-8") as log,
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        main(["fix", *flags])
    text = (tmp_path / "log").read_text("utf-8")
    assert text.count("size = 3") == text.count("assert 3 == 4") == 1


def test_one_file_for_both_streams_gets_one_screen_in_all(explaining, tmp_path):
    patch = patch_of("a\n", "".join(f"line_{n}\n" for n in range(90)))
    explaining(outcome=replace(FAILED, status="fixed", why=(LINK,) * 40, patch=patch))
    with (
        open(tmp_path / "log", "w", encoding="utf-8") as log,
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        main(["fix"])
    assert 55 <= (tmp_path / "log").read_text("utf-8").count("\n") <= 60


@pytest.mark.parametrize("flag", ["--json", "--brief"])
def test_json_is_all_that_a_program_gets(explaining, capsys, flag):
    explaining()
    main(["fix", flag])
    out, err = capsys.readouterr()
    assert json.loads(out)["why"][0]["name"] == "size"
    assert "size" not in err


@pytest.mark.parametrize(
    ("verification", "title"),
    [
        (Verification(now_passing=("a",), still_passing=0), "Verified fix"),
        (Verification(now_passing=("a",), still_passing=0, still_failing=("b",)), "Partial fix"),
        (None, "Suggested edit (not verified)"),
    ],
)
def test_an_error_in_writing_does_not_make_an_edit_verified(verification, title):
    patch = patch_of("a = 1\n", "a = 2\n")
    outcome = replace(FAILED, status="error", patch=patch, verification=verification)
    assert title in report(outcome).splitlines()
