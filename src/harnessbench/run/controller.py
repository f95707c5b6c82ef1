"""The controller's side of a run: it gathers results, and ends with the run folder and the verdict."""

import asyncio
import json
import os
import tempfile
import time
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import pytest

from harnessbench.core.errors import SetupError
from harnessbench.core.records import CellResult, Run, RunInfo
from harnessbench.core.store import from_plain, save_run
from harnessbench.core.tokens import RULER
from harnessbench.gate.result import EXIT_STATUS
from harnessbench.gate.settings import GateSettings
from harnessbench.llm.errors import CapReached, RunStopped
from harnessbench.llm.hub import HubSettings
from harnessbench.run import junit, options, provenance
from harnessbench.run.desk import Desk
from harnessbench.run.loop import submit
from harnessbench.run.progress import describe_spend, show_progress
from harnessbench.run.runner import REPORT_FIELD, Payload

_PRELOAD_DELAY = 0.3  # seconds; the requests that waited for the first reply go out before it


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._started = datetime.now(UTC)
        self._began = time.monotonic()
        self._terminal = os.dup(2)  # pytest captures the original while an item runs
        self._results: dict[tuple[object, ...], CellResult] = {}
        self._blobs: dict[str, Any] = {}
        self._reported: set[str] = set()
        self._lines: list[str] = []
        self._problem = ""
        self._provenance = cache(partial(provenance.describe, config))
        self._folder = (
            config.rootpath / "scorecards" / "runs" / f"{self._started:%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
        )
        try:
            self._folder = options.OUT.get(config) or self._folder
            _check_writable(self._folder)
            self._gate = GateSettings.parse(
                options.BASELINE.get(config),
                options.SAVE_BASELINE.get(config),
                options.MIN_RECALL.all(config),
                options.TOLERANCE.get(config),
            )
            self.desk = Desk(self._hub_settings())
        except SetupError as error:
            self.desk = Desk(HubSettings())
            self.desk.ledger.stop(RunStopped(str(error)))
        self._progress = submit(show_progress(self.desk, self._terminal))
        self._preloading = submit(self._preload())

    async def _preload(self) -> None:
        """Do what the scorecard needs apart from the results, while the run waits for its models."""

        def load() -> None:
            from harnessbench.scorecard.publish import preload

            preload()
            self._provenance()

        await self.desk.ledger.first_request_ended.wait()
        await asyncio.sleep(_PRELOAD_DELAY)
        await asyncio.to_thread(load)

    def _hub_settings(self) -> HubSettings:
        config = self._config
        given: dict[str, Any] = {
            "model": options.MODEL.get(config),
            "summariser": options.SUMMARISER.get(config),
            "judge": options.JUDGE.get(config),
            "window": options.WINDOW.get(config),
            "concurrency": options.CONCURRENCY.get(config),
            "timeout": options.REQUEST_TIMEOUT.get(config),
            "cache": options.CACHE.get(config),
            "max_tokens": options.MAX_TOKENS.get(config),
            "max_cost": options.MAX_COST.get(config),
            "dry_run": options.DRY_RUN.get(config),
        }
        return HubSettings(terminal=self._terminal, **{name: value for name, value in given.items() if value})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if payload := vars(report).pop(REPORT_FIELD, None):
            self.record(report.nodeid, payload)
        elif report.skipped and report.when == "setup":  # by the user's own marker
            self._reported.add(report.nodeid)

    def record(self, nodeid: str, payload: Payload) -> None:
        plain = json.loads(payload) if isinstance(payload, str) else payload
        self._blobs |= plain["blobs"]
        for result in (from_plain(CellResult, cell) for cell in plain["cells"]):
            self._results[result.benchmark, result.arm, result.budget, result.case] = result
        self._reported.add(nodeid)

    @pytest.hookimpl(tryfirst=True)  # before the JUnit XML is written
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._progress.cancel()
        self._preloading.cancel()
        submit(self.desk.close()).result()
        os.close(self._terminal)
        ledger = self.desk.ledger
        if isinstance(ledger.stopped, CapReached):
            self._stop(session, f"Stopped early. {ledger.stopped}", pytest.ExitCode.INTERRUPTED)
        elif ledger.stopped:
            self._stop(session, str(ledger.stopped), pytest.ExitCode.USAGE_ERROR)
        if self.desk.settings.dry_run and not ledger.stopped:
            self._lines = self._estimate()
        elif self._results:
            try:
                self._publish(session)
            except (OSError, SetupError) as error:
                problem = f"{self._problem}\nCannot finish the run in {self._folder}: {error}".strip()
                self._stop(session, problem, pytest.ExitCode.USAGE_ERROR)
        else:
            self._end_with_nothing(session)
        if self._problem:
            junit.add_case(self._config, "run", "stopped", [])

    def _end_with_nothing(self, session: pytest.Session) -> None:
        if (self._folder / "run.json").exists():
            self._lines = [f"Nothing was measured: {self._folder} still holds an earlier run."]
        if session.exitstatus == pytest.ExitCode.OK and (self._gate.active or self._gate.save_baseline):
            reason = "Every cell was skipped, so there is nothing to gate or to save as a baseline."
            self._stop(session, reason, EXIT_STATUS["cannot-tell"])

    def _stop(self, session: pytest.Session, problem: str, status: int) -> None:
        self._problem = problem
        session.exitstatus = status

    def _estimate(self) -> list[str]:
        uncached = self.desk.ledger.cost_if_uncached
        unpriced = {model.name for model in self.desk.models.values() if not (model.priced or model.embedded)}
        return [
            f"Dry run. The run would make {describe_spend(self.desk.ledger.spent)}.",
            *([f"If the provider caches no input, it costs ${uncached:,.2f}."] if uncached else []),
            f"{self.desk.ledger.cached_replies:,} more replies are in the cache, and cost nothing.",
            *(f"No price is known for {name}." for name in sorted(unpriced)),
            "Output is counted at 80% of its limit, and a reasoning model's thinking is not counted.",
            *(["An agent's task is counted for its first step only."] if "agent" in self.desk.models else []),
        ]

    def _publish(self, session: pytest.Session) -> None:
        run = Run(info=self._info(), cells=sorted(self._results.values(), key=_order), blobs=self._blobs)
        save_run(run, self._folder)  # first, so that nothing below can lose the trials
        # An earlier run's, which a failure below would leave.
        for name in ("summary.json", "summary.md", "index.html", "gate.json"):
            (self._folder / name).unlink(missing_ok=True)
        from harnessbench.scorecard.publish import publish

        private_view = bool(options.PRIVATE_VIEW.get(self._config))
        published = publish(run, self._folder, gate=self._gate, private_view=private_view)
        spent = (
            f"Spent: {describe_spend(run.info.spent)}; {run.info.cached_replies:,} replies from the cache."
        )
        self._lines = [*published.lines, "", *[spent] * bool(run.info.models), f"Scorecard: {published.page}"]
        if published.verdict is not None:
            junit.add_case(self._config, "gate", published.verdict, published.reasons)
        if published.exit_status and session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            session.exitstatus = published.exit_status

    def _info(self) -> RunInfo:
        ledger, expected = self.desk.ledger, self.desk.expected
        missing = len(expected.keys() - self._reported)
        partial = f"{missing} of {len(expected)} cells were not measured." if missing else ""
        if ledger.stopped:  # only a cap's message is sure to quote nothing private
            reason = str(ledger.stopped) if isinstance(ledger.stopped, CapReached) else "The run was stopped."
            partial = f"{reason} {partial}".strip()
        return RunInfo(
            started=self._started.isoformat(timespec="milliseconds"),
            seconds=round(time.monotonic() - self._began, 2),
            **self._provenance(),
            seed=options.SEED.get(self._config) or 0,
            tokenizer=RULER,
            models=dict(sorted(self.desk.models.items())),
            spent=ledger.spent,
            cached_replies=ledger.cached_replies,
            remarks=sorted(ledger.remarks),
            partial=partial,
        )

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines or self._problem:
            terminalreporter.section("harnessbench")
        for line in self._lines:
            terminalreporter.line(line)
        if self._problem:
            terminalreporter.line(self._problem, red=True, bold=True)


def _check_writable(folder: Path) -> None:
    """Before anything is spent, and without making the folder."""
    try:
        tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())).close()
    except OSError as error:
        raise SetupError(f"Cannot write the run to {folder}: {error.strerror}.") from error


def _order(result: CellResult) -> tuple[object, ...]:
    """The same order however the workers finished."""
    budget = str(result.budget or "")
    return result.benchmark, result.control or "", result.arm, len(budget), budget, result.case
