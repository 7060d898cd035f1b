"""Complete a text: `...` is a gap of one or more words, and `___` is exactly one. The model chooses a gap's length."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import cast

import numpy as np

from softmask.controls.blanks import BLANK, GAP, read_gaps
from softmask.controls.control import Control, GapCounter, Outline, Reader, Written
from softmask.controls.verdict import Verdict
from softmask.text.retyping import Layout
from softmask.text.tokens import Slots, checked_text, readable

_NAME = "The text to complete"
_MARK = f"{GAP}|{BLANK}"
# The ways to size the gaps that are tried, and the most tokens that they add beyond what is needed.
_LAYOUTS, _SPARE = 16, 12
# The given words are scored in this many passes, each of which sees those of the passes before.
_PASSES = 3
# A gap's length is drawn a little below the model's own spread, and up to this many, since long ones fail more often.
_TEMPERATURE = 0.8
_LONGEST = 26


def weighing_passes(gaps: int) -> int:
    """Return how many times a text passes through a model that can't count gaps, at most, before the first step."""
    return _LAYOUTS * min(gaps, 2) * _PASSES


def _continued(text: str) -> str:
    """A text with neither gap nor blank gets a gap at its end."""
    if re.search(_MARK, text):
        return text
    return f"{text}…"


def beginning(text: str) -> list[str]:
    """Return the tokens before the first gap or blank."""
    first = read_gaps(_continued(text), _NAME)[0]
    return [*takewhile(bool, (slot or "" for slot in first))]


def _joined(parts: Sequence[Layout], sizes: Sequence[int]) -> Layout:
    """Return the parts with gaps of these sizes between them."""
    whole = Layout()
    for part, size in zip(parts, [*sizes, 0], strict=True):
        whole.breaks |= {len(whole) + at: space for at, space in part.breaks.items()}
        whole.extend(part)
        whole.gaps.update(range(len(whole), len(whole) + size))
        whole.extend([None] * size)
    return whole


def _fit(layouts: Sequence[Slots], reader: Reader) -> np.ndarray:
    """log p(the given words in their places | the length) for each layout, by the chain rule."""
    words = [word for word in layouts[0] if word is not None]
    places = [[at for at, word in enumerate(slots) if word is not None] for slots in layouts]
    total = np.zeros(len(layouts))
    for turn in range(min(_PASSES, len(words))):
        seen = [{at for number, at in enumerate(own) if number % _PASSES < turn} for own in places]
        shown = [
            [word if at in own else None for at, word in enumerate(slots)]
            for slots, own in zip(layouts, seen, strict=True)
        ]
        for row, logs in enumerate(reader.logs(shown, words)):
            total[row] += logs[places[row], range(len(words))][turn::_PASSES].sum()
    return total


@dataclass
class _Gaps:
    """Draws the lengths of the gaps between `parts`. What it works out serves all the samples of a request.

    A model that counts gaps tells their lengths in one pass. For any other, some layouts are weighed by Bayes' rule:
    the corpus's share of the whole length, times the given words' fit.
    """

    parts: list[Layout]
    layouts: list[Slots] = field(default_factory=list)
    chances: np.ndarray = field(default_factory=lambda: np.ones(1))
    logs: np.ndarray | None = None  # (gap, length)

    def _counted(self, outline: Outline, reader: GapCounter, random: np.random.Generator) -> Layout:
        if self.logs is None:
            shortest = _joined(self.parts, [1] * (len(self.parts) - 1))
            logs = reader.sizes(shortest, shortest.gaps)
            self.logs = np.stack([logs[gap][:_LONGEST] for gap in sorted(shortest.gaps)])
            if not self.parts[-1]:
                self.logs[-1, 0] = -np.inf  # A full stop alone doesn't continue a text.
        sizes = 1 + np.argmax(self.logs / _TEMPERATURE + random.gumbel(size=self.logs.shape), -1)

        # Other controls may ask for more room, or for less.
        fixed = sum(map(len, self.parts))
        least = outline.length or min(outline.max_tokens, max(outline.shortest, outline.roomy))
        while fixed + sizes.sum() < least:
            sizes[random.choice(len(sizes), p=sizes / sizes.sum())] += 1
        while fixed + sizes.sum() > (outline.length or outline.max_tokens):
            sizes[sizes.argmax()] -= 1
        return _joined(self.parts, sizes.tolist())

    def _weigh(self, outline: Outline, reader: Reader) -> None:
        gaps, fixed, random = len(self.parts) - 1, sum(map(len, self.parts)), np.random.default_rng(0)
        least = outline.length or min(outline.max_tokens, max(outline.shortest, outline.roomy))
        lengths = [least] if outline.length else range(least, min(outline.max_tokens, least + _SPARE) + 1)
        sizes: dict[tuple[int, ...], None] = {}
        for length in np.resize(lengths, 20 * _LAYOUTS):
            cuts = np.sort(random.permutation(length - fixed - 1)[: gaps - 1]) + 1
            sizes[tuple(np.diff([0, *cuts, length - fixed]).tolist())] = None
        self.layouts = [_joined(self.parts, own) for own in list(sizes)[: _LAYOUTS * min(gaps, 2)]]
        tried = Counter(map(len, self.layouts))
        prior = [(1 + reader.lengths.get(len(slots), 0)) / tried[len(slots)] for slots in self.layouts]
        logs = np.log(prior) + _fit(self.layouts, reader)
        self.chances = np.exp(logs - np.logaddexp.reduce(logs))

    def __call__(self, outline: Outline, reader: Reader, random: np.random.Generator) -> Slots:
        if reader.counts_gaps:
            return self._counted(outline, cast(GapCounter, reader), random)
        if not self.layouts:
            self._weigh(outline, reader)
        return self.layouts[random.choice(len(self.layouts), p=self.chances)]


def _apply(value: object, outline: Outline) -> object:
    outline.exclude("complete", "template")
    text = checked_text(_NAME, value)
    parts = read_gaps(_continued(text), _NAME, outline.known)
    shortest = _joined(parts, [1] * (len(parts) - 1))
    outline.need_length(len(shortest), "text to complete")
    if len(parts) == 1:
        outline.fix_words(shortest, "text to complete")
    else:
        outline.frame = _Gaps(parts)
        outline.gaps = len(parts) - 1
        outline.unplaced = [slot for part in parts for slot in part]
    return text


def _judge(text: str, written: Written) -> Iterator[Verdict]:
    """Spaces aside, the text must read as typed, with something in every gap."""
    typed = re.split(_MARK, _continued(text))
    squeezed, own, start = "".join(written.tokens), set[int](), 0
    for number, part in enumerate("".join(readable(part).split()) for part in typed):
        earliest = start + bool(number)
        found = len(squeezed) - len(part) if number == len(typed) - 1 else squeezed.find(part, earliest)
        if found < earliest or (found and not number) or not squeezed.startswith(part, found):
            yield Verdict("complete", text, _JUDGE, 0.0, "Your words are not all there, in order.")
            return
        own, start = own | set(range(found, found + len(part))), found + len(part)
    starts = accumulate(map(len, written.tokens[:-1]), initial=0)
    new = tuple(position for position, start in enumerate(starts) if start not in own)
    finding = f"Your words stand as typed, and the model added {len(new)} token{'s' * (len(new) != 1)}."
    yield Verdict("complete", text, _JUDGE, 1.0, finding, new)


_JUDGE = "matching the text as typed"
_HELP = "... is a gap of any length and ___ is one word; a text with neither is continued"
CONTROL = Control("Complete", "a text to complete", _HELP, "I went to the pub and ...", _apply, _judge)
