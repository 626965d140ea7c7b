"""An editor's messages name its own remedies, never the command line's."""

import ast
import json
import re
from pathlib import Path

import pytest
from hierdebug_lsp.remedies import advise

import hierdebug_core
from hierdebug_core._results import Stopped
from hierdebug_core._session.repair_messages import _of_guard
from tests.core.cli.projects import ONE_BUG
from tests.core.model.conftest import serve as serve

FOR_THE_SHELL = re.compile(
    r"--(python|model|simulate|expect|budget|test-timeout|allow-\w+|call|script|value|verbose)\b"
    r"|--max-(requests|tokens)|HIERDEBUG_API_KEY|hierdebug model (pull|install-runtime)"
)
# These answer only what the command line can ask.
NOT_IN_AN_EDITOR = re.compile(
    r"^--expect needs|script can't be simulated|For a smaller model|^, assumed since"
)


def sentences_of_the_core():
    core = Path(hierdebug_core.__file__).parent
    for package in ("_session", "_runner", "_evidence", "_model", "_source", "_verify", "_search"):
        for path in (core / package).rglob("*.py"):
            text = path.read_text("utf-8")
            nodes = list(ast.walk(ast.parse(text))) if FOR_THE_SHELL.search(text) else []
            skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
            for node in nodes:
                if isinstance(node, ast.JoinedStr):
                    skipped.update(node.values)
                    yield "".join(
                        e.value if isinstance(e, ast.Constant) else "x" for e in node.values
                    )
                elif (
                    isinstance(node, ast.Constant)
                    and node not in skipped
                    and " " in str(node.value)
                ):
                    yield str(node.value)


def test_no_advice_of_the_core_reaches_vs_code_in_the_shell_s_words():
    stops = [Stopped(action=each, subject="x") for each in ("write", "command", "connection")]
    sentences = [*sentences_of_the_core(), *(_of_guard([each]) for each in stops)]
    advice = [s for s in sentences if FOR_THE_SHELL.search(s) and not NOT_IN_AN_EDITOR.search(s)]
    said = [advise(each, in_vs_code=True).message for each in advice]
    assert len(advice) > 10
    assert [each for each in said if FOR_THE_SHELL.search(each)] == []


def test_a_flag_in_the_user_s_own_failure_is_left_alone():
    message = "test_cli fails: no such option: --python. Try --budget 3."
    assert advise(message, in_vs_code=True).message == message


@pytest.mark.slow
@pytest.mark.parametrize("views", [True, False])
async def test_a_missing_interpreter_names_the_setting(start_editor, make_project, views):
    editor = await start_editor(make_project(ONE_BUG), options={"python": "nowhere"}, views=views)
    await editor.run("calc.py", "total = 0")
    assert editor.messages.endswith("interpreter in the setting hierdebug.python.")
    assert not views or editor.client.messages[-1].buttons == ["interpreter"]


@pytest.mark.slow
async def test_an_endpoint_is_checked_and_a_key_changes_without_a_restart(
    start_editor, make_project, serve
):
    def answer(request):
        status = 200 if request.headers["Authorization"] == "Bearer right" else 401
        return status, {"Content-Type": "application/json"}, json.dumps({"choices": []}).encode()

    model = f"{serve(answer)}/v1#coder"
    editor = await start_editor(make_project(ONE_BUG), options={"model": model}, views=True)

    editor.keys[model] = "wrong"
    problem = await editor.ask("checkEndpoint", model=model)
    assert problem.message.endswith("refused the key. Enter a valid one.")
    status = await editor.ask("models", uri="")
    assert (status.inUse, status.problem.buttons) == ("coder, key refused", ["key"])

    editor.keys[model] = "right"
    assert await editor.ask("checkEndpoint", model=model) is None
    assert (await editor.ask("models", uri="")).inUse == "coder"
