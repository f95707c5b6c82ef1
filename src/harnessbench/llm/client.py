"""The one client: it asks the endpoint only for what neither the cache nor a request in flight will give."""

import asyncio
import dataclasses
from typing import Any

from harnessbench.core.hashing import digest
from harnessbench.core.messages import Message
from harnessbench.core.records import ModelInfo, Usage
from harnessbench.core.tokens import count_messages, count_schemas, first_tokens
from harnessbench.llm.cache import ReplyCache
from harnessbench.llm.embedded.repeatable import repeatable_fields
from harnessbench.llm.embedded.server import EmbeddedTransport
from harnessbench.llm.errors import ContextOverflow, EndpointError, RunStopped, SilentCut
from harnessbench.llm.ledger import Ledger
from harnessbench.llm.model import Reply
from harnessbench.llm.sender import Request, Sender
from harnessbench.llm.transport import CONTINUED

Result = dict[str, Any]  # a Reply as JSON, or {"error": its class's name, "message": …}

_SHORTEST_CACHED_PREFIX = 1024  # tokens; providers cache nothing shorter
_OVERFLOWS = (ContextOverflow.__name__, SilentCut.__name__)
_KEY_LENGTH = 40


class Client:
    def __init__(
        self, info: ModelInfo, sender: Sender, cache: ReplyCache, ledger: Ledger, *, dry_run: bool
    ) -> None:
        self.info = info
        self.sender = sender
        self._cache = cache
        self._ledger = ledger
        self._dry_run = dry_run
        self._asked: dict[str, asyncio.Future[Result]] = {}
        self._opened: set[asyncio.Future[Result]] = set()  # the last question of each context that led

    async def chat(
        self,
        shared: list[Message],
        endings: list[list[Message]],
        fields: dict[str, Any],
        repeat: int,
        place: float,
    ) -> list[Result]:
        continued = fields.get(CONTINUED, "tools" in fields)
        fields = {name: value for name, value in fields.items() if name != CONTINUED}
        stem = digest([self.sender.transport.identity, self.info.name, shared, fields, repeat], _KEY_LENGTH)
        keys = [digest([stem, ending], _KEY_LENGTH) for ending in endings]
        results = {key: self._cache.get(key) for key in keys if key not in self._asked}
        missing = {key: end for key, end in zip(keys, endings, strict=True) if results.get(key, True) is None}
        if hits := len(results) - len(missing):
            self._ledger.cached_replies += hits
            self.sender.has_answered = True
        if missing:
            self._start(shared, missing, fields, place, continued=continued)
        waits = {key: self._asked[key] for key in keys if key in self._asked}
        # Shielded: another cell may be waiting for the same reply.
        results |= zip(waits, await asyncio.gather(*map(asyncio.shield, waits.values())), strict=True)
        self._ledger.remarks.update(filter(None, (result.get("remark") for result in results.values())))
        return [results[key] for key in keys]

    def _start(
        self,
        shared: list[Message],
        endings: dict[str, list[Message]],
        fields: dict[str, Any],
        place: float,
        *,
        continued: bool,
    ) -> None:
        shared_tokens = count_messages(shared) + count_schemas(fields.get("tools"))
        reused = (len(endings) > 1 or continued) and shared_tokens >= _SHORTEST_CACHED_PREFIX
        # One round of first questions goes ahead of the queue, or slots would idle while they are answered.
        leads = reused and len(endings) > 1 and len(self._opened) < self.sender.limiter.limit
        first: asyncio.Future[Result] | None = None
        for number, (key, ending) in enumerate(endings.items()):
            opening = not (number or continued)  # an agent's many short steps would each pay for it
            own = repeatable_fields(key, opening=opening) if self.info.embedded else {}
            request = Request(
                messages=shared + ending,
                fields=own | fields,
                tokens=shared_tokens + count_messages(ending),
                shared=len(shared) if reused else 0,
                priority=0 if leads and first is None else place,
            )
            task = self._asked[key] = asyncio.ensure_future(self._fetch(key, request, first, shared_tokens))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())  # waiters report it
            if reused and first is None:
                first = task
        if leads:
            self._opened.add(task)
            task.add_done_callback(self._opened.discard)

    async def _fetch(
        self, key: str, request: Request, first: asyncio.Future[Result] | None, shared_tokens: int
    ) -> Result:
        # A provider caches a prefix only once it has answered it, so the other questions wait for one.
        if first is not None and (result := await first).get("error") in _OVERFLOWS:
            return result
        if self._dry_run:
            return dataclasses.asdict(self._pretend(key, request, shared_tokens if first else 0))
        try:
            result = dataclasses.asdict(await self.sender.reply(request))
        except EndpointError as error:
            return {"error": type(error).__name__, "message": str(error)}
        try:
            self._cache.put(key, result)
        except RunStopped as reason:
            raise self._ledger.stop(reason) from None
        return result

    def _pretend(self, key: str, request: Request, cached: int) -> Reply:
        """A reply that fills most of its allowance, so that a context made from it has a likely size."""
        length = request.fields["max_tokens"] * 4 // 5
        usage = Usage(calls=1, prompt=request.tokens, cached=cached, completion=length)
        usage = self.sender.priced(usage, cache_writes=request.tokens if request.shared and not cached else 0)
        self._ledger.spent += usage
        self._ledger.cost_if_uncached += self.sender.priced(dataclasses.replace(usage, cached=0)).cost
        message = {"role": "assistant", "content": first_tokens(key[:8] + " word" * length, length)}
        return Reply(message=message, finish_reason="stop", usage=usage, seconds=0.0)

    async def fits(self, messages: list[Message], room: int) -> bool:
        if self.info.window is None:
            return True
        tokens, transport = count_messages(messages), self.sender.transport
        # The embedded model's tokenizer counts up to three times ours, and it can be asked.
        doubtful = self.info.window / 4 < tokens + room < self.info.window * 1.25
        if doubtful and isinstance(transport, EmbeddedTransport) and not self._dry_run:
            key = digest([transport.identity, "count", messages], _KEY_LENGTH)
            if (tokens := self._cache.get(key)) is None:
                self._cache.put(key, tokens := await transport.count(messages))
        return bool(tokens + room <= self.info.window)

    async def close(self) -> None:
        for task in self._asked.values():
            task.cancel()
        await asyncio.gather(*self._asked.values(), return_exceptions=True)
        await self.sender.transport.close()
