"""A trajectory played in place, in a terminal."""

import shutil
import sys
import textwrap
import time

from softmask import Frame, Sample
from softmask_app.reel import Lane, lane_of
from softmask_app.summary import spaces_in

# Seconds: of a whole run, of one frame at most, and of a frame with a note to read.
_RUN, _LONGEST, _READING = 2.0, 1 / 3, 2.0
_INDENT = len("t = 500  ")
_BUCKET_STYLES = ("31", "32", "34")  # Red, green and blue, as near as a terminal comes to the page's colours.
_FAINT = "2"


def _lines(frame: Frame, lane: Lane, width: int) -> list[str]:
    """Return a frame as coloured lines, broken where its text is, and wherever they would be too wide."""
    lines = [f"t = {frame.t:>3}  "]
    used = _INDENT
    for position, space in zip(frame.positions, spaces_in(frame, lane), strict=True):
        word = "░░░░" if position.masked else str(position.word)
        style = _FAINT if position.masked else _BUCKET_STYLES[((position.bucket or 1) - 1) % 3]
        gap = " " * len(space)
        if "\n" in space or used + len(gap + word) >= width:
            lines += [" " * _INDENT] * max(1, space.count("\n"))
            used = _INDENT
            gap = ""
        lines[-1] += f"{gap}\x1b[{style}m{word}\x1b[0m"
        used += len(gap + word)
    return lines + textwrap.wrap(frame.note, max(1, width - 1))


def play(sample: Sample) -> None:
    """Leave the screen as it was. Lines are broken here, and the terminal's own wrapping is off meanwhile."""
    width, rows = shutil.get_terminal_size()
    lane = lane_of(sample)
    for frame in lane.frames:
        lines = _lines(frame, lane, width)[: max(1, rows - 1)]
        sys.stdout.write("\x1b[?7l" + "\n".join(lines) + "\x1b[?7h\n")
        sys.stdout.flush()
        time.sleep(_READING if frame.note else min(_LONGEST, _RUN / len(lane.frames)))
        sys.stdout.write(f"\x1b[{len(lines)}F\x1b[J")
