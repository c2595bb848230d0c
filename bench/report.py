# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""The results as a table, in plain text or Markdown, and as an SVG plot."""

import math
import statistics
from html import escape
from typing import Optional

from probes import Probe
from results import Result

HEADINGS = ["Measure", "softhca", "Against", "Ratio (range)", "Target", "Calls", "Result", "Peers"]


def digits(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def figure(result: Result, probe: Probe) -> str:
    value = result.median(probe)
    return "?" if value is None else f"{digits(value)} {result.row.unit}"


def named_figure(result: Result, probe: Optional[Probe]) -> str:
    return f"{probe.name} {figure(result, probe)}" if probe else ""


def ratio(result: Result) -> str:
    ratios = result.judged()
    if not result.row.reference or not ratios:
        return ""
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"


def target(result: Result) -> str:
    row = result.row
    bound = f"{'≤' if row.target.at_most else '≥'} {row.target.limit:g}"
    unit = "" if row.reference else f" {row.unit}"
    return bound + unit + (", no calls" if row.must_make_no_calls else "")


def cells(result: Result) -> list[str]:
    row = result.row
    calls = result.median(row.calls)
    return [
        row.title,
        figure(result, row.ours),
        named_figure(result, row.reference),
        ratio(result),
        target(result),
        "" if calls is None else f"{calls:.2f}",
        result.verdict(),
        "; ".join(named_figure(result, peer) for peer in row.peers),
    ]


def markdown_table(results: list[Result]) -> str:
    rows = [HEADINGS, ["---"] * len(HEADINGS), *map(cells, results)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def text_table(results: list[Result]) -> str:
    rows = [HEADINGS, *([cell.replace("`", "") for cell in cells(r)] for r in results)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


WIDTH, TOP, LINE = 900, 64, 22
AXIS, OCTAVE, OCTAVES = 500, 70, 2  # where the target is, and the scale on each side, in pixels
COLOURS = {"met": "#2b7bba", "missed": "#d95f02"}


def x_of(margin: float) -> float:
    return AXIS + OCTAVE * math.log2(min(max(margin, 2.0**-OCTAVES), 2.0**OCTAVES))


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return (
        f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(words.replace("`", ""))}</text>'
    )


def grid_line(margin: float, bottom: int) -> str:
    x, colour = x_of(margin), "#333" if margin == 1 else "#ddd"
    line = f'<line x1="{x:g}" x2="{x:g}" y1="{TOP - 4}" y2="{bottom}" stroke="{colour}"/>'
    return line + text(x, TOP - 10, "target" if margin == 1 else f"{margin:g}×", "middle")


def bar(result: Result, y: int) -> str:
    left, right = sorted((AXIS, x_of(result.margin())))
    figures = f"{figure(result, result.row.ours)}, {result.verdict()}"
    return (
        text(x_of(0) - 12, y + 15, result.row.title, "end")
        + f'<rect x="{left:.1f}" y="{y + 4}" width="{max(right - left, 2):.1f}" '
        + f'height="{LINE - 8}" fill="{COLOURS[result.verdict()]}"/>'
        + text(x_of(math.inf) + 12, y + 15, figures)
    )


def plot(results: list[Result]) -> str:
    """A bar for each row, from its target to its result, on a logarithmic scale."""
    shown = [result for result in results if result.verdict() in COLOURS]
    bottom = TOP + LINE * len(shown)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 12}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(AXIS, 24, "Each result against its target: to the right is better", "middle"),
        *(grid_line(2.0**octave, bottom) for octave in range(-OCTAVES, OCTAVES + 1)),
        *(bar(result, TOP + LINE * i) for i, result in enumerate(shown)),
        "</svg>\n",
    ]
    return "\n".join(parts)
