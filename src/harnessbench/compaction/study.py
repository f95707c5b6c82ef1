"""What a set of compaction cells have in common: their transcripts, their exam and how it is asked."""

import math
from dataclasses import dataclass
from pathlib import Path

from harnessbench.compaction.conversation import DEFAULT_TIMEOUT
from harnessbench.compaction.exam.planting import EXAM_VERSION
from harnessbench.core.messages import Message, essentials
from harnessbench.core.tokens import RULER, count_messages

REPEATS_AN_ARM = 10  # at one budget, over all transcripts
FOUND_QUESTIONS = 5
CARRY_ON_TASKS = 2  # a repeat: one on a rule, and one on a replaced value


@dataclass(frozen=True, kw_only=True)
class Source:
    """A recipe, or a user's file, which may hold several conversations."""

    name: str
    recipe: str = ""
    tokens: int | None = None  # None suits the model's window
    path: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Study:
    benchmark: str = "compaction"
    sources: tuple[Source, ...]
    budgets: tuple[int | str, ...]
    with_model: bool
    seed: int
    questions: int
    repeats: int | None  # None shares REPEATS_AN_ARM among the transcripts
    found_questions: int = FOUND_QUESTIONS
    written_questions: int = 0
    question_file: Path | None = None
    judged: bool = False
    carry_on: int = 0
    replay: int | None = None  # the window
    trigger: int | str = "80%"
    ask_all: bool = False
    per_call: int = 1
    timeout: float = DEFAULT_TIMEOUT
    with_oracle: bool = False  # also where `full` fits
    sets_the_pace: bool = True  # the progress line leaves out quick work that runs beside a model's
    notes: tuple[str, ...] = ()

    def repeats_for(self, transcripts: int) -> int:
        # Two at the least: an interval needs the spread within each transcript.
        return self.repeats or max(2, math.ceil(REPEATS_AN_ARM / transcripts))

    def budget_tokens(self, budget: int | str, messages: list[Message]) -> int:
        if isinstance(budget, int):
            return budget
        fixed = count_messages(essentials(messages))
        return fixed + int(
            max((self.replay or count_messages(messages)) - fixed, 0) * float(budget[:-1]) / 100
        )

    def method(self) -> dict[str, str]:
        method = {"exam": EXAM_VERSION, "seed": self.seed, "questions": self.questions, "ruler": RULER}
        if self.with_model:
            method["questions a call"] = self.per_call
        if self.replay:
            method |= {"window": self.replay, "trigger": self.trigger}
        return {name: str(value) for name, value in method.items()}
