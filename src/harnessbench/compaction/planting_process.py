"""Planting in a process of its own. On the event loop it would hold up every request and reply."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from multiprocessing.connection import Pipe
from typing import Any

from harnessbench.compaction.exam.question import Exam
from harnessbench.compaction.excerpts import expanded
from harnessbench.core.errors import SetupError
from harnessbench.core.messages import Message
from harnessbench.run.bench import Bench

_ORDERS_AT_ONCE = 2  # one waits, so that the process goes on while the event loop is busy


class PlantingProcess:
    """Not a process pool: that runs the user's main script again, and its workers outlive a `kill -9`."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._line, theirs = Pipe()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "harnessbench.compaction.plant_on_order", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        self._courier = ThreadPoolExecutor(1)
        self._orders = asyncio.Semaphore(_ORDERS_AT_ONCE)

    async def plant(
        self, messages: list[Message], *, seed: int, case: str, questions: int, repeat: int
    ) -> Exam:
        async with self._orders:
            await self._bench.check()
            order = (json.dumps(messages), seed, case, questions, repeat)
            planted = await asyncio.wrap_future(self._courier.submit(self._exchange, order))
        if isinstance(planted, Exception):
            raise planted
        parts, asked, notes = planted
        return Exam(messages=expanded(parts, messages, dict), questions=asked, notes=notes)

    def _exchange(self, order: object) -> Any:
        try:
            self._line.send(order)
            return self._line.recv()
        except (EOFError, OSError):
            status = self._child.wait()
            how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            raise SetupError(f"The process that plants the facts {how}. Is memory short?") from None

    async def aclose(self) -> None:
        self._child.kill()
        self._courier.shutdown(cancel_futures=True)
        self._child.wait()
        self._line.close()


async def planting_process(bench: Bench) -> PlantingProcess:
    return await bench.resource("planting", lambda: aclosing(PlantingProcess(bench)))
