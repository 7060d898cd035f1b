"""The few shapes that pictures are made of, a word's tile among them, as SVG or as pixels."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from html import escape
from typing import NamedTuple

from PIL import Image, ImageColor, ImageDraw, ImageFont

from softmask import Position
from softmask_app.palette import bucket_colour, bucket_name

INK, QUIET, PAPER, RULE = "#1f2328", "#59636e", "#ffffff", "#d8dee4"
WIDTH, MARGIN, TILE, LINE = 960, 20, 46, 19
# The size of the letters in a sentence's tiles, which are `TILE` high, and in a long text.
WORDS, SMALL_WORDS = 22, 15
LONGEST_WORD = 36
_ASKED_LINES = 8
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ufffe\uffff]")
_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "Arial.ttf", "arial.ttf", "LiberationSans-Regular.ttf")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str


class Text(NamedTuple):
    """`y` is the baseline. `x` is the start, or the middle if it is `centred`.

    An SVG's viewer may have another font than ours. It then fits the text to its `length`, if it has one.
    """

    x: float
    y: float
    text: str
    size: int
    colour: str = INK
    centred: bool = False
    length: float = 0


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
    return word if len(word) <= LONGEST_WORD else word[: LONGEST_WORD - 1] + "…"


@cache
def _faded(colour: str, share: float) -> str:
    return "#" + "".join(f"{round(255 - share * (255 - part)):02x}" for part in ImageColor.getrgb(colour))


def text_width(text: str, size: int) -> float:
    """The viewer's font may have wide characters that this machine's lacks."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return _font(size).getlength(text) + 0.5 * size * wide


def tile_width(words: Iterable[str | None], size: int = WORDS) -> float:
    """Room for the longest word that a position shows, so that the sentence doesn't jump about."""
    widest = max(text_width(_fitted(word or ""), size) for word in set(words))
    return 26 + max(40, widest) if size == WORDS else 14 + max(16, widest)


def tile_height(size: int) -> float:
    return round(TILE * size / WORDS)


def baseline(size: int) -> float:
    """Return how far below its top a tile's word stands."""
    return round(31 * size / WORDS)


def from_the_right(positions: Iterable[Position]) -> bool:
    """Whether the sentence's first letter is of a script that runs from the right."""
    kinds = (unicodedata.bidirectional(character) for one in positions for character in one.word or "")
    return next((kind != "L" for kind in kinds if kind in ("L", "R", "AL")), False)


def tile(x: float, y: float, width: float, position: Position, given: bool, size: int = WORDS) -> Iterator[Shape]:
    """A word fades with its signal."""
    scale = size / WORDS
    middle = x + width / 2
    if position.masked:
        yield Box(x, y, width, tile_height(size), PAPER, "#afb8c1")
        yield Text(middle, y + 28 * scale, "mask", round(14 * scale), QUIET, True)
        return
    bucket = None if given else position.bucket
    colour = bucket_colour(bucket) if bucket else QUIET
    ink = _faded(INK, round(0.3 + 0.7 * position.signal, 1))
    yield Box(x, y, width, tile_height(size), _faded(colour, 0.15), colour if bucket else _faded(colour, 0.15))
    yield Text(middle, y + baseline(size), _fitted(position.word or ""), size, ink, True)
    yield Text(x + width - 7 * scale, y + 12 * scale, str(bucket or ""), round(11 * scale), INK, True)


def difference(x: float, y: float, width: float, size: int = WORDS) -> Iterator[Shape]:
    """Draw the heavy frame of a tile whose word the other future doesn't have."""
    bottom = y + tile_height(size)
    for inset in (0, 1):
        left, right, top, low = x + inset, x + width - inset, y + inset, bottom - inset
        yield Line([(left, top), (right, top), (right, low), (left, low), (left, top)], INK)


def lines(text: str, width: float) -> list[str]:
    """Break a text for `paragraph`: where it has line breaks, and to fit a picture's `width`. Empty lines merge."""
    characters = int(width - 2 * MARGIN) // 9
    found: list[str] = []
    for line in text.strip().splitlines():
        if line.strip() or found[-1]:
            found += textwrap.wrap(line, characters, tabsize=4) or [""]
    return found


def paragraph(top: float, texts: Sequence[str], colour: str = INK) -> list[Shape]:
    return [Text(MARGIN, top + LINE * number, text, 14, colour) for number, text in enumerate(texts, start=1)]


def footer(y: float, width: float, asked: str, buckets: int) -> tuple[list[Shape], int]:
    """What was asked, and the legend, below `y`. With the picture's height."""
    texts = lines(f"Asked for: {asked}", width)
    if len(texts) > _ASKED_LINES:
        texts[_ASKED_LINES - 1 :] = ["…"]
    shapes = paragraph(y, texts)
    y += LINE * len(texts)
    x = float(MARGIN)
    for bucket in range(1, buckets + 1):
        name, colour = f"Bucket {bucket_name(bucket, buckets)}", bucket_colour(bucket)
        shapes += [Box(x, y + 13, 12, 12, colour, colour), Text(x + 18, y + 24, name, 14, QUIET)]
        x += 44 + _font(14).getlength(name)
    return shapes, round(y + 42)


def as_svg(shapes: Iterable[Shape], width: int, height: int) -> bytes:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Arial, sans-serif" xml:space="preserve">',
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
            if shape.length:
                style += f' textLength="{shape.length:.1f}" lengthAdjust="spacingAndGlyphs"'
            if "  " in shape.text:  # Chromium heeds this only on the text's own element.
                style += ' xml:space="preserve"'
            text = _NOT_IN_XML.sub("\ufffd", shape.text)
            parts.append(f"<text {place} {style}>{escape(text, quote=False)}</text>")
    return "\n".join([*parts, "</svg>\n"]).encode()


@lru_cache(4096)
def _stencil(text: str, size: int, centred: bool) -> tuple[Image.Image, int, int]:
    """Return a text's pixels, and how far they lie from its anchor. A GIF draws the same words in every frame."""
    anchor = "ms" if centred else "ls"
    left, top, right, bottom = (round(edge) for edge in _font(size).getbbox(text, anchor=anchor))
    stencil = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(stencil).text((-left, -top), text, 255, _font(size), anchor)
    return stencil, left, top


def as_image(shapes: Iterable[Shape], width: int, height: int) -> Image.Image:
    image = Image.new("RGB", (width, height), PAPER)
    pen = ImageDraw.Draw(image)
    for shape in shapes:
        if isinstance(shape, Line):
            pen.line(list(shape.points), shape.colour, 2)
        elif isinstance(shape, Box):
            corners = (shape.x, shape.y, shape.x + shape.width, shape.y + shape.height)
            pen.rounded_rectangle(corners, min(6, shape.height // 4), shape.fill, shape.outline, 2)
        elif shape.text:
            stencil, left, top = _stencil(shape.text, shape.size, shape.centred)
            pen.bitmap((round(shape.x) + left, round(shape.y) + top), stencil, shape.colour)
    return image
