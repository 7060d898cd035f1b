"""A trajectory played in place, in a terminal."""

import shutil
import sys
import time

from softmask import Sample

_SECONDS = 2.0
_BUCKET_STYLES = ("31", "32", "34")  # Red, green and blue, as near as a terminal comes to the page's colours.
_FAINT = "2"


def play(sample: Sample) -> None:
    """Leave the screen as it was. Lines are broken here, and the terminal's own wrapping is off meanwhile."""
    width, rows = shutil.get_terminal_size()
    for frame in sample.trajectory:
        lines, used = [f"t = {frame.t:>3} "], 8
        for position in frame.positions:
            word = "░░░░" if position.masked else str(position.word)
            style = _FAINT if position.masked else _BUCKET_STYLES[((position.bucket or 1) - 1) % 3]
            if used + len(word) + 1 >= width:
                lines.append(" " * 8)
                used = 8
            lines[-1] += f" \x1b[{style}m{word}\x1b[0m"
            used += len(word) + 1
        lines = lines[: max(1, rows - 1)]
        sys.stdout.write("\x1b[?7l" + "\n".join(lines) + "\x1b[?7h\n")
        sys.stdout.flush()
        time.sleep(_SECONDS / len(sample.trajectory))
        sys.stdout.write(f"\x1b[{len(lines)}F\x1b[J")
