"""A run in a few lines, as in the paper's Table 6."""

from collections.abc import Sequence

from softmask import Frame

_ROWS = 6


def key_frames(trajectory: Sequence[Frame]) -> list[Frame]:
    """Up to six evenly spaced frames, the first and the last among them."""
    indices = {round(row * (len(trajectory) - 1) / (_ROWS - 1)) for row in range(_ROWS)}
    return [trajectory[index] for index in sorted(indices)]


def masked_text(frame: Frame) -> str:
    return " ".join(token or "[mask]" for token in frame.tokens)
