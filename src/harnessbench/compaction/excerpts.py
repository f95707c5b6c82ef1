"""One list of messages in terms of another, so that what they share is stored and sent once."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from harnessbench.core.messages import Message

T = TypeVar("T")

Excerpts = list[tuple[int, int] | Message]


def excerpts(before: list[Message], after: list[Message]) -> Excerpts:
    """`after`, as [start, end) runs of the very messages of `before`, and the new ones between them."""
    indexes = {id(message): index for index, message in enumerate(before)}
    parts: Excerpts = []
    for message in after:
        index = indexes.get(id(message))
        if index is None:
            parts.append(message)
        elif parts and isinstance(last := parts[-1], tuple) and last[1] == index:
            parts[-1] = (last[0], index + 1)
        else:
            parts.append((index, index + 1))
    return parts


def expanded(parts: Excerpts, before: Sequence[T], new: Callable[[Message], T]) -> list[T]:
    """An item for each message of `after`: one of `before`, or what `new` makes of a new message."""
    return [
        item for part in parts for item in ([new(part)] if isinstance(part, dict) else before[slice(*part)])
    ]
