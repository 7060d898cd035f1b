"""The few shapes that pictures are made of, a word's tile among them, as SVG or as pixels."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from html import escape
from typing import NamedTuple

from PIL import Image, ImageColor, ImageDraw, ImageFont

from softmask import Position
from softmask_app.palette import bucket_colour, bucket_name

INK, QUIET, PAPER, RULE = "#1f2328", "#59636e", "#ffffff", "#d8dee4"
MARGIN, TILE = 20, 46
_SIZE, _LONGEST_WORD, _LINE = 22, 36, 19
_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "Arial.ttf", "arial.ttf", "LiberationSans-Regular.ttf")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str


class Text(NamedTuple):
    """`y` is the baseline. `x` is the start, or the middle if it is `centred`."""

    x: float
    y: float
    text: str
    size: int
    colour: str = INK
    centred: bool = False


class Line(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str


Shape = Box | Text | Line


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _fitted(word: str) -> str:
    return word if len(word) <= _LONGEST_WORD else word[: _LONGEST_WORD - 1] + "…"


@cache
def _faded(colour: str, share: float) -> str:
    return "#" + "".join(f"{round(255 - share * (255 - part)):02x}" for part in ImageColor.getrgb(colour))


def _width(word: str) -> float:
    """The viewer's font may have wide characters that this machine's lacks."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in word)
    return _font(_SIZE).getlength(word) + 0.5 * _SIZE * wide


def tile_width(words: Iterable[str | None]) -> float:
    """Room for the longest word that a position shows, so that the sentence doesn't jump about."""
    return 26 + max(40, *(_width(_fitted(word or "")) for word in set(words)))


def from_the_right(positions: Iterable[Position]) -> bool:
    """Whether the sentence's first letter is of a script that runs from the right."""
    kinds = (unicodedata.bidirectional(character) for one in positions for character in one.word or "")
    return next((kind != "L" for kind in kinds if kind in ("L", "R", "AL")), False)


def tile(x: float, y: float, width: float, position: Position, given: bool) -> Iterator[Shape]:
    """A word fades with its signal."""
    if position.masked:
        yield Box(x, y, width, TILE, PAPER, "#afb8c1")
        yield Text(x + width / 2, y + 28, "mask", 14, QUIET, True)
        return
    bucket = None if given else position.bucket
    colour, ink = bucket_colour(bucket) if bucket else QUIET, _faded(INK, round(0.3 + 0.7 * position.signal, 1))
    yield Box(x, y, width, TILE, _faded(colour, 0.15), colour if bucket else _faded(colour, 0.15))
    yield Text(x + width / 2, y + 31, _fitted(position.word or ""), _SIZE, ink, True)
    yield Text(x + width - 7, y + 12, str(bucket or ""), 11, INK, True)


def footer(y: float, width: float, asked: str, buckets: int) -> tuple[list[Shape], int]:
    """What was asked, and the legend, below `y`. With the picture's height."""
    shapes: list[Shape] = []
    for line in textwrap.wrap(f"Asked for: {asked}", int(width - 2 * MARGIN) // 9, max_lines=8, placeholder=" …"):
        shapes.append(Text(MARGIN, y := y + _LINE, line, 14))
    x = float(MARGIN)
    for bucket in range(1, buckets + 1):
        name, colour = f"Bucket {bucket_name(bucket, buckets)}", bucket_colour(bucket)
        shapes += [Box(x, y + 13, 12, 12, colour, colour), Text(x + 18, y + 24, name, 14, QUIET)]
        x += 44 + _font(14).getlength(name)
    return shapes, round(y + 42)


def as_svg(shapes: Iterable[Shape], width: int, height: int) -> bytes:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Arial, sans-serif">',
        f'<rect width="100%" height="100%" fill="{PAPER}"/>',
    ]
    for shape in shapes:
        if isinstance(shape, Line):
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.points)
            parts.append(f'<polyline points="{points}" fill="none" stroke="{shape.colour}" stroke-width="2"/>')
            continue
        place = f'x="{shape.x:.1f}" y="{shape.y:.1f}"'
        if isinstance(shape, Box):
            size = f'width="{shape.width:.1f}" height="{shape.height}" rx="{min(6, shape.height / 4)}"'
            parts.append(f'<rect {place} {size} fill="{shape.fill}" stroke="{shape.outline}" stroke-width="1.5"/>')
        elif shape.text:
            style = f'font-size="{shape.size}" fill="{shape.colour}"' + ' text-anchor="middle"' * shape.centred
            text = shape.text.replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")  # XML can't hold those.
            parts.append(f"<text {place} {style}>{escape(text, quote=False)}</text>")
    return "\n".join([*parts, "</svg>\n"]).encode()


def as_image(shapes: Iterable[Shape], width: int, height: int) -> Image.Image:
    image = Image.new("RGB", (width, height), PAPER)
    pen = ImageDraw.Draw(image)
    for shape in shapes:
        if isinstance(shape, Line):
            pen.line(list(shape.points), shape.colour, 2)
        elif isinstance(shape, Box):
            corners = (shape.x, shape.y, shape.x + shape.width, shape.y + shape.height)
            pen.rounded_rectangle(corners, min(6, shape.height // 4), shape.fill, shape.outline, 2)
        else:
            pen.text(shape[:2], shape.text, shape.colour, _font(shape.size), "ms" if shape.centred else "ls")
    return image
