"""Outcomes over time, as stacked bars."""

from collections import Counter
from datetime import UTC, datetime
from math import ceil
from xml.etree.ElementTree import Element

from eyeball.report.markup import tag
from eyeball.report.summary import OUTCOMES, Summary

_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 10, 800, 180
_LEAST_BARS = 12
_LAST_DAY = datetime(9999, 12, 31, tzinfo=UTC).timestamp()
"""A damaged log can hold any time, and the bars after it must still have a date."""


def span_name(minutes: int) -> str:
    size, unit = next(u for u in ((1440, "day"), (60, "hour"), (1, "minute")) if minutes >= u[0])
    return unit if minutes == size else f"{minutes // size} {unit}s"


def chart(summary: Summary) -> Element:
    span, first = summary.span_minutes, min(summary.by_span)
    bars = max(_LEAST_BARS, (max(summary.by_span) - first) // span + 1)
    width = _WIDTH / bars
    step = _round_step(max(each.total() for each in summary.by_span.values()) / 4)
    parts = []
    for line in range(5):
        y = _TOP + _HEIGHT * (1 - line / 4)
        parts.append(tag("line", x1=_LEFT, x2=_LEFT + _WIDTH, y1=y, y2=y))
        parts.append(tag("text", f"{line * step:,}", x=_LEFT - 8, y=y + 4, text_anchor="end"))
    for index in range(bars):
        start, x, y = first + index * span, _LEFT + index * width, _TOP + _HEIGHT
        moment = datetime.fromtimestamp(min(start * 60, _LAST_DAY), UTC)
        label = f"{moment:%d %b %Y}" if span >= 1440 else f"{moment:%d %b %H:%M}"
        if index % ceil(bars / 6) == 0:
            at = {"x": f"{x + width / 2:.1f}", "y": y + 20}
            parts.append(tag("text", label, text_anchor="middle", **at))
        counts = summary.by_span.get(start, Counter[str]())
        for outcome in filter(counts.get, OUTCOMES):
            # The minimum keeps a rare outcome visible.
            height = max(1.5, _HEIGHT * counts[outcome] / (4 * step))
            y -= height
            box = {"x": x + width * 0.12, "y": y, "width": width * 0.76, "height": height}
            title = tag("title", f"{label}: {counts[outcome]:,} {outcome}")
            parts.append(tag(f"rect.{outcome}", title, **{k: f"{v:.1f}" for k, v in box.items()}))
    view = f"0 0 {_LEFT + _WIDTH + 8} {_TOP + _HEIGHT + 28}"
    return tag("svg", parts, viewBox=view, role="img", aria_label="Outcomes over time")


def _round_step(least: float) -> int:
    power: int = 10 ** (len(str(int(least))) - 1)
    return ceil(least / power) * power
