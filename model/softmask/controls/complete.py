"""Complete a text: `...` is a gap of one or more words, and `___` is exactly one. The model chooses a gap's length."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, takewhile
from typing import cast

import numpy as np

from softmask.controls.blanks import BLANK, GAP, read_parts
from softmask.controls.control import Control, GapCounter, Outline, Reader, Written
from softmask.controls.verdict import Verdict
from softmask.text.retyping import Layout
from softmask.text.tokens import SENTENCE_ENDS, Slots, checked_text, readable

_NAME = "The text to complete"
_MARK = f"{GAP}|{BLANK}"
# For a model that can't count gaps, this many ways to size a gap are weighed, or twice as many for several gaps.
_LAYOUTS = 16
# They are found among this many times as many random ones, of which many are the same.
_DRAWS_A_LAYOUT = 20
# A layout has at most this many tokens more than are needed.
_SPARE = 12
# The given words are scored in this many passes, each of which sees those of the passes before.
_PASSES = 3
# A gap's length is drawn at this temperature.
_TEMPERATURE = 0.8
# Long gaps fail more often, so each further token takes this many nats from the logit of a length.
_BREVITY = 0.08
# A gap has at most this many tokens.
_LONGEST = 26
# A gap between two sentences has room for a sentence: at least so many tokens.
_SHORTEST_SENTENCE = 5


def weighing_passes(gaps: int) -> int:
    """Return how many times a text passes through a model that can't count gaps, at most, before the first step."""
    return _LAYOUTS * min(gaps, 2) * _PASSES


def _continued(text: str) -> str:
    """Return the text as it is, or with a gap at its end if it has neither a gap nor a blank."""
    if re.search(_MARK, text):
        return text
    return f"{text}…"


def beginning(text: str) -> list[str]:
    """Return the tokens before the first gap or blank."""
    first = read_parts(_continued(text), _NAME)[0]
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


def _shortest(parts: Sequence[Layout]) -> Layout:
    """Return the parts with a gap of one token between each two."""
    return _joined(parts, [1] * (len(parts) - 1))


def _is_between_sentences(before: Layout, after: Layout) -> bool:
    """Return whether a gap follows the end of one sentence and precedes the capital of another."""
    last = before[-1] if before else None
    first = after[0] if after else None
    return last in SENTENCE_ENDS and first is not None and first[0].isupper()


def _least_length(outline: Outline) -> int:
    """Return the fewest tokens that the whole text should have, given all the controls."""
    return outline.length or min(outline.max_tokens, max(outline.shortest, outline.roomy))


def _fit(layouts: Sequence[Slots], reader: Reader) -> np.ndarray:
    """Return log p(the given words in their places | the length) for each layout, by the chain rule."""
    words = [word for word in layouts[0] if word is not None]
    places = [[at for at, word in enumerate(slots) if word is not None] for slots in layouts]
    total = np.zeros(len(layouts))
    for turn in range(min(_PASSES, len(words))):
        # 1. Show the words that were scored in the passes before this one.
        seen = [{at for number, at in enumerate(own) if number % _PASSES < turn} for own in places]
        shown = [
            [word if at in own else None for at, word in enumerate(slots)]
            for slots, own in zip(layouts, seen, strict=True)
        ]

        # 2. Score the words whose turn it is.
        for row, logs in enumerate(reader.logs(shown, words)):
            in_place = logs[places[row], range(len(words))]  # (word)
            total[row] += in_place[turn::_PASSES].sum()
    return total


@dataclass
class _Gaps:
    """The gaps between some `parts`, whose lengths are still to be drawn. One serves all the samples of a request.

    A model that counts gaps tells their lengths in one pass. For any other, some layouts are weighed by Bayes' rule:
    the corpus's share of the whole length, times the given words' fit.
    """

    parts: list[Layout]
    layouts: list[Slots] = field(default_factory=list)  # The layouts that were weighed.
    chances: np.ndarray = field(default_factory=lambda: np.ones(1))  # (layout): the probability of each.
    logs: np.ndarray | None = None  # (gap, length): the logit of each length, from a model that counts gaps.

    def _count(self, reader: GapCounter) -> np.ndarray:
        """Return the logits (gap, length) of each gap's number of tokens, from 1."""
        shortest = _shortest(self.parts)
        counts = reader.sizes(shortest, shortest.gaps)
        logs = np.stack([counts[gap][:_LONGEST] for gap in sorted(shortest.gaps)])
        logs -= _BREVITY * np.arange(_LONGEST)
        for gap, (before, after) in enumerate(pairwise(self.parts)):
            if _is_between_sentences(before, after):
                logs[gap, : _SHORTEST_SENTENCE - 1] = -np.inf
        if not self.parts[-1]:
            logs[-1, 0] = -np.inf  # A full stop alone doesn't continue a text.
        return logs

    def _counted(self, outline: Outline, reader: GapCounter, random: np.random.Generator) -> Layout:
        """Return a layout whose gaps have lengths that are drawn from the model's own count."""
        if self.logs is None:
            self.logs = self._count(reader)
        # The largest of the logits plus Gumbel noise is a draw from their softmax.
        sizes = 1 + np.argmax(self.logs / _TEMPERATURE + random.gumbel(size=self.logs.shape), -1)  # (gap)

        # Other controls may ask for more room, or for less.
        fixed = sum(map(len, self.parts))
        while fixed + sizes.sum() < _least_length(outline):
            sizes[random.choice(len(sizes), p=sizes / sizes.sum())] += 1
        while fixed + sizes.sum() > (outline.length or outline.max_tokens):
            sizes[sizes.argmax()] -= 1
        return _joined(self.parts, sizes.tolist())

    def _weigh(self, outline: Outline, reader: Reader) -> None:
        """Choose some layouts, and work out the probability of each."""
        gaps = len(self.parts) - 1
        fixed = sum(map(len, self.parts))
        least = _least_length(outline)
        lengths = [least] if outline.length else range(least, min(outline.max_tokens, least + _SPARE) + 1)

        # 1. Share the free tokens of each length among the gaps at random. Every request gets the same choices.
        random = np.random.default_rng(0)
        sizes: dict[tuple[int, ...], None] = {}
        for length in np.resize(lengths, _DRAWS_A_LAYOUT * _LAYOUTS):
            cuts = np.sort(random.permutation(length - fixed - 1)[: gaps - 1]) + 1
            sizes[tuple(np.diff([0, *cuts, length - fixed]).tolist())] = None
        self.layouts = [_joined(self.parts, own) for own in list(sizes)[: _LAYOUTS * min(gaps, 2)]]

        # 2. Apply Bayes' rule. The layouts of one length share that length's count in the corpus.
        tried = Counter(map(len, self.layouts))
        prior = [(1 + reader.lengths.get(len(slots), 0)) / tried[len(slots)] for slots in self.layouts]
        logs = np.log(prior) + _fit(self.layouts, reader)
        self.chances = np.exp(logs - np.logaddexp.reduce(logs))

    def __call__(self, outline: Outline, reader: Reader, random: np.random.Generator) -> Slots:
        """Return the slots of one sample, with a length drawn for each gap."""
        if reader.counts_gaps:
            return self._counted(outline, cast(GapCounter, reader), random)
        if not self.layouts:
            self._weigh(outline, reader)
        return self.layouts[random.choice(len(self.layouts), p=self.chances)]


def _apply(value: object, outline: Outline) -> object:
    """Add a text to complete to the outline. Its length is fixed at once only if it has no gap."""
    outline.exclude("complete", "template")
    text = checked_text(_NAME, value)
    parts = read_parts(_continued(text), _NAME, outline.known)
    shortest = _shortest(parts)
    outline.need_length(len(shortest), "text to complete")
    if len(parts) == 1:
        outline.fix_words(shortest, "text to complete")
    else:
        outline.frame = _Gaps(parts)
        outline.gaps = len(parts) - 1
        outline.unplaced = [slot for part in parts for slot in part]
    return text


def _typed_characters(parts: Sequence[str], written: str) -> set[int] | None:
    """Return where the characters of the typed `parts` stand in `written`, or None if they aren't all there in order.

    The first part must open the text and the last must end it, and something must stand between every two.
    """
    places: set[int] = set()
    end = 0
    for number, part in enumerate(parts):
        is_first = number == 0
        is_last = number == len(parts) - 1
        earliest = 0 if is_first else end + 1
        start = len(written) - len(part) if is_last else written.find(part, earliest)
        if start < earliest or (is_first and start > 0) or not written.startswith(part, start):
            return None
        end = start + len(part)
        places.update(range(start, end))
    return places


def _judge(text: str, written: Written) -> Iterator[Verdict]:
    """Judge whether the text reads as it was typed, apart from its spaces, with something in every gap."""
    parts = ["".join(readable(part).split()) for part in re.split(_MARK, _continued(text))]
    typed = _typed_characters(parts, "".join(written.tokens))
    if typed is None:
        yield Verdict("complete", text, _JUDGE, 0.0, "Your words are not all there, in order.")
        return
    starts = accumulate(map(len, written.tokens[:-1]), initial=0)
    new = tuple(position for position, start in enumerate(starts) if start not in typed)
    added = "1 token" if len(new) == 1 else f"{len(new)} tokens"
    yield Verdict("complete", text, _JUDGE, 1.0, f"Your words stand as typed, and the model added {added}.", new)


_JUDGE = "matching the text as typed"
_HELP = "... is a gap of any length and ___ is one word; a text with neither is continued"
CONTROL = Control("Complete", "a text to complete", _HELP, "I went to the pub and ...", _apply, _judge)
