"""The arms that check the instrument: the ceiling (`full`, or `oracle`) and the floor (`empty`)."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from harnessbench.compaction.cases import Case
from harnessbench.compaction.cell import Draw, blank_result, gather_draws, infeasible, paid_for, too_long
from harnessbench.compaction.conversation import Compaction
from harnessbench.compaction.exam.ceiling import oracle_context
from harnessbench.compaction.exam.question import Exam
from harnessbench.compaction.marking import mark_answers, mark_evidence
from harnessbench.compaction.sitting import Planting, Sitting, sittings
from harnessbench.compaction.study import Source, Study
from harnessbench.core.messages import Message, essentials
from harnessbench.core.records import CellResult, Control
from harnessbench.core.tokens import count_messages
from harnessbench.llm.errors import ContextOverflow
from harnessbench.run.bench import Bench

CONTROLS = ("full", "empty", "oracle")


async def measure_floor(study: Study, source: Source, bench: Bench) -> list[CellResult]:
    results = await asyncio.gather(
        *(
            _control(study, case, exams, "empty", "floor", lambda exam: essentials(exam.messages), bench)
            for case, exams in await sittings(study, source, bench)
        )
    )
    return paid_for(results)


async def measure_ceiling(study: Study, source: Source, bench: Bench) -> list[CellResult]:
    async def measure(case: Case, exams: list[Planting]) -> list[CellResult]:
        full = await _control(study, case, exams, "full", "ceiling", lambda exam: exam.messages, bench)
        if not (full.unmeasured or study.with_oracle):
            return [full]
        planted = [await planting() for planting in exams]
        feasible = [
            budget
            for budget in study.budgets
            if not any(infeasible(s, study.budget_tokens(budget, s.exam.messages)) for s in planted)
        ]
        await bench.plan_more(
            len(feasible) * sum(len(s.exam.questions) for s in planted) * study.sets_the_pace
        )
        oracles = await asyncio.gather(*(_oracle(study, case, exams, budget, bench) for budget in feasible))
        # The arms at a budget that does not fit say so themselves.
        oracles = [oracle for oracle in oracles if not oracle.unmeasured]
        if oracles and full.unmeasured:
            full.unmeasured = ""
            full.notes.append(
                f"{case.name} does not fit the model's window whole, so its ceiling is `oracle`: "
                "the evidence and its look-alikes, padded to the budget."
            )
        return [full, *oracles]

    measured = await asyncio.gather(*(measure(*entry) for entry in await sittings(study, source, bench)))
    return paid_for([result for results in measured for result in results])


async def _oracle(
    study: Study, case: Case, exams: list[Planting], budget: int | str, bench: Bench
) -> CellResult:
    def context(exam: Exam) -> list[Message]:
        return oracle_context(exam, study.budget_tokens(budget, exam.messages))

    return replace(await _control(study, case, exams, "oracle", "ceiling", context, bench), budget=budget)


async def _control(
    study: Study,
    case: Case,
    exams: list[Planting],
    name: str,
    control: Control,
    context_of: Callable[[Exam], list[Message]],
    bench: Bench,
) -> CellResult:
    async def draw(sitting: Sitting) -> Draw:
        context = context_of(sitting.exam)
        tokens = count_messages(context)
        # Not marked verbatim: a control is asked everything, or it could not fail.
        compaction = Compaction(messages=context, tokens=tokens, verbatim=False)
        done = Draw(*mark_evidence(sitting, compaction, None, bench))
        if study.with_model:
            try:
                await mark_answers(study, sitting, compaction, done.record, done.trials, bench)
            except ContextOverflow as overflow:
                done.too_long = too_long(tokens, (await bench.model()).info.window, overflow)
        return done

    result = replace(blank_result(study, case, name, None), control=control)
    await gather_draws(study, result, exams, draw, bench)
    return result
