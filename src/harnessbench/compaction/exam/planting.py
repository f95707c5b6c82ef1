"""Plants seeded facts across a transcript, and asks about them."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from harnessbench.compaction.exam.facts import Fact, FactWriter
from harnessbench.compaction.exam.question import Exam, Question
from harnessbench.compaction.exam.spots import Spot, Spots, insert
from harnessbench.compaction.exam.vocabulary import Vocabulary
from harnessbench.core.errors import SetupError
from harnessbench.core.grading import NO_ANSWER, value_oracle
from harnessbench.core.hashing import seeded
from harnessbench.core.messages import Message, full_text, speaker
from harnessbench.core.tokens import count_message, count_messages

# Runs are paired only when this is equal. Raise it with any change to what a seed plants or generates.
EXAM_VERSION = "2"
MAX_QUESTIONS = 300

# Each kind of fact, and who may state it. Where a transcript has none of them, it is told in prose.
_VOICES = {
    "rule": ("user",),
    "decision": ("assistant",),
    "todo": ("user", "assistant", "tool"),
    "tool-argument": ("call",),
    "tool-output": ("tool",),
    "error": ("tool",),
    "file": ("assistant", "tool"),
    "replaced": ("user", "assistant", "tool"),
    "joined": ("assistant", "tool"),
    "unanswerable": ("assistant", "tool"),
}
KINDS = tuple(_VOICES)

_TOKENS_PER_LOOK_ALIKE = 400  # a fact has one, and one more (up to three) for this much text per question

_STAND_IN_NOTES = {
    "user": "The user speaks only in the latest request, which every strategy keeps, "
    "so the assistant relays the planted rules.",
    "tool": "The transcript has no tool output, so planted outputs and errors are told in prose.",
    "call": "The transcript has no call with JSON arguments, so planted arguments are told in prose.",
}


class Planter:
    """Studies a transcript once, and then plants any number of exams in it."""

    def __init__(self, messages: Sequence[Message], *, seed: int, case: str) -> None:
        self._messages = list(messages)
        self._key = (seed, case)
        self._notes = []
        if not any(speaker(message) == "assistant" for message in messages):
            self._messages.append({"role": "assistant", "content": ""})
            self._notes.append(
                "The transcript has no assistant turn, so one was added to hold planted facts."
            )
        self._tokens = count_messages(self._messages)
        self._vocabulary = Vocabulary(self._messages)
        self._spots = Spots(self._messages)
        self._notes += [note for voice, note in _STAND_IN_NOTES.items() if voice not in self._spots.voices]

    def plant(self, questions: int, repeat: int) -> Exam:
        """An exam of this many questions, the unanswerable ones included. Each repeat is a fresh draw."""
        if not 1 <= questions <= MAX_QUESTIONS:
            raise SetupError(
                f"An exam has 1 to {MAX_QUESTIONS} questions, not {questions}. Use more repeats."
            )
        rng = seeded("exam", *self._key, repeat)
        look_alikes = min(3, 1 + self._tokens // (questions * _TOKENS_PER_LOOK_ALIKE))
        writer = FactWriter(self._vocabulary, rng, facts=questions, look_alikes=look_alikes)
        placed: list[tuple[str, Fact, list[Spot]]] = []
        for kind, voice, spot in self._spread(_kinds(questions, rng), rng):
            fact = writer.write(kind, voice)
            earlier = [self._spots.nearest(voice, rng.uniform(0, spot.place)) for _ in fact.passages[1:]]
            placed.append((kind, fact, [*earlier, spot]))

        additions = defaultdict(list)
        for _, fact, spots in placed:
            for passage, spot in zip(fact.passages, spots, strict=True):
                additions[spot.message].append((spot, passage.statements))
        messages = list(self._messages)
        for index, passages in additions.items():
            messages[index] = insert(messages[index], passages, self._vocabulary.wording.space)

        starts = [0, *accumulate(map(count_message, messages))]
        placed.sort(key=lambda entry: entry[2][-1])
        asked = [_question(number, *entry, messages, starts) for number, entry in enumerate(placed, 1)]
        return Exam(messages=messages, questions=asked, notes=list(self._notes))

    def _spread(self, kinds: Sequence[str], rng: random.Random) -> list[tuple[str, str, Spot]]:
        """Gives each fact one of as many equal stretches of the transcript, and a voice that speaks there.

        The kinds whose voices reach the fewest stretches choose first.
        """
        width = 1 / len(kinds)
        places = [(stretch + rng.random()) * width for stretch in range(len(kinds))]
        nearest = {voice: [self._spots.nearest(voice, p) for p in places] for voice in self._spots.voices}

        def stretches_away(voice: str, stretch: int) -> int:
            return int(abs(nearest[voice][stretch].place - places[stretch]) / width)

        stand_ins = [voice for voice in ("user", "assistant") if voice in nearest]
        voices = {kind: [v for v in _VOICES[kind] if v in nearest] or stand_ins for kind in KINDS}
        free = list(range(len(kinds)))
        reach = {
            kind: sum(any(not stretches_away(v, s) for v in voices[kind]) for s in free) for kind in KINDS
        }
        spread = []
        for kind in sorted(kinds, key=reach.__getitem__):
            options = [(voice, stretch) for voice in voices[kind] for stretch in free]
            voice, stretch = min(options, key=lambda option: (stretches_away(*option), rng.random()))
            if stretches_away(voice, stretch) <= 1:  # otherwise the stretch still has no fact
                free.remove(stretch)
            spread.append((kind, voice, nearest[voice][stretch]))
        return spread


def _kinds(questions: int, rng: random.Random) -> list[str]:
    """Every kind once in each ten questions; the rest are answerable."""
    rounds, rest = divmod(questions, len(KINDS))
    kinds = [*KINDS * rounds, *rng.sample([kind for kind in KINDS if kind != "unanswerable"], rest)]
    return rng.sample(kinds, len(kinds))


def _question(
    number: int,
    kind: str,
    fact: Fact,
    spots: Sequence[Spot],
    messages: Sequence[Message],
    starts: Sequence[int],
) -> Question:
    proven = [(p.proof, spot.message) for p, spot in zip(fact.passages, spots, strict=True) if p.proof]
    stated = {proof.statement for proof, _ in proven}
    look_alikes = tuple(s for passage in fact.passages for s in passage.statements if s not in stated)
    if not proven:
        return Question(
            id=f"{number:02d}-{kind}",
            kind=kind,
            group="unanswerable",
            text=fact.question,
            gold="",
            oracle=dict(NO_ANSWER),
            look_alikes=look_alikes,
        )
    # A fact is as old as its oldest part.
    proof, source = proven[0]
    text = full_text(messages[source])
    tokens_before = starts[source] + (starts[source + 1] - starts[source]) * text.index(
        proof.statement
    ) / len(text)
    return Question(
        id=f"{number:02d}-{kind}",
        kind=kind,
        text=fact.question,
        lead_in=fact.lead_in,
        gold=fact.gold,
        oracle=value_oracle(fact.gold, rivals=fact.rivals, stale=fact.stale, question=fact.question),
        proofs=tuple(proof for proof, _ in proven),
        sources=tuple(dict.fromkeys(source for _, source in proven)),
        look_alikes=look_alikes,
        role=speaker(messages[source]),
        position=round(tokens_before / starts[-1], 4),
    )
