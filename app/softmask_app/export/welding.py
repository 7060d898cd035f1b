"""Given tokens that were typed without a space, such as 20°C, are drawn as one tile."""

from dataclasses import replace

from softmask import Frame, Token
from softmask_app.export.shapes import LONGEST_WORD
from softmask_app.reel import Lane


def welded(lane: Lane) -> Lane:
    """Return the lane with one position for each such group. A long text needs none: it is drawn as running text."""
    if lane.long or not any(lane.given):
        return lane

    spaces = lane.spaces
    tokens: list[Token] = []
    starts: list[int] = []
    for at, word in enumerate(lane.words):
        clings = at > 0 and not spaces[at] and lane.is_given(at - 1) and lane.is_given(at)
        if clings and len(tokens[-1] + word) <= LONGEST_WORD:
            tokens[-1] = Token(tokens[-1] + word, tokens[-1].before, spaces[at + 1])
        else:
            tokens.append(Token(word, spaces[at], spaces[at + 1]))
            starts.append(at)

    def shortened(frame: Frame) -> Frame:
        positions = (
            frame.positions[at]._replace(word=token) if lane.is_given(at) else frame.positions[at]
            for at, token in zip(starts, tokens, strict=True)
        )
        return replace(frame, positions=tuple(positions))

    return lane._replace(
        frames=[*map(shortened, lane.frames)],
        noising=[*map(shortened, lane.noising)],
        given=[lane.is_given(at) for at in starts],
        tokens=tokens,
        differing={t: [new for new, at in enumerate(starts) if at in own] for t, own in lane.differing.items()},
    )
