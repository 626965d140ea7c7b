"""Editor set-ups and key bindings that were made for the released server still work."""

import asyncio
import sys
from pathlib import Path

import pytest
from lsprotocol import types

from tests.compatibility.released import CALC, FIXED, PROJECT, QUICK_PYTEST, assert_has
from tests.core.cli.projects import held_process, held_project
from tests.server.editor import Editor, until

pytestmark = pytest.mark.slow

EVERY_SETTING = {
    "python": sys.executable, "pytestArgs": ["-k", "test_"], "env": QUICK_PYTEST, "model": "none",
    "method": "hierarchical", "attempts": 3, "without": ["derived-tests"], "budget": 120,
    "testTimeout": 10, "allowConnections": True, "allowWrite": ["out"], "allowCommand": ["git"],
    "formatVersion": 1, "cwd": ".", "codeLens": "all", "apply": "never",
}  # fmt: skip
REPLY = {"status": "fixed", "message": str, "slug": str, "applied": bool}


@pytest.fixture
async def editor(tmp_path):
    editor = Editor(tmp_path / "project")
    yield editor
    await editor.close()


async def start(editor, **options):
    command = [str(Path(sys.executable).with_name("hierdebug-lsp"))]
    await editor.start(command=command, options={"env": QUICK_PYTEST, **options})
    editor.open("calc.py")


async def execute_bare(editor, command):
    params = types.ExecuteCommandParams(command=command)
    return await editor.client.workspace_execute_command_async(params)


async def test_debug_apply_and_clear_with_every_setting(editor, make_project):
    make_project(PROJECT)
    await start(editor, **EVERY_SETTING)
    uri = editor.uri("calc.py")

    reply = await editor.execute("debug", uri=uri, line=1, simulate=False)
    assert_has(reply, REPLY | {"applied": False})
    assert "Ignoring" not in editor.messages
    assert (editor.prompts, editor.text("calc.py")) == ([], CALC)
    assert editor.suspect_lines("calc.py") == ["total = total - number"]
    assert "total = -" in await editor.hover("calc.py", "return ^total")
    assert set(await editor.actions("calc.py", "def add_up")) >= {
        "Hierarchically debug this function", "Apply the verified fix", "Extract subfunctions",
    }  # fmt: skip
    assert "Debug this failing test" in await editor.actions("test_calc.py", "== 321")
    document = types.TextDocumentIdentifier(uri=uri)
    assert await editor.client.text_document_code_lens_async(types.CodeLensParams(document))

    assert_has(await editor.execute("applyFix", uri=uri), REPLY | {"applied": True})
    assert editor.text("calc.py") == FIXED

    assert await execute_bare(editor, "hierdebug.clear") is None
    assert await editor.hover("calc.py", "return ^total") is None


async def test_by_default_a_fix_is_offered_in_a_question(editor, make_project):
    make_project(PROJECT)
    await start(editor)

    assert_has(await editor.run("calc.py", "total = 0"), REPLY | {"applied": True})

    assert (len(editor.prompts), editor.text("calc.py")) == (1, FIXED)
    assert "Save derived tests" in await editor.actions("calc.py", "def add_up")


async def test_extract_with_settings_from_the_configuration_section(editor, make_project):
    more = "    for number in numbers:\n        if number > 999:\n            total -= 1\n"
    make_project(PROJECT | {"calc.py": FIXED.replace("    return", f"{more}    return")})
    await start(editor, apply="ask", codeLens="quiet")
    section = {"hierdebug": EVERY_SETTING | {"apply": "auto", "codeLens": "off"}}
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(section))

    reply = await editor.execute("extract", uri=editor.uri("calc.py"), line=0)

    assert_has(reply, REPLY | {"applied": True})
    assert "Ignoring" not in editor.messages and not editor.prompts
    assert editor.text("calc.py").count("def ") > 1


async def test_cancel(editor, make_project):
    root = held_project(make_project)
    await start(editor)
    run = asyncio.create_task(editor.execute("debug", uri=editor.uri("calc.py"), line=0))
    await until(lambda: held_process(root))
    assert "Cancel the hierdebug run" in await editor.actions("calc.py", "total = 0")

    assert await execute_bare(editor, "hierdebug.cancel") is None

    assert_has(await run, REPLY | {"status": "error", "slug": "cancelled", "applied": False})
