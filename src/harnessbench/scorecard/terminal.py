"""A run as lines for the terminal."""

import unicodedata
from collections.abc import Iterator

from harnessbench.core.records import Run
from harnessbench.core.scores import is_agent
from harnessbench.core.wording import change_text, one_line
from harnessbench.gate.result import GateResult
from harnessbench.scorecard.findings import findings
from harnessbench.scorecard.summary import Summary
from harnessbench.scorecard.tables import Table, score_table

LOST_SHOWN = 10
_LONGEST_CAUSE = 400


def summary_lines(summary: Summary) -> Iterator[str]:
    yield from (f"WARNING: {one_line(warning)}" for warning in summary.warnings)
    for benchmark, finding in findings(summary).items():
        yield from ("", one_line(summary.title(benchmark)))
        table = score_table(summary.rows_of(benchmark))
        yield from table_lines(table) if len(table.header) > 1 else ()
        yield from map(one_line, ["", *finding.headline, *finding.caveats, *summary.notes(benchmark)])


def crash_lines(run: Run, private_view: bool) -> Iterator[str]:
    """One cause for each strategy that left no context. A cause may quote the transcript."""
    causes = {
        cell.arm: defect.detail if private_view or not cell.private else "--eval-private-view shows why"
        for cell in sorted(run.cells, key=lambda cell: not cell.private)
        for repeat in cell.repeats
        for defect in repeat.defects
        if defect.name in ("crashed", "invalid-output")
    }
    yield from (one_line(f"{arm} failed: {cause}")[:_LONGEST_CAUSE] for arm, cause in causes.items())


def gate_lines(gate: GateResult) -> Iterator[str]:
    passed = sum(arm.verdict == "pass" for arm in gate.arms)
    yield from ("", f"Gate: {gate.verdict} ({passed} of {len(gate.arms)} arms pass)")
    yield from (f"  {one_line(sentence)}" for sentence in gate.doubts + gate.notes)
    for arm in gate.arms:
        if arm.verdict == "pass":
            continue
        yield one_line(f"{arm.verdict}: {arm.title}{f', {change_text(arm.change)}' if arm.change else ''}")
        yield from (f"  {one_line(reason)}" for reason in arm.reasons)
        if arm.verdict == "fail":
            yield from (f"    lost {one_line(line)}" for line in arm.lost_lines(LOST_SHOWN))
    exams = (arm for arm in gate.arms if arm.verdict == "fail" and not is_agent(arm.key.benchmark))
    if any(not fact.question for arm in exams for fact in arm.lost):
        yield "To see the questions on your own data, run: harnessbench report RUN --private-view"


def table_lines(table: Table) -> Iterator[str]:
    lines = [[one_line(cell) for cell in line] for line in (table.header, *table.lines)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        yield "  ".join(padded).rstrip()


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
