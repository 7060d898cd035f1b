"""A run in a few lines, as in the paper's Table 6."""

from collections.abc import Sequence

from softmask import Frame


def key_frames(trajectory: Sequence[Frame], rows: int = 6) -> list[Frame]:
    """The frames nearest to evenly spaced times, from the first to the last. A short run gives fewer."""
    frames = {frame.t: frame for frame in trajectory}
    wanted = (max(frames) * row / (rows - 1) for row in range(rows))
    nearest = {min(frames, key=lambda t: abs(t - time)) for time in wanted}
    return [frame for t, frame in frames.items() if t in nearest]


def masked_text(frame: Frame) -> str:
    return " ".join(token or "[mask]" for token in frame.tokens)
