"""How many pieces the word in a blank has. A run needs to know that before its first step."""

from itertools import groupby

from softmask.controls.control import Outline
from softmask.diffusion.pieces.blueprint import blueprint
from softmask.diffusion.pieces.reading import PieceReader
from softmask.text.pieces import Pieces
from softmask.text.tokens import Slots

# A blank is tried as a word of these many pieces, and as long as any given word, up to the longest.
_USUAL_SIZES = (1, 2, 3)
_LONGEST_WORD = 6
# In a longer row of blanks, each is one piece.
_LONGEST_ROW = 3


def _lone_blanks(outline: Outline) -> list[int]:
    """Return the blanks whose words the model can foresee well enough to tell their number of pieces."""
    if not outline.words or outline.goal or outline.source:
        return []
    slots = outline.slots
    rows = (list(row) for is_given, row in groupby(range(len(slots)), lambda at: bool(slots[at])) if not is_given)
    return [at for row in rows if len(row) <= _LONGEST_ROW for at in row if at not in outline.loose]


def sizes_to_try(pieces: Pieces, slots: Slots) -> list[int]:
    """Return the numbers of pieces that a blank among these slots may have. It may repeat a long word of theirs."""
    given = {len(pieces.of(word)) for word in filter(None, slots)}
    return sorted({*_USUAL_SIZES, *(size for size in given if size <= _LONGEST_WORD)})


class BlankSizes:
    """Asks a model for the sizes of blanks. It remembers its answers, since a request's candidates share a layout."""

    def __init__(self, reader: PieceReader, pieces: Pieces) -> None:
        self._reader = reader
        self._pieces = pieces
        self._known: dict[object, dict[int, int]] = {}

    def of(self, outline: Outline) -> dict[int, int]:
        """Return for each lone blank the number of pieces at which its likeliest word is likeliest."""
        if not (blanks := _lone_blanks(outline)):
            return {}
        sizes = sizes_to_try(self._pieces, outline.slots)
        plans = [
            blueprint(
                self._pieces,
                outline.slots,
                loose=outline.loose,
                breaks=outline.breaks,
                sizes=dict.fromkeys(blanks, size),
            )
            for size in sizes
        ]
        key = (*plans[0].ids, *plans[0].positions)
        if key not in self._known:
            logs = self._reader.likeliest_words(plans)  # (size, slot)
            self._known[key] = {at: sizes[logs[:, at].argmax()] for at in blanks}
        return self._known[key]
