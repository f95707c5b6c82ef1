"""Makes up the subjects and values of one exam. None is in the transcript, or a part of another."""

import operator
import random
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from harnessbench.compaction.exam.vocabulary import Vocabulary
from harnessbench.core.spelling import fold, spaced_out

Subject = tuple[str, ...]

_SLOT = re.compile(r"\{(\w+)\}")
_DRAWS = 40  # before a pattern counts as used up
_FEWEST_DIGITS = 4
_WORDS_COMPARED = 10  # the least used of these is taken, so that facts share few words


class Names:
    """`subject` and `value` only propose. A name is taken by `take`, and a text by `note`."""

    def __init__(self, vocabulary: Vocabulary, nouns: list[str], rng: random.Random) -> None:
        self._vocabulary = vocabulary
        self._nouns = nouns
        self._rng = rng
        pools = vocabulary.wording.pools
        self._pools = {name: {word.lower(): word for word in words} for name, words in pools.items()}
        self._uses: defaultdict[str, int] = defaultdict(int)  # by the word in lower case
        self._by_start: defaultdict[str, list[str]] = defaultdict(list)  # the names taken, by two letters
        self._listed = ""  # the same, as one text
        self._used_up: set[str] = set()
        self._written = ""

    def subject(self, commonest: int | None = None) -> Subject:
        """Two nouns, from only the `commonest` if that is given. Empty if no pair seems to be left."""
        space, nouns = self._vocabulary.wording.space, self._nouns[:commonest]
        for attempt in range(_DRAWS):
            first, second = self._word(nouns, attempt), self._word(nouns, attempt)
            distinct = first not in second and second not in first
            swapped = second + space + first
            unseen = swapped not in self._by_start.get(swapped[:2], ())
            if distinct and unseen and self._is_free(first + space + second):
                return first, second
        return ()

    def noun(self, avoid: Subject, commonest: int | None) -> str:
        word = self._word(self._nouns[:commonest], 0)
        return "" if word in avoid else word

    def value(self, pattern: str, avoid: Subject, commonest: int | None = None) -> str:
        """A value of the pattern with no word of `avoid`. Empty if none seems to be left."""
        slots, form = _parsed(pattern)
        for attempt in range(_DRAWS):
            parts = [self._part(slot, commonest, attempt) for slot in slots]
            value = form.format(*parts)
            if len(set(map(str.lower, parts)) - set(avoid)) == len(parts) and self._is_free(value):
                return value
        return ""

    def take(self, name: str) -> str:
        if name:
            spelt = _plain(name)
            self._by_start[spelt[:2]].append(spelt)
            self._listed += f"|{spelt}"
            for word in [*filter(spelt.__contains__, self._nouns), *spelt.split()]:
                self._uses[word] += 1
        return name

    def note(self, texts: Iterable[str], own: Iterable[str], once: Iterable[str]) -> bool:
        """Records a fact's texts, unless they repeat a name of `once` or spell one that is not its `own`.

        Words that stand side by side can do either by chance.
        """
        text = _plain("|".join(texts)) + "|"
        others = self._taken_in(text) - set(map(_plain, own))
        if others or any(text.count(_plain(name)) != 1 for name in once):
            return False
        self._written += text
        return True

    def _part(self, slot: str, commonest: int | None, attempt: int) -> str:
        """A number, or for {word}, {Word} and {WORD} a noun in that letter case; likewise from a pool."""
        if slot == "number":
            digits = _FEWEST_DIGITS + attempt // 8
            return str(self._rng.randrange(10 ** (digits - 1), 10**digits))
        if slot.lower() == "word":
            word = self._word(self._nouns[:commonest], attempt)
        else:
            pool = self._pools[slot.lower()]
            word = pool[self._word(list(pool), attempt)]
        return word.upper() if slot.isupper() else word.title() if slot.istitle() else word

    def _word(self, words: list[str], attempt: int) -> str:
        compared = self._rng.choices(words, k=max(1, _WORDS_COMPARED - attempt))
        return min(compared, key=self._uses.__getitem__)

    def _is_free(self, name: str) -> bool:
        if name in self._used_up:
            return False
        spelt = _plain(name)
        if (
            self._taken_in(spelt)
            or not self._vocabulary.is_new(name)
            or spelt in self._listed
            or spelt in self._written
        ):
            self._used_up.add(name)
        return name not in self._used_up

    def _taken_in(self, text: str) -> set[str]:
        starts = self._by_start.keys() & map(operator.add, text, text[1:])
        return {name for start in starts for name in self._by_start[start] if name in text}


@cache
def _parsed(pattern: str) -> tuple[list[str], str]:
    return _SLOT.findall(pattern), _SLOT.sub("{}", pattern)


def _plain(text: str) -> str:
    """The same for `cache_key`, `Cache-Key` and `cache key`, which a grader takes for one another."""
    return spaced_out(fold(text))
