"""Words the facts of one exam: their statements, their look-alikes and their questions."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from harnessbench.compaction.exam.names import Names, Subject
from harnessbench.compaction.exam.question import Proof
from harnessbench.compaction.exam.vocabulary import Vocabulary, words_of
from harnessbench.compaction.exam.wording import KindWording
from harnessbench.core.errors import MeasurementError

_TRIES = 20
_DIGIT_DISCOUNT = 0.5  # facts have digits at most this often, relative to the transcript's lines
_RARITY_AIM = 0.45  # the facts' mean rank among the transcript's lines by rarity; chance would give 0.5
_RARITY_SLACK = 0.5  # how far the sum of their ranks may run ahead of that aim
_DRAFTS_A_ROUND = 12

_frame_words = cache(words_of)


@dataclass(frozen=True)
class _Round:
    """What a draft may be made of. The fixtures list frames and patterns from clearest to plainest."""

    frames: int | None
    patterns: int | None
    commonest_nouns: int | None = None
    noun_as_attribute: bool = False


_ROUNDS = (
    _Round(3, 1),
    _Round(3, 2),
    _Round(None, 3),
    _Round(None, None, 30, True),
    _Round(None, None, 12, True),
)


@dataclass(frozen=True)
class Passage:
    """Statements that are planted together: a fact's own among its look-alikes."""

    statements: tuple[str, ...]
    proof: Proof | None = None


@dataclass(frozen=True, kw_only=True)
class Fact:
    question: str
    lead_in: str = ""
    gold: str = ""
    rivals: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()
    passages: tuple[Passage, ...]  # in the order in which they must stand


@dataclass(kw_only=True, slots=True)
class _Draft:
    subject: Subject
    attribute: str
    frame: str
    pattern: str
    value: str
    space: str
    key_joint: str

    @property
    def name(self) -> str:
        return self.space.join(self.subject)

    @property
    def statement(self) -> str:
        key = self.key_joint.join([*self.subject, self.attribute])
        return self.frame.format(attribute=self.attribute, subject=self.name, key=key, value=self.value)


class FactWriter:
    def __init__(self, vocabulary: Vocabulary, rng: random.Random, *, facts: int, look_alikes: int) -> None:
        self._vocabulary = vocabulary
        self._rng = rng
        self._look_alikes = look_alikes
        self._names = Names(vocabulary, vocabulary.nouns(pairs=2 * facts * (look_alikes + 2)), rng)
        self._planted: Counter[str] = Counter()  # the words of the statements so far
        self._attributes: Counter[str] = Counter()
        self._excess_rarity: dict[int, float] = defaultdict(float)  # so far, by each measure

    def write(self, kind: str, voice: str) -> Fact:
        for _ in range(_TRIES):
            if fact := self._compose(kind, voice):
                return fact
        raise MeasurementError(f"The transcript leaves no unused wording for a fact of the kind {kind}.")

    def _compose(self, kind: str, voice: str) -> Fact | None:
        """A fact, or None if one of its names turns out to be in use."""
        wording, rng = self._vocabulary.wording.kinds[kind], self._rng
        draft = self._take(self._inconspicuous_draft(wording, voice))
        # The first look-alike differs in its attribute too. A long transcript adds ones that do not.
        suited = [name for name, patterns in wording.attributes.items() if draft.pattern in patterns]
        other = rng.choice(self._least_used([name for name in suited if name != draft.attribute] or suited))
        attributes = [draft.attribute if kind == "unanswerable" else other, draft.attribute, draft.attribute]
        decoys = [self._alike(replace(draft, attribute=name)) for name in attributes[: self._look_alikes]]
        drafts, first = [draft, *decoys], None
        if kind == "replaced":
            first = replace(draft, value=self._names.take(self._names.value(draft.pattern, draft.subject)))
        elif kind == "joined":
            first = self._take(replace(draft, subject=self._names.subject(), value=draft.name))
        if first:
            drafts.append(first := replace(first, frame=rng.choice(wording.frames["first"])))
        question = replace(first or draft, frame=rng.choice(wording.frames["ask"])).statement

        own = [name for each in drafts for name in (each.name, each.value)]
        once = [each.value for each in drafts if each.value != draft.name]
        if not all(own) or not self._names.note([question, *(d.statement for d in drafts)], own, once):
            return None
        self._planted.update(word for each in drafts for word in words_of(each.statement))
        self._attributes.update({each.attribute for each in drafts})
        if kind == "unanswerable":
            return Fact(question=question, passages=(Passage(tuple(decoy.statement for decoy in decoys)),))

        stale = (first.value,) if first and kind == "replaced" else ()
        statements = [each.statement for each in (draft, *decoys)]
        passages = [Passage(tuple(rng.sample(statements, len(statements))), _proof(draft, decoys, stale))]
        if first:
            passages.insert(0, Passage((first.statement,), None if stale else _proof(first, decoys, ())))
        return Fact(
            question=question,
            lead_in=replace(draft, frame=rng.choice(wording.frames.get("lead_in", [""]))).statement,
            gold=draft.value,
            rivals=tuple(decoy.value for decoy in decoys),
            stale=stale,
            passages=tuple(passages),
        )

    def _inconspicuous_draft(self, wording: KindWording, voice: str) -> _Draft:
        """A draft that a filter for digits or for rare wording finds no sooner than any other line.

        Where one fact cannot help standing out, the following ones make up for it.
        """
        digits = self._rng.random() < _DIGIT_DISCOUNT * self._vocabulary.digit_share
        allowed = self._rng.uniform(0, 2 * _RARITY_AIM)
        drafts: list[tuple[float, list[float], _Draft]] = []
        for draft in (draft for each in _ROUNDS for draft in self._drafts(wording, voice, digits, each)):
            statement = draft.statement
            # Its look-alikes will repeat its frame.
            added = words_of(statement) + _frame_words(draft.frame) * self._look_alikes
            ranks = self._vocabulary.rarity_ranks(statement, self._planted, added)
            excess = [self._excess_rarity[measure] + rank for measure, rank in enumerate(ranks)]
            overshoot = sum(max(0, each - allowed - _RARITY_SLACK) for each in excess)
            drafts.append((overshoot if draft.subject and draft.value else math.inf, excess, draft))
            if drafts[-1][0] <= 0:
                break
        _, excess, draft = min(drafts, key=lambda scored: scored[0])
        self._excess_rarity.update((measure, each - _RARITY_AIM) for measure, each in enumerate(excess))
        return draft

    def _drafts(self, wording: KindWording, voice: str, digits: bool, round_: _Round) -> Iterator[_Draft]:
        rng, space = self._rng, self._vocabulary.wording.space
        options = {
            attribute: suited
            for attribute, patterns in wording.attributes.items()
            if (suited := [p for p in patterns if ("{number}" in p) == digits][: round_.patterns])
        } or wording.attributes
        attributes = list(options) if round_.commonest_nouns else self._least_used(list(options))
        frames = wording.frames.get(voice, wording.frames["assistant"])[: round_.frames]
        for _ in range(_DRAFTS_A_ROUND):
            attribute = rng.choice(attributes)
            pattern = rng.choice(options[attribute])
            subject = self._names.subject(round_.commonest_nouns)
            if wording.noun_as_attribute and round_.noun_as_attribute and rng.random() < 0.5:
                attribute = self._names.noun(subject, round_.commonest_nouns) or attribute
            yield _Draft(
                subject=subject,
                attribute=attribute,
                frame=rng.choice(frames),
                pattern=pattern,
                value=self._names.value(pattern, (*subject, attribute), round_.commonest_nouns),
                space=space,
                key_joint=rng.choice("_-") if space else "",
            )

    def _least_used(self, attributes: list[str]) -> list[str]:
        """Facts that share an attribute read alike, and only look-alikes are meant to."""
        fewest = min(self._attributes[name] for name in attributes)
        return [name for name in attributes if self._attributes[name] == fewest]

    def _alike(self, draft: _Draft) -> _Draft:
        subject = self._names.subject()
        return self._take(replace(draft, subject=subject, value=self._names.value(draft.pattern, subject)))

    def _take(self, draft: _Draft) -> _Draft:
        self._names.take(draft.name)
        self._names.take(draft.value)
        return draft


def _proof(draft: _Draft, decoys: list[_Draft], stale: tuple[str, ...]) -> Proof:
    rivals = tuple(name for decoy in decoys for name in (decoy.name, decoy.value))
    return Proof(
        subject=draft.subject, value=draft.value, statement=draft.statement, rivals=rivals, stale=stale
    )
