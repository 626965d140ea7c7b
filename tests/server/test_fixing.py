"""From the code action to the edit, with a real client and the real debugger."""

import asyncio
import os
import socket

import pytest

from tests.core.cli.projects import (
    CALC,
    FIXED_CALC,
    ONE_BUG,
    UNFIXABLE,
    copy_of_example,
    held_process,
    held_project,
)
from tests.server.editor import APPLY, until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_unsaved_text_is_fixed_in_every_encoding(start_editor, make_project, encoding):
    root = make_project({**ONE_BUG, "calc.py": FIXED_CALC})
    editor = await start_editor(root, encoding=encoding)
    header = "# a form feed \f and a \u2028 end no line\r\n"
    editor.open("calc.py", header + CALC.replace("\n", "\r\n"))

    reply = await editor.run("calc.py", "total = 0")

    assert (reply["status"], reply["applied"]) == ("fixed", True)
    assert editor.text("calc.py") == header + FIXED_CALC.replace("\n", "\r\n")
    assert len(editor.prompts) == 1
    assert editor.edits[0].document_changes[0].text_document.version == 1
    assert "total = -321" in await editor.hover("calc.py", '😀"; ^total')
    assert (root / "calc.py").read_text("utf-8") == FIXED_CALC


@pytest.mark.windows
async def test_one_edit_spans_open_and_closed_files(start_editor, tmp_path):
    editor = await start_editor(copy_of_example(tmp_path), options={"apply": "auto"})
    editor.open("bookshop/checkout.py")

    await editor.run("bookshop/checkout.py", "def order_total")

    [edit] = editor.edits
    assert [change.text_document.version for change in edit.document_changes] == [1, None]
    assert "subtotal - voucher" in editor.text("bookshop/checkout.py")
    assert "copies >= minimum" in editor.text("bookshop/pricing.py")
    assert not editor.prompts
    [progress] = editor.client.progress_reports.values()
    assert (progress[0].kind, progress[0].cancellable, progress[-1].kind) == ("begin", True, "end")


async def test_a_failing_test_can_be_debugged(start_editor, make_project):
    editor = await start_editor(make_project(ONE_BUG))
    editor.open("test_calc.py")
    await editor.run("test_calc.py", "== 321", "Debug this failing test")
    assert editor.text("calc.py") == FIXED_CALC


@pytest.mark.parametrize(
    ("start", "answer", "prompts"),
    [
        ({"can_prompt": False}, "Apply", 0),
        ({"options": {"apply": "never"}}, "Apply", 0),
        ({}, None, 1),
    ],
    ids=["cannot prompt", "never", "dismissed"],
)
async def test_a_fix_that_is_not_applied_waits(start_editor, make_project, start, answer, prompts):
    editor = await start_editor(make_project(ONE_BUG), **start)
    editor.answer = answer
    editor.open("calc.py")

    await editor.run("calc.py", "total = 0")
    assert (editor.edits, len(editor.prompts)) == ([], prompts)
    assert APPLY in editor.messages
    assert "+        label" in await editor.hover("calc.py", "add_up")

    await editor.run("calc.py", "total = 0", APPLY)
    assert editor.text("calc.py") == FIXED_CALC
    assert APPLY not in await editor.actions("calc.py", "total = 0")


async def test_typing_during_the_run_is_kept_and_the_fix_verified_again(start_editor, make_project):
    root = held_project(make_project)
    editor = await start_editor(root, options={"apply": "auto"})
    editor.open("calc.py")
    run = asyncio.create_task(editor.run("calc.py", "total = 0"))
    await until(lambda: held_process(root))
    typed = "def other():\n    pass  # é😀\n\n"
    editor.type("calc.py", typed + CALC)
    (root / "../signals/hold").unlink()

    assert (await run)["applied"]
    assert editor.text("calc.py") == typed + FIXED_CALC
    assert editor.progress_titles == ["Debugging add_up", "Verifying the edit on the new text"]
    assert "iteration 3: number = 300" in await editor.hover("calc.py", "total + ^number")
    assert "Save it, or pytest won't see the edit" in editor.messages


async def test_a_fix_is_withheld_while_typing_spoils_it(start_editor, make_project):
    editor = await start_editor(make_project(ONE_BUG), options={"apply": "never"})
    editor.open("calc.py")
    await editor.run("calc.py", "total = 0")

    async def applied_to(text):
        editor.type("calc.py", text)
        return (await editor.execute("applyFix", uri=editor.uri("calc.py")))["applied"]

    assert not await applied_to(CALC.replace("total - number", "total * number"))
    assert "calc.py has changed just where the edit goes" in editor.messages
    assert APPLY not in await editor.actions("calc.py", "total = 0")
    assert not await applied_to(CALC.replace("return total", "return total * 2"))
    assert "test_three still fails with it" in editor.messages
    assert APPLY not in await editor.actions("calc.py", "total = 0")
    assert not editor.edits

    runs = len(editor.progress_titles)
    assert await applied_to(CALC)
    assert (editor.text("calc.py"), len(editor.progress_titles)) == (FIXED_CALC, runs)


async def test_a_closed_file_that_changed_on_disk_keeps_that_change(start_editor, make_project):
    root = make_project(ONE_BUG)
    editor = await start_editor(root, document_changes=None)
    editor.on_prompt = lambda: (root / "calc.py").write_text("\n" + CALC, "utf-8")
    editor.open("test_calc.py")
    await editor.run("test_calc.py", "== 321", "Debug this failing test")
    assert editor.text("calc.py") == "\n" + FIXED_CALC
    # The client did not say that it knows the newer form of an edit.
    assert [edit.document_changes for edit in editor.edits] == [None]


async def test_an_edit_that_the_editor_drops_is_not_reported_as_applied(start_editor, make_project):
    editor = await start_editor(make_project(ONE_BUG))
    editor.open("calc.py")
    editor.accepts_edits = False
    assert not (await editor.run("calc.py", "total = 0"))["applied"]
    assert "did not apply" in editor.messages

    editor.accepts_edits = True
    editor.on_edit = lambda: editor.type("calc.py", "\n" + CALC)
    assert not (await editor.run("calc.py", "total = 0", APPLY))["applied"]
    assert "just as the fix arrived" in editor.messages


async def test_auto_asks_about_a_partial_fix(start_editor, make_project):
    impossible = "from calc import add_up\ndef test_it():\n    assert add_up([1]) == 1 == 2\n"
    root = make_project({**ONE_BUG, "test_impossible.py": impossible})
    editor = await start_editor(root, options={"apply": "auto", "budget": 8})
    editor.answer = None
    editor.open("calc.py")
    assert (await editor.run("calc.py", "total = 0"))["status"] == "partial"
    assert not editor.edits
    assert "Apply the partial fix" in await editor.actions("calc.py", "total = 0")


async def test_findings_follow_edits_or_disappear(start_editor, make_project):
    editor = await start_editor(make_project(UNFIXABLE), options={"budget": 2})
    editor.open("calc.py")
    assert (await editor.run("calc.py", "total = 0"))["status"] == "not_fixed"
    suspects = editor.suspect_lines("calc.py")
    values = await editor.hover("calc.py", "^total = total")
    assert 'label = "é😀"; total = total - number' in suspects
    assert "iteration 2: total = -3" in values
    assert "add_up(numbers)" in await editor.hover("calc.py", "add_up")

    editor.type("calc.py", "import os\n\n" + CALC.replace("    for", "    # Why?\n    for"))
    await until(lambda: editor.suspect_lines("calc.py") == suspects, 5)
    assert await editor.hover("calc.py", "^total = total") == values

    editor.type("calc.py", CALC.replace("total = 0", "total = 1"))
    await until(lambda: not editor.suspect_lines("calc.py"), 5)
    assert await editor.hover("calc.py", "^total = total") is None


async def test_the_trace_outlives_our_fix_and_the_suspects_do_not(start_editor, make_project):
    editor = await start_editor(make_project(ONE_BUG))
    editor.open("calc.py")
    await editor.run("calc.py", "total = 0")
    text = await editor.hover("calc.py", "total + ^number")
    assert "iteration 3: number = 300" in text
    assert "from before the fix" in text
    assert not editor.suspect_lines("calc.py")


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
async def test_a_folder_reached_through_a_link_keeps_its_uris(start_editor, make_project, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(make_project({**ONE_BUG, "calc.py": "\ufeff" + CALC}))
    editor = await start_editor(link)
    editor.open("test_calc.py")
    await editor.run("test_calc.py", "== 321", "Debug this failing test")
    assert editor.text("calc.py") == FIXED_CALC
    assert "numbers = [1, 20, 300]" in await editor.hover("calc.py", "numbers")


async def test_simulation_is_the_remedy_for_code_that_cannot_run(start_editor, make_project):
    root = make_project({**ONE_BUG, "calc.py": "import not_installed\n" + CALC})
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = f"http://127.0.0.1:{unused.getsockname()[1]}/v1#small"
        editor = await start_editor(root, options={"model": model}, can_prompt=False)
        assert (await editor.run("calc.py", "total = 0"))["slug"] == "cannot-run"
    assert "not_installed" in editor.messages
    assert "(simulated)" in editor.messages
