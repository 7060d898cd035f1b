"""A run in a few lines, as in the paper's Table 6."""

from collections.abc import Sequence

from softmask import Frame

_ROWS = 6


def key_frames(trajectory: Sequence[Frame]) -> list[Frame]:
    """The frames nearest to six evenly spaced times, from T to 0. A short run gives fewer."""
    frames = {frame.t: frame for frame in trajectory}
    wanted = (max(frames) * row / (_ROWS - 1) for row in range(_ROWS))
    nearest = {min(frames, key=lambda t: abs(t - time)) for time in wanted}
    return [frame for t, frame in frames.items() if t in nearest]


def masked_text(frame: Frame) -> str:
    return " ".join(token or "[mask]" for token in frame.tokens)
