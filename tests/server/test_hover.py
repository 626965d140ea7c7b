from pathlib import Path

import pytest
from hierdebug_lsp.documents import Document
from hierdebug_lsp.history import History
from hierdebug_lsp.hover import hover
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types
from markdown_it import MarkdownIt
from pygls.workspace import PositionCodec

from hierdebug_core import Request
from hierdebug_core._results import Change, Outcome, Step, Trace
from hierdebug_core._source.patch import FileChange, Patch
from hierdebug_core._source.text import SourceFile

PATH = Path("/project/grow.py").resolve()
BEFORE = "def grow(x):\n    x += 1\n    x += 1\n    x = x * box.x\n    return x\n"
AFTER = BEFORE.replace("    x = x *", "    if x:\n        x = x *")


def hover_on(text, line, column, *, value="v", kind="real", markdown=True, changes=()):
    """In the trace, x holds the number of the line that has just run."""
    source = SourceFile(PATH, BEFORE)
    steps = [
        Step(file="grow.py", line=n, values={"x": f"{value}{n}"}, changes=changes)
        for n in range(1, 6)
    ]
    history = History()
    history.record(
        Outcome(
            status="fixed",
            message="",
            root=PATH.parent,
            texts={"grow.py": BEFORE},
            trace=Trace(kind=kind, steps=tuple(steps), test=f"test[{value}]"),
            patch=Patch((FileChange(source, source.with_text(AFTER)),)),
        ),
        Request(folder=PATH.parent),
    )
    document = Document(uri="", source=source.with_text(text), version=1, codec=PositionCodec())
    position = types.Position(line=line - 1, character=column)
    found = hover(history, document, position, markdown=markdown)
    return found.contents.value if found else None


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from(["", "# x", "\f", "    # \u2028"]))))
def test_values_stay_with_their_line_among_new_comments_and_blank_lines(insertions):
    lines = list(enumerate(BEFORE.splitlines(), 1))
    for index, text in insertions:
        lines.insert(index, (None, text))
    text = "import os\n" + "".join(f"{line}\n" for _, line in lines)
    for now, (ran, line) in enumerate(lines, 2):
        shown = hover_on(text, now, max(line.find("x"), 0))
        assert f"x = v{ran}\n" in shown if ran else shown is None


def test_a_comment_at_the_end_of_a_line_is_no_edit():
    assert "x = v5\n" in hover_on(BEFORE.replace("return x", "return x  # it's '#'"), 5, 11)
    assert hover_on(BEFORE.replace("return x", "return x, '#'"), 5, 11) is None


def test_deleting_one_of_two_equal_lines_describes_neither():
    assert hover_on(BEFORE.replace("    x += 1\n", "", 1), 2, 4) is None


def test_lines_follow_our_fix_and_an_added_line_borrows_no_other_s_value():
    assert "x = v4\n" in hover_on(AFTER, 5, 8)
    assert "x = v5\n" in hover_on(AFTER, 6, 11)
    assert "from before the fix" in hover_on(AFTER, 6, 11)
    assert "nothing was recorded on this line" in hover_on(AFTER, 4, 7)


@pytest.mark.parametrize(("line", "column"), [(4, 16), (5, 5), (2, 0), (99, 0)])
def test_only_variables_have_values(line, column):
    assert hover_on(BEFORE, line, column) is None


@pytest.mark.parametrize("markdown", [True, False])
def test_simulated_values_are_labelled(markdown):
    assert "simulated" in hover_on(BEFORE, 2, 4, kind="simulated", markdown=markdown)


@given(st.lists(st.sampled_from(["```", "`", "\n", "\r", "[a](b)", "<b>", "\x1b[2J", "~~~", "# "])))
def test_values_stay_text(pieces):
    shown = hover_on(BEFORE, 2, 4, value="".join(pieces))
    blocks = [token.type for token in MarkdownIt().parse(shown)]
    assert blocks == ["paragraph_open", "inline", "paragraph_close", "fence"]
    assert "\x1b" not in shown


def test_a_hover_says_what_the_line_changed_inside_an_object():
    changes = (
        Change(path="box.x[1]", before="2", after=None),
        Change(path="box.y", before="1", after="2"),
    )
    shown = str(hover_on(BEFORE, 4, 16, changes=changes))
    assert "box.x[1] removed (was 2)" in shown
    assert "box.y" not in shown
