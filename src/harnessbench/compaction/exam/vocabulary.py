"""What a transcript's text is like, so that planted facts can be made of its words and pass for its lines."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise

from harnessbench.compaction.exam.evidence import searchable
from harnessbench.compaction.exam.wording import load_wording
from harnessbench.core.messages import Message, content_text, full_text, speaker
from harnessbench.core.spelling import HAN, fold

_TERM = re.compile(rf"[a-z0-9_]+|[{HAN}]")  # `retry_count2` is one term…
_WORD = re.compile(rf"[a-z]+|[0-9]+|[{HAN}]")  # …and three words
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[。！？])")
# A word that ends its phrase, as in "the cache is", is a noun; in "the older cache" it may not be.
_NOUN = re.compile(
    r" (?:the|an?|each|my|our|your) ([a-z]{4,10})(?=[.,:?]\s| (?:is|was|has|of|in|on|to|for|and|that|with) )"
)
_INFLECTED = re.compile(r"(?:ed|ly|ing|[^s]s|al|ive|ble|est|ful|error)$")
_HAN_RUN = re.compile(f"[{HAN}]+")

_SAMPLED_LINES = 1500
_LONGEST_LINE = 600  # characters of a sampled line that are read
_CHINESE_SHARE = 0.2  # of the characters that the user and the assistant wrote
_MOST_NOUNS = 150


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(text))


class Vocabulary:
    def __init__(self, messages: Sequence[Message]) -> None:
        text = "\n".join(searchable(full_text(message)) for message in messages)
        self._pairs = set(pairwise(_WORD.findall(text)))
        # In how many lines and sentences each stands.
        lines = _SENTENCE_END.sub("\n", text).split("\n")
        self._words = Counter(chain.from_iterable(set(_WORD.findall(line)) for line in lines))
        self._terms = Counter(chain.from_iterable(set(_TERM.findall(line)) for line in lines))

        prose = "".join(content_text(m) for m in messages if speaker(m) in ("user", "assistant"))
        chinese = sum(map(len, _HAN_RUN.findall(prose))) > _CHINESE_SHARE * len(prose)
        self.wording = load_wording("chinese" if chinese else "english")
        nouns = self._chinese_nouns(text) if chinese else self._english_nouns(text)
        self._nouns = [noun for noun in nouns if noun not in self.wording.reserved][:_MOST_NOUNS]

        sample = _sample(lines)
        self.digit_share = sum(bool(re.search(r"\d", line)) for line in sample) / _SAMPLED_LINES
        rarities = {line: self._rarity(line, {}, []) for line in set(sample)}
        self._rarities = [
            sorted(measure) for measure in zip(*(rarities[line] for line in sample), strict=True)
        ]

    def nouns(self, pairs: int) -> list[str]:
        """The transcript's nouns, commonest first; then spare ones, if it takes more to make the pairs."""
        nouns = dict.fromkeys([*self._nouns, *self.wording.spare_words])
        return list(nouns)[: max(len(self._nouns), math.isqrt(2 * pairs) + 8)]

    def is_new(self, phrase: str) -> bool:
        """True only if the phrase is nowhere in the transcript, with any punctuation between its words."""
        words = words_of(phrase)
        return not all(word in self._words for word in words) or not self._pairs.issuperset(pairwise(words))

    def rarity_ranks(self, statement: str, planted: Counter[str], added: list[str]) -> list[float]:
        """By each measure of rarity, the share of the transcript with commoner wording than the statement.

        The words `planted` so far and those to be `added` with it count as the transcript's.
        """
        rarities = self._rarity(statement.casefold(), planted, added)
        return [
            (bisect_left(lines, rarity) + bisect_right(lines, rarity)) / (2 * len(lines))
            for lines, rarity in zip(self._rarities, rarities, strict=True)
        ]

    def _rarity(self, line: str, planted: Mapping[str, int], added: list[str]) -> list[float]:
        """How rare the line is on average and at its rarest: by its terms, and by its words of letters."""
        words = [word for word in _WORD.findall(line) if not word.isdigit()]
        measures = []
        for units, counts in ((_TERM.findall(line), self._terms), (words, self._words)):
            scores = [
                -math.log(counts.get(unit, 0) + planted.get(unit, 0) + added.count(unit) or 1)
                for unit in units
            ] or [-math.inf]
            measures += [sum(scores) / len(scores), max(scores)]
        return measures

    def _english_nouns(self, text: str) -> list[str]:
        found = set(_NOUN.findall(text)) | (self._words.keys() & self.wording.spare_words)
        # The last word of a name such as `flight_number` is a noun as a rule, and tool output has few others.
        ends = Counter(term.rpartition("_")[2] for term in self._terms if "_" in term)
        found.update(
            word for word in ends if word.isalpha() and 4 <= len(word) <= 10 and self._words[word] > 2
        )
        nouns = (word for word in found - self.wording.not_nouns if not _INFLECTED.search(word))
        return sorted(nouns, key=lambda word: (-self._words[word], word))

    def _chinese_nouns(self, text: str) -> list[str]:
        """Pairs of characters that stand between varied neighbours: a word does, and half of two does not."""
        counts: Counter[str] = Counter()
        before, after = defaultdict(set), defaultdict(set)
        for run, times in Counter(_HAN_RUN.findall(text)).items():
            for i in range(len(run) - 1):
                pair = run[i : i + 2]
                counts[pair] += times
                before[pair].add(run[i - 1] if i else "")
                after[pair].add(run[i + 2 : i + 3])
        return [
            pair
            for pair, _ in counts.most_common()
            if self.wording.not_nouns.isdisjoint(pair)
            and (pair in self.wording.spare_words or min(len(before[pair]), len(after[pair])) > 2)
        ]


def _sample(lines: Sequence[str]) -> list[str]:
    """Lines at even steps through the text, so that each counts by its length, as it does in a budget."""
    ends = list(accumulate(map(len, lines)))
    picked = (
        lines[bisect_left(ends, (step + 1) * ends[-1] / _SAMPLED_LINES)] for step in range(_SAMPLED_LINES)
    )
    return [line[:_LONGEST_LINE] for line in picked]
