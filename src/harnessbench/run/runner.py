"""Runs a process's cells on its event loop, and puts their results in pytest's reports."""

import asyncio
import json
import sys
import traceback
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import pytest

from harnessbench.core.errors import SetupError
from harnessbench.core.records import SCORED, CellResult
from harnessbench.core.store import to_plain
from harnessbench.llm.model import HubLink
from harnessbench.run.bench import Bench
from harnessbench.run.cells import SETUP_ERROR, Cell, clash
from harnessbench.run.loop import submit

Payload = dict[str, Any] | str  # a cell's results and blobs, or their JSON

REPORT_FIELD = "harnessbench"
_CLOSING_SECONDS = 20


class Runner:
    def __init__(self, config: pytest.Config, link: HubLink, cells: dict[pytest.Item, Cell]) -> None:
        self._config = config
        self._link = link
        self._cells = cells
        self._bench: Bench | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._started: dict[Cell, Future[Sequence[CellResult] | None]] = {}
        self._payloads: dict[Cell, Payload] = {}
        self._setup_error = config.stash.get(SETUP_ERROR, None) or clash(cells.values())
        self._awaited: set[Cell] = set()
        for cell in cells.values():
            cell.wait = partial(self._wait, cell)
        submit(
            link.call("expect", trials={item.nodeid: cell.trials for item, cell in cells.items()})
        ).result()

    def start_all(self) -> None:
        """Without workers, this is what makes the cells run side by side."""
        for item, cell in self._cells.items():
            if not (item.get_closest_marker("skip") or item.get_closest_marker("skipif")):
                self._start(cell)

    def close(self) -> None:
        submit(self._close()).result(2 * _CLOSING_SECONDS)

    def unreported(self) -> Iterator[tuple[str, Payload]]:
        """The node id and payload of each cell that was measured, but whose item Ctrl-C or -x left unrun."""
        for item, cell in self._cells.items():
            work = self._started.get(cell)
            if work and cell not in self._awaited and work.done() and not work.cancelled():
                results = None if work.exception() else work.result()
                if results and self._bench and not self._bench.dry_run:
                    yield item.nodeid, self._payload(results)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if item in self._cells and self._cells[item] in self._payloads:
            setattr(report, REPORT_FIELD, self._payloads.pop(self._cells[item]))
        return report

    def _start(self, cell: Cell) -> Future[Sequence[CellResult] | None]:
        if cell not in self._started:
            self._started[cell] = submit(self._measure(cell))
        return self._started[cell]

    async def _measure(self, cell: Cell) -> Sequence[CellResult] | None:
        """None where the run has stopped. The controller then gives the reason, once."""
        task = asyncio.current_task()
        assert task is not None
        self._tasks.add(task)
        try:
            if self._setup_error:
                raise SetupError(str(self._setup_error))
            self._bench = self._bench or Bench(self._config, self._link)
            await self._bench.check()
            return await cell.work(self._bench)
        except SetupError as error:
            with suppress(SetupError):
                await self._link.call("stop", reason=str(error))
            return None

    async def _take_blobs(self) -> dict[str, Any]:
        return self._bench.take_blobs() if self._bench else {}

    def _payload(self, results: Sequence[CellResult]) -> Payload:
        blobs = submit(self._take_blobs()).result()
        payload = {"cells": list(map(to_plain, results)), "blobs": blobs}
        # As text from a worker: execnet is slow with many small values.
        return json.dumps(payload) if self._bench and self._bench.in_worker else payload

    def _wait(self, cell: Cell) -> Sequence[CellResult]:
        __tracebackhide__ = True
        if fault := self._start(cell).exception():
            # pytest's traceback shows arguments, which hold the user's transcript, and goes into JUnit XML.
            print("".join(traceback.format_exception(fault)), file=sys.stderr)
            pytest.fail(
                f"harnessbench failed with {type(fault).__name__}: see the captured stderr.", pytrace=False
            )
        results = self._started[cell].result()
        if results is None or (self._bench and self._bench.dry_run):
            pytest.skip("the run was stopped" if results is None else "dry run")
        self._payloads[cell] = self._payload(results)
        self._awaited.add(cell)
        if reason := next(filter(None, map(_why_unmeasured, results)), None):
            pytest.fail(reason, pytrace=False)
        trials = [trial for result in results for trial in result.trials]
        if trials and all(trial.outcome == "not-applicable" and trial.evidence is None for trial in trials):
            pytest.skip(trials[0].cause)
        return results

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)
        if self._bench:
            await self._bench.close()


def _why_unmeasured(result: CellResult) -> str:
    """Some errors among the trials leave a measurement, and the scorecard counts them."""
    main = [trial for trial in result.trials if trial.group == "main"]
    causes = Counter(trial.cause for trial in main if trial.outcome == "error")
    answered = any(trial.outcome in SCORED - {"not-asked"} for trial in main)
    if result.unmeasured or answered or not causes:
        return result.unmeasured
    cause = causes.most_common(1)[0][0]
    # An endpoint's words may quote the request, and this text goes into JUnit XML.
    return f"Every trial ended in an error: {cause.partition(':')[0] if result.private else cause}"
