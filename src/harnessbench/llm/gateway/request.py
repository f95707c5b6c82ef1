"""A request to the gateway in OpenAI's chat form, whichever API it came by."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from harnessbench.core.messages import Message
from harnessbench.llm.model import Model, Reply
from harnessbench.llm.transport import CONTINUED

Json = dict[str, Any]

DEFAULT_MAX_TOKENS = 4096  # where the caller set no limit


@dataclass(frozen=True)
class ChatRequest:
    messages: list[Message]
    max_tokens: int | None
    fields: Json  # tools, tool_choice, temperature…: only what every model takes, and none of them null

    @classmethod
    def of(cls, messages: list[Message], max_tokens: int | None, **fields: Any) -> "ChatRequest":
        if not fields.get("tools"):  # OpenAI refuses an empty list, and a choice among no tools
            fields |= {"tools": None, "tool_choice": None, "parallel_tool_calls": None}
        return cls(messages, max_tokens, {name: value for name, value in fields.items() if value is not None})

    async def send_to(self, model: Model, *, repeat: int, most_tokens: int | None = None) -> Reply:
        """Ask as one step of an agent, which may well write its actions as text and offer no tools."""
        asked = self.max_tokens or most_tokens or DEFAULT_MAX_TOKENS
        limit = min(asked, most_tokens or asked)
        fields = self.fields | {CONTINUED: True}
        return await model.chat(self.messages, max_tokens=limit, repeat=repeat, **fields)


class Unsupported(ValueError):
    """The request needs something that only one provider has. It is refused, never answered in part."""

    def __init__(self, what: str) -> None:
        super().__init__(f"this endpoint does not offer {what}")


class Dialect(Protocol):
    """One API, as the gateway speaks it."""

    def read(self, body: Json) -> ChatRequest: ...

    def write(self, body: Json, reply: Reply, reply_id: str) -> Json: ...

    def events(self, body: Json, response: Json) -> Iterator[Json | str]:
        """The whole response as the events of a stream."""

    def error(self, kind: str, message: str, *, overflow: bool) -> Json: ...
