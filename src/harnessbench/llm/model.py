"""A model as the benchmarks see it, in any process. Requests go to the run's one hub."""

import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from harnessbench.core.messages import Message, content_text
from harnessbench.core.records import ModelInfo, Usage
from harnessbench.llm.errors import BY_NAME, EndpointError

THINKING_ROOM = 8192  # tokens

Role = Literal["reader", "summariser", "judge", "agent"]


_PLACE: ContextVar[float | None] = ContextVar("place", default=None)


def take_place() -> None:
    """Let this task's later requests go before those of tasks that began after it.

    Trials then finish one after another, so a cap or Ctrl-C finds whole ones and not many halves.
    """
    _PLACE.set(_PLACE.get() or time.time())


class HubLink(Protocol):
    """Calls a method of the hub with JSON values: directly, or from an xdist worker."""

    async def call(self, method: str, /, **arguments: Any) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Reply:
    message: Message  # ready to be appended to the conversation
    finish_reason: str
    usage: Usage  # of the request that first got this reply, also when it now comes from the cache
    seconds: float  # likewise, and without the time spent queueing or retrying
    remark: str = ""  # on how the model had to be asked, for the scorecard

    @property
    def text(self) -> str:
        return content_text(self.message)

    @property
    def cut_off(self) -> bool:
        return self.finish_reason == "length"


class Model:
    def __init__(self, link: HubLink, role: Role, info: ModelInfo) -> None:
        self._link = link
        self._role = role
        self.info = info

    @classmethod
    async def open(cls, link: HubLink, role: Role) -> "Model":
        return cls(link, role, ModelInfo(**await link.call("describe", role=role)))

    async def warm_up(self) -> None:
        """For a caller with time to spare: do now what a hosted model's first request would wait for."""
        await self._link.call("warm_up", role=self._role)

    async def chat(
        self, messages: Sequence[Message], *, max_tokens: int, repeat: int = 0, **fields: Any
    ) -> Reply:
        """One reply, or an `EndpointError`.

        `max_tokens` is for the visible reply: a reasoning model gets room to think on top of it. `fields` go
        into the request (`tools`, `temperature`, `response_format`…). `repeat` only keys the cache.
        """
        (reply,) = await self.chat_each(messages, [[]], max_tokens=max_tokens, repeat=repeat, **fields)
        if isinstance(reply, EndpointError):
            raise reply
        return reply

    async def chat_each(
        self,
        shared: Sequence[Message],
        endings: Sequence[Sequence[Message]],
        *,
        max_tokens: int,
        repeat: int = 0,
        **fields: Any,
    ) -> list[Reply | EndpointError]:
        """A reply to `shared` followed by each ending, asked so that the provider caches `shared`."""
        results = await self._link.call(
            "chat",
            role=self._role,
            shared=list(shared),
            endings=[list(ending) for ending in endings],
            fields={"max_tokens": max_tokens, **fields},
            repeat=repeat,
            place=_PLACE.get() or time.time(),
        )
        return [_reply(result) for result in results]

    async def fits(self, messages: Sequence[Message], *, max_tokens: int) -> bool:
        """Whether the window holds this request and its reply. True where the window is not known."""
        return bool(await self._link.call("fits", role=self._role, messages=list(messages), room=max_tokens))

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Keep the embedded model's one slot, and so its cached prefix, for a series of requests.

        With a hosted model it only keeps the series' place in the queue. Turns do not nest.
        """
        take_place()
        if not self.info.embedded:
            yield
            return
        ticket = os.urandom(8).hex()
        try:
            await self._link.call("begin_turn", ticket=ticket)
            yield
        finally:
            await self._link.call("end_turn", ticket=ticket)


def _reply(result: dict[str, Any]) -> Reply | EndpointError:
    if "error" in result:
        error = BY_NAME[result["error"]](result["message"])
        assert isinstance(error, EndpointError)
        return error
    return Reply(
        message=result["message"],
        finish_reason=result["finish_reason"],
        usage=Usage(**result["usage"]),
        seconds=result["seconds"],
    )
