"""All that is made from a run's records: the summary, the page, the verdict and the baseline."""

import os
from dataclasses import dataclass
from pathlib import Path

from harnessbench.core.records import CellResult, Run, RunInfo, Verdict
from harnessbench.core.stats import special
from harnessbench.core.store import build_adapters, write_whole
from harnessbench.core.wording import one_line
from harnessbench.gate.judge import judge
from harnessbench.gate.result import EXIT_STATUS, GateResult
from harnessbench.gate.saving import Saved, save_baseline
from harnessbench.gate.settings import GateSettings
from harnessbench.gate.stored import store_gate
from harnessbench.scorecard.markdown import render_markdown
from harnessbench.scorecard.page.render import compile_templates, render_page
from harnessbench.scorecard.summary import summarise
from harnessbench.scorecard.summary_file import render_json
from harnessbench.scorecard.terminal import LOST_SHOWN, crash_lines, gate_lines, summary_lines


@dataclass(frozen=True, kw_only=True)
class Published:
    verdict: Verdict | None
    exit_status: int
    reasons: list[str]  # what stands against a pass; safe to share
    lines: list[str]  # for the terminal
    page: Path


def preload() -> None:
    """Do now what the first `publish` would spend its time on."""
    special()
    build_adapters(CellResult, RunInfo)
    compile_templates()


def publish(run: Run, folder: Path, *, gate: GateSettings, private_view: bool) -> Published:
    result = judge(run, gate, private_view=private_view)
    lines = write_summaries(run, folder, gate, result)
    page = folder / "index.html"
    write_whole(page, [render_page([run], gate=result, private_view=private_view)])
    saved = save_baseline(run, gate, result)
    return Published(
        verdict=result.verdict if result else None,
        exit_status=exit_status(result, saved),
        reasons=[*(_reasons(result) if result else []), *saved.objections],
        lines=[*lines, *crash_lines(run, private_view), *saved.lines],
        page=page,
    )


def write_summaries(run: Run, folder: Path, gate: GateSettings, result: GateResult | None) -> list[str]:
    """All but the page. It returns the lines for the terminal."""
    summary = summarise(run)
    markdown = render_markdown(summary, result)
    write_whole(folder / "summary.json", [render_json(summary, result)])
    write_whole(folder / "summary.md", [markdown])
    store_gate(gate, folder)
    return [*summary_lines(summary), *(gate_lines(result) if result else []), *_tell_github(markdown)]


def exit_status(result: GateResult | None, saved: Saved) -> int:
    # Whoever asked for a baseline must not go on to commit an old one in its place.
    refused = EXIT_STATUS["cannot-tell"] if saved.objections else 0
    return (EXIT_STATUS[result.verdict] if result else 0) or refused


def _reasons(result: GateResult) -> list[str]:
    failed = [arm for arm in result.arms if arm.verdict == "fail"]
    lost = [f"{arm.title}: lost {line}" for arm in failed for line in arm.lost_lines(LOST_SHOWN)]
    return [one_line(reason) for reason in result.reasons + lost]


def _tell_github(markdown: str) -> list[str]:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(f"\n{markdown}")
        except OSError as error:
            return [f"WARNING: could not write to GITHUB_STEP_SUMMARY: {error}"]
    return []
