"""Eyeball against its peers: the table and the chart in docs/performance.md.

Each round measures every system once, on an empty database. A row's ratio is the median of the
rounds' ratios.
"""

import argparse
from functools import cache
from pathlib import Path
from statistics import median

from harness import empty, script

# What is measured, on which store, by how many callers, and against which peer.
ROWS = [
    ("asyncio, 64 callers, SQLite", "eyeball-async", "sqlite", 64, "eventsourcing"),
    ("asyncio, 64 callers, Postgres", "eyeball-async", "postgres", 64, "dbos"),
    ("blocking, 64 threads, SQLite", "eyeball", "sqlite", 64, "eventsourcing"),
    ("blocking, 64 threads, Postgres", "eyeball", "postgres", 64, "dbos"),
    ("blocking, 1 caller, SQLite", "eyeball", "sqlite", 1, "eventsourcing"),
    ("blocking, 1 caller, Postgres", "eyeball", "postgres", 1, "dbos"),
    ("HTTP Gmail send, 64 connections, Postgres", "http", "postgres", 64, "dbos"),
]


@cache
def measure(system, store, callers, round):
    with empty(store) as url:
        if system == "http":
            return script("http_execute.py", url, "--connections", callers)["calls_per_s"]
        return script("durable_call.py", system, url, "--callers", callers)["calls_per_s"]


def chart(results):
    scale, left, parts = 400 / max(ours for _, ours, *_ in results), 290, []
    for row, (work, ours, peer, theirs, ratio) in enumerate(results):
        top = 14 + row * 46
        parts.append(f'<text x="{left - 10}" y="{top + 21}" text-anchor="end">{work}</text>')
        bars = [("#1f6feb", ours, f"Eyeball {ours:,} ({ratio:.1f}x)"), ("#afb8c1", theirs, peer)]
        for y, (colour, value, label) in zip((top, top + 17), bars, strict=True):
            width = round(value * scale)
            label = f"{label} {value:,}" if label == peer else label
            parts.append(f'<rect x="{left}" y="{y}" width="{width}" height="15" fill="{colour}"/>')
            parts.append(f'<text x="{left + width + 6}" y="{y + 12}">{label}</text>')
    height = 46 * len(results) + 36
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{height}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n'
        + "\n".join(parts)
        + f'\n<text x="{left}" y="{height - 12}">durable calls a second</text>\n</svg>\n'
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="where to write an SVG")
    options = parser.parse_args()
    rounds = [
        [(measure(system, *where, n), measure(peer, *where, n)) for _, system, *where, peer in ROWS]
        for n in range(options.rounds)
    ]
    results = []
    print("| Work | Eyeball | Peer | Ratio |\n|---|---|---|---|")
    for (work, *_, peer), pairs in zip(ROWS, zip(*rounds, strict=True), strict=True):
        ours, theirs = (round(median(side)) for side in zip(*pairs, strict=True))
        ratio = median(a / b for a, b in pairs)
        results.append((work, ours, peer, theirs, ratio))
        print(f"| {work} | {ours:,} | {peer} {theirs:,} | {ratio:.2f}x |")
    if options.chart:
        options.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
