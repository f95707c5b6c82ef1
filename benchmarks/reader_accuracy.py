"""How well the embedded model reads an exam under the `full` and `empty` controls.

    python benchmarks/reader_accuracy.py [--seeds 200 201 …] [--model local:SmolLM2-1.7B] [--show-misses]

Each seed plants 24 questions in a transcript of about 3,000 tokens. The English recipes take turns.
"""

import argparse
import asyncio
from collections import defaultdict
from collections.abc import Sequence

from harnessbench.compaction import reading
from harnessbench.compaction.exam.planting import KINDS, Planter
from harnessbench.compaction.exam.question import Exam
from harnessbench.compaction.generate import RECIPES, generate
from harnessbench.core.grading import grade
from harnessbench.core.scores import TWO_FACT_KINDS
from harnessbench.core.tokens import count_messages
from harnessbench.llm.errors import EndpointError
from harnessbench.llm.hub import Hub, HubSettings
from harnessbench.llm.model import Model

ENGLISH = [recipe for recipe in RECIPES if recipe != "chinese"]
GENERATED_TOKENS = 2200
QUESTIONS = 24
SINGLE_FACT = [kind for kind in KINDS if kind not in {*TWO_FACT_KINDS, "unanswerable"}]
CONTROLS = ("full", "empty")

Marks = dict[tuple[str, str], list[bool]]  # by control and kind


async def sit_exam(model: Model, exam: Exam, control: str, marks: Marks, show_misses: bool) -> None:
    embedded = model.info.embedded
    context = exam.messages if control == "full" else []
    shared, endings = reading.prompts(context, exam.questions, embedded=embedded)
    replies = await model.chat_each(
        shared, endings, max_tokens=reading.answer_tokens(embedded), **reading.answer_fields(embedded)
    )
    for question, reply in zip(exam.questions, replies, strict=True):
        if isinstance(reply, EndpointError):
            raise reply
        correct = grade(reply.text, question.oracle) == "correct"
        marks[control, question.kind].append(correct)
        if show_misses and control == "full" and not correct:
            print(f"  {question.text} [{question.gold}] {reply.text!r}")


def score(marks: Marks, control: str, kinds: Sequence[str]) -> str:
    pooled = [mark for kind in kinds for mark in marks[control, kind]]
    return f"{sum(pooled)}/{len(pooled)} {sum(pooled) / len(pooled):4.0%}"


def report(marks: Marks) -> None:
    print(f"{'':16}" + "".join(f"{control:>16}" for control in CONTROLS))
    for label, kinds in [*((kind, [kind]) for kind in KINDS), ("single-fact", SINGLE_FACT)]:
        print(f"{label:16}" + "".join(f"{score(marks, control, kinds):>16}" for control in CONTROLS))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(200, 205))
    parser.add_argument("--recipe", choices=RECIPES, help="this one for every seed")
    parser.add_argument("--model", help="as for --eval-model")
    parser.add_argument("--show-misses", action="store_true")
    arguments = parser.parse_args()
    hub = Hub(HubSettings(model=arguments.model))
    marks: Marks = defaultdict(list)
    try:
        model = await Model.open(hub, "reader")
        for seed in arguments.seeds:
            recipe = arguments.recipe or ENGLISH[seed % len(ENGLISH)]
            exam = Planter(generate(recipe, GENERATED_TOKENS, seed), seed=seed, case=recipe).plant(
                QUESTIONS, 0
            )
            for control in CONTROLS:
                await sit_exam(model, exam, control, marks, arguments.show_misses)
            so_far = ", ".join(f"{control} {score(marks, control, SINGLE_FACT)}" for control in CONTROLS)
            print(
                f"seed {seed}, {recipe}, {count_messages(exam.messages)} tokens; so far {so_far}", flush=True
            )
    finally:
        await hub.close()
    report(marks)


if __name__ == "__main__":
    asyncio.run(main())
