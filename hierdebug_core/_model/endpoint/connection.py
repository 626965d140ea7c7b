"""HTTP to one endpoint, with its key."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import openai

from hierdebug_core._errors import HierdebugError
from hierdebug_core._settings import KEY_VARIABLE

Json = dict[str, Any]

# A server on a CPU is silent while it reads the prompt, and a hosted model while it thinks.
_TIMEOUT = openai.Timeout(600, connect=10)
_LOOK_UP_SECONDS = 20


class Connection:
    def __init__(self, url: str, *, is_loopback: bool) -> None:
        self.url = url
        self.root = url.removesuffix("/v1")
        """Where a server's own API starts."""
        self.is_loopback = is_loopback
        self.key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise HierdebugError(
                "HIERDEBUG_API_KEY holds characters that no key has. Correct it.",
                slug="model-refused",
            )
        # Neither a proxy nor a redirect may take code elsewhere than the user agreed to.
        http = openai.DefaultAsyncHttpxClient(trust_env=not is_loopback, follow_redirects=False)
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=self.key or "none",
            timeout=_TIMEOUT,
            max_retries=0,
            http_client=http,
        )

    async def look_up(self, url: str, body: Json | None = None, *, retries: int = 0) -> Json:
        """Empty if the answer is no JSON object."""
        client = self._client.with_options(timeout=_LOOK_UP_SECONDS, max_retries=retries)
        if body is None:
            text = await client.get(url, cast_to=str)
        else:
            text = await client.post(url, cast_to=str, body=body)
        try:
            return object_in(json.loads(text))
        except ValueError:
            return {}

    @asynccontextmanager
    async def events(self, url: str, body: Json) -> AsyncIterator[AsyncIterator[object]]:
        """Entered once the server has accepted the request. Leaving closes the connection."""
        stream = await self._client.post(
            url, cast_to=object, body=body, stream=True, stream_cls=openai.AsyncStream[object]
        )
        async with stream:
            yield _events_in(stream)


async def _events_in(stream: openai.AsyncStream[object]) -> AsyncIterator[object]:
    response = stream.response
    kind = response.headers.get("Content-Type", "")
    if "ndjson" in kind:
        async for line in response.aiter_lines():
            if line.strip():
                yield json.loads(line)
    elif "json" in kind:
        yield json.loads(await response.aread())
    else:
        async for event in stream:
            yield event


def object_in(value: object) -> Json:
    """Servers leave out, or give null for, whatever they like. Gemini wraps errors in a list."""
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def count_in(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
