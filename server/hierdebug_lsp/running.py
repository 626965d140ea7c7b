"""Puts a question to the debugger, with progress, and turns any failure into an outcome."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lsprotocol import types

from hierdebug_core import Cancelled, Event, HierdebugError, Outcome, Progress, Request, TreeChanged
from hierdebug_core._surface.results import describe_crash
from hierdebug_core._surface.source import Function, Patch, function_at
from hierdebug_lsp.cases import function_today
from hierdebug_lsp.findings import Findings
from hierdebug_lsp.models import fetch_key
from hierdebug_lsp.options import Options
from hierdebug_lsp.runner import Job, Work
from hierdebug_lsp.server import Server
from hierdebug_lsp.views import Activity

Reply = dict[str, Any]


def function_on(server: Server, uri: str, line: int) -> Function:
    """`line` counts from 0."""
    document = server.documents.at_uri(uri)
    if function := function_at(document.source, line + 1) if document else None:
        return function
    message = "There is no function here. Put the cursor in one, in a file that has a name."
    raise HierdebugError(message, slug="no-function")


def target_today(server: Server, findings: Findings) -> Function:
    if function := function_today(server, findings.target):
        return function
    message = "The function that was debugged is gone. Debug another."
    raise HierdebugError(message, slug="no-function")


async def request_for(server: Server, function: Function, like: Request) -> tuple[Request, Options]:
    """A request on today's text and settings. `like` supplies the rest of it."""
    path = function.source.path
    like = replace(like, target=f"{path}:{function.def_line}")
    return await request_in(server, path, like)


async def request_in(server: Server, path: Path, like: Request) -> tuple[Request, Options]:
    """The same, for the project that holds the path."""
    # Taken before anything is awaited, so that the function's line refers to this very text.
    buffers = server.documents.buffers()
    folder = server.documents.folder_around(path)
    options = await server.configuration.options(folder, fresh=True)
    project = server.documents.project_of(path)
    if options.cwd:
        project = (folder or project) / options.cwd
    if not project.is_dir():
        raise HierdebugError(
            f"pytest is to start in {project}, which is not a folder. Correct the cwd setting.",
            slug="bad-settings",
        )
    await fetch_key(server, options.settings.model)
    return replace(like, folder=project, buffers=buffers, settings=options.settings), options


async def debug(
    server: Server,
    job: Job,
    title: str,
    request: Request,
    on_event: Callable[[Event], None] = lambda _: None,
) -> Outcome:
    return await _run(
        server,
        job,
        Activity(title, is_repair=request.action in ("fix", "extract")),
        lambda session, tell, stop: session.debug(request, on_event=tell, cancellation=stop),
        on_event,
    )


async def verify(server: Server, job: Job, title: str, request: Request, patch: Patch) -> Outcome:
    return await _run(
        server,
        job,
        Activity(title, is_repair=False),
        lambda session, tell, stop: session.verify_patch(
            request, patch, on_event=tell, cancellation=stop
        ),
        lambda _: None,
    )


async def check(server: Server, job: Job, request: Request) -> Outcome:
    return await _run(
        server,
        job,
        Activity("Checking the uncommitted changes", is_repair=False),
        lambda session, tell, stop: session.check_patch(request, on_event=tell, cancellation=stop),
        lambda _: None,
    )


def or_raise(outcome: Outcome) -> Outcome:
    if outcome.status == "error":
        raise HierdebugError(outcome.message, slug=outcome.slug)
    return outcome


async def _run(
    server: Server, job: Job, activity: Activity, work: Work, on_event: Callable[[Event], None]
) -> Outcome:
    title = activity.title
    with server.views.showing(activity):
        async with server.window.progress(title, job) as report:

            def say() -> None:
                report(" · ".join(filter(None, (activity.model_news, activity.news))))
                server.views.say(activity)

            def on_events(events: list[Event]) -> None:
                # A run that another has taken over from must not write over that one's findings.
                if job.cancellation.requested or not events:
                    return
                for event in events:
                    on_event(event)
                    if isinstance(event, TreeChanged):
                        activity.tree = event.tree
                node_id = activity.node_id
                if news := [event for event in events if isinstance(event, Progress)]:
                    for each in news:
                        activity.note(each)
                    say()
                if len(news) < len(events) or node_id != activity.node_id:
                    server.views.show()

            if server.runner.busy:
                activity.news = "Waiting for the run under way"
                say()
            try:
                return await server.runner.run(job, work, on_events)
            except Cancelled:
                return Outcome(status="error", message=f"{title} was cancelled.", slug="cancelled")
            except HierdebugError as error:
                return Outcome(status="error", message=str(error), slug=error.slug)
            except Exception as error:
                logging.exception("The debugger failed")
                message = f"{describe_crash(error)} The server's log has details to report."
                return Outcome(status="error", message=message, slug="internal-error")


def fail(server: Server, error: HierdebugError) -> Reply:
    outcome = Outcome(status="error", message=str(error), slug=error.slug)
    if error.slug == "cancelled":
        server.window.tell(outcome.message)
    else:
        server.views.announce(outcome.message, types.MessageType.Error, slug=error.slug)
    return reply(server, outcome)


def reply(server: Server, outcome: Outcome, *, applied: bool = False) -> Reply:
    return {
        "status": outcome.status,
        "message": server.views.advise(outcome.message, outcome.slug).message,
        "slug": outcome.slug,
        "applied": applied,
        "model_tests": outcome.model_tests,
        "stats": asdict(outcome.stats),
    }
