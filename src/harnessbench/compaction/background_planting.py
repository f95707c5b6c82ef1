"""Planting away from the event loop, where it would hold up every request and reply."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from copy import copy
from multiprocessing.connection import Pipe
from pathlib import Path
from tempfile import TemporaryFile

from harnessbench.compaction.exam.question import Exam
from harnessbench.compaction.excerpts import expanded
from harnessbench.compaction.plant_on_order import Order, Planted, fill
from harnessbench.core.errors import SetupError
from harnessbench.core.messages import Message
from harnessbench.run.bench import Bench

_EXAMS_ON_ORDER = 2  # one waits, so that planting goes on while the event loop is busy
# The standard library, then this very copy of the package: another one might plant other facts.
_THIS_COPY = str(Path(__file__).parents[2])
_PROGRAM = """
import sys
sys.path += sys.argv[2:]
from harnessbench.compaction.plant_on_order import serve
serve(int(sys.argv[1]))
"""


class PlantingThread:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._thread = ThreadPoolExecutor(1)
        self._orders = asyncio.Semaphore(_EXAMS_ON_ORDER)

    async def plant(
        self, messages: list[Message], *, seed: int, case: str, questions: int, repeat: int
    ) -> Exam:
        async with self._orders:
            await self._bench.check()
            order = Order(json.dumps(messages), seed, case, questions, repeat)
            parts, asked, notes = await asyncio.wrap_future(self._thread.submit(self._fill, order))
        return Exam(messages=expanded(parts, messages, copy), questions=asked, notes=notes)

    def _fill(self, order: Order) -> Planted:
        return fill(order)

    async def aclose(self) -> None:
        self._thread.shutdown(cancel_futures=True)


class PlantingProcess(PlantingThread):
    """Not a process pool: that runs the user's main script again, and its workers outlive a `kill -9`."""

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._line, theirs = Pipe()
        self._stderr = TemporaryFile()  # noqa: SIM115 (closed with the process)
        folders = [_THIS_COPY, *map(str, sys.path)]
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-S", "-c", _PROGRAM, str(theirs.fileno()), *folders],
                env=os.environ | {"PYTHONPATH": ""},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._stderr,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is ours to handle
            )

    def _fill(self, order: Order) -> Planted:
        try:
            self._line.send(order)
            planted: Planted | Exception = self._line.recv()
        except (EOFError, OSError):
            raise SetupError(f"The process that plants the facts {self._how_it_ended()}") from None
        if isinstance(planted, Exception):
            raise planted
        return planted

    def _how_it_ended(self) -> str:
        from harnessbench.agent.process import Exit

        status = self._child.wait()
        self._stderr.seek(0)
        return Exit(returncode=status, stderr=self._stderr.read().decode(errors="replace")).describe()

    async def aclose(self) -> None:
        with self._child, self._line, self._stderr:
            self._child.kill()
            await super().aclose()


async def background_planting(bench: Bench) -> PlantingThread:
    # An xdist worker is a second process already: the requests are sent by the controller.
    kind = PlantingThread if bench.in_worker else PlantingProcess
    return await bench.resource("planting", lambda: aclosing(kind(bench)))
