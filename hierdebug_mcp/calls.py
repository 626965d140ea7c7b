"""From a tool's name and arguments to its reply. Whatever goes wrong is a reply too."""

import asyncio
import json
import os
import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from pydantic import ValidationError

from hierdebug_core import Cancellation, Cancelled, HierdebugError, Outcome
from hierdebug_core._surface.agents import Listener
from hierdebug_core._surface.results import describe_crash
from hierdebug_mcp.answers import Answer, Json, of_outcome
from hierdebug_mcp.hints import about_options
from hierdebug_mcp.jobs import Jobs
from hierdebug_mcp.project import Project
from hierdebug_mcp.tools import TOOLS, More, Question, Tool, Turn

_ANSWERS_KEPT = 30
_WAS_READY = "This is the answer to your earlier call of the same kind. Call again for a new run."
_OUTDATED = "Files changed while this ran, so it may be out of date. Call again for a new run."


class Calls:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._jobs = Jobs[Answer]()
        self._answers: dict[int, Answer] = {}
        self._numbers = count(1)

    async def reply(
        self, name: str, arguments: Mapping[str, Any], report: Callable[[str], Awaitable[None]]
    ) -> Json:
        notes = []
        try:
            tool = _parsed(name, arguments)
            if isinstance(tool, More):
                return self._page(tool)
            assert isinstance(tool, Question)
            snapshot = await asyncio.to_thread(self._project.snapshot)
            key = name, json.dumps(tool.model_dump()), snapshot
            answer, was_ready = await self._jobs.run(
                key, partial(self._ask, tool, snapshot), report
            )
            notes += [_WAS_READY] * was_ready
        except HierdebugError as error:
            answer = self._failure(str(error), error.slug)
        number = next(self._numbers)
        self._answers[number] = answer
        self._answers.pop(number - _ANSWERS_KEPT, None)
        return answer.reply(number, notes)

    def close(self) -> None:
        """Blocks until all of the session's processes have ended."""
        self._jobs.close()
        self._project.session.close()

    def _page(self, more: More) -> Json:
        if more.answer not in self._answers:
            message = f"There is no answer {more.answer}: the last {_ANSWERS_KEPT} are kept."
            raise HierdebugError(f"{message} Call the tool again.", slug="bad-usage")
        return self._answers[more.answer].page(more.answer, more.part, more.start)

    def _ask(
        self, tool: Question, snapshot: bytes | None, listener: Listener, cancellation: Cancellation
    ) -> Answer:
        try:
            cancellation.check()
            answer = tool.answer(Turn(self._project, listener, cancellation))
        except HierdebugError as error:
            return self._failure(str(error), error.slug)
        except Cancelled:
            return self._failure("Cancelled. No file was changed.", "cancelled")
        except Exception as error:
            if os.environ.get("HIERDEBUG_TRACEBACK"):
                traceback.print_exception(error)
            advice = "With HIERDEBUG_TRACEBACK=1 the server logs details to report."
            return self._failure(f"{describe_crash(error)} {advice}", "internal-error")
        if self._project.snapshot() != snapshot:
            return replace(answer, hints=[_OUTDATED, *answer.hints])
        return answer

    def _failure(self, message: str, slug: str) -> Answer:
        message = self._project.secrets().hide(message)
        outcome = Outcome(status="error", message=message, slug=slug)
        return of_outcome(outcome, self._project.masked, [*about_options(message)])


def _parsed(name: str, arguments: Mapping[str, Any]) -> Tool:
    kind = TOOLS[name]
    try:
        # Some clients send null for each argument that is left out.
        return kind.model_validate({k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        argument = "".join(map(str, problem["loc"][:1]))
        if problem["type"] == "extra_forbidden":
            message = (
                f"{name} has no argument {argument}. It takes {', '.join(kind.model_fields)}. Any "
                "other setting is the user's to give, as an option of `hierdebug mcp`."
            )
        elif problem["type"] == "missing":
            message = f"{name} needs the argument {argument}. Give it."
        else:
            message = f"The argument {argument} of {name} is wrong. {problem['msg']}."
        raise HierdebugError(message, slug="bad-usage") from None
