"""Every long text of the page, stored once. Where they do not all fit, the longest are shortened first."""

from bisect import bisect_right

Shortened = list[str | int]  # the remaining parts, with the number of characters left out in each gap
Stored = str | Shortened | int  # a number is the index of the same text

FOCUS_WEIGHT = 4  # a text with a passage that matters may be this many times as long as the others


class Texts:
    def __init__(self) -> None:
        self._indexes: dict[tuple[str, int | None], int] = {}

    def add(self, text: str | None, focus: str = "") -> int | None:
        """The text's index. If it is shortened, the passage around `focus` stays."""
        if text is None:
            return None
        at = text.find(focus) + len(focus) // 2 if focus and focus in text else None
        return self._indexes.setdefault((text, at), len(self._indexes))

    @property
    def characters(self) -> int:
        return sum(map(len, {text for text, _ in self._indexes}))

    def within(self, characters: int) -> list[Stored]:
        cap = characters if self.characters <= characters else self._cap(characters)
        texts = (_shortened(text, at, cap) for text, at in self._indexes)
        firsts: dict[str, int] = {}
        return [
            first if isinstance(text, str) and (first := firsts.setdefault(text, index)) < index else text
            for index, text in enumerate(texts)
        ]

    def _cap(self, characters: int) -> int:
        sizes = [(len(text), 1 if at is None else FOCUS_WEIGHT) for text, at in self._indexes]
        longest = max((size for size, _ in sizes), default=0)
        return bisect_right(
            range(1, longest + 1),
            characters,
            key=lambda cap: sum(min(n, cap * weight) for n, weight in sizes),
        )


def _shortened(text: str, at: int | None, cap: int) -> str | Shortened:
    room = cap if at is None else cap * FOCUS_WEIGHT
    if len(text) <= room:
        return text
    parts: Shortened
    if at is None:
        tail = room // 3  # a tool says at the end of its output how to go on
        parts = [text[: room - tail], len(text) - room, text[len(text) - tail :]]
    else:
        start = max(0, min(at - room // 2, len(text) - room))
        parts = [start, text[start : start + room], len(text) - start - room]
    return [part for part in parts if part]
