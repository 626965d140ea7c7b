"""What an agent gets from each tool. A server takes seconds to start, so each test asks a lot."""

import json
import subprocess

import pytest
from mcp import MCPError

from tests.core.cli.projects import CALC, FIXED_CALC, ONE_BUG, TEST_CALC
from tests.mcp_server.agent import agent_in, files_of
from tests.programs import git_program

pytestmark = pytest.mark.slow

LINE = CALC.splitlines()[3]
THREE = "test_calc.py::test_three"
NEW_FILE = "--- /dev/null\n+++ b/test_new.py\n@@ -0,0 +1 @@\n+def test_new(): pass\n"


def diff_to(sign):
    new = LINE.replace("- number", sign)
    return f"--- a/calc.py\n+++ b/calc.py\n@@ -4,2 +4,2 @@\n-{LINE}\n+{new}\n     return total\n"


async def test_from_a_failure_to_a_checked_edit(make_project):
    root = make_project(ONE_BUG)
    before = files_of(root)
    async with agent_in(root) as agent:
        explained = await agent.call("explain")
        assert (explained["status"], explained["failing"][0]["id"]) == ("not_fixed", THREE)
        assert [link["value"] for link in explained["why"][:1]] == ["-321"]
        assert "calc.py:4" in {f"{each['file']}:{each['line']}" for each in explained["suspects"]}
        assert explained["code"]["calc.py:4"] == LINE.strip()
        steps = [step for step, _ in agent.progress]
        assert steps == sorted(set(steps)) != []

        at_line = await agent.call("values", target="calc.py:4")
        assert [step["values"]["total"] for step in at_line["steps"]] == ["-1", "-21", "-321"]
        rows = (await agent.call("values", target="calc.py::add_up"))["steps"]
        assert [row["line"] for row in rows] == [1, 2, 3, 4, 5]
        assert (rows[3]["visits"], rows[4]["did"]) == (3, ["returns -321"])
        value = await agent.call("values", target="calc.py:5", expression="len(numbers) * total")
        assert value["value"] == "-963"
        chain = (await agent.call("why", target="calc.py:5", expression="total"))["why"]
        assert [(link["line"], link["value"]) for link in chain[:2]] == [(5, "-321"), (4, "-321")]

        wrong = await agent.call("try_patch", diff=diff_to("+ 1"))
        assert (wrong["result"], wrong["failing"][0]["actual"]) == ("still_fails", "3")
        assert (await agent.call("try_patch", diff=diff_to("+")))["result"] == "invalid"
        blocks = f"<<<<<<< SEARCH\n{LINE}\n=======\n{FIXED_CALC.splitlines()[3]}\n>>>>>>> REPLACE"
        for body in (blocks, FIXED_CALC):
            tried = await agent.call("try_patch", diff=f"calc.py\n```python\n{body}\n```")
            assert (tried["result"], tried["now_passing"]) == ("passes", [THREE])

        checked = await agent.call("check", diff=tried["diff"])
        assert (checked["status"], checked["diff"]) == ("fixed", tried["diff"])
        assert [test["id"] for test in checked["check"]["changed_tests"]] == [THREE]

        fixed = await agent.call("fix", budget=600)
        assert (fixed["status"], fixed["applied"]) == ("fixed", False)
    assert files_of(root) == before
    subprocess.run([git_program(), "apply"], input=fixed["diff"].encode(), cwd=root, check=True)
    assert (root / "calc.py").read_text("utf-8") == FIXED_CALC


async def test_the_session_stays_warm_until_a_file_changes(make_project):
    root = make_project({**ONE_BUG, "calc.py": f"{CALC}IMPORTED_BY = __import__('os').getpid()\n"})
    author = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Start"]):
        subprocess.run([git_program(), *words], cwd=root, check=True)
    worker = {"target": "calc.py:5", "expression": "IMPORTED_BY"}
    # Also with the handshake that older clients make.
    async with agent_in(root.parent, "--folder", root.name, mode="legacy") as agent:
        first = int((await agent.call("values", **worker))["value"])
        assert (await agent.call("values", target="calc.py::nope"))["slug"] == "no-such-function"
        slip = await agent.call("values", target="calc.py:5", expression="totl")
        assert (slip["slug"], "NameError" in slip["message"]) == ("bad-value", True)
        assert int((await agent.call("values", **worker))["value"]) == first

        (root / "calc.py").write_text(FIXED_CALC, "utf-8")
        assert (await agent.call("explain"))["status"] == "no_failing_test"

        (root / "notes.txt").write_text("not for the reply")
        checked = await agent.call("check")
        assert checked["status"] == "fixed"
        assert "not for the reply" not in json.dumps(checked)


async def test_an_agent_gets_no_consent_no_model_and_no_secret(make_project, tmp_path):
    secret, outside = "s3cr3t-0f-the-t3st", tmp_path / "outside.txt"
    calc = CALC.replace("total = 0", "total = 0; key = __import__('os').environ['SHOP_TOKEN']")
    calc += f"PASSWORD = {(written := 'wr1tten-in-the-c0de')!r}\n"
    root = make_project({**ONE_BUG, "calc.py": calc, "../test_other.py": TEST_CALC})
    write = f"open({str(outside)!r}, 'w').write('x')"
    async with agent_in(root, env={"SHOP_TOKEN": secret}) as agent:
        tools = (await agent.client.list_tools()).tools
        offered = {name for tool in tools for name in tool.input_schema["properties"]}
        assert offered == {"target", "tests", "call", "expression", "budget", "diff"} | {
            *("answer", "part", "start")
        }
        for setting in ({"allow_write": [str(outside)]}, {"model": "none"}, {"apply": True}):
            refused = await agent.call("fix", **setting)
            assert f"fix has no argument {next(iter(setting))}" in refused["message"]
        assert (await agent.call("explain", tests=["../test_other.py"]))["slug"] == (
            "outside-workspace"
        )

        seen = await agent.call("values", target="calc.py:5")
        assert seen["steps"][0]["values"]["key"] == "'<hidden>'"
        value = await agent.call("values", target="calc.py:5", expression="'is ' + key")
        assert "<hidden>" in value["value"]
        stopped = await agent.call("try_patch", diff=diff_to(f"+ number * {write}"))
        assert stopped["result"] == "stopped"
        assert "Only the user can give --allow-write" in stopped["next"][-1]
        assert (await agent.call("check", diff=NEW_FILE.replace("pass", write)))["status"] == (
            "not_fixed"
        )
        assert secret not in json.dumps([seen, value, stopped, agent.progress])
        fixed = await agent.call("fix")
        tried = await agent.call("try_patch", diff=fixed["diff"])
        assert tried["result"] == "passes"
        for reply in (stopped, fixed, tried):
            assert " PASSWORD = '<hidden>'\n" in reply["diff"]
            assert any("Edit the file" in hint for hint in reply["next"])
            assert written not in json.dumps([reply, await agent.whole(reply, "diff")])

        assert "guard" in (await agent.call("why", target="calc.py:5", expression=write))["message"]
        assert (await agent.call("explain", call=f"add_up([{write}])"))["slug"] == "bad-call"
        harmless = await agent.call("values", target="calc.py:5", call="add_up([sum([3, 4])])")
        assert harmless["steps"][0]["values"]["return"] == "-7"
    assert not outside.exists()


async def test_large_answers_are_cut_and_can_be_read_to_the_end(make_project):
    many = """
        import pytest
        from calc import add_up

        @pytest.mark.parametrize("size", range(1, 61))
        def test_many(size):
            assert add_up([1] * size) == size, "😀\\udc80" * 300
        """
    root = make_project({"calc.py": CALC, "test_calc.py": many})
    async with agent_in(root) as agent:
        reply = await agent.call("explain")
        assert len(reply["failing"]) + reply["left_out"]["failing"] == 60
        assert f"more(answer={reply['answer']}, " in reply["next"][0]
        pages = await agent.whole(reply, "failing")
        assert len(pages) > 1
        assert len({test["id"] for page in pages for test in page}) == 60

        tried = await agent.call("try_patch", diff=diff_to(f"+ number + 0 * len('{'é' * 9000}')"))
        assert (tried["result"], tried["diff"]) == ("passes", "")
        assert f"len('{'é' * 9000}')\n" in "".join(await agent.whole(tried, "diff"))

        for tool, arguments, cause in [
            ("values", {}, "needs the argument target"),
            ("explain", {"tests": "test_calc.py"}, "valid list"),
            ("explain", {"target": "x" * 50_000}, "xxx"),
            ("explain", {"target": "\0.py:1"}, "no file"),
            ("explain", {"tests": ["\0"]}, "no file"),
            ("fix", {"budget": 0}, "greater than 0"),
            ("try_patch", {"diff": "make it pass"}, "Give a unified diff"),
            ("try_patch", {"diff": NEW_FILE}, "Give it to `check`"),
            ("check", {}, "no git repository"),
            ("more", {"answer": 999, "part": "why"}, "no answer 999"),
            ("more", {"answer": reply["answer"], "part": "diff"}, "Its parts are: "),
            ("more", {"answer": reply["answer"], "part": "failing", "start": 60}, "below 60"),
        ]:
            refused = await agent.call(tool, **arguments)
            assert (refused["status"], cause in refused["message"]) == ("error", True), refused
        with pytest.raises(MCPError, match="Call one of explain"):
            await agent.call("apply")
