"""The bar chart of peers.py, the scatter plot of tuning.py and the curves of sweeps.py, as SVG."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

LEFT, WIDTH, ROW = 170, 380, 48


class Bar(NamedTuple):
    title: str
    peer: str
    theirs: float  # M samples/s
    ours: float
    goal: float


def draw_chart(bars: list[Bar]) -> str:
    scale = WIDTH / max(max(bar.ours, bar.theirs) for bar in bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 170}" '
        f'height="{ROW * len(bars) + 36}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="20">Million samples a second</text>',
    ]
    for number, bar in enumerate(bars):
        top = 32 + ROW * number
        parts.append(
            f'<text x="{LEFT - 10}" y="{top + 23}" text-anchor="end">{escape(bar.title)}</text>'
        )
        ours = f"Millrace {bar.ours:.0f}, {bar.ours / bar.theirs:.1f}×"
        theirs = f"{bar.peer.partition(' (')[0]} {bar.theirs:.0f}"
        for y, rate, colour, label in [
            (top, bar.ours, "#2f74c0", ours),
            (top + 19, bar.theirs, "#b0b0b0", theirs),
        ]:
            parts += [
                f'<rect x="{LEFT}" y="{y}" width="{rate * scale:.0f}" height="17" fill="{colour}"/>',
                f'<text x="{LEFT + rate * scale + 6:.0f}" y="{y + 13}">{escape(label)}</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])


class Point(NamedTuple):
    title: str
    predicted: float  # nanoseconds
    measured: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


def draw_scatter(written: Sequence[Point], discarded: Sequence[Point]) -> str:
    """On logarithmic axes, with a band for errors within 25%."""
    values = [value for p in [*written, *discarded] for value in (p.predicted, p.measured)]
    low, high = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
    margin, side = 70, 560

    def x(value: float) -> float:
        return round(margin + side * (math.log10(value) - low) / (high - low), 1)

    def y(value: float) -> float:
        return round(margin + side + 20 - x(value), 1)

    corners = [(low, 0.75), (high, 0.75), (high, 1.25), (low, 1.25)]
    band = " ".join(f"{x(10**power)},{y(10**power * factor)}" for power, factor in corners)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{side + margin + 60}" '
        f'height="{side + 70}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<polygon points="{band}" fill="#dde8f5"/>',
        f'<text x="{margin + side / 2}" y="{side + 60}" text-anchor="middle">'
        "Measured nanoseconds an iteration</text>",
        f'<text transform="translate(16 {side / 2}) rotate(-90)" text-anchor="middle">'
        "Predicted</text>",
        f'<text x="{margin + 12}" y="42">● output to a file   ○ discarded   band: ±25%</text>',
    ]
    for tick in (10**power for power in range(low, high + 1)):
        parts += [
            f'<path d="M{x(tick)} 20v{side}M{margin} {y(tick)}h{side}" stroke="#ddd"/>',
            f'<text x="{x(tick)}" y="{side + 38}" text-anchor="middle">{tick:g}</text>',
            f'<text x="{margin - 6}" y="{y(tick) + 4}" text-anchor="end">{tick:g}</text>',
        ]
    for points, fill in [(discarded, "none"), (written, "#2f74c0")]:
        parts += [
            f'<circle cx="{x(p.measured)}" cy="{y(p.predicted)}" r="3.5" fill="{fill}" '
            f'stroke="#2f74c0"><title>{escape(p.title)}</title></circle>'
            for p in points
        ]
    height = math.inf
    for p in sorted(written, key=lambda point: point.predicted):
        height = min(height - 12, y(p.predicted) + 4)
        start = max(x(p.measured), x(p.predicted)) + 50
        parts += [
            f'<path d="M{x(p.measured)} {y(p.predicted)}L{start - 3:.1f} {height - 4:.1f}" '
            'stroke="#bbb"/>',
            f'<text x="{start:.1f}" y="{height:.1f}">{escape(p.title)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


class Curve(NamedTuple):
    title: str
    sizes: list[int]
    runs: list[float]  # the time of each unit of work
    builds: list[float]


def draw_panel(curve: Curve, width: int, height: int) -> list[str]:
    """Times over those of the first size, from 1/16 to 64, on logarithmic axes."""

    def x(size: int) -> float:
        return round(width * math.log(size / curve.sizes[0], curve.sizes[-1] / curve.sizes[0]), 1)

    def y(ratio: float) -> float:
        return round(height * (6 - min(max(math.log2(ratio), -4), 6)) / 10, 1)

    parts = [
        f'<text y="-6" font-weight="bold">{escape(curve.title)}</text>',
        f'<text y="{height + 14}">{curve.sizes[0]:,}</text>',
        f'<text x="{width}" y="{height + 14}" text-anchor="end">{curve.sizes[-1]:,}</text>',
    ]
    for ratio, label in [(1 / 16, "1/16"), (1 / 4, "1/4"), (1, "1"), (4, "4"), (16, "16")]:
        parts += [
            f'<path d="M0 {y(ratio)}h{width}" stroke="#ddd"/>',
            f'<text x="-4" y="{y(ratio) + 4}" text-anchor="end">{label}</text>',
        ]
    for times, colour in [(curve.builds, "#d08020"), (curve.runs, "#2f74c0")]:
        pairs = zip(curve.sizes, times, strict=True)
        points = " ".join(f"{x(size)},{y(time / times[0])}" for size, time in pairs)
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
    return parts


def draw_curves(curves: Sequence[Curve]) -> str:
    columns, across, down = 4, 200, 150
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{columns * across + 20}" '
        f'height="{math.ceil(len(curves) / columns) * down + 40}" '
        'font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="40" y="20" font-size="13"><tspan fill="#2f74c0">Run time for each unit of work'
        '</tspan> and <tspan fill="#d08020">compile time</tspan>, over those of the least size</text>',
    ]
    for number, curve in enumerate(curves):
        row, column = divmod(number, columns)
        parts += [
            f'<g transform="translate({40 + column * across} {55 + row * down})">',
            *draw_panel(curve, across - 45, down - 45),
            "</g>",
        ]
    return "\n".join([*parts, "</svg>\n"])
