"""Keeping chance, and the order in which cells get their turn, out of the embedded model's replies.

llama.cpp has one attention kernel for batches of 64 tokens or more and others for the rest, and they round
differently. Where a prompt's last, short batch begins depends on how much of it was cached. So the prompt is
first read with filler after it, on which any short batch then falls. That costs far less than no cache.
"""

from typing import Any

from harnessbench.core.messages import content_text
from harnessbench.llm.transport import Failure, OpenAiTransport

_READ_AHEAD = "read_ahead"  # a request field of ours, never sent
_FILLER = " x" * 64


def repeatable_fields(key: str, *, opening: bool) -> dict[str, Any]:
    """For the request with this cache key. Only an `opening` finds the cache as other cells left it."""
    return {"seed": int(key[:7], 16), _READ_AHEAD: opening}


async def send_repeatably(server: OpenAiTransport, body: dict[str, Any]) -> dict[str, Any]:
    body = dict(body)
    cached = await _read_ahead(server, body) if body.pop(_READ_AHEAD, False) else None
    completion = await server.send(body, 0)
    if cached is not None:  # what was read ahead was no saving
        details = completion["usage"]["prompt_tokens_details"]
        details["cached_tokens"] = min(cached, details["cached_tokens"])
    return completion


async def _read_ahead(server: OpenAiTransport, body: dict[str, Any]) -> int | None:
    """Returns how many of the prompt's tokens were cached before."""
    *earlier, last = body["messages"]
    messages = [*earlier, last | {"content": content_text(last) + _FILLER}]
    try:
        completion = await server.send({"model": body["model"], "messages": messages, "max_tokens": 1}, 0)
    except Failure:  # the window may have no room for the filler; any other failure will come again
        return None
    return int(completion["usage"]["prompt_tokens_details"]["cached_tokens"])
