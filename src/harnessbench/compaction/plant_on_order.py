"""The program behind `PlantingProcess`. It ends when its line to the run does."""

import json
import traceback
from contextlib import suppress
from functools import lru_cache
from multiprocessing.connection import Connection

from harnessbench.compaction.exam.planting import Planter
from harnessbench.compaction.excerpts import excerpts
from harnessbench.core.messages import Message
from harnessbench.core.tokens import count_text


@lru_cache(maxsize=2)  # a transcript's repeats come together, and a planter holds its whole vocabulary
def _studied(transcript: str, seed: int, case: str) -> tuple[list[Message], Planter]:
    messages = json.loads(transcript)
    return messages, Planter(messages, seed=seed, case=case)


def _plant(transcript: str, seed: int, case: str, questions: int, repeat: int) -> object:
    try:
        messages, planter = _studied(transcript, seed, case)
        exam = planter.plant(questions, repeat)
    except Exception as error:
        error.add_note("".join(traceback.format_tb(error.__traceback__)))  # pickling drops the traceback
        return error
    return excerpts(messages, exam.messages), exam.questions, exam.notes


def serve(descriptor: int) -> None:
    line = Connection(descriptor)
    count_text("")  # loads the tokenizer while the run makes the transcript
    with suppress(EOFError, OSError):
        while True:
            line.send(_plant(*line.recv()))
