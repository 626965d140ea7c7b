"""Starting, configuring, cancelling and stopping, with a real client and the real debugger."""

import asyncio
import sys

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.core.cli.projects import FIXED_CALC, ONE_BUG, held_process, held_project, is_gone
from tests.server.editor import DEBUG, until

pytestmark = pytest.mark.windows
slow = pytest.mark.slow


async def test_actions_are_offered_without_running_anything(start_editor, make_project):
    telltale = "open(__file__ + '.ran', 'w').close()\n"
    half_typed = "LIMIT = 3\n\n@cache\ndef area(r):\n    return r *\n"
    root = make_project({**ONE_BUG, "conftest.py": telltale, "shapes.py": telltale + half_typed})
    editor = await start_editor(root)
    editor.open("shapes.py")

    assert list(await editor.actions("shapes.py", "@cache")) == [DEBUG]
    assert list(await editor.actions("test_calc.py", "321")) == [
        "Debug this failing test", "Why is this value so?", "Guide me to the fault",
    ]  # fmt: skip
    assert not await editor.actions("shapes.py", "LIMIT")
    assert not await editor.actions("shapes.py", "area", only=["source.fixAll"])
    assert await editor.hover("shapes.py", "area") is None
    assert not list(root.glob("*.ran"))
    assert not editor.process.children()

    editor.client.workspace_did_change_configuration(
        types.DidChangeConfigurationParams(settings={"hierdebug": {"model": "x.gguf", "bugdet": 1}})
    )
    assert list(await editor.actions("shapes.py", "@cache")) == [DEBUG, f"{DEBUG} (simulated)"]
    assert editor.messages.count("Did you mean budget?") == 1

    with pytest.raises(JsonRpcException, match="takes one object"):
        await editor.client.workspace_execute_command_async(
            types.ExecuteCommandParams(command="hierdebug.debug", arguments=["calc.py"])
        )


@slow
async def test_each_folder_has_its_own_settings(start_editor, make_project, tmp_path):
    first, second = make_project(ONE_BUG, "first é"), make_project(ONE_BUG, "second")
    editor = await start_editor(tmp_path, folders=[first, second], options={"apply": "auto"})
    editor.client.set_configuration(
        {"python": "no-such-python"}, section="hierdebug", scope_uri=editor.uri(second)
    )

    assert (await editor.run("second/calc.py", "total = 0"))["status"] == "error"
    assert "no-such-python" in editor.messages
    await editor.run("first é/calc.py", "total = 0")
    assert editor.texts == {"first é/calc.py": FIXED_CALC}


async def start_held_run(start_editor, make_project):
    root = held_project(make_project)
    editor = await start_editor(root)
    editor.open("calc.py")
    run = asyncio.create_task(editor.run("calc.py", "total = 0", request_id="run"))
    await until(lambda: held_process(root))
    return editor, run, editor.process.children(recursive=True)


@slow
@pytest.mark.parametrize("way", ["progress", "request", "action"])
async def test_cancelling_ends_the_work(start_editor, make_project, way):
    editor, run, workers = await start_held_run(start_editor, make_project)
    assert DEBUG in await editor.actions("calc.py", "total = 0")

    [token] = editor.client.progress_reports
    if way == "progress":
        editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    elif way == "request":
        editor.client.cancel_request(types.CancelParams(id="run"))
    else:
        await editor.run("calc.py", "total = 0", "Cancel the hierdebug run")

    if way == "request":
        with pytest.raises(JsonRpcException, match="cancel"):
            await run
    else:
        assert (await run)["slug"] == "cancelled"
    await until(lambda: all(map(is_gone, workers)), 5)
    assert editor.client.progress_reports[token][-1].kind == "end"
    assert not editor.edits


@slow
@pytest.mark.parametrize("way", ["progress", "command"])
async def test_a_cancel_straight_after_the_command_is_not_lost(start_editor, make_project, way):
    editor = await start_editor(held_project(make_project))
    here = {"uri": editor.uri("calc.py"), "line": 0}
    params = types.ExecuteCommandParams("hierdebug.debug", [here], work_done_token="mine")
    editor.client.progress_reports["mine"] = []

    run = editor.client.protocol.send_request(types.WORKSPACE_EXECUTE_COMMAND, params)
    if way == "progress":
        editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams("mine"))
    else:
        await editor.execute("cancel")

    assert (await asyncio.wrap_future(run))["slug"] == "cancelled"
    await until(lambda: not editor.process.children())


@slow
async def test_a_new_run_takes_the_place_of_the_old_one(start_editor, make_project):
    editor, first, _ = await start_held_run(start_editor, make_project)
    second = asyncio.create_task(editor.run("calc.py", "total = 0"))
    assert (await first)["slug"] == "cancelled"
    (editor.root / "../signals/hold").unlink()
    assert (await second)["applied"]


@slow
@pytest.mark.parametrize("way", ["shutdown", "end of input", "terminate", "kill"])
async def test_no_process_outlives_the_server(start_editor, make_project, way):
    editor, run, workers = await start_held_run(start_editor, make_project)
    if way == "shutdown":
        await editor.client.shutdown_session()
    elif way == "end of input":
        editor.client._server.stdin.close()
    else:
        getattr(editor.process, way)()

    await until(lambda: all(map(is_gone, [editor.process, *workers])), 5)
    await asyncio.gather(run, return_exceptions=True)
    await until(lambda: editor.client.stopped, 5)


async def test_version():
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "hierdebug_lsp", "--version", stdout=asyncio.subprocess.PIPE
    )
    assert (await process.communicate())[0].startswith(b"hierdebug-lsp 0.")
