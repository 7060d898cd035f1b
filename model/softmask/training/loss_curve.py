"""Drawing a run's losses as an SVG picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from softmask.support.files import write_whole

CURVE = "loss.svg"
# These are the edges of the plot, in pixels.
_LEFT = 60
_RIGHT = 610
_TOP = 40
_BOTTOM = 310
# For each curve of a record: its name, its colour and its dashes.
_LINES = {"dev_loss": ("Dev loss", "#0072b2", "none"), "training_loss": ("Training objective", "#d55e00", "5 4")}


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = "#222") -> str:
    """Return an SVG element that writes `text` at a point."""
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{text}</text>'


def _point(across: float, up: float) -> tuple[float, float]:
    """Return the pixel that lies these shares of the way across and up the plot."""
    return _LEFT + across * (_RIGHT - _LEFT), _BOTTOM - up * (_BOTTOM - _TOP)


def write_curve(folder: Path, record: Mapping[str, Any]) -> None:
    """Draw the dev loss and the training loss of a run's `record`, and write the picture into `folder`."""
    curves: dict[str, Sequence[Sequence[float]]] = {key: record.get(key, []) for key in _LINES}
    highest = max((loss for curve in curves.values() for _, loss in curve), default=0) or 1

    # 1. Draw the axes.
    parts = ['<rect width="640" height="360" fill="#fff"/>', _text((_LEFT + _RIGHT) / 2, 350, "Step")]
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = _point(share, share)
        parts.append(f'<path d="M{_LEFT} {y}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 8, y + 4, f"{share * highest:.2f}", "end"))
        parts.append(_text(x, 330, f"{share * record['steps']:,.0f}"))
    parts.append(_text(10, 22, "Nats a token", "start"))

    # 2. Draw each curve, and its entry in the legend.
    for number, (key, (name, colour, dashes)) in enumerate(_LINES.items()):
        points = [_point(step / record["steps"], loss / highest) for step, loss in curves[key]]
        stroke = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        parts.append(f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" {stroke}/>')
        parts += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in points]
        left = 330 + 120 * number
        parts += [f'<path d="M{left} 18h24" {stroke}/>', _text(left + 30, 22, name, "start", colour)]

    frame = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 360" font-family="sans-serif" font-size="13">'
    write_whole(folder / CURVE, "\n".join([frame, "<title>Loss curve</title>", *parts, "</svg>\n"]).encode())
