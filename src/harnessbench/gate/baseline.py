"""The baseline file: digests, counts and one character a trial. It holds no text of any transcript."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge, Predicate

from harnessbench.core.errors import SetupError
from harnessbench.core.records import Budget
from harnessbench.core.store import from_plain, to_plain, write_whole

FORMAT = 1
MAX_BYTES = 50_000_000  # about 250,000 repeats

RIGHT, WRONG, ERROR, NO_RESULT = "1", "0", "e", "-"


def _are_marks(marks: str) -> bool:
    if not marks or set(marks) - {RIGHT, WRONG, ERROR, NO_RESULT}:
        raise ValueError("must be one or more of 1, 0, e and -")
    return True


@dataclass(frozen=True, kw_only=True)
class Draw:
    """One repeat of a cell."""

    repeat: int
    marks: Annotated[str, Predicate(_are_marks)]  # in the order of the items' ids
    tokens: Annotated[int, Ge(0)] | None
    defects: list[str]
    exam: str  # equal where the same questions were asked of the same text
    context: str  # equal where the reader was given the same
    requests: str  # equal where the summariser was asked the same


@dataclass(frozen=True, kw_only=True)
class SavedCell:
    benchmark: str
    arm: str
    budget: Budget
    case: str
    layer: Literal["model", "evidence"]
    method: dict[str, str]
    draws: list[Draw]


@dataclass(frozen=True)
class Baseline:
    cells: list[SavedCell]


def read_baseline(path: Path) -> Baseline:
    from pydantic import ValidationError

    way_out = "Make one with --eval-save-baseline."
    try:
        if not path.is_file():
            raise SetupError(f"There is no baseline at {path}. {way_out}")
        if path.stat().st_size > MAX_BYTES:
            raise SetupError(f"{path} is too large for a baseline: the limit is {MAX_BYTES:,} bytes.")
        plain = json.loads(path.read_text(encoding="utf-8-sig"))
        if not isinstance(plain, dict) or "baseline_format" not in plain:
            raise SetupError(f"{path} is not a baseline. {way_out}")
        if plain["baseline_format"] != FORMAT:
            found = plain["baseline_format"]
            raise SetupError(f"{path} is in format {found!r}; this harnessbench reads {FORMAT}. {way_out}")
        baseline = from_plain(Baseline, plain)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise SetupError(f"The baseline {path} is damaged at {where}: {first['msg']}. {way_out}") from error
    except (OSError, ValueError, RecursionError) as error:
        raise SetupError(f"Cannot read the baseline {path}: {error}. {way_out}") from error
    # A merge that kept both sides is still JSON.
    keys = [
        (c.benchmark, c.arm, c.budget, c.case, c.layer, d.repeat) for c in baseline.cells for d in c.draws
    ]
    if len(set(keys)) < len(keys):
        raise SetupError(f"The baseline {path} is damaged: it holds a repeat twice. {way_out}")
    return baseline


def write_baseline(baseline: Baseline, path: Path) -> None:
    cells = ",\n".join("".join(_cell_lines(cell)) for cell in baseline.cells)
    write_whole(path, [f'{{"baseline_format": {FORMAT}, "cells": [\n{cells}\n]}}\n'])


def _cell_lines(cell: SavedCell) -> Iterator[str]:
    # One line a repeat, so that a diff shows which repeats changed.
    plain = to_plain(cell)
    draws, method = plain.pop("draws"), plain.pop("method")
    yield f" {json.dumps(plain, ensure_ascii=False)[:-1]},\n"
    yield f'  "method": {json.dumps(method, sort_keys=True)}, "draws": [\n'
    yield ",\n".join(f"   {json.dumps(draw)}" for draw in draws)
    yield "\n ]}"
