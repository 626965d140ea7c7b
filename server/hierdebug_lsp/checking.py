"""Checks the uncommitted changes."""

from pathlib import Path

from lsprotocol import types

from hierdebug_core import HierdebugError, Outcome, Request
from hierdebug_core._surface.results import describe_changed_call, shortened
from hierdebug_lsp import running
from hierdebug_lsp.arguments import FileArgument
from hierdebug_lsp.documents import path_of
from hierdebug_lsp.runner import Job
from hierdebug_lsp.running import Reply
from hierdebug_lsp.server import Server

_TESTS_TOLD, _CALLS_TOLD, _WIDTH = 3, 2, 160


async def check(server: Server, where: FileArgument, job: Job) -> Reply:
    """`where` is any file or folder of the project. A fix that is waiting stays in place."""
    path = path_of(where.uri)
    if path is None:
        message = "There is no project here. Open one of its files first."
        raise HierdebugError(message, slug="no-such-file")
    request, _ = await running.request_in(server, path, Request(folder=Path()))
    outcome = running.or_raise(await running.check(server, job, request))
    server.history.record(outcome, request)
    server.diagnostics.publish()
    if server.views.wanted:
        server.views.point_to_result()
    else:
        kinds = types.MessageType
        kind = kinds.Info if outcome.status == "fixed" else kinds.Warning
        server.views.announce(_in_brief(outcome), kind, slug=outcome.slug)
    details = outcome.to_json()
    return running.reply(server, outcome) | {
        name: details[name] for name in ("check", "changed_calls", "confidence")
    }


def _in_brief(outcome: Outcome) -> str:
    assert outcome.check
    said = [outcome.message]
    broken = [each for each in outcome.check.changed_tests if each.change == "broken"]
    for test in broken[:_TESTS_TOLD]:
        said.append(shortened(f"{test.id}: {test.message}".partition("\n")[0], _WIDTH) + ".")
    if calls := [*map(describe_changed_call, outcome.changed_calls[:_CALLS_TOLD])]:
        said.append(f"It changes {'; '.join(calls)}.")
    if outcome.confidence and outcome.confidence.level == "low":
        said.append(f"Confidence is low: {outcome.confidence.reasons[0]}")
    return " ".join(said)
