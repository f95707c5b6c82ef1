"""Putting an exam's questions to the reader, and grading its answers."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from harnessbench.compaction import reading
from harnessbench.compaction.exam.question import Question
from harnessbench.core.grading import grade
from harnessbench.core.hashing import seeded
from harnessbench.core.messages import Message, full_text
from harnessbench.core.records import Outcome, Usage
from harnessbench.core.spelling import mentions, normalise
from harnessbench.core.tokens import count_messages
from harnessbench.llm.errors import ContextOverflow, CutOff, EndpointError
from harnessbench.llm.model import THINKING_ROOM, Model, Reply

if TYPE_CHECKING:
    from harnessbench.agent.tools import Tool

FOR_THE_JUDGE: Outcome = "unscored"
_SEARCH_STEPS = 4
_SEVERAL = (
    "Pause the task and answer these questions about our conversation so far. Write one line for each: its "
    'number, a full stop, and one exact value. If the conversation does not say, write "unknown".'
    "\n\n{questions}"
)
_NUMBERED_LINE = re.compile(r"^\W*(\d+)[.):][*\s]+(\S.*)$", re.MULTILINE)
_normalised = lru_cache(maxsize=1 << 14)(normalise)  # arms and repeats share most of their messages


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    text: str | None = None
    cause: str = ""
    retrieved: int = 0  # tokens of the reader's searches and their results


@dataclass
class Answers:
    by_id: dict[str, Answer] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    ruler_tokens: int = 0  # our count of the prompts that `usage` is for

    def __add__(self, other: "Answers") -> "Answers":
        return Answers(
            self.by_id | other.by_id, self.usage + other.usage, self.ruler_tokens + other.ruler_tokens
        )


def certainly_gone(questions: Sequence[Question], context: Sequence[Message], seed: object) -> set[str]:
    """The ids of the questions that need not be asked of a context of verbatim excerpts.

    One is asked all the same, so that the repeats give a sample on which to measure invention.
    """
    texts = [_normalised(full_text(message)) for message in context] if questions else []
    gone = [
        question.id
        for question in questions
        if question.group == "main" and not question.guessable
        if not any(gold in text for gold in [normalise(question.gold)] for text in texts)
    ]
    sample = seeded("invention", seed).sample(gone, min(len(gone), 1))
    return set(gone) - set(sample)


class Reader:
    def __init__(self, model: Model, per_call: int = 1) -> None:
        self.model = model
        self._per_call = per_call
        self._embedded = model.info.embedded
        self.answer_tokens = reading.answer_tokens(self._embedded)

    async def ask(
        self, context: Sequence[Message], questions: Sequence[Question], repeat: int, tools: "Sequence[Tool]"
    ) -> Answers:
        """Raises ContextOverflow where the context itself does not fit."""
        if not questions:
            return Answers()
        shared, endings = reading.prompts(context, questions, embedded=self._embedded)
        longest = max(endings, key=count_messages)
        if not await self.model.fits(shared + longest, max_tokens=self.answer_tokens):
            raise ContextOverflow(f"context overflow: the window holds {self.model.info.window:,} tokens")
        if tools:
            return await self._ask_with_tools(shared, endings, questions, repeat, tools)
        batches = batched(questions, self._per_call)
        if self._per_call > 1:
            endings = list(map(_numbered, batches))
        fields = reading.answer_fields(self._embedded)
        replies = await self.model.chat_each(
            shared, endings, max_tokens=self.answer_tokens * self._per_call, repeat=repeat, **fields
        )

        async def finished(ending: list[Message], reply: Reply | EndpointError) -> Reply | EndpointError:
            """A hosted model that runs out of tokens may be thinking aloud, with its answer yet to come."""
            if self._embedded or isinstance(reply, EndpointError) or not reply.cut_off:
                return reply
            (again,) = await self.model.chat_each(
                shared, [ending], max_tokens=THINKING_ROOM, repeat=repeat, **fields
            )
            # An overflow now is the longer reply's, and not the context's fault.
            if isinstance(again, ContextOverflow) or (isinstance(again, Reply) and again.cut_off):
                return CutOff("cut off: the answer did not end within the token limit")
            return (
                again if isinstance(again, EndpointError) else replace(again, usage=again.usage + reply.usage)
            )

        replies = await asyncio.gather(*map(finished, endings, replies))
        answers, shared_tokens = Answers(), count_messages(shared)
        for batch, ending, reply in zip(batches, endings, replies, strict=True):
            if isinstance(reply, ContextOverflow):
                raise reply
            if isinstance(reply, EndpointError):
                answers.by_id |= {question.id: Answer("error", cause=str(reply)) for question in batch}
                continue
            answers.usage += reply.usage
            answers.ruler_tokens += (shared_tokens + count_messages(ending)) * reply.usage.calls
            texts = dict(_NUMBERED_LINE.findall(reply.text)) if self._per_call > 1 else {"1": reply.text}
            for number, question in enumerate(batch, 1):
                answers.by_id[question.id] = _graded(question, texts.get(str(number)))
        return answers

    async def _ask_with_tools(
        self,
        shared: list[Message],
        endings: list[list[Message]],
        questions: Sequence[Question],
        repeat: int,
        tools: "Sequence[Tool]",
    ) -> Answers:
        from harnessbench.agent.loop import Limits, run_agent

        limits = Limits(steps=_SEARCH_STEPS, reply_tokens=2 * self.answer_tokens, tokens=10**9)
        answers = Answers()

        async def ask(question: Question, ending: list[Message]) -> None:
            trace = await run_agent(
                self.model, shared + ending[:1], tools, limits=limits, repeat=repeat, temperature=0
            )
            if trace.ending == "overflow" and not trace.steps:
                raise ContextOverflow(trace.cause)
            answers.usage += trace.usage
            unanswered = Answer(trace.outcome_without_answer, cause=trace.cause)
            answer = unanswered if trace.answer is None else _graded(question, trace.answer)
            answers.by_id[question.id] = replace(answer, retrieved=trace.tokens - trace.schema_tokens)

        await ask(questions[0], endings[0])  # alone, so that the provider caches the context
        await asyncio.gather(*map(ask, questions[1:], endings[1:]))
        return answers


def batched(questions: Sequence[Question], size: int) -> list[list[Question]]:
    """Up to `size` in each. A question may quote the transcript, so none joins one whose answer it shows."""
    batches: list[list[Question]] = []
    for question in questions:
        fitting = (
            batch
            for batch in batches
            if len(batch) < size
            and not any(_shows(question, each) or _shows(each, question) for each in batch)
        )
        if batch := next(fitting, None):
            batch.append(question)
        else:
            batches.append([question])
    return batches


def _shows(question: Question, other: Question) -> bool:
    return bool(mentions(other.gold, _normalised(question.text)))


def _numbered(questions: Sequence[Question]) -> list[Message]:
    lines = "\n".join(f"{number}. {question.text}" for number, question in enumerate(questions, 1))
    return [{"role": "user", "content": _SEVERAL.format(questions=lines)}]


def _graded(question: Question, text: str | None) -> Answer:
    if text is None:
        return Answer("error", cause="unreadable reply: it has no line with this question's number")
    return Answer(FOR_THE_JUDGE if question.oracle["type"] == "judge" else grade(text, question.oracle), text)
