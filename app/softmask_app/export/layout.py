"""Where a lane's words stand in a picture: in lines that keep the text's own spacing and line breaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from softmask import Frame
from softmask_app.export import shapes
from softmask_app.export.shapes import MARGIN, SMALL_WORDS, WORDS, Shape, Text
from softmask_app.reel import Lane

# Pixels between two tiles: in a sentence, and in a long text, where the typed spaces are added to them.
_GAP = 8
_LONG_GAP = 2


@dataclass
class _Place:
    """A tile for the position `at`, or else a stretch of given words as plain `text`."""

    x: float
    y: float
    width: float
    at: int
    text: str = ""


def lane_tile(
    lane: Lane, frame: Frame, at: int, x: float, y: float, width: float, size: int = WORDS
) -> Iterator[Shape]:
    """Draw one position of a lane's frame. A word that a left-to-right system has yet to write is left out."""
    if not lane.is_unwritten(frame, at):
        yield from shapes.tile(x, y, width, frame.positions[at], lane.is_given(at), size)
    if lane.differs(frame, at):
        yield from shapes.difference(x, y, width, size)


class LaneLayout:
    """One layout for all the `frames` of a lane, so that no word jumps about as they play.

    A sentence has a tile for every word. A long text has smaller tiles, and its given words are running text.
    """

    def __init__(self, lane: Lane, frames: Sequence[Frame], width: float) -> None:
        self._lane = lane
        self._size = SMALL_WORDS if lane.long else WORDS
        self._gap = _LONG_GAP if lane.long else _GAP
        self._room = width - 2 * MARGIN
        self._mirrored = shapes.from_the_right(lane.frames[-1].positions)
        self._words = lane.words
        self._spaces = lane.spaces

        shown = zip(*(frame.tokens for frame in frames), strict=True)
        self._widths = [min(self._room, self._width(at, words)) for at, words in enumerate(shown)]
        self._places = self._flow()
        self.height = self._places[-1].y + shapes.tile_height(self._size) + self._gap

    def _is_plain(self, at: int) -> bool:
        return self._lane.long and self._lane.is_given(at)

    def _width(self, at: int, words: Sequence[str | None]) -> float:
        if self._is_plain(at):
            return shapes.text_width(self._words[at], self._size)
        return shapes.tile_width(words, self._size)

    def _unbroken_width(self, at: int) -> float:
        """Return the width from `at` to the next space, so that no line starts with a comma."""
        end = at + 1
        while end < len(self._widths) and not self._spaces[end]:
            end += 1
        return sum(self._widths[at:end]) + self._gap * (end - at - 1)

    def _flow(self) -> list[_Place]:
        places: list[_Place] = []
        line = shapes.tile_height(self._size) + 2 * self._gap if self._lane.long else shapes.TILE + self._gap
        x = 0.0
        y = 0.0
        for at, width in enumerate(self._widths):
            # 1. The space before the word. Any number of empty lines shows as one, of half the height.
            breaks = self._spaces[at].count("\n")
            space = self._spaces[at].rpartition("\n")[2].expandtabs(4)
            joins = at > 0 and not breaks and self._is_plain(at - 1) and self._is_plain(at)
            if breaks and places:
                x = 0
                y += line if breaks == 1 else 1.5 * line
            elif places and not joins:
                x += self._gap
            if self._lane.long:
                x += shapes.text_width(space, self._size)

            # 2. A new line, if this one is full.
            needed = self._unbroken_width(at) if space else width
            if x > 0 and x + needed > self._room:
                x = 0
                y += line
                joins = False

            # 3. The word itself.
            if joins and not self._mirrored:
                places[-1].text += space + self._words[at]
                places[-1].width = x + width - places[-1].x
            else:
                places.append(_Place(x, y, width, at, self._words[at] if self._is_plain(at) else ""))
            x += width
        return places

    def shapes(self, frame: Frame, top: float) -> Iterator[Shape]:
        for place in self._places:
            x = MARGIN + (self._room - place.x - place.width if self._mirrored else place.x)
            y = top + place.y
            if place.text:
                yield Text(x, y + shapes.baseline(self._size), place.text, self._size, length=place.width)
            else:
                yield from lane_tile(self._lane, frame, place.at, x, y, place.width, self._size)
