"""Filling orders for exams, in the run's own process or in one that ends when its line to the run does."""

import json
import traceback
from contextlib import suppress
from functools import lru_cache
from multiprocessing.connection import Connection
from typing import NamedTuple

from harnessbench.compaction.exam.planting import Planter
from harnessbench.compaction.exam.question import Question
from harnessbench.compaction.excerpts import Excerpts, excerpts
from harnessbench.core.messages import Message
from harnessbench.core.tokens import count_text

Planted = tuple[Excerpts, list[Question], list[str]]  # an exam's messages, questions and notes


class Order(NamedTuple):
    transcript: str  # as JSON
    seed: int
    case: str
    questions: int
    repeat: int


def fill(order: Order) -> Planted:
    messages, planter = _studied(order.transcript, order.seed, order.case)
    exam = planter.plant(order.questions, order.repeat)
    return excerpts(messages, exam.messages), exam.questions, exam.notes


@lru_cache(maxsize=2)  # a transcript's repeats come together, and a planter holds its whole vocabulary
def _studied(transcript: str, seed: int, case: str) -> tuple[list[Message], Planter]:
    messages = json.loads(transcript)
    return messages, Planter(messages, seed=seed, case=case)


def serve(descriptor: int) -> None:
    line = Connection(descriptor)
    count_text("")  # loads the tokenizer while the run makes the transcript
    with suppress(EOFError, OSError):
        while True:
            line.send(_filled_or_failed(line.recv()))


def _filled_or_failed(order: Order) -> Planted | Exception:
    try:
        return fill(order)
    except Exception as error:
        error.add_note("".join(traceback.format_tb(error.__traceback__)))  # pickling drops the traceback
        return error
