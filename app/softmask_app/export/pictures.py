"""A trajectory for slides: one step as SVG, and all of them as an animated GIF. Both draw the same shapes."""

import io
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from html import escape
from typing import NamedTuple

from PIL import Image, ImageColor, ImageDraw, ImageFont

from softmask import Frame, Sample
from softmask_app.palette import bucket_colour, bucket_name
from softmask_app.player.views import buckets_of, titled

_WIDTH, _MARGIN, _GAP, _TILE, _SIZE = 960, 20, 8, 46, 22
_INK, _QUIET, _PAPER = "#1f2328", "#59636e", "#ffffff"
_LONGEST_WORD, _MAX_FRAMES, _MILLISECONDS = 36, 101, 8000
_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "Arial.ttf", "arial.ttf", "LiberationSans-Regular.ttf")


class _Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str


class _Text(NamedTuple):
    """`y` is the baseline. `x` is the start, or the middle if it is `centred`."""

    x: float
    y: float
    text: str
    size: int
    colour: str = _INK
    centred: bool = False


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _fitted(word: str) -> str:
    """XML can't hold the two non-characters."""
    word = word.replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    return word if len(word) <= _LONGEST_WORD else word[: _LONGEST_WORD - 1] + "…"


@cache
def _tint(colour: str) -> str:
    return "#" + "".join(f"{round(217 + 0.15 * part):02x}" for part in ImageColor.getrgb(colour))


def _width(word: str) -> float:
    """The viewer's font may have wide characters that this machine's lacks."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in word)
    return _font(_SIZE).getlength(word) + 0.5 * _SIZE * wide


class _Slide:
    """A tile keeps the width of its longest word, so that the sentence doesn't jump about."""

    def __init__(self, sample: Sample) -> None:
        self._legend = [
            (bucket, bucket_name(bucket, buckets_of(sample))) for bucket in range(1, buckets_of(sample) + 1)
        ]
        self._lanes: list[tuple[_Text, Sample, list[Frame], list[tuple[float, float, float]]]] = []
        y = 46.0
        for title, run in titled(sample, marks=False):
            frames, places, x = list(run.trajectory), [], float(_MARGIN)
            heading, y = _Text(_MARGIN, y + 22, title, 18), y + (34 if title else 4)
            for words in zip(*(frame.tokens for frame in frames), strict=True):
                width = min(_WIDTH - 2 * _MARGIN, 26 + max(40, *(_width(_fitted(word or "")) for word in set(words))))
                x, y = (_MARGIN, y + _TILE + _GAP) if x + width > _WIDTH - _MARGIN else (x, y)
                places.append((x, y, width))
                x += width + _GAP
            self._lanes.append((heading, run, frames, places))
            y += _TILE + _GAP
        self.times = [frame.t for frame in self._lanes[0][2]]
        self.height = round(y + 42)

    def shapes(self, t: int) -> Iterator[_Box | _Text]:
        length = _WIDTH - 130 - _MARGIN
        yield _Text(_MARGIN, 32, f"t = {t}", 20)
        yield _Box(130, 22, length, 6, "#d8dee4", "#d8dee4")
        yield _Box(130, 22, length * (1 - t / self.times[0]), 6, "#4f46e5", "#4f46e5")
        for heading, run, frames, places in self._lanes:
            yield heading
            frame = min(frames, key=lambda frame: abs(frame.t - t))
            for (x, y, width), position, given in zip(places, frame.positions, run.given, strict=True):
                if position.masked:
                    yield _Box(x, y, width, _TILE, _PAPER, "#afb8c1")
                    yield _Text(x + width / 2, y + 28, "mask", 14, _QUIET, True)
                    continue
                bucket = None if given else position.bucket
                colour = bucket_colour(bucket) if bucket else _QUIET
                yield _Box(x, y, width, _TILE, _tint(colour), colour if bucket else _tint(colour))
                yield _Text(x + width / 2, y + 31, _fitted(position.word or ""), _SIZE, _INK, True)
                yield _Text(x + width - 7, y + 12, str(bucket or ""), 11, _INK, True)
        x = _MARGIN
        for bucket, name in self._legend:
            yield _Box(x, self.height - 29, 12, 12, bucket_colour(bucket), bucket_colour(bucket))
            yield _Text(x + 18, self.height - 18, f"Bucket {name}", 14, _QUIET)
            x += 44 + _font(14).getlength(f"Bucket {name}")


def svg(sample: Sample, t: int | None = None) -> bytes:
    """The step nearest to `t`, or the last."""
    slide = _Slide(sample)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{slide.height}" '
        f'viewBox="0 0 {_WIDTH} {slide.height}" font-family="DejaVu Sans, Arial, sans-serif">',
        f'<rect width="100%" height="100%" fill="{_PAPER}"/>',
    ]
    for shape in slide.shapes(min(slide.times, key=lambda time: abs(time - (t or 0)))):
        place = f'x="{shape.x:.1f}" y="{shape.y:.1f}"'
        if isinstance(shape, _Box):
            size = f'width="{shape.width:.1f}" height="{shape.height}" rx="{min(6, shape.height / 4)}"'
            parts.append(f'<rect {place} {size} fill="{shape.fill}" stroke="{shape.outline}" stroke-width="1.5"/>')
        elif shape.text:
            style = f'font-size="{shape.size}" fill="{shape.colour}"' + ' text-anchor="middle"' * shape.centred
            parts.append(f"<text {place} {style}>{escape(shape.text, quote=False)}</text>")
    return "\n".join([*parts, "</svg>\n"]).encode()


def _painted(slide: _Slide, t: int) -> Image.Image:
    image = Image.new("RGB", (_WIDTH, slide.height), _PAPER)
    pen = ImageDraw.Draw(image)
    for shape in slide.shapes(t):
        if isinstance(shape, _Box):
            corners = (shape.x, shape.y, shape.x + shape.width, shape.y + shape.height)
            pen.rounded_rectangle(corners, min(6, shape.height // 4), shape.fill, shape.outline, 2)
        else:
            pen.text(shape[:2], shape.text, shape.colour, _font(shape.size), "ms" if shape.centred else "ls")
    return image


def _indexed(image: Image.Image, palette: Image.Image) -> Image.Image:
    """Pillow may take a near-white for the paper, which would show on a white slide."""
    indexed = image.quantize(palette=palette, dither=Image.Dither.NONE)
    colours, paper = indexed.getpalette() or [], 3 * indexed.tobytes()[0]
    colours[paper : paper + 3] = ImageColor.getrgb(_PAPER)
    indexed.putpalette(colours)
    return indexed


def gif(sample: Sample, t: int | None = None) -> bytes:
    """Every step, or evenly chosen ones of a very long run. It rests on the sentence, and loops."""
    slide = _Slide(sample)
    times = slide.times[::-1][:: -(-len(slide.times) // _MAX_FRAMES)][::-1]
    palette = _painted(slide, 0).quantize(128)
    first, *rest = (_indexed(_painted(slide, time), palette) for time in times)
    durations = [min(600, _MILLISECONDS // len(times))] * (len(times) - 1) + [3000]
    first.save(out := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return out.getvalue()
