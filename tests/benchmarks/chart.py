"""The races against OSO as an SVG chart: bars from 1 on a logarithmic axis, so that a loss shows as a win does."""

from __future__ import annotations

import math
from html import escape

from .comparisons import figure

_WIDTH, _LEFT, _RIGHT, _TOP, _LINE = 820, 310, 60, 76, 22
_FASTER, _SLOWER, _INK, _GRID = "#1f6fb2", "#c8501e", "#222", "#ddd"


def _text(x, y, words, anchor="start", style=""):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def _line(x1, y1, x2, y2, colour):
    return f'<path d="M{x1:.0f} {y1}L{x2:.0f} {y2}" stroke="{colour}"/>'


def chart(races):
    """`races` holds the title, job and ratio of each bar."""
    ends = [1, 2, *(end for _title, _job, ratio in races for end in (ratio.lowest, ratio.highest))]
    low, high = math.floor(math.log2(min(ends)) - 0.3), math.ceil(math.log2(max(ends)))
    bottom = _TOP + _LINE * len(races)

    def x(ratio):
        return _LEFT + (math.log2(ratio) - low) / (high - low) * (_WIDTH - _LEFT - _RIGHT)

    parts = [
        _text(12, 24, "Speed, in times OSO Kafka Backup's", style=' font-size="16" font-weight="bold"'),
        _text(12, 44, "Left of 1 we are slower. The thin line spans the rounds."),
    ]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts += (_line(x(tick), _TOP, x(tick), bottom, _INK if tick == 1 else _GRID),)
        parts += (_text(x(tick), _TOP - 6, f"{tick:g}", "middle"),)
    for number, (title, job, ratio) in enumerate(races):
        y = _TOP + _LINE * number + _LINE // 2
        start, end = sorted((x(1), x(ratio.median)))
        colour = _SLOWER if ratio.median < 1 else _FASTER
        if number == 0 or title != races[number - 1][0]:
            parts += (_line(12, y - _LINE // 2, _WIDTH - 12, y - _LINE // 2, _GRID), _text(12, y + 4, title))
        parts += (
            _text(_LEFT - 8, y + 4, job, "end"),
            f'<rect x="{start:.0f}" y="{y - 7}" width="{end - start:.0f}" height="14" fill="{colour}"/>',
            _line(x(ratio.lowest), y, x(ratio.highest), y, _INK),
            _text(_WIDTH - 12, y + 4, figure(ratio.median), "end", f' font-weight="bold" fill="{colour}"'),
        )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 12}" width="{_WIDTH}" '
            f'font-family="sans-serif" font-size="13" fill="{_INK}">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
