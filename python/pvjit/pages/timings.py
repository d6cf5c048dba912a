"""A chart of timed runs: a dot for each, over a bar for their range and a tick at their median."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from xml.etree.ElementTree import Element

from pvjit.pages.markup import tag

STYLE = """
.pvjit svg { width: 100%; max-width: 800px; font-size: 13px; }
.pvjit th, .pvjit td { text-align: left; padding: 0.1em 1.5em 0.1em 0; overflow-wrap: anywhere; }
.pvjit th { white-space: nowrap; }
"""
WIDTH, LEFT, RIGHT, ROW = 800, 80, 40, 70
COLOURS = ("#8250df", "#1a7f37")


def ticks(times: Sequence[float]) -> list[float]:
    """Round times on a logarithmic axis, since the two sides may be a thousand times apart."""
    low, high = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times)))
    steps = (1, 2, 5) if high - low < 4 else (1,)
    values = [step * 10.0**power for power in range(low - 1, high + 2) for step in steps]
    first = max(value for value in values if value < min(times))
    last = min(value for value in values if value > max(times))
    return [value for value in values if first <= value <= last]


def rounded(time: float) -> str:
    return f"{time:.3g}" if time < 100 else f"{time:.0f}"


def row(name: str, times: Sequence[float], place: Callable[[float], float], index: int) -> Element:
    middle, median = ROW * index + 45, statistics.median(times)
    left, right = place(min(times)), place(max(times))
    caption = f"{rounded(median)} ms ({rounded(min(times))} to {rounded(max(times))})"
    anchor = "start" if left < WIDTH / 2 else "end"
    dots = (
        tag(
            "circle",
            tag("title", f"{rounded(time)} ms"),
            cx=place(time),
            cy=middle,
            r=4,
            opacity=0.55,
        )
        for time in times
    )
    return tag(
        "g",
        tag("text", name, x=0, y=middle + 4),
        tag("rect", x=left, y=middle - 9, width=right - left, height=18, opacity=0.2),
        tag("rect", x=place(median) - 1, y=middle - 14, width=2, height=28),
        *dots,
        tag(
            "text",
            caption,
            x=left if anchor == "start" else right,
            y=middle - 21,
            text_anchor=anchor,
        ),
        fill=COLOURS[index % len(COLOURS)],
    )


def chart(sides: Mapping[str, Sequence[float]]) -> Element:
    marks = ticks([time for times in sides.values() for time in times])
    bottom = ROW * len(sides) + 5

    def place(time: float) -> float:
        share = math.log(time / marks[0]) / math.log(marks[-1] / marks[0])
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    svg = tag(
        "svg", viewBox=f"0 0 {WIDTH} {bottom + 45}", role="img", aria_label="Time of each run"
    )
    for mark in marks:
        svg.append(tag("rect", x=place(mark), y=5, width=1, height=bottom - 5, fill="#d8dee4"))
        svg.append(tag("text", f"{mark:g}", x=place(mark), y=bottom + 16, text_anchor="middle"))
    svg.append(
        tag(
            "text",
            "milliseconds, on a logarithmic scale",
            x=(WIDTH + LEFT - RIGHT) / 2,
            y=bottom + 38,
            text_anchor="middle",
        )
    )
    svg.extend(row(name, times, place, index) for index, (name, times) in enumerate(sides.items()))
    return svg


def facts(rows: Sequence[tuple[str, str]]) -> Element:
    return tag("table", *(tag("tr", tag("th", name), tag("td", value)) for name, value in rows))
