"""A trajectory for slides: one step as SVG, and all of them as an animated GIF. Both draw the same shapes."""

import io
from collections.abc import Iterator
from itertools import cycle

from PIL import Image, ImageColor

from softmask import Sample
from softmask_app.export import shapes
from softmask_app.export.shapes import INK, MARGIN, PAPER, QUIET, RULE, TILE, Box, Line, Shape, Text
from softmask_app.reel import Lane, Reel, reel_of

_WIDTH, _GAP, _CHART, _CHART_WIDTH = 960, 8, 70, 420
_MAX_FRAMES, _MILLISECONDS = 101, 8000
_ACCENT = "#4f46e5"


class _Slide:
    def __init__(self, reel: Reel) -> None:
        # Each lane with its heading, its tiles' places, and the top of its chart.
        self._lanes: list[tuple[Lane, Text, list[tuple[float, float, float]], float]] = []
        y = 46.0
        for lane in reel.lanes:
            places, x, mirrored = [], float(MARGIN), shapes.from_the_right(lane.frames[-1].positions)
            heading, y = Text(MARGIN, y + 22, lane.plain_title, 18), y + (34 if lane.title else 4)
            for words in zip(*(frame.tokens for frame in lane.frames), strict=True):
                width = min(_WIDTH - 2 * MARGIN, shapes.tile_width(words))
                x, y = (MARGIN, y + TILE + _GAP) if x + width > _WIDTH - MARGIN else (x, y)
                places.append((_WIDTH - x - width if mirrored else x, y, width))
                x += width + _GAP
            y += TILE + _GAP
            self._lanes.append((lane, heading, places, y))
            y += (_CHART + 2 * _GAP) * bool(lane.confidence)
        self.times = reel.times
        self._footer, self.height = shapes.footer(y, _WIDTH, reel.asked, reel.buckets)

    def _played(self, t: int) -> float:
        return (t - self.times[0]) / (self.times[-1] - self.times[0])

    def _chart(self, lane: Lane, top: float, t: int) -> Iterator[Shape]:
        """The curves grow as the run plays."""
        floor, right, count = top + _CHART, MARGIN + _CHART_WIDTH, lane.reached(t)
        yield Line([(MARGIN, top), (MARGIN, floor), (right, floor)], RULE)
        yield Text(right + 16, top + 12, "The classifier's confidence, from 0 to 100%", 13, QUIET)
        colours = cycle((INK, _ACCENT, "#a3690a", "#b0347c"))
        for row, ((name, course), colour) in enumerate(zip(lane.confidence.items(), colours, strict=False)):
            pairs = zip(lane.frames[:count], course, strict=False)
            yield Line([(MARGIN + _CHART_WIDTH * self._played(one.t), floor - _CHART * p) for one, p in pairs], colour)
            yield Text(right + 16, top + 28 + 15 * row, f"{name} {course[count - 1]:.0%}", 13, colour)

    def shapes(self, t: int) -> Iterator[Shape]:
        length = _WIDTH - 130 - MARGIN
        yield Text(MARGIN, 32, f"t = {t}", 20)
        yield Box(130, 22, length, 6, RULE, RULE)
        yield Box(130, 22, length * abs(self._played(t)), 6, _ACCENT, _ACCENT)
        for lane, heading, places, top in self._lanes:
            yield heading
            for at, position in enumerate(lane.frames[lane.reached(t) - 1].positions):
                yield from shapes.tile(*places[at], position, bool(lane.given and lane.given[at]))
            yield from self._chart(lane, top, t) if lane.confidence else ()
        yield from self._footer

    def painted(self, t: int) -> Image.Image:
        return shapes.as_image(self.shapes(t), _WIDTH, self.height)


def step(reel: Reel, t: int | None = None) -> bytes:
    """The step nearest to `t`, or the sentence."""
    slide = _Slide(reel)
    return shapes.as_svg(slide.shapes(min(slide.times, key=lambda time: abs(time - (t or 0)))), _WIDTH, slide.height)


def _indexed(image: Image.Image, palette: Image.Image) -> Image.Image:
    """Pillow may take a near-white for the paper, which would show on a white slide."""
    indexed = image.quantize(palette=palette, dither=Image.Dither.NONE)
    colours, paper = indexed.getpalette() or [], 3 * indexed.tobytes()[0]
    colours[paper : paper + 3] = ImageColor.getrgb(PAPER)
    indexed.putpalette(colours)
    return indexed


def animation(reel: Reel) -> bytes:
    """Every step, or evenly chosen ones of a very long run. It rests on the last, and loops."""
    slide = _Slide(reel)
    times = slide.times[::-1][:: -(-len(slide.times) // _MAX_FRAMES)][::-1]
    palette = slide.painted(0).quantize(128)
    first, *rest = (_indexed(slide.painted(time), palette) for time in times)
    durations = [min(600, _MILLISECONDS // len(times))] * (len(times) - 1) + [3000]
    first.save(out := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return out.getvalue()


def svg(sample: Sample, t: int | None = None) -> bytes:
    return step(reel_of(sample), t)


def gif(sample: Sample, t: int | None = None) -> bytes:
    return animation(reel_of(sample))
