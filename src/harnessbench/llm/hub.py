"""The run's one way to its models. It lives in the controller, so all workers share its limits and cache,
and none of them needs a key or imports an SDK."""

import asyncio
import dataclasses
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harnessbench.core.data import user_cache
from harnessbench.core.errors import SetupError
from harnessbench.core.messages import Message
from harnessbench.core.records import ModelInfo
from harnessbench.llm.anthropic import ANTHROPIC_URL, AnthropicTransport
from harnessbench.llm.cache import ReplyCache
from harnessbench.llm.client import Client, Result
from harnessbench.llm.embedded import catalogue
from harnessbench.llm.embedded.server import EmbeddedTransport
from harnessbench.llm.ledger import Ledger
from harnessbench.llm.limiter import Limiter
from harnessbench.llm.model import Role
from harnessbench.llm.prices import find_listing
from harnessbench.llm.sender import Sender
from harnessbench.llm.transport import OPENAI_URL, OpenAiTransport

DEFAULT_CONCURRENCY = 16
DEFAULT_TIMEOUT = 180.0

_ANTHROPIC = "anthropic:"
_SEES_IMAGES = re.compile(
    r"gpt-(4o|4\.1|[5-9])|\bo[34](?!-mini)\b|claude|gemini|pixtral|llava|vision|-vl\b", re.I
)


@dataclass(frozen=True, kw_only=True)
class HubSettings:
    model: str | None = None
    summariser: str | None = None
    judge: str | None = None
    window: int | None = None  # of `model`
    concurrency: int = DEFAULT_CONCURRENCY
    timeout: float = DEFAULT_TIMEOUT
    cache: Path = field(default_factory=lambda: user_cache("replies"))
    max_tokens: int | None = None
    max_cost: float | None = None
    dry_run: bool = False
    terminal: int | None = None  # the file descriptor for a download's progress bar


class Hub:
    """A `HubLink`. Its public coroutines take and return JSON values."""

    def __init__(self, settings: HubSettings) -> None:
        self.settings = settings
        self.ledger = Ledger(settings.max_tokens, settings.max_cost)
        self.models: dict[str, ModelInfo] = {}
        self._cache = ReplyCache(settings.cache)
        self._hosted_limit = Limiter(settings.concurrency)
        self._embedded_limit = Limiter(1)
        self._clients: dict[tuple[str, str | None], Client] = {}
        self._turns: dict[str, asyncio.Event] = {}

    async def call(self, method: str, /, **arguments: Any) -> Any:
        return await getattr(self, method)(**arguments)

    async def describe(self, role: Role) -> dict[str, Any]:
        self.models[role] = self._client(role).info
        return dataclasses.asdict(self.models[role])

    async def warm_up(self, role: Role) -> None:
        client = self._client(role)
        if not (client.info.embedded or self.settings.dry_run):
            with suppress(Exception):  # a request would meet it again; the cache may answer them all
                await client.sender.transport.open()

    async def chat(
        self,
        role: Role,
        shared: list[Message],
        endings: list[list[Message]],
        fields: dict[str, Any],
        repeat: int,
        place: float,
    ) -> list[Result]:
        return await self._client(role).chat(shared, endings, fields, repeat, place)

    async def fits(self, role: Role, messages: list[Message], room: int) -> bool:
        return await self._client(role).fits(messages, room)

    async def begin_turn(self, ticket: str) -> None:
        earlier = list(self._turns.values())
        self._turns[ticket] = asyncio.Event()
        for ended in earlier:
            await ended.wait()

    async def end_turn(self, ticket: str) -> None:
        if ended := self._turns.pop(ticket, None):
            ended.set()

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    def _client(self, role: Role) -> Client:
        settings = self.settings
        own = {"summariser": settings.summariser, "judge": settings.judge}.get(role)
        default = catalogue.DEFAULT_AGENT if role == "agent" else catalogue.DEFAULT_READER
        name = own or settings.model or default
        own_url = os.environ.get(f"HARNESSBENCH_{role.upper()}_BASE_URL") if own else None
        if (name, own_url) not in self._clients:
            window = settings.window if name == (settings.model or default) and not own_url else None
            if catalogue.is_local(name):
                info, sender = self._embedded(name, window)
            else:
                info, sender = self._hosted(name, window, role, own_url)
            client = Client(info, sender, self._cache, self.ledger, dry_run=settings.dry_run)
            self._clients[name, own_url] = client
        return self._clients[name, own_url]

    def _embedded(self, name: str, window: int | None) -> tuple[ModelInfo, Sender]:
        model = catalogue.find_local(name)
        window = window or catalogue.DEFAULT_WINDOW
        if model.quantise_to and window > catalogue.DEFAULT_WINDOW:
            raise SetupError(f"--eval-window: {model.name} has only {catalogue.DEFAULT_WINDOW} tokens.")
        transport = EmbeddedTransport(model, window, self.settings.terminal)
        info = ModelInfo(name=model.name, window=window, embedded=True)
        return info, Sender(model.name, transport, None, self._embedded_limit, self.ledger)

    def _hosted(
        self, name: str, window: int | None, role: Role, own_url: str | None
    ) -> tuple[ModelInfo, Sender]:
        is_claude = name.startswith(_ANTHROPIC)
        name = name.removeprefix(_ANTHROPIC)
        provider, default_url = ("ANTHROPIC", ANTHROPIC_URL) if is_claude else ("OPENAI", OPENAI_URL)
        # The address and the key go together: one endpoint's key is never sent to another.
        variables = f"HARNESSBENCH_{role.upper()}" if own_url else provider
        url = os.environ.get(f"{variables}_BASE_URL") or default_url
        key = os.environ.get(f"{variables}_API_KEY", "").strip()
        if urlsplit(url).scheme not in ("http", "https"):
            raise SetupError(f"The base URL for {name} must start with http:// or https://.")
        if not (key.isascii() and key.isprintable()):
            raise SetupError(f"The API key for {name} holds a character that no key has.")
        transport = (AnthropicTransport if is_claude else OpenAiTransport)(url, key, self.settings.timeout)
        listing = find_listing(name, url)
        if listing is None and self.settings.max_cost is not None:
            raise SetupError(f"--eval-max-cost: no price is known for {name}. Use --eval-max-tokens.")
        info = ModelInfo(
            name=name,
            window=window or (listing.window if listing else None),
            sees_images=bool(_SEES_IMAGES.search(name)),
            priced=listing is not None,
        )
        return info, Sender(name, transport, listing, self._hosted_limit, self.ledger)
