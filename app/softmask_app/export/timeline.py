"""A whole run in one figure: a column for each position, and a row for each of a few times."""

from itertools import accumulate

from softmask_app.export import shapes
from softmask_app.export.shapes import MARGIN, QUIET, TILE, Shape, Text
from softmask_app.reel import Reel
from softmask_app.summary import key_frames

_ROWS, _GAP, _LABEL, _NARROWEST = 9, 4, 80, 720


def words_by_time(reel: Reel) -> bytes:
    drawn: list[Shape] = []
    y, width = 10.0, float(_NARROWEST)
    for lane in reel.lanes:
        frames = key_frames(lane.frames, _ROWS if len(reel.lanes) == 1 else _ROWS - 3)
        columns = [*enumerate(map(shapes.tile_width, zip(*(frame.tokens for frame in frames), strict=True)))]
        columns = columns[:: -1 if shapes.from_the_right(frames[-1].positions) else 1]
        *lefts, right = accumulate((size + _GAP for _, size in columns), initial=float(MARGIN + _LABEL))
        drawn.append(Text(MARGIN, y + 24, lane.plain_title, 18))
        y, width = y + (36 if lane.title else 8), max(width, right + MARGIN)
        for frame in frames:
            drawn.append(Text(MARGIN, y + 29, f"t = {frame.t}", 17, QUIET))
            for x, (at, size) in zip(lefts, columns, strict=True):
                drawn += shapes.tile(x, y, size, frame.positions[at], bool(lane.given and lane.given[at]))
            y += TILE + _GAP
    footer, height = shapes.footer(y, width, reel.asked, reel.buckets)
    return shapes.as_svg([*drawn, *footer], round(width), height)
