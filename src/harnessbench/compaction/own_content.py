"""Adds the questions on a transcript's own content to its planted exams."""

from collections.abc import Callable
from dataclasses import replace

from harnessbench.compaction.cases import Case
from harnessbench.compaction.exam.evidence import surviving
from harnessbench.compaction.exam.question import Exam, Question
from harnessbench.compaction.native.found import find_questions
from harnessbench.compaction.native.own import after_planting, questions_for, read_questions
from harnessbench.compaction.native.written import write_questions
from harnessbench.compaction.study import Study
from harnessbench.core.errors import MeasurementError, SetupError
from harnessbench.run.bench import Bench


async def native_questions(
    study: Study, case: Case, own: list[Question], repeats: int, bench: Bench
) -> Callable[[Exam, int], Exam]:
    """What adds them to a repeat's exam.

    The found questions are dealt out among the repeats. The model's and the user's are in every one.
    """
    wanted = study.found_questions * repeats
    found = find_questions(case.messages, wanted, study.seed) if wanted else []
    written = await _written(study, case, bench)
    notes = [
        f"Fewer native questions could be {how} than the {count} wanted."
        for questions, count, how in ((found, wanted, "found"), (written, study.written_questions, "written"))
        if len(questions) < count
    ]

    def added(exam: Exam, repeat: int) -> Exam:
        offered = found[repeat::repeats] + written
        # A planted sentence can split the line that holds an answer.
        whole = [q for q, kept in zip(offered, surviving(offered, exam.messages), strict=True) if kept]
        native = whole + after_planting(own, exam.messages)
        return replace(exam, questions=[*exam.questions, *native], notes=exam.notes + notes)

    return added


def own_questions(study: Study, case: Case) -> list[Question]:
    if study.question_file is None:
        return []
    return questions_for(read_questions(study.question_file), case.name, case.messages)


async def _written(study: Study, case: Case, bench: Bench) -> list[Question]:
    if not study.written_questions:
        return []
    writer = await bench.model("summariser")
    try:
        return (await write_questions(case.messages, study.written_questions, writer, study.seed))[0]
    except MeasurementError as error:
        raise SetupError(f"Cannot write questions on {case.name}: {error}") from error
