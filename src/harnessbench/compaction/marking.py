"""One context against one exam: first without a model, then with the reader."""

import asyncio
from dataclasses import replace

from harnessbench.compaction.asking import FOR_THE_JUDGE, Answer, Reader, certainly_gone
from harnessbench.compaction.conversation import Compaction
from harnessbench.compaction.exam.evidence import surviving
from harnessbench.compaction.exam.question import Question
from harnessbench.compaction.excerpts import excerpts
from harnessbench.compaction.sitting import Sitting
from harnessbench.compaction.study import Study
from harnessbench.core.hashing import digest
from harnessbench.core.messages import Message
from harnessbench.core.records import Outcome, Repeat, Trial
from harnessbench.core.tokens import count_messages, count_schemas
from harnessbench.llm.errors import EndpointError
from harnessbench.run.bench import Bench


def blank_trial(question: Question, repeat: int, outcome: Outcome, cause: str = "") -> Trial:
    return Trial(
        item=question.id,
        repeat=repeat,
        outcome=outcome,
        cause=cause,
        group=question.group,
        kind=question.kind,
        question=question.text,
        gold=question.gold,
        oracle=question.oracle,
        must_keep=question.must_keep,
        role=question.role,
        position=question.position,
        sources=list(question.sources),
        restated=list(question.restated),
        details={"values": [proof.value for proof in question.proofs]} if len(question.proofs) > 1 else {},
    )


def blank_repeat(sitting: Sitting, budget: int | None) -> Repeat:
    return Repeat(
        repeat=sitting.repeat,
        tokens_before=count_messages(sitting.exam.messages),
        budget_tokens=budget,
        exam_digest=sitting.digest,
        before=sitting.blob,
    )


def mark_evidence(
    sitting: Sitting, compaction: Compaction, budget: int | None, bench: Bench
) -> tuple[Repeat, list[Trial]]:
    """The layer without a model. A context that no provider would take keeps nothing."""
    questions, context = sitting.exam.questions, compaction.messages or []
    schemas = [tool.schema for tool in compaction.tools]
    parts = excerpts(sitting.exam.messages, context)
    after = [bench.keep(part) if isinstance(part, dict) else part for part in parts]
    tokens = None if compaction.tokens is None else compaction.tokens + count_schemas(schemas)
    reachable = [digest(schemas), count_messages(compaction.searchable)] if schemas else []
    record = replace(
        blank_repeat(sitting, budget),
        tokens_after=tokens,
        defects=list(compaction.defects),
        seconds=compaction.seconds,
        summariser=compaction.usage,
        context_digest=digest([sitting.blob, after, *reachable]),
        requests_digest=compaction.requests_digest,
        after=after,
    )
    kept = {index for part in parts if isinstance(part, tuple) for index in range(*part)}
    in_context = surviving(questions, context if compaction.sendable else [])
    in_reach = surviving(questions, compaction.searchable if compaction.sendable else [])
    broken = "" if compaction.sendable else ", ".join(defect.name for defect in compaction.defects)
    trials = []
    for question, evidence, searchable in zip(questions, in_context, in_reach, strict=True):
        trial = blank_trial(question, sitting.repeat, "unscored", broken)
        trial.tokens = tokens
        if question.proofs:
            trial.evidence = evidence
            trial.compacted = not kept.issuperset(question.sources)
            trial.searchable = (searchable and not evidence) if schemas else None
        trials.append(trial)
    return record, trials


async def mark_answers(
    study: Study, sitting: Sitting, compaction: Compaction, record: Repeat, trials: list[Trial], bench: Bench
) -> None:
    """The layer with a model. Raises ContextOverflow where the context does not fit the reader's window."""
    if compaction.messages is None or not compaction.sendable:
        for trial in trials:
            trial.outcome = "defect"
        return
    context, questions = compaction.messages, sitting.exam.questions
    skips = compaction.verbatim and not compaction.tools and not study.ask_all
    lost = [question for question, trial in zip(questions, trials, strict=True) if trial.evidence is False]
    gone = certainly_gone(lost, context, sitting.digest) if skips else set()
    asked = [question for question in questions if question.id not in gone and question.group != "carry-on"]
    reader = Reader(await bench.model(), study.per_call)
    answers = await reader.ask(context, asked, sitting.repeat, compaction.tools)
    if gone and any(answer.outcome == "error" for answer in answers.by_id.values()):
        # Errors leave the score, so if they could strike only the answerable questions, recall would sink.
        answers += await reader.ask(context, [q for q in questions if q.id in gone], sitting.repeat, [])
    record.reader = answers.usage
    if answers.ruler_tokens:
        record.details |= {"ruler_tokens": answers.ruler_tokens, "provider_tokens": answers.usage.prompt}

    async def finish(question: Question, trial: Trial) -> None:
        answer = answers.by_id.get(question.id, Answer("not-asked"))
        try:
            if question.group == "carry-on":
                answer = await _carry_on(question, context, compaction, record, bench)
            elif answer.outcome == FOR_THE_JUDGE:
                answer = await _judged(question, answer, record, bench)
        except EndpointError as error:
            answer = replace(answer, outcome="error", cause=str(error))
        trial.outcome, trial.answer, trial.cause = answer.outcome, answer.text, answer.cause
        trial.tokens = (trial.tokens or 0) + answer.retrieved

    await asyncio.gather(*map(finish, questions, trials))


async def _carry_on(
    question: Question, context: list[Message], compaction: Compaction, record: Repeat, bench: Bench
) -> Answer:
    from harnessbench.compaction.carry_on import attempt

    agent = await bench.model("agent")
    outcome, calls, usage, retrieved = await attempt(
        agent, context, question, record.repeat, compaction.tools
    )
    record.reader += usage
    return Answer(outcome, calls, retrieved=retrieved)


async def _judged(question: Question, answer: Answer, record: Repeat, bench: Bench) -> Answer:
    from harnessbench.compaction.native.judge import judge

    outcome, usage = await judge(await bench.model("judge"), question, answer.text or "", record.repeat)
    record.judge += usage
    return replace(answer, outcome=outcome, cause="the judge gave no verdict" if outcome == "error" else "")
