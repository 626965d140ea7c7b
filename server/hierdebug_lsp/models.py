"""Which model a run would use, and the keys that the VS Code extension keeps."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any

from pygls.exceptions import JsonRpcException

from hierdebug_core import Cancellation, HierdebugError, Settings
from hierdebug_core._surface.models import (
    SIZES,
    choose_model,
    has_runtime,
    installed_models,
    open_named_model,
    refusal_by,
    use_key,
)
from hierdebug_core._surface.startup import with_project_settings
from hierdebug_lsp.documents import path_of
from hierdebug_lsp.server import Server

_SECONDS_FOR_A_KEY = 30


def has_model(settings: Settings, project: Path) -> bool:
    try:
        model = with_project_settings(settings, project).model
    except HierdebugError:
        model = settings.model
    # One that is named but can't be used gets its error when the action is chosen.
    return model.strip().lower() != "none" if model else bool(choose_model(None))


async def fetch_key(server: Server, model: str | None) -> None:
    """Asks each time, so that a key can change in any window without a restart."""
    if not (server.views.wanted and model and "://" in model):
        return
    with suppress(HierdebugError, JsonRpcException, TimeoutError):
        async with asyncio.timeout(_SECONDS_FOR_A_KEY):
            key = await server.protocol.send_request_async("hierdebug/key", {"model": model})
        if choice := choose_model(model):
            use_key(choice, key or "")


async def check_endpoint(server: Server, model: str) -> dict[str, Any] | None:
    """What is wrong with it, if anything. None of the user's code is sent."""
    await fetch_key(server, model)
    cancellation = Cancellation()
    try:
        await asyncio.to_thread(lambda: open_named_model(model, cancellation).abilities)
    except HierdebugError as error:
        advice = server.views.advise(str(error), error.slug)
        return {"message": advice.message, "buttons": advice.buttons}
    finally:
        cancellation.cancel()
    return None


async def describe_models(server: Server, uri: str) -> dict[str, Any]:
    """What "Choose model" offers, and which model a run would use."""
    path = path_of(uri)
    folder = server.documents.folder_around(path) if path else None
    project = server.documents.project_of(path) if path else None
    settings = (await server.configuration.options(folder, fresh=True)).settings
    await fetch_key(server, settings.model)
    in_use, problem = "no model", None
    try:
        if project:
            settings = with_project_settings(settings, project)
        if choice := choose_model(settings.model, folder=project):
            in_use = choice.served_name or choice.name
            in_use += " (remote)" * choice.is_remote
            if problem := refusal_by(choice):
                in_use += ", key refused"
    except HierdebugError as error:
        in_use, problem = "model not ready", error
    advice = server.views.advise(str(problem), problem.slug) if problem else None
    pulled = {
        each.name: f"installed, {each.size_bytes / 1e9:.1f} GB" for each in installed_models()
    }
    return {
        "inUse": in_use,
        "problem": advice and {"message": advice.message, "buttons": advice.buttons},
        "hasRuntime": has_runtime(),
        "local": [
            {"name": name, "size": size, "installed": name in pulled}
            for name, size in (SIZES | pulled).items()
        ],
    }
