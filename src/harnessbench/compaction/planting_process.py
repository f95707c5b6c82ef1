"""Planting in a process of its own. On the event loop it would hold up every request and reply."""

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
from typing import Any

from harnessbench.compaction.exam.question import Exam
from harnessbench.compaction.excerpts import expanded
from harnessbench.core.errors import SetupError
from harnessbench.core.messages import Message
from harnessbench.run.bench import Bench

_EXAMS_ON_ORDER = 2  # one waits, so that the process goes on while the event loop is busy
# The standard library, then this very copy of the package: another one might plant other facts.
_THIS_COPY = str(Path(__file__).parents[2])
_PROGRAM = """
import sys
sys.path += sys.argv[2:]
from harnessbench.compaction.plant_on_order import serve
serve(int(sys.argv[1]))
"""


class PlantingProcess:
    """Not a process pool: that runs the user's main script again, and its workers outlive a `kill -9`."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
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
        self._courier = ThreadPoolExecutor(1)
        self._orders = asyncio.Semaphore(_EXAMS_ON_ORDER)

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
        return Exam(messages=expanded(parts, messages, copy), questions=asked, notes=notes)

    def _exchange(self, order: object) -> Any:
        try:
            self._line.send(order)
            return self._line.recv()
        except (EOFError, OSError):
            raise SetupError(f"The process that plants the facts {self._how_it_ended()}") from None

    def _how_it_ended(self) -> str:
        from harnessbench.agent.process import Exit

        status = self._child.wait()
        self._stderr.seek(0)
        return Exit(returncode=status, stderr=self._stderr.read().decode(errors="replace")).describe()

    async def aclose(self) -> None:
        with self._child, self._line, self._stderr:
            self._child.kill()
            self._courier.shutdown(cancel_futures=True)


async def planting_process(bench: Bench) -> PlantingProcess:
    return await bench.resource("planting", lambda: aclosing(PlantingProcess(bench)))
