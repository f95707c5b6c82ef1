"""What a cell can use while it is measured. There is one bench in each process that runs cells."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, TypeVar

import pytest

from harnessbench.core.hashing import digest
from harnessbench.llm.model import HubLink, Model, Role
from harnessbench.run import options

T = TypeVar("T")


class Bench:
    def __init__(self, config: pytest.Config, link: HubLink) -> None:
        self.config = config
        self.seed = options.SEED.get(config) or 0
        self.no_model = bool(options.NO_MODEL.get(config))
        self.dry_run = bool(options.DRY_RUN.get(config))
        self.in_worker = hasattr(config, "workerinput")
        self._link = link
        self._made: dict[Hashable, asyncio.Future[Any]] = {}
        self._exits = AsyncExitStack()
        self._known_blobs: set[str] = set()
        self._new_blobs: dict[str, Any] = {}

    async def model(self, role: Role = "reader") -> Model:
        return await self.once(("model", role), lambda: Model.open(self._link, role))

    async def once(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        """Make a value the first time that any cell of this process asks for it."""
        if key not in self._made:
            self._made[key] = asyncio.ensure_future(make())
        value: T = await asyncio.shield(self._made[key])
        return value

    async def resource(self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]) -> T:
        """As `once`, for a browser, server or workspace: it is closed when the run ends, also by Ctrl-C."""
        return await self.once(key, lambda: self._exits.enter_async_context(open()))

    async def once_a_run(self, key: str, make: Callable[[], Awaitable[Any]]) -> Any:
        """As `once`, for a JSON value that one worker makes and the others are sent."""

        async def fetch() -> Any:
            if (shared := await self._link.call("claim", key=key)) is not None:
                return shared["value"]
            try:
                value = await make()
            except BaseException:
                await self._link.call("release", key=key)
                raise
            await self._link.call("share", key=key, value=value)
            return value

        return await self.once(("run", key), fetch)

    def keep(self, value: object) -> str:
        """Store a large JSON value once in the run folder, and return the key that records refer to it by."""
        key = digest(value)
        if key not in self._known_blobs:
            self._known_blobs.add(key)
            self._new_blobs[key] = value
        return key

    def take_blobs(self) -> dict[str, Any]:
        blobs, self._new_blobs = self._new_blobs, {}
        return blobs

    async def check(self) -> None:
        """Raises where the run has stopped."""
        await self._link.call("check")

    async def plan(self, trials: int) -> None:
        """Tell the progress line the size of a cell whose `trials` could not be known from the options."""
        await self._link.call("plan", trials=trials)

    async def plan_more(self, trials: int) -> None:
        """For trials that a cell's own results have made necessary."""
        await self._link.call("plan_more", trials=trials)

    async def advance(self, trials: int = 1) -> None:
        """Tell the progress line that trials are done."""
        await self._link.call("advance", trials=trials)

    async def close(self) -> None:
        for making in self._made.values():
            making.cancel()
        await asyncio.gather(*self._made.values(), return_exceptions=True)
        await self._exits.aclose()
