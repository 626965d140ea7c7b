"""Retries, cancellation, and the ways in which the server starts and ends."""

import asyncio
import os
import shlex
import subprocess
import sys
import threading
import tomllib
from contextlib import suppress

import pytest
from mcp import MCPError

from hierdebug_core._cli.mcp import SDK
from hierdebug_mcp import jobs
from tests.core.cli.projects import CHECKOUT, FIXED_CALC, held_process, held_project, is_gone
from tests.mcp_server.agent import HIERDEBUG, agent_in, server_in, until


async def abandon(call):
    """The client then tells the server, just as it does after a time-out."""
    call.cancel()
    with suppress(asyncio.CancelledError):
        await call


async def held_call(agent, root):
    (root / "../signals/waiting").unlink(missing_ok=True)
    call = asyncio.create_task(agent.call("explain"))
    return call, await until(lambda: held_process(root))


@pytest.mark.slow
async def test_a_retry_goes_on_and_a_cancelled_call_ends(make_project):
    root = held_project(make_project)
    async with agent_in(root) as agent:
        call, test = await held_call(agent, root)
        await abandon(call)
        agent.progress.clear()
        retry = asyncio.create_task(agent.call("explain"))
        await until(lambda: agent.progress)
        assert not is_gone(test)
        assert "Waiting" not in agent.progress[0][1]

        await abandon(retry)
        await until(lambda: is_gone(test))

        call, test = await held_call(agent, root)
        (root / "calc.py").write_text(FIXED_CALC, "utf-8")
        (root / "../signals/hold").unlink()
        outdated = await call
        assert any("Files changed while this ran" in hint for hint in outdated["next"])
        assert (await agent.call("explain"))["status"] == "no_failing_test"


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["hang_up", "terminate", "kill"])
async def test_no_process_outlives_the_server(make_project, ending):
    root = held_project(make_project)
    async with agent_in(root) as agent:
        call, test = await held_call(agent, root)
        server = server_in(root)
        processes = [server, *server.children(recursive=True)]
        assert test in processes
        if ending == "hang_up":
            await abandon(call)
        else:
            getattr(server, ending)()
            with pytest.raises(MCPError):
                await call
            # Before the client has a go at ending them.
            await until(lambda: all(map(is_gone, processes)))
    await until(lambda: all(map(is_gone, processes)))


def test_it_ends_by_itself_and_in_silence_with_its_input(tmp_path):
    ended = subprocess.run([*HIERDEBUG, "mcp"], cwd=tmp_path, input=b"", capture_output=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")


def test_without_the_sdk_it_says_how_to_install_that(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['mcp'] = None")
    path = os.pathsep.join([str(tmp_path), str(CHECKOUT)])
    env = os.environ | {"PYTHONPATH": path}
    ended = subprocess.run([*HIERDEBUG, "mcp"], env=env, capture_output=True, text=True)
    command = shlex.split(ended.stderr.partition("with: ")[2], posix=os.name != "nt")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert [word.strip('"') for word in command] == [sys.executable, "-m", "pip", "install", SDK]
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["optional-dependencies"]["mcp"] == [SDK]


class Work:
    """Goes on until it is released or cancelled, and gives the number of its run."""

    def __init__(self):
        self.jobs, self.runs, self.released = jobs.Jobs(), 0, threading.Event()

    def __call__(self, _listener, cancellation):
        self.runs += 1
        while not self.released.wait(0.01):
            if cancellation.requested:
                return "cancelled"
        return self.runs

    async def ask(self, key, work=None):
        return await self.jobs.run(key, work or self, lambda _: asyncio.sleep(0))

    async def give_up_on(self, key):
        call = asyncio.create_task(self.ask(key))
        await until(lambda: self.runs)
        await abandon(call)


@pytest.fixture
def work(monkeypatch):
    monkeypatch.setattr(jobs, "_LEAST_GRACE_SECONDS", 3600)
    monkeypatch.setattr(jobs, "_MOST_GRACE_SECONDS", 3600)
    yield (work := Work())
    work.jobs.close()


async def test_an_answer_that_nobody_got_is_kept_for_one_retry(work):
    await work.give_up_on("a")
    work.released.set()
    await until(work.jobs._jobs["a"].result.done)
    assert await work.ask("a") == (1, True)
    assert await work.ask("a") == (2, False)
    assert await work.ask("a") == (3, False)


async def test_a_slow_answer_is_kept_in_case_the_client_gave_up_in_silence(work, monkeypatch):
    monkeypatch.setattr(jobs, "_SLOW_SECONDS", 0)
    work.released.set()
    assert [await work.ask("a") for _ in range(3)] == [(1, False), (1, True), (2, False)]


async def test_another_call_does_not_wait_for_an_abandoned_one(work):
    await work.give_up_on("a")
    assert await asyncio.wait_for(work.ask("b", lambda *_: "b"), 60) == ("b", False)
    work.released.set()
    assert await work.ask("a") == (2, False)


async def test_calls_take_turns_and_equal_ones_share_a_run(work):
    calls = [asyncio.create_task(work.ask(key)) for key in "aab"]
    await until(lambda: work.runs)
    work.released.set()
    assert [(await call)[0] for call in calls] == [1, 1, 2]
