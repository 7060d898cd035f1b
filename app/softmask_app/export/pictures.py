"""A trajectory for slides: one step as SVG, and all of them as an animated GIF. Both draw the same shapes."""

import io
import math
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import NamedTuple

from PIL import Image, ImageColor

from softmask import Sample
from softmask_app.export import shapes
from softmask_app.export.layout import LaneLayout
from softmask_app.export.shapes import INK, LINE, MARGIN, PAPER, QUIET, RULE, WIDTH, Box, Line, Shape, Text
from softmask_app.export.welding import welded
from softmask_app.reel import Lane, Moment, Reel, reel_of

_GAP, _CHART, _CHART_WIDTH = 8, 70, 420
_HEADER = 46
_ACCENT = "#4f46e5"
# A GIF leaves steps out rather than pass either of these.
_MAX_FRAMES = 101
_MAX_PIXELS = 60 * 10**6
# Milliseconds: of a whole run, of one frame at most, and of a frame that is there to be read.
_RUN, _LONGEST, _READING = 8000, 330, 3000


class _Panel(NamedTuple):
    """A lane, and the heights in the picture at which its parts begin."""

    lane: Lane
    layout: LaneLayout
    heading: float
    words: float
    sentence: float
    chart: float


class _Slide:
    def __init__(self, reel: Reel) -> None:
        self._reel = reel
        self._times = reel.times
        self.moments = reel.moments
        self._panels: list[_Panel] = []

        notes = {reel.note(moment) for moment in self.moments}
        y = float(_HEADER + LINE * max(len(shapes.lines(note, WIDTH)) for note in notes))
        for lane in map(welded, reel.lanes):
            layout = LaneLayout(lane, [*lane.noising, *lane.frames], WIDTH)
            words = y + (34 if lane.title else 4)
            sentence = words + layout.height
            chart = sentence + LINE * len(self._sentence(lane)) + _GAP
            self._panels.append(_Panel(lane, layout, y, words, sentence, chart))
            y = chart + _CHART + 2 * _GAP if lane.confidence else chart
        self._footer, self.height = shapes.footer(y, WIDTH, reel.asked, reel.buckets)

    @staticmethod
    def _sentence(lane: Lane) -> list[str]:
        """Return the lines of the text under a lane's tiles. A long text needs none: it is laid out as typed."""
        return [] if lane.long else shapes.lines(lane.text, WIDTH)

    def _played(self, t: int) -> float:
        return (t - self._times[0]) / ((self._times[-1] - self._times[0]) or 1)

    def _chart(self, lane: Lane, top: float, moment: Moment) -> Iterator[Shape]:
        """The curves grow as the run plays."""
        floor = top + _CHART
        right = MARGIN + _CHART_WIDTH
        count = 1 if moment.noising else lane.reached(moment.t)
        yield Line([(MARGIN, top), (MARGIN, floor), (right, floor)], RULE)
        yield Text(right + 16, top + 12, "How sure the steering is, from 0 to 100%", 13, QUIET)
        colours = cycle((INK, _ACCENT, "#a3690a", "#b0347c"))
        for row, ((name, course), colour) in enumerate(zip(lane.confidence.items(), colours, strict=False)):
            pairs = zip(lane.frames[:count], course, strict=False)
            yield Line([(MARGIN + _CHART_WIDTH * self._played(one.t), floor - _CHART * p) for one, p in pairs], colour)
            yield Text(right + 16, top + 28 + 15 * row, f"{name} {course[count - 1]:.0%}", 13, colour)

    def _header(self, moment: Moment) -> Iterator[Shape]:
        rewrite = self.moments[0].noising
        phase = ", noising" if moment.noising else ", denoising" if rewrite else ""
        left = 230 if rewrite else 130
        length = WIDTH - left - MARGIN
        played = self.moments.index(moment) / max(1, len(self.moments) - 1)
        yield Text(MARGIN, 32, f"t = {moment.t}{phase}", 20)
        yield Box(left, 22, length, 6, RULE, RULE)
        yield Box(left, 22, length * played, 6, _ACCENT, _ACCENT)
        yield from shapes.paragraph(_HEADER - 6, shapes.lines(self._reel.note(moment), WIDTH), _ACCENT)

    def shapes(self, moment: Moment) -> Iterator[Shape]:
        yield from self._header(moment)
        for panel in self._panels:
            yield Text(MARGIN, panel.heading + 22, panel.lane.plain_title, 18)
            yield from panel.layout.shapes(panel.lane.frame_at(moment), panel.words)
            if moment == Moment(0):
                yield from shapes.paragraph(panel.sentence, self._sentence(panel.lane))
            if panel.lane.confidence:
                yield from self._chart(panel.lane, panel.chart, moment)
        yield from self._footer

    def painted(self, moment: Moment) -> Image.Image:
        return shapes.as_image(self.shapes(moment), WIDTH, self.height)


def step(reel: Reel, t: int | None = None, noising: bool = False) -> bytes:
    """Draw the step nearest to `t`, or the sentence. A rewrite passes each time twice, first while it is `noising`."""
    slide = _Slide(reel)
    nearest = min(slide.moments, key=lambda moment: (moment.noising != noising, abs(moment.t - (t or 0))))
    return shapes.as_svg(slide.shapes(nearest), WIDTH, slide.height)


def _indexed(image: Image.Image, palette: Image.Image) -> Image.Image:
    """Pillow may take a near-white for the paper, which would show on a white slide."""
    indexed = image.quantize(palette=palette, dither=Image.Dither.NONE)
    colours, paper = indexed.getpalette() or [], 3 * indexed.tobytes()[0]
    colours[paper : paper + 3] = ImageColor.getrgb(PAPER)
    indexed.putpalette(colours)
    return indexed


def animation(reel: Reel, report: Callable[[float], object] = lambda done: None) -> bytes:
    """Draw every step, or evenly chosen ones of a very long run. It rests on the last, and loops.

    `report` is told before each frame what share is done, and stops the work by raising.
    """
    slide = _Slide(reel)
    most = max(2, min(_MAX_FRAMES, _MAX_PIXELS // (WIDTH * slide.height)))
    stride = math.ceil(len(slide.moments) / most)
    noted = [moment for moment in slide.moments if reel.note(moment)][-most:]
    chosen = {slide.moments[0], *slide.moments[::-stride], *noted}
    moments = [moment for moment in slide.moments if moment in chosen]
    palette = slide.painted(Moment(0)).quantize(128)

    def images() -> Iterator[Image.Image]:
        for number, moment in enumerate(moments):
            report(number / len(moments))
            yield _indexed(slide.painted(moment), palette)

    pace = min(_LONGEST, _RUN // len(moments))
    durations = [_READING if moment in noted else pace for moment in moments[:-1]] + [_READING]
    rest = images()
    out = io.BytesIO()
    next(rest).save(out, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)
    return out.getvalue()


def svg(sample: Sample, t: int | None = None) -> bytes:
    return step(reel_of(sample), t)


def gif(sample: Sample, t: int | None = None) -> bytes:
    return animation(reel_of(sample))
