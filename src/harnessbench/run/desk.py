"""What cells can ask of the controller: the hub's models, values made once a run, and progress."""

import asyncio
from typing import Any

from harnessbench.llm.errors import RunStopped
from harnessbench.llm.hub import Hub, HubSettings

MOST_TRIALS = 1_000_000


class Desk(Hub):
    def __init__(self, settings: HubSettings) -> None:
        super().__init__(settings)
        self.expected: dict[str, int | None] = {}  # the trials of each selected cell, by node id
        self.done = 0
        self._planned: list[int] = []
        self._unforeseen = 0
        self._shared: dict[str, Any] = {}
        self._claims: dict[str, asyncio.Event] = {}

    async def expect(self, trials: dict[str, int | None]) -> None:
        self.expected = trials
        await self._check_size()

    async def plan(self, trials: int) -> None:
        self._planned.append(trials)
        await self._check_size()
        self.ledger.check()

    async def plan_more(self, trials: int) -> None:
        self._unforeseen += trials
        await self._check_size()

    @property
    def total(self) -> int:
        """The run's trials. A cell whose size is not known yet is taken to be like those whose size is."""
        unsized = sum(trials is None for trials in self.expected.values())
        planned = sum(self._planned) * unsized // max(len(self._planned), 1)
        return sum(filter(None, self.expected.values())) + planned + self._unforeseen

    async def _check_size(self) -> None:
        if (total := self.total) > MOST_TRIALS:
            await self.stop(
                f"This run has {total:,} trials, and the limit is {MOST_TRIALS:,}. Split it with -k."
            )

    async def advance(self, trials: int) -> None:
        self.done += trials

    async def check(self) -> None:
        self.ledger.check()

    async def stop(self, reason: str) -> None:
        self.ledger.stop(RunStopped(reason))

    async def claim(self, key: str) -> dict[str, Any] | None:
        """The value that another worker made; or None, and the caller must `share` or `release` it."""
        while key in self._claims:
            await self._claims[key].wait()
        if key in self._shared:
            return {"value": self._shared[key]}
        self.ledger.check()
        self._claims[key] = asyncio.Event()
        return None

    async def share(self, key: str, value: Any) -> None:
        self._shared[key] = value
        await self.release(key)

    async def release(self, key: str) -> None:
        if ended := self._claims.pop(key, None):
            ended.set()
