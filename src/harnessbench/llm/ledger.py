"""What the run has spent, its caps, and whether it must stop."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from harnessbench.core.records import Usage
from harnessbench.llm.errors import CapReached, RunStopped


class Ledger:
    def __init__(self, max_tokens: int | None, max_cost: float | None) -> None:
        self.spent = Usage()
        self.maybe_billed = Usage()  # the most that failed requests which were worked on can have cost
        self.cost_if_uncached = 0.0  # of a dry run
        self.cached_replies = 0
        self.remarks: set[str] = set()  # on how a model had to be asked
        self.stopped: RunStopped | None = None
        self.max_cost = max_cost
        self.first_request_ended = asyncio.Event()
        self._max_tokens = max_tokens
        self._reserved: list[Usage] = []
        self._settled = asyncio.Event()

    def stop(self, reason: RunStopped) -> RunStopped:
        """The first reason stands, so that every cell gives the same one."""
        self.stopped = self.stopped or reason
        return type(self.stopped)(str(self.stopped))

    def check(self) -> None:
        if self.stopped:
            raise self.stop(self.stopped)

    @asynccontextmanager
    async def reserve(self, worst: Usage) -> AsyncIterator[None]:
        """Let a request go only if the caps hold even when all that is in flight costs its most."""
        self.check()
        while cap := self._broken_cap(worst):
            if not self._reserved:
                raise self.stop(CapReached(f"The next request could pass {cap}."))
            self._settled.clear()
            await self._settled.wait()
            self.check()
        self._reserved.append(worst)
        try:
            yield
        finally:
            self._reserved.remove(worst)
            self._settled.set()
            self.first_request_ended.set()

    def _broken_cap(self, worst: Usage) -> str | None:
        if self._max_tokens is None and self.max_cost is None:
            return None
        total = sum(self._reserved, self.spent + self.maybe_billed + worst)
        if self._max_tokens is not None and total.tokens > self._max_tokens:
            return f"--eval-max-tokens {self._max_tokens}"
        if self.max_cost is not None and total.cost > self.max_cost:
            return f"--eval-max-cost {self.max_cost:g}"
        return None
