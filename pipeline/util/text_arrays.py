"""A vectorised tokenizer for texts of millions of numbers. NFF and the text mesh formats use it."""

import re
import string

import numpy as np

from pipeline.util.limits import LARGEST_NUMBER
from pipeline.util.quoting import shown
from vsl.diagnostics import Source, Span, UserError, error

_WORDS_PER_BATCH = 1 << 15  # Bounds the parser's scratch memory.
# As Microsoft's C library prints numbers that are not finite.
_WINDOWS_NAN = rb"1\.#(?:IND|INF|QNAN)\d*|nan\(ind\)"
_SPACE = ord(" ")
# They come with text that is pasted from a page. The last is the no-break space of Latin-1, read as UTF-8.
_WIDE_SPACES = "".join(map(chr, [0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000, 0xDCA0]))
_LOWER_CASE = np.frombuffer(bytes(range(256)).lower(), np.uint8)


class Words:
    """The words of a source, by index. `#` starts a comment, and `separators` count as spaces."""

    def __init__(self, source: Source, separators: bytes = b"") -> None:
        self.source = source
        plain = source.text
        for space in "" if plain.isascii() else _WIDE_SPACES:
            plain = plain.replace(space, " ")
        # One byte for each character, so that offsets mean the same in both.
        text = plain.encode("ascii", "replace")
        # Most files have comments only at the top, and a search for one byte is the quickest.
        if b"(" in text or text.find(b".#", 0, text.rfind(b"#") + 1) >= 0:
            text = re.sub(_WINDOWS_NAN, lambda word: b"nan".ljust(len(word[0])), text)
        if b"#" in text:
            text = re.sub(rb"#[^\n]*", lambda comment: b" " * len(comment[0]), text)
        text += b"\n" * 16
        self.characters = np.frombuffer(text, np.uint8)
        spaces = bytes(range(1, _SPACE)) + separators
        self._spaced = np.frombuffer(text.translate(bytes.maketrans(spaces, b" " * len(spaces))), np.uint8)
        is_start = self._spaced != _SPACE
        is_start[1:] &= self._spaced[:-1] == _SPACE
        is_start[-1] = True
        self._bounds = np.flatnonzero(is_start).astype(np.int32)
        self.starts = self._bounds[:-1]

    def __len__(self) -> int:
        return len(self.starts)

    def line_openers(self) -> np.ndarray:
        """The first word of each line that has one. A line that ends in a backslash runs on."""
        ends = np.flatnonzero(self.characters == ord("\n")).astype(np.int32)
        following = np.searchsorted(self.starts, ends[self.characters[ends - 1] != ord("\\")])
        openers = np.concatenate([[0], following])
        return openers[:-1][np.diff(openers) > 0]

    def is_name(self) -> np.ndarray:
        """Which words start with a letter, or with anything else that no number does."""
        starts_number = np.zeros(256, bool)
        starts_number[list(b"0123456789+-.")] = True
        return ~starts_number[self._spaced[self.starts]]

    def match(self, words: np.ndarray, names: list[str]) -> np.ndarray:
        """For each of `words`, its index among the lower-case `names`, or -1."""
        found = np.full(len(words), -1, np.int8)
        starts = self.starts[words]
        initials = _LOWER_CASE[self._spaced[starts]]
        for index, name in enumerate(names):
            left = np.flatnonzero(initials == ord(name[0]))
            for offset, letter in enumerate(f"{name[1:]} ", 1):
                left = left[_LOWER_CASE[self._spaced[starts[left] + offset]] == ord(letter)]
            found[left] = index
        return found

    def numbers(self, chosen: np.ndarray, *, finite: bool = True) -> np.ndarray:
        """The value of each word where the mask `chosen` is set, and 0 for the others.

        Without `finite`, NaN and infinity are let through, for the caller to judge.
        """
        values = np.zeros(len(self))
        for first in range(0, len(self), _WORDS_PER_BATCH):
            batch = slice(first, first + _WORDS_PER_BATCH)
            if not chosen[batch].any():
                continue
            bounds = self._bounds[first : first + _WORDS_PER_BATCH + 1]
            kept = self._spaced[bounds[0] : bounds[-1]][np.repeat(chosen[batch], np.diff(bounds))]
            try:
                values[batch][chosen[batch]] = np.loadtxt([kept.tobytes().decode()], comments=None)
            except ValueError:
                raise self._first_malformed(first + np.flatnonzero(chosen[batch])) from None
            if finite:
                self.check_finite(values[batch], range(len(self))[batch])
        return values

    def check_finite(self, values: np.ndarray, words: np.ndarray | range) -> None:
        if (unusable := ~(np.abs(values) <= LARGEST_NUMBER)).any():
            word = np.ravel(words)[unusable.argmax()]
            raise self.unexpected(word, f"a finite number no larger than {LARGEST_NUMBER:g}")

    def span(self, word: int | np.integer) -> Span:
        start, following = map(int, self._bounds[word : word + 2])
        return self.source.span(start, start + int((self._spaced[start:following] != _SPACE).sum()))

    def text(self, word: int | np.integer) -> str:
        span = self.span(word)
        return self.source.text[span.start : span.end]

    def rest_of_line(self, word: int | np.integer) -> str:
        """What follows a word on its line, as it was written."""
        start = self.span(word).end
        end = self.source.text.find("\n", start)
        return trimmed(self.source.text[start : end if end >= 0 else None])

    def unexpected(self, word: int | np.integer, expected: str) -> UserError:
        return error(f"expected {expected}, not {shown(self.text(word))}", self.span(word))

    def _first_malformed(self, words: np.ndarray) -> UserError:
        number = re.compile(r"(?i)[+-]?((\d++\.?\d*+|\.\d++)(e[+-]?\d++)?|nan|inf)", re.ASCII)
        return self.unexpected(
            next((w for w in words if not number.fullmatch(self.text(w))), words[0]), "a number"
        )


def trimmed(text: str) -> str:
    return text.strip(string.whitespace + _WIDE_SPACES)


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The indices `start, start + 1, ...` of each run in turn."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
