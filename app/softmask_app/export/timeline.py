"""A whole run in one figure: a row of tiles for each of a few times, or a paragraph where the text needs one."""

from collections.abc import Sequence
from itertools import accumulate

from softmask import Frame
from softmask_app.export import shapes
from softmask_app.export.layout import LaneLayout, lane_tile
from softmask_app.export.shapes import MARGIN, QUIET, TILE, WIDTH, Shape, Text
from softmask_app.export.welding import welded
from softmask_app.reel import Lane, Reel
from softmask_app.summary import key_frames

_GAP, _LABEL, _NARROWEST = 4, 80, 720
# How many times are shown: of a lone sentence, of each of several, and of a text of several lines.
_ROWS, _COMPARED_ROWS, _PARAGRAPHS = 9, 6, 5


def _rows(lane: Lane, frames: Sequence[Frame], y: float) -> tuple[list[Shape], float, float]:
    """Draw a column for each position, from `y` down. Return the shapes, their right edge and their lower one."""
    columns = [*enumerate(map(shapes.tile_width, zip(*(frame.tokens for frame in frames), strict=True)))]
    if shapes.from_the_right(frames[-1].positions):
        columns.reverse()
    *lefts, right = accumulate((size + _GAP for _, size in columns), initial=float(MARGIN + _LABEL))
    drawn: list[Shape] = []
    for frame in frames:
        drawn.append(Text(MARGIN, y + 29, f"t = {frame.t}", 17, QUIET))
        for x, (at, size) in zip(lefts, columns, strict=True):
            drawn += lane_tile(lane, frame, at, x, y, size)
        y += TILE + _GAP
    return drawn, right + MARGIN, y


def _paragraphs(lane: Lane, frames: Sequence[Frame], y: float) -> tuple[list[Shape], float, float]:
    """Draw the whole text once for each frame, from `y` down. It returns the same as `_rows`."""
    layout = LaneLayout(lane, frames, WIDTH)
    drawn: list[Shape] = []
    for frame in frames:
        drawn.append(Text(MARGIN, y + 22, f"t = {frame.t}", 17, QUIET))
        drawn += layout.shapes(frame, y + 30)
        y += 30 + layout.height + 2 * _GAP
    return drawn, WIDTH, y


def words_by_time(reel: Reel) -> bytes:
    drawn: list[Shape] = []
    y = 10.0
    width = float(_NARROWEST)
    for lane in map(welded, reel.lanes):
        drawn.append(Text(MARGIN, y + 24, lane.plain_title, 18))
        y += 36 if lane.title else 8
        if lane.long or "\n" in "".join(lane.spaces[1:-1]):
            own, right, y = _paragraphs(lane, key_frames(lane.frames, _PARAGRAPHS), y)
        else:
            own, right, y = _rows(lane, key_frames(lane.frames, _ROWS if len(reel.lanes) == 1 else _COMPARED_ROWS), y)
        drawn += own
        width = max(width, right)
    footer, height = shapes.footer(y, width, reel.asked, reel.buckets)
    return shapes.as_svg([*drawn, *footer], round(width), height)
