"""The limit on requests in flight: halved when the endpoint is overloaded, and regained as replies come."""

import asyncio
import heapq
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Limiter:
    def __init__(self, most: int) -> None:
        self.limit = self._most = most
        self._in_flight = 0
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._halved_at = 0.0
        self._just_admitted = False

    @asynccontextmanager
    async def slot(self, priority: float) -> AsyncIterator[None]:
        """The lowest `priority` goes first, so a context is finished while the provider has it cached."""
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), turn))
        self._admit()
        try:
            await turn
            yield
        finally:
            if not turn.cancel() and not turn.cancelled():
                self._in_flight -= 1
                self._admit()

    def succeeded(self) -> None:
        self.limit = min(self._most, self.limit + 1)

    def overloaded(self, sent_at: float) -> None:
        # Requests that were sent together fail together: that is one signal, not many.
        if sent_at > self._halved_at:
            self.limit = max(1, self.limit // 2)
            self._halved_at = time.monotonic()

    def _admit(self) -> None:
        """One at each turn of the event loop. Prepared side by side, all would wait for the last."""
        while self._waiting and self._in_flight < self.limit and not self._just_admitted:
            turn = heapq.heappop(self._waiting)[2]
            if not turn.done():
                self._in_flight += 1
                turn.set_result(None)
                self._just_admitted = True
                turn.get_loop().call_soon(self._admit_next)

    def _admit_next(self) -> None:
        self._just_admitted = False
        self._admit()
