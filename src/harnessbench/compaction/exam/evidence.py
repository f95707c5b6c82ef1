"""Whether a fact is still in a context: its value standing with its subject. No model is involved."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from harnessbench.compaction.exam.question import Proof, Question
from harnessbench.core.grading import is_current
from harnessbench.core.messages import Message, full_text
from harnessbench.core.spelling import Span, fold, mentions, normalise, spaced_out

REACH = 160  # the most characters between a value and a word of its subject

# A line break inside JSON text is a backslash and an n.
_SENTENCE_END = re.compile(r"\n|\\n|[.!?](?=\s)|[。！？]")
_ESCAPED_CHARACTER = re.compile(r"\\u([0-9a-f]{4})")
_LIST_SEPARATOR = re.compile(r" ?[,;、] ?(?:the |and )?")


def surviving(questions: Sequence[Question], messages: Sequence[Message]) -> list[bool]:
    """For each question, whether all its proofs stand in the messages. False where it has none."""
    finder = _finder(tuple(proof for question in questions for proof in question.proofs))
    standing = {proof for message in messages for proof in finder.standing_in(full_text(message))}
    return [bool(question.proofs) and standing.issuperset(question.proofs) for question in questions]


@lru_cache(maxsize=1 << 15)
def searchable(text: str) -> str:
    """The text as evidence is looked for in it: folded, with JSON's escaped characters spelt out."""
    text = fold(text)
    return _ESCAPED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), text) if "\\u" in text else text


class _Finder:
    """Remembers each text's proofs, since the contexts of one exam share most of their messages."""

    def __init__(self, proofs: tuple[Proof, ...]) -> None:
        self._values = [(spaced_out(searchable(proof.value)), proof) for proof in proofs]
        self._names = [name for proof in proofs for name in (" ".join(proof.subject), proof.value)]
        self._seen: dict[str, list[Proof]] = {}

    def standing_in(self, text: str) -> list[Proof]:
        if text not in self._seen:
            folded = searchable(text)
            spaced = spaced_out(folded)
            self._seen[text] = [
                proof
                for value, proof in self._values
                if value in spaced and _stands(proof, folded, self._names)
            ]
        return self._seen[text]


_finder = lru_cache(maxsize=64)(_Finder)


def _stands(proof: Proof, text: str, other_facts: Sequence[str]) -> bool:
    value, statement = searchable(proof.value), searchable(proof.statement)
    if not value:
        return False
    # The statement itself is evidence, unless its last word runs on, as 4812 does in 48125.
    start = text.find(statement) if value in statement else -1
    if start >= 0 and mentions(value, normalise(text[start : start + len(statement) + 2])):
        return True
    return any(_says(proof, normalise(sentence), other_facts) for sentence in _sentences_with(value, text))


def _sentences_with(value: str, text: str) -> Iterator[str]:
    spaced, wanted = spaced_out(text), spaced_out(value)
    start = spaced.find(wanted)
    while start >= 0:
        end = start + len(value)
        before = _SENTENCE_END.split(text[max(0, start - REACH) : start])[-1]
        after = _SENTENCE_END.split(text[end : end + REACH])[0]
        yield before + text[start:end] + after
        start = spaced.find(wanted, end)


def _says(proof: Proof, sentence: str, other_facts: Sequence[str]) -> bool:
    words = [normalise(word) for word in proof.subject]
    if not all(word in sentence for word in words) or not is_current(proof.value, proof.stale, sentence):
        return False
    own = normalise(f"{proof.statement}\n{' '.join(proof.subject)}")
    others = {name for name in (*proof.rivals, *other_facts) if not mentions(name, own)}
    return any(_joined(words, span, sentence, others) for span in mentions(proof.value, sentence))


def _joined(words: Sequence[str], value: Span, sentence: str, others: set[str]) -> bool:
    """Whether the subject is on one side of the value, with no other fact and no bare comma between them."""
    before, after = sentence[: value[0]], sentence[value[1] :]
    sides = []
    if all(word in before for word in words):
        starts = [before.rindex(word) for word in words]
        ends = [start + len(word) for start, word in zip(starts, words, strict=True)]
        sides.append((before[min(starts, default=len(before)) :], before[max(ends, default=len(before)) :]))
    if all(word in after for word in words):
        starts = [after.index(word) for word in words]
        ends = [start + len(word) for start, word in zip(starts, words, strict=True)]
        sides.append((after[: max(ends, default=0)], after[: min(starts, default=0)]))
    if not sides and all(word in before or word in after for word in words):
        return not any(mentions(other, sentence) for other in others)
    return any(
        not _LIST_SEPARATOR.fullmatch(gap) and not any(mentions(other, stretch) for other in others)
        for stretch, gap in sides
    )
