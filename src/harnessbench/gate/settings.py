"""What the user asked of the gate, read and checked before anything is measured."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harnessbench.core.errors import SetupError
from harnessbench.gate.baseline import Baseline, read_baseline

DEFAULT_TOLERANCE = {"model": 0.10, "evidence": 0.02}
OVERALL = ""  # in place of a kind


@dataclass(frozen=True, kw_only=True)
class GateSettings:
    baseline: Baseline | None = None  # read at the start: the run may then overwrite its file
    save_baseline: Path | None = None
    replaces_baseline: bool = False  # both options name one file
    floors: dict[str, float] = field(default_factory=dict)  # by kind
    tolerance: float | None = None

    @property
    def active(self) -> bool:
        return self.baseline is not None or bool(self.floors)

    @classmethod
    def parse(
        cls,
        baseline: Path | None = None,
        save_baseline: Path | None = None,
        min_recall: Sequence[str] = (),
        tolerance: str | None = None,
    ) -> "GateSettings":
        if save_baseline is not None:
            save_baseline = Path(os.path.realpath(save_baseline))
            _check_target(save_baseline)
        floors = (text.rpartition("=") for text in min_recall)
        return cls(
            baseline=None if baseline is None else read_baseline(baseline),
            save_baseline=save_baseline,
            replaces_baseline=baseline is not None and baseline.resolve() == save_baseline,
            floors={kind.strip().lower(): _share("min-recall", share) for kind, _, share in floors},
            tolerance=None if tolerance is None else _tolerance(tolerance),
        )


def _share(option: str, text: str) -> float:
    try:
        share = float(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise SetupError(f"--eval-{option}: expected a share from 0 to 1, such as 0.1 or 10%, not {text!r}.")
    return share


def _tolerance(text: str) -> float:
    if (share := _share("tolerance", text)) == 1:  # most likely meant as one point
        raise SetupError(f"--eval-tolerance {text} would let any drop pass. For one point, write 1% or 0.01.")
    return share


def _check_target(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise SetupError(f"--eval-save-baseline: {path} is not a file.")
    folder = next(parent for parent in path.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise SetupError(f"--eval-save-baseline: cannot write in {folder}.")
    if path.exists():
        with path.open("rb") as file:
            start = file.read(1000)
        if start.strip() and b"baseline_format" not in start:
            raise SetupError(
                f"--eval-save-baseline: {path} is not a baseline, so it will not be overwritten."
            )
