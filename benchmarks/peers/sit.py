"""Sit the exam in FOLDER/exam.json with another framework, as its own docs would have it done."""

import asyncio
import json
import sys
from functools import partial
from itertools import chain
from pathlib import Path

GOLD = "unknown"
Sample = tuple[str, str]  # a context and a question


def with_inspect(samples: list[Sample], folder: Path, in_flight: int) -> None:
    import inspect_ai
    from inspect_ai import dataset, model, scorer, solver

    def sample(context: str, question: str) -> dataset.Sample:
        messages = [model.ChatMessageSystem(content=context), model.ChatMessageUser(content=question)]
        return dataset.Sample(input=messages, target=GOLD)

    task = inspect_ai.Task(
        [sample(*each) for each in samples], solver=solver.generate(), scorer=scorer.includes()
    )
    (log,) = inspect_ai.eval(
        task,
        model="openai/scripted",
        model_args={"responses_api": False},
        max_connections=in_flight,
        log_dir=str(folder),
        display="none",
    )
    assert log.status == "success", log.error


def asker():
    import openai

    client = openai.AsyncOpenAI()

    async def ask(sample: Sample) -> str:
        messages = [{"role": "system", "content": sample[0]}, {"role": "user", "content": sample[1]}]
        return (
            (await client.chat.completions.create(model="scripted", messages=messages))
            .choices[0]
            .message.content
        )

    return ask


def with_pydantic(samples: list[Sample], folder: Path, in_flight: int) -> None:
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected

    cases = [Case(name=str(n), inputs=sample, expected_output=GOLD) for n, sample in enumerate(samples)]
    exam = Dataset(name="exam", cases=cases, evaluators=[EqualsExpected()])
    assert not exam.evaluate_sync(asker(), max_concurrency=in_flight, progress=False).failures


def with_bare(samples: list[Sample], folder: Path, in_flight: int, first: int = 0) -> None:
    """The `first` samples are answered before any other is sent."""
    ask, limit = asker(), asyncio.Semaphore(in_flight)

    async def one(sample: Sample) -> bool:
        async with limit:
            return await ask(sample) == GOLD

    async def every() -> list[bool]:
        opening = await asyncio.gather(*map(one, samples[:first]))
        return opening + await asyncio.gather(*map(one, samples[first:]))

    assert all(asyncio.run(every()))


if __name__ == "__main__":
    peer, order, folder, in_flight = sys.argv[1:]
    exam = json.loads(Path(folder, "exam.json").read_text())
    rows = [[(context, question) for question in questions] for context, questions in exam.items()]
    ordered = list(chain(*(zip(*rows, strict=True) if order == "interleaved" else rows)))
    primed = partial(with_bare, first=len(exam))
    peers = {"inspect": with_inspect, "pydantic": with_pydantic, "bare": with_bare, "primed bare": primed}
    peers[peer](ordered, Path(folder), int(in_flight))
