"""Where the marks of the page's small charts go. The template draws them as SVG.

A page has a chart for every statistic of every column, which matplotlib would take longer to
draw than the replay takes to run. Places are in percent, from the left and from the top.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from advval_dagster.engine.columns.kinds import DATE, NUMBER
from advval_dagster.result import Histogram, History, Unit
from advval_dagster.result.wording import percent

LOG_FROM = 50  # times the lowest value: beyond it, the other periods would be a flat line
LARGEST = 1e300  # so that a range's width stays finite


class Dot(NamedTuple):
    x: float
    y: float
    tone: str
    title: str


class LinePlot(NamedTuple):
    """`line` and `band` are SVG paths. `ends` label the first and last period."""

    title: str
    line: str
    band: str
    dots: list[Dot]
    top: str
    bottom: str
    ends: tuple[str, str]


class Bar(NamedTuple):
    """The heights are in percent of the tallest bar."""

    label: str
    train: float
    test: float
    shares: tuple[str, str]


def line_plot(
    title: str,
    unit: Unit,
    periods: Sequence[str],
    values: Sequence[float | None],
    tones: Sequence[str | None],
    band: Sequence[Sequence[float | None]] = (),
) -> LinePlot | None:
    """A period with a tone gets a dot. None if no period has a value."""
    figures = np.clip(np.array([values, *band], float), -LARGEST, LARGEST)
    if np.isnan(figures[0]).all():
        return None
    low, high = np.nanmin(figures), np.nanmax(figures)
    is_log = unit == "number" and low > 0 and high > LOG_FROM * low
    scaled = np.log(figures) if is_log else figures
    width = np.nanmax(scaled) - np.nanmin(scaled)
    ys = (100 * (np.nanmax(scaled) - scaled) / width if width else scaled - scaled + 50).round(1)
    xs = (100 * (np.arange(len(periods)) + 0.5) / len(periods)).round(2)

    def shown(value: float) -> str:
        if unit == "share":
            return percent(value)
        step = 0 if is_log else (high - low) / 10
        return DATE.format(value, step) if unit == "date" else NUMBER.format(value, step)

    def points(places: Sequence[int], heights: np.ndarray) -> str:
        return " ".join(f"{xs[at]:g},{heights[at]:g}" for at in places)

    return LinePlot(
        title=title + " (log scale)" * bool(is_log),
        # A line of no length is drawn as a point.
        line="".join(f"M{points([run[0], *run], ys[0])}" for run in _runs(ys[0])),
        band="".join(
            f"M{points(run, ys[1])} {points(run[::-1], ys[2])}Z"
            for run in (_runs(ys[1] + ys[2]) if band else ())
        ),
        dots=[
            Dot(xs[at], ys[0, at], tone, f"{periods[at]}: {shown(figures[0, at])}")
            for at, tone in enumerate(tones)
            if tone and not np.isnan(ys[0, at])
        ],
        top=shown(high),
        bottom=shown(low) if width else "",
        ends=(periods[0], periods[-1]),
    )


def history_plot(history: History, tone: str) -> LinePlot | None:
    """What the gate saw: the periods that it looked back at, their usual band, and the new one."""
    tones = [None] * (len(history.periods) - history.test_periods) + [tone] * history.test_periods
    band = history.low, history.high
    return line_plot(history.statistic, history.unit, history.periods, history.values, tones, band)


def bars(histogram: Histogram) -> tuple[list[Bar], list[Bar]]:
    """Those between its edges, and those that have a label of their own."""
    edges, tallest = histogram.edges, max(*histogram.train, *histogram.test, 1e-9)
    ranges = [f"{low} to {high}" for low, high in pairwise(edges)]
    found = [
        Bar(
            label,
            round(100 * train / tallest, 1),
            round(100 * test / tallest, 1),
            (percent(train), percent(test)),
        )
        for label, train, test in zip(
            [*ranges, *histogram.labels], histogram.train, histogram.test, strict=True
        )
    ]
    return found[: len(ranges)], found[len(ranges) :]


def _runs(heights: np.ndarray) -> list[list[int]]:
    """The stretches of places that have a value."""
    is_known = (~np.isnan(heights)).tolist()
    return [list(run) for known, run in groupby(range(len(heights)), is_known.__getitem__) if known]
