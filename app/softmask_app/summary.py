"""A run in a few lines, as in the paper's Table 6."""

from collections.abc import Sequence

from softmask import Frame
from softmask_app.reel import Lane


def key_frames(trajectory: Sequence[Frame], rows: int = 6) -> list[Frame]:
    """The frames nearest to evenly spaced times, from the first to the last. A short run gives fewer."""
    frames = {frame.t: frame for frame in trajectory}
    wanted = (max(frames) * row / (rows - 1) for row in range(rows))
    nearest = {min(frames, key=lambda t: abs(t - time)) for time in wanted}
    return [frame for t, frame in frames.items() if t in nearest]


def spaces_in(frame: Frame, lane: Lane) -> list[str]:
    """Return the space before each position of one of a lane's frames.

    It is that of the clean text, except that a word clings to the one before it only once it is the clean text's.
    """
    spaces = lane.spaces[:-1]
    words = lane.words
    shown = frame.tokens
    for at in range(1, len(words)):
        left_fits = shown[at - 1] in (None, words[at - 1]) or not words[at][0].isalnum()
        clings = left_fits and (shown[at] == words[at] or lane.is_given(at - 1))
        if not spaces[at] and not clings:
            spaces[at] = " "
    return spaces


def masked_text(frame: Frame, lane: Lane) -> str:
    """Return one of a lane's frames as text, with [mask] for each hidden word."""
    pairs = zip(spaces_in(frame, lane), frame.tokens, strict=True)
    return "".join(space + (token or "[mask]") for space, token in pairs if token or not lane.left_to_right)


def key_rows(lane: Lane) -> list[tuple[int, str]]:
    """Return the time and the text of each of a lane's key frames."""
    return [(frame.t, masked_text(frame, lane)) for frame in key_frames(lane.frames)]
