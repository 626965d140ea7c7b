"""The actions on nodes and cases, and the messages behind VS Code's views."""

import asyncio
import json
import sys

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.core.cli.projects import CALC, FIXED_CALC, ONE_BUG, copy_of_example
from tests.core.model.real import small_model
from tests.server.editor import DEBUG, until

pytestmark = pytest.mark.slow


def rows_in(rows):
    for row in rows:
        yield row
        yield from rows_in(getattr(row, "children", ()))


def case_row(editor, label):
    return next(row for row in rows_in(editor.views[-1].tree) if row.label.startswith(label))


async def values(editor, file):
    found = await editor.ask("values", uri=editor.uri(file))
    return {each.line + 1: each.text for each in found.lines}


async def test_values_follow_the_iteration_and_the_fix(start_editor, make_project):
    editor = await start_editor(make_project(ONE_BUG), views=True)
    editor.open("calc.py")
    await editor.run("calc.py", "total = 0")
    view = editor.views[-1]
    assert view.result.fix.canApply and not editor.prompts and not editor.edits
    assert (await editor.ask("texts", run=view.run))[0]["after"] == FIXED_CALC
    states = [(row.icon, row.description) for row in rows_in(view.tree)]
    assert "fixed" not in repr((view.result.headline, view.result.message, states)).lower()
    assert "frozen" not in repr(editor.views)

    assert (await values(editor, "calc.py"))[4] == "total = -321  (iteration 3 of 3)"
    await editor.ask("switch", run=view.run, iteration=2)
    assert "total = -21 " in (await values(editor, "calc.py"))[4]
    await editor.ask("switch", run=view.run, after=True)
    assert "total = 21 " in (await values(editor, "calc.py"))[4]
    assert "from after the fix" in await editor.hover("calc.py", "return ^total")

    editor.type("calc.py", CALC.replace("= 0", "= 1"))
    assert await values(editor, "calc.py") == {}
    with pytest.raises(JsonRpcException, match="edited since the run"):
        await editor.ask("select", run=view.run, node="calc.py::add_up")
    await editor.ask("discard", run=view.run)
    assert editor.result.fix is None


async def test_a_typed_value_binds_and_outlives_a_rerun_and_a_move(start_editor, make_project):
    tests = "from scale import scale\n\ndef test_scale():\n    assert scale(3) > 5\n"
    source = "def scale(x):\n    return x * 1\n"
    editor = await start_editor(
        make_project({"scale.py": source, "test_scale.py": tests}), views=True
    )
    editor.open("scale.py")
    await editor.run("scale.py", "return")
    assert "This value should be…" in await editor.actions("scale.py", "return")

    await editor.execute("expect", **case_row(editor, "3").reference._asdict(), expected="30")
    editor.type("scale.py", f"# Moved.\n{source}")
    await editor.run("scale.py", "return")
    assert "given by you" in case_row(editor, "3, expected 30").tooltip
    assert [each.label for each in editor.result.fix.tests] == [
        "1 test turned green", "1 typed value turned green",
    ]  # fmt: skip
    fixed = {}
    exec((await editor.ask("texts", run=editor.views[-1].run))[0]["after"], fixed)
    assert fixed["scale"](3) == 30

    await editor.run("scale.py", "return", "Save derived tests")
    assert "assert scale(3) == 30" in (editor.root / "test_scale_derived.py").read_text()


async def test_an_alternative_is_verified_when_it_is_chosen(start_editor, make_project):
    tests = "from near import near\n\ndef test_near():\n    assert near(3, 3) and not near(9, 3)\n"
    source = "def near(a, b):\n    return a < b\n"
    editor = await start_editor(
        make_project({"near.py": source, "test_near.py": tests}), views=True
    )
    editor.open("near.py")
    await editor.run("near.py", "return")
    where = {"uri": editor.views[-1].uri, "run": editor.views[-1].run}
    [fix] = await editor.ask("texts", run=where["run"])
    assert editor.result.choice.call.startswith("near(")

    seen = len(editor.views)
    await editor.execute("choose", run=where["run"], index=1)
    headlines = dict.fromkeys(view.result.headline for view in editor.views[seen:])
    assert list(headlines) == ["Alternative fix (not verified)", "Verified alternative"]
    assert editor.result.choice is None
    [alternative] = await editor.ask("texts", run=where["run"])

    assert not (await editor.execute("applyFix", uri=where["uri"], run=where["run"] + 1))["applied"]
    await editor.execute("applyFix", **where, index=1)
    assert editor.text("near.py") == alternative["after"] != fix["after"]
    assert "Applied the verified alternative" in editor.messages
    assert "after the fix" in (await values(editor, "near.py"))[1]
    assert [each.name for each in editor.result.unsaved] == ["near.py"]

    editor.type("near.py", source)
    assert "Apply the verified alternative" in await editor.actions("near.py", "return")
    await editor.execute("applyFix", **where, index=0)
    assert editor.text("near.py") == fix["after"]


async def test_the_tree_opens_the_path_to_the_fix_and_folds_the_rest(start_editor, tmp_path):
    editor = await start_editor(copy_of_example(tmp_path), views=True)
    await editor.run("bookshop/checkout.py", "subtotal = 0")

    def in_sight(rows):
        for row in rows:
            yield row
            yield from in_sight(row.children if getattr(row, "expanded", False) else ())

    shown = list(in_sight(editor.views[-1].tree))
    assert [row.label for row in shown[:3]] == ["order_total", "line_price", "discount_percent"]
    assert "passing" not in {row.icon for row in shown}
    assert "passing" in {row.icon for row in rows_in(editor.views[-1].tree)}


async def test_extraction_is_a_plain_code_action(start_editor, tmp_path):
    editor = await start_editor(copy_of_example(tmp_path))
    file = "bookshop/checkout.py"
    offered = await editor.actions(file, "def order_total", only=["refactor"])
    assert list(offered) == ["Extract subfunctions"]
    await editor.run(file, "def order_total", "Extract subfunctions")
    assert "Applied the verified refactoring" in editor.messages
    assert editor.text(file).count("def ") > 1


async def test_lenses_are_only_on_tests_that_last_failed(start_editor, make_project):
    failed = {".pytest_cache/v/cache/lastfailed": '{"test_calc.py::test_three": true}'}
    editor = await start_editor(make_project(ONE_BUG | failed))

    async def lines(file):
        document = types.TextDocumentIdentifier(uri=editor.uri(file))
        lenses = await editor.client.text_document_code_lens_async(types.CodeLensParams(document))
        return [lens.range.start.line for lens in lenses]

    assert (await lines("test_calc.py"), await lines("calc.py")) == ([7], [])


async def test_lenses_follow_a_change_of_their_setting(start_editor, make_project):
    editor = await start_editor(make_project(ONE_BUG), views=True)
    asking = types.CodeLensParams(types.TextDocumentIdentifier(uri=editor.uri("calc.py")))
    assert not await editor.client.text_document_code_lens_async(asking)

    change = types.DidChangeConfigurationParams({"hierdebug": {"codeLens": "all"}})
    editor.client.workspace_did_change_configuration(change)

    await until(lambda: editor.lens_refreshes)
    assert await editor.client.text_document_code_lens_async(asking)


async def test_debugpy_stops_at_the_wrong_call_under_coverage_and_xdist(
    start_editor, make_project, monkeypatch
):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    files = {
        "pytest.ini": "[pytest]\naddopts = --cov -n 2\n",
        "sign.py": 'def sign(x):\n    """1 or -1."""\n    return 1 if x > 0 else -1\n',
        "test_sign.py": """
            from sign import sign

            def test_sign():
                assert sign(5) == 1
                assert sign(-5) == -1
                assert sign(0) == 1
            """,
    }
    editor = await start_editor(make_project(files), views=True)
    await editor.run("sign.py", "return")
    launch = await editor.ask("launch", **case_row(editor, "-1, expected 1").reference._asdict())
    configuration = launch.configuration._asdict()
    configuration |= {"env": configuration["env"]._asdict(), "rules": []}

    async with asyncio.timeout(120), Adapter() as adapter:
        await adapter.request("initialize", adapterID="debugpy", pathFormat="path")
        adapter.send("launch", configuration)
        await adapter.wait(event="initialized")
        breakpoints = [{"line": launch.line + 1, "condition": launch.condition}]
        source = {"path": str(editor.root / "sign.py")}
        await adapter.request("setBreakpoints", source=source, breakpoints=breakpoints)
        adapter.send("configurationDone", {})
        thread = (await adapter.wait(event="stopped"))["threadId"]
        top = (await adapter.request("stackTrace", threadId=thread))["stackFrames"][0]
        x = await adapter.request("evaluate", expression="x", frameId=top["id"])
        assert (top["name"], top["line"], x["result"]) == ("sign", 3, "0")
        adapter.send("continue", {"threadId": thread})
        await adapter.wait(event="terminated")


class Adapter:
    """As much of a Debug Adapter Protocol client as the test needs."""

    async def __aenter__(self):
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        command = [sys.executable, "-m", "debugpy.adapter"]
        self.process = await asyncio.create_subprocess_exec(*command, **pipes)
        self.sent = 0
        return self

    async def __aexit__(self, *error):
        self.process.stdin.close()
        await self.process.wait()

    def send(self, command, arguments):
        self.sent += 1
        message = {"seq": self.sent, "type": "request", "command": command, "arguments": arguments}
        body = json.dumps(message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def wait(self, **wanted):
        while True:
            header = await self.process.stdout.readuntil(b"\r\n\r\n")
            message = json.loads(await self.process.stdout.readexactly(int(header.split()[1])))
            if wanted.items() <= message.items():
                return message.get("body")
            print(message)
            assert message.get("event") != "terminated"

    async def request(self, command, **arguments):
        self.send(command, arguments)
        return await self.wait(request_seq=self.sent)


async def test_a_real_model_s_simulated_values_are_labelled(start_editor, make_project):
    options = {"model": str(small_model()), "budget": 60}
    # With no loop to get lost in, even this model reaches a result.
    root = make_project(ONE_BUG | {"calc.py": "def add_up(numbers):\n    return max(numbers)\n"})
    editor = await start_editor(root, options=options, views=True)
    await editor.run("calc.py", "return", f"{DEBUG} (simulated)")

    assert "simulated by a model" in await editor.hover("calc.py", "add_up(^numbers)")
    assert (await values(editor, "calc.py"))[1].startswith("simulated: numbers = ")
    cases = [
        row for row in rows_in(editor.views[-1].tree) if getattr(row, "kind", "").startswith("case")
    ]
    assert cases and all(row.label.startswith("simulated: ") for row in cases)
    assert editor.result.tone != "good"
