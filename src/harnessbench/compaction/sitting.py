"""The exams on one transcript, one to a repeat. Each is planted once, and all arms sit the same."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from harnessbench.compaction.background_planting import background_planting
from harnessbench.compaction.cases import Case, count_cases, load_cases, study_key
from harnessbench.compaction.exam.question import Exam, Question
from harnessbench.compaction.excerpts import excerpts, expanded
from harnessbench.compaction.study import CARRY_ON_TASKS, Source, Study
from harnessbench.core.hashing import digest
from harnessbench.core.store import from_plain, to_plain
from harnessbench.run.bench import Bench


@dataclass(frozen=True, kw_only=True)
class Sitting:
    repeat: int
    exam: Exam
    blob: str  # it lists each message's blob
    digest: str


Planting = Callable[[], Awaitable[Sitting]]


async def sittings(study: Study, source: Source, bench: Bench) -> list[tuple[Case, list[Planting]]]:
    """A cell calls this once: it also tells the run how many trials these exams can have."""
    repeats = study.repeats_for(await count_cases(study, bench))
    cases = await load_cases(study, source, bench)

    async def examiners() -> list[_Examiner]:
        return [_Examiner(study, case, repeats, bench) for case in cases]

    made = await bench.once(("examiners", study_key(study), source.name), examiners)
    if study.sets_the_pace:
        await bench.plan(sum(examiner.most_trials for examiner in made))
    return [(each.case, [partial(each.sitting, repeat) for repeat in range(repeats)]) for each in made]


class _Examiner:
    """Plants one transcript's exams in turn, so that the first is being asked while the rest are planted."""

    def __init__(self, study: Study, case: Case, repeats: int, bench: Bench) -> None:
        self.case = case
        self._study = study
        self._repeats = repeats
        self._bench = bench
        self._key = f"exam {study_key(study)} {case.name}"
        self._source_keys = list(map(bench.keep, case.messages))

    @cached_property
    def _own_questions(self) -> list[Question]:
        from harnessbench.compaction.own_content import own_questions

        return own_questions(self._study, self.case)

    @property
    def most_trials(self) -> int:
        """Known before any exam is planted. Fewer native questions may be found than are wanted."""
        study, questions = self._study, self._study.questions
        if self.case.private:
            questions += study.found_questions + study.written_questions + len(self._own_questions)
        return self._repeats * questions + CARRY_ON_TASKS * min(study.carry_on, self._repeats)

    async def sitting(self, repeat: int) -> Sitting:
        async def fetch() -> Sitting:
            packed = await self._bench.once_a_run(f"{self._key} {repeat}", lambda: self._plant(repeat))
            return self._unpack(packed, repeat)

        return await self._bench.once((self._key, repeat), fetch)

    async def _plant(self, repeat: int) -> dict[str, Any]:
        study, case = self._study, self.case
        planting = await background_planting(self._bench)
        exam, _ = await asyncio.gather(
            planting.plant(
                case.messages, seed=study.seed, case=case.name, questions=study.questions, repeat=repeat
            ),
            self._warm_up_reader(),
        )
        if repeat < study.carry_on:
            from harnessbench.compaction.carry_on import add_tasks

            exam = add_tasks(exam, seed=study.seed, case=case.name, repeat=repeat)
        if case.private:
            from harnessbench.compaction.own_content import native_questions

            add = await self._bench.once(
                (self._key, "native"),
                lambda: native_questions(study, case, self._own_questions, self._repeats, self._bench),
            )
            exam = add(exam, repeat)
        questions = list(map(to_plain, exam.questions))
        return {
            "messages": excerpts(case.messages, exam.messages),
            "questions": questions,
            "notes": exam.notes,
        }

    async def _warm_up_reader(self) -> None:
        if self._study.with_model:
            await self._bench.once("warm reader", (await self._bench.model()).warm_up)

    def _unpack(self, packed: dict[str, Any], repeat: int) -> Sitting:
        messages = expanded(packed["messages"], self.case.messages, copy)
        questions = [from_plain(Question, question) for question in packed["questions"]]
        blob = self._bench.keep(expanded(packed["messages"], self._source_keys, self._bench.keep))
        return Sitting(
            repeat=repeat,
            exam=Exam(messages=messages, questions=questions, notes=packed["notes"]),
            blob=blob,
            digest=digest([blob, [(q.id, q.text, q.gold) for q in questions if q.group == "main"]]),
        )
