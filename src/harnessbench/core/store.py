"""The run folder's records: written whole or not at all, and read back with checks."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from harnessbench.core.errors import SetupError
from harnessbench.core.records import FORMAT, CellResult, Run, RunInfo

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")

_CELL_KEY = ("benchmark", "arm", "budget", "case")


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # late, so that a run starts planting before it

    return TypeAdapter(kind)


def build_adapters(*kinds: type) -> None:
    """Build now what the first record of each kind would wait for."""
    for kind in kinds:
        _adapter(kind)


def to_plain(record: Any) -> Any:
    """A record as the dicts and lists that JSON holds."""
    return _adapter(record.__class__).dump_python(record, mode="python")


def from_plain(kind: type[T], plain: Any) -> T:
    record: T = _adapter(kind).validate_python(plain)  # type: ignore[arg-type]
    return record


def write_whole(path: Path, chunks: Iterable[str]) -> None:
    """Write a file so that a crash or a full disk leaves the old one, never half of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        # backslashreplace writes half of a surrogate pair as the JSON escape it came from.
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write_lines(path: Path, rows: Iterable[object]) -> None:
    # ASCII, so that no reader splits a line at U+2028.
    write_whole(path, (json.dumps(row) + "\n" for row in rows))


def _read_lines(path: Path) -> Iterator[Any]:
    with path.open(encoding="utf-8-sig") as file:
        yield from (json.loads(line) for line in file if line.strip())


def save_run(run: Run, folder: Path) -> None:
    """Write the records. `summary.json` and `index.html` are made from them."""
    cells = [to_plain(cell) for cell in run.cells]
    trials = [{key: cell[key] for key in _CELL_KEY} | trial for cell in cells for trial in cell.pop("trials")]
    _write_lines(folder / "trials.jsonl", trials)
    _write_lines(folder / "cells.jsonl", cells)
    _write_lines(folder / "blobs.jsonl", sorted(run.blobs.items()))
    info = {
        "format": FORMAT,
        **to_plain(run.info),
        "cells": len(cells),
        "trials": len(trials),
        "blobs": len(run.blobs),
    }
    write_whole(folder / "run.json", [json.dumps(info, indent=2), "\n"])


def load_run(folder: Path) -> Run:
    if not (folder / "run.json").is_file():
        raise SetupError(f"{folder} is not a run folder: it has no run.json.")
    try:
        info = json.loads((folder / "run.json").read_text(encoding="utf-8-sig"))
        if info["format"] != FORMAT:
            raise SetupError(f"{folder} is in format {info['format']}; this harnessbench reads {FORMAT}.")
        cells = {_key(cell): cell | {"trials": []} for cell in _read_lines(folder / "cells.jsonl")}
        for trial in _read_lines(folder / "trials.jsonl"):
            cells[_key(trial)]["trials"].append(trial)
        found = len(cells), sum(len(cell["trials"]) for cell in cells.values())
        if found != (info["cells"], info["trials"]):
            raise ValueError(f"it has {found[1]} of {info['trials']} trials in {found[0]} cells")
        blobs = dict(_read_lines(folder / "blobs.jsonl"))
        if len(blobs) != info["blobs"]:
            raise ValueError(f"it has {len(blobs)} of {info['blobs']} blobs")
        return Run(
            info=from_plain(RunInfo, info),
            cells=[from_plain(CellResult, cell) for cell in cells.values()],
            blobs=blobs,
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SetupError(f"The run in {folder} is damaged: {type(error).__name__}: {error}") from error


def _key(row: dict[str, Any]) -> tuple[object, ...]:
    return tuple(row[key] for key in _CELL_KEY)
