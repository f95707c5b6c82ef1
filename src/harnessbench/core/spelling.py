"""Finding a value in a text, however either is spelt."""

import re
import unicodedata
from functools import lru_cache

Span = tuple[int, int]

HAN = "\u4e00-\u9fff"

_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_DECORATION = re.compile(r"""[*`"'‘’“”「」『』《》]|\\(?=[_*\[\]"'])""")
_SPACE_BESIDE_HAN = re.compile(rf"(?<=[{HAN}]) | (?=[{HAN}])")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
# A dot, dash or underscore between letters continues an identifier; a slash before it only adds a folder.
_START = r"(?<![a-z0-9])(?<![a-z0-9][._-])"
_END = r"(?![a-z0-9]|[._-][a-z0-9])"

_compiled = lru_cache(maxsize=1 << 12)(re.compile)  # `re` itself keeps only 512


def fold(text: str) -> str:
    """Without letter case and thousands separators. Quick enough for a whole transcript."""
    return _THOUSANDS.sub("", text.casefold())


def spaced_out(text: str) -> str:
    """Of the same length, and with `amber-heron` and `amber_heron` as `amber heron`."""
    return text.replace("-", " ").replace("_", " ")


def normalise(text: str) -> str:
    """Folded, and without Markdown, quotes, full-width forms, contractions and spare white space."""
    text = unicodedata.normalize("NFKC", fold(text))
    text = re.sub(r"\b(?:can['’]t|cannot)\b", "can not", text)
    text = _DECORATION.sub("", re.sub(r"n['’]t\b", " not", text)).replace("\u2010", "-")
    lines = (" ".join(line.split()) for line in text.splitlines())
    return _SPACE_BESIDE_HAN.sub("", "\n".join(filter(None, lines)))


def mentions(value: str, text: str) -> list[Span]:
    """Where the normalised `text` gives `value` whole, and not as a part of a longer word or number."""
    literal, pattern = _pattern(value)
    # Most texts lack most values, and compiling a pattern costs far more than matching it.
    return [match.span() for match in _compiled(pattern).finditer(text)] if literal in text else []


@lru_cache(maxsize=1 << 12)
def _pattern(value: str) -> tuple[str, str]:
    """A text that every mention holds, and the regular expression for one."""
    value = normalise(value)
    value = value.rstrip(".。") or value
    if not value:
        return "", "(?!)"
    if number := _NUMBER.fullmatch(value):
        digits = value.rstrip("0").rstrip(".") if number[1] else value
        zeros = "0*" if "." in digits else r"(?:\.0+)?"
        unit = r"(?:ms|s|[kmg]i?b|px)?"
        return digits, rf"{_START}(?<!^-)(?<! -){re.escape(digits)}{zeros}{unit}{_END}"
    gap = r"[\s_-]" if re.fullmatch(r"[a-z ]+", value) else r"\s"
    start = _START if re.match(r"[a-z0-9]", value) else ""
    end = _END if re.search(r"[a-z0-9]$", value) else ""
    if "/" in value:
        end += "(?!/[a-z0-9])"  # a folder is not a file inside it
    words = value.split()
    return max(words, key=len), start + gap.join(map(re.escape, words)) + end
