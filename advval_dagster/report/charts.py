"""A result's pictures, as small PNGs."""

import base64
import io
import math
import textwrap
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image
from rich.cells import cell_len

from advval_dagster.report import scores
from advval_dagster.report.grid import LOAD, Grid
from advval_dagster.report.labels import BUNDLED_FONT, Labeller
from advval_dagster.report.ranking import RankedColumn, ranking
from advval_dagster.report.words import BEYOND_CHANCE, auc_objects, in_words
from advval_dagster.result import Culprit, Histogram, History, LoadFault, Mark, Result
from advval_dagster.result.assessment import Assessment

TRAIN, TEST, NEUTRAL = "#1f6fb4", "#e3700b", "#8792a2"
BAND = "#cfd4dc"
WIDTH, HEIGHT = 4.6, 2.7  # inches: still legible when scaled to a phone
DPI = 130
MAX_PIXELS = 900  # Dagster's dialog cuts off a wider picture
PALETTE_COLOURS = 16  # a third of the file's size, and every run stores its pictures
TOP_COLUMNS = 10  # as many bars as HEIGHT has room for
TOP_CULPRITS = 4  # two by two, in Dagster's dialog
# Letters that fit a title, the margin beside a bar, the space under one, and a whole axis.
TITLE_WIDTH, NAME_WIDTH, VALUE_WIDTH, AXIS_WIDTH = 40, 24, 18, 56
SEGMENT_WIDTH = 38  # the rest of an axis, after its own name
DATE_WIDTH = 13  # a time of day goes on a line of its own
HEIGHT_LETTERS = 26  # that fit beside the upright axis
GRID_WIDTH, GRID_ROW, GRID_MARGINS = 6.9, 0.2, 1.25  # inches
GRID_ROWS, GRID_TICKS = 20, 4
GRID_DPI = 105  # it is mostly names, which make a large file
THE_LOAD = "the load as a whole"
# A cell's colour, its sign and its meaning. What the gate judged has the colours of a verdict.
CELLS: dict[str, tuple[str, str, str]] = {
    "pass": ("#7cc595", "", "passed"),
    "warn": ("#d98a00", "!", "warned"),
    "fail": ("#c62f26", "\N{MULTIPLICATION SIGN}", "failed"),
    Mark.UNKNOWN: ("#ffffff", "", "not judged"),
    Mark.USUAL: (BAND, "", "history: usual"),
    Mark.OUTSIDE: ("#7fb0dc", "", "history: unusual"),
    Mark.FAR_OUTSIDE: (TRAIN, "", "history: very unusual"),
    Mark.DEFECT: ("#1c2430", "\N{MULTIPLICATION SIGN}", "history: a defect"),
}
LOG_FROM = 20  # times the lowest value: beyond it, the past would be a flat line
LEAST_SCALE = 0.1  # of importance, so that noise looks like noise
LEAST_BAR = 0.01  # a shorter one is a sliver on that scale
Z_95 = 1.96  # standard errors in a 95% interval


class Chart(NamedTuple):
    uri: str
    key: tuple[str, ...]  # what its numbered labels stand for; show it beside the picture


def classifier_saw_something(result: Result) -> bool:
    """Otherwise its two charts would show only noise."""
    stands_out = result.p_value < BEYOND_CHANCE and any(map(_stands_out, ranking(result)))
    return result.has_auc and (auc_objects(result) or stands_out)


def probability_chart(result: Result) -> Chart:
    figure, label = _figure(WIDTH, HEIGHT), Labeller()
    _overlay(figure.subplots(), result.probabilities, "Can held-out rows be told apart?", label)
    return _drawn(figure, label)


def importance_chart(result: Result) -> Chart:
    figure, label = _figure(WIDTH, HEIGHT), Labeller()
    axes = figure.subplots()
    seen = {one.column for one in result.importances}
    _importance_bars(axes, [c for c in ranking(result) if c.column in seen][:TOP_COLUMNS], label)
    _style(axes, "Which columns give it away?", "fall in held-out AUC when shuffled", label)
    return _drawn(figure, label)


def score_chart(found: Assessment) -> Chart:
    """From the score in validation, to the one expected on test, to the one seen there."""
    figure, label = _figure(WIDTH, HEIGHT), Labeller()
    axes = figure.subplots()
    steps = (
        ("in validation", found.validation_score, TRAIN, ""),
        ("expected on test", found.expected_score, "black", "cannot\nbe known"),
        ("on test", found.test_score, TEST, "not scored"),
    )
    axes.plot(np.array([step[1] for step in steps], float), ":", color=NEUTRAL, linewidth=1)
    if found.expected_interval:
        axes.bar(1, np.ptp(found.expected_interval), 0.14, found.expected_interval[0], color=BAND)
    for place, (_, score, colour, instead) in enumerate(steps):
        if score is None:
            middle = axes.get_xaxis_transform()
            axes.text(place, 0.5, instead, transform=middle, ha="center", va="center", fontsize=9)
            continue
        axes.plot(place, score, "o", color=colour, markersize=7)
        axes.annotate(
            scores.figure(score),
            (place, score),
            (-8 if place == 0 else 9, 0),
            textcoords="offset points",
            ha="right" if place == 0 else "left",
            va="center",
            fontsize=9,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
        )
    names = [step[0] for step in steps]
    names[1] += "\n(95% interval)" if found.expected_interval else ""
    axes.set_xticks(range(len(steps)), names)
    axes.use_sticky_edges = False
    axes.margins(y=0.15)
    axes.set_xlim(-0.7, len(steps) - 0.3)  # with room for the figures
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.ticklabel_format(axis="y", useOffset=False)
    _style(axes, "What will the model score?", "", label)
    (scoring,) = label([found.scoring], SEGMENT_WIDTH)
    _axis_label(axes.xaxis, f"{scoring}: higher is better", label)
    return _drawn(figure, label)


def culprit_chart(culprits: Sequence[Culprit]) -> Chart:
    """Each one's two distributions, in its segment if it has one."""
    panels, label = _panels(len(culprits)), Labeller()
    titles = label([culprit.column for culprit in culprits], TITLE_WIDTH)
    for axes, culprit, title in zip(panels, culprits, titles, strict=True):
        _overlay(axes, culprit.histogram, title, label)
        if culprit.where:
            (segment,) = label([in_words(culprit.where)], SEGMENT_WIDTH)
            _axis_label(axes.xaxis, f"{culprit.histogram.axis}, where {segment}", label)
    return _drawn(panels[0].figure, label)


def history_chart(faults: Sequence[Culprit | LoadFault]) -> Chart:
    """For those that have a history: a statistic in each period, its usual range, and test."""
    panels, label = _panels(len(faults)), Labeller()
    names = [one.column if isinstance(one, Culprit) else THE_LOAD for one in faults]
    for axes, fault, title in zip(panels, faults, label(names, TITLE_WIDTH), strict=True):
        assert fault.history is not None
        _history(axes, fault.history, title, label)
    _legend(panels[0].figure, panels[0].get_legend_handles_labels()[0], 3)
    return _drawn(panels[0].figure, label)


def grid_chart(grid: Grid) -> Chart:
    """A cell for each column in each recent period."""
    rows, periods = grid.rows[:GRID_ROWS], grid.periods
    figure, label = _figure(GRID_WIDTH, GRID_MARGINS + GRID_ROW * len(rows)), Labeller()
    figure.set_dpi(GRID_DPI)
    axes, shown = figure.subplots(), set()
    colours = np.ones((len(rows), len(periods), 3))
    for (down, row), (across, (_, cells)) in product(enumerate(rows), enumerate(periods)):
        shown.add(cell := cells.get(row) or Mark.UNKNOWN)
        colour, sign, _ = CELLS[cell]
        colours[down, across] = to_rgb(colour)
        if sign:  # for those who cannot tell the colours apart
            axes.text(across + 0.5, down + 0.55, sign, ha="center", va="center", size=8, c="white")
    axes.pcolormesh(colours, edgecolors="white", linewidth=1)
    axes.set(xlim=(0, max(len(periods), GRID_TICKS)), ylim=(len(rows), 0))
    names = label([THE_LOAD if row is LOAD else row for row in rows], NAME_WIDTH)
    axes.set_yticks(np.arange(len(rows)) + 0.5, names, parse_math=False, family=label.fonts)
    marked = np.arange(len(periods))[:: -math.ceil(len(periods) / GRID_TICKS)]
    names = [label([periods[at][0]], NAME_WIDTH)[0] for at in marked]
    names = [textwrap.fill(name, DATE_WIDTH) for name in names]
    axes.set_xticks(marked + 0.5, names, parse_math=False, family=label.fonts)
    part = f" (the first {len(rows)} of {len(grid.rows):,})" if len(rows) < len(grid.rows) else ""
    _style(axes, f"How has each column fared?{part}", "", label)
    axes.spines[:].set_visible(False)
    axes.tick_params(axis="y", length=0)
    swatches = [
        Patch(facecolor=colour, edgecolor=BAND, label=meaning)
        for cell, (colour, _, meaning) in CELLS.items()
        if cell in shown
    ]
    _legend(figure, swatches, 4)
    return _drawn(figure, label)


def _panels(count: int) -> list[Axes]:
    across = min(count, 2)
    down = -(-count // across)
    figure = _figure(WIDTH * across, HEIGHT * down)
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]


def _legend(figure: Any, handles: Sequence[Artist], across: int) -> None:
    """Below everything, where it can cover no data."""
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=across,
        frameon=False,
        fontsize=9,
        borderpad=0,
        columnspacing=1.2,
        handlelength=1.2,
    )


def _history(axes: Axes, history: History, title: str, label: Labeller) -> None:
    values, low, high = (
        np.array(own, float) for own in (history.values, history.low, history.high)
    )
    places, past = np.arange(len(values)), len(values) - history.test_periods
    edges = np.arange(len(values) + 1) - 0.5
    axes.stairs(high, edges, baseline=low, fill=True, color=BAND, label="usual range")
    axes.plot(
        places[:past], values[:past], ".-", color=TRAIN, linewidth=1, markersize=4, label="train"
    )
    axes.plot(places[past:], values[past:], "o", color=TEST, markersize=5, label="test")
    marked = np.unique(np.linspace(0, len(values) - 1, 3).round().astype(int))
    axes.set_xticks(marked, [textwrap.fill(history.periods[at], DATE_WIDTH) for at in marked])
    axes.use_sticky_edges = False
    axes.margins(x=0.03, y=0.08)
    is_log = history.unit == "number" and 0 < LOG_FROM * np.nanmin(values) < np.nanmax(values)
    if history.unit == "share":
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        bottom, top = axes.get_ylim()
        axes.set_yticks([at for at in axes.get_yticks() if max(bottom, 0) <= at <= min(top, 1)])
    elif history.unit == "date":
        axes.yaxis.set_major_formatter(
            lambda seconds, _: str(np.datetime64(int(seconds), "s"))[:10]
        )
    elif is_log:
        axes.set_yscale("log")
        axes.set_ylim(np.nanmin(values) / 2, np.nanmax(values) * 2)  # the range may reach 0
        axes.yaxis.set_major_formatter("{x:,.12g}")
        axes.yaxis.set_minor_formatter("")
    else:
        axes.ticklabel_format(axis="y", useOffset=False)
    _style(axes, title, history.period + ", from a sample of each" * history.is_sampled, label)
    if history.where:
        (segment,) = label([in_words(history.where)], SEGMENT_WIDTH)
        _axis_label(axes.xaxis, f"{axes.get_xlabel()}\nonly rows where {segment}", label)
    (statistic,) = label([history.statistic], 3 * HEIGHT_LETTERS)
    lines = [*textwrap.wrap(statistic, HEIGHT_LETTERS), *["(log scale)"] * bool(is_log)]
    _axis_label(axes.yaxis, "\n".join(lines), label)


def _axis_label(axis: Axis, text: str, label: Labeller) -> None:
    axis.set_label_text(text, fontsize=9, parse_math=False, family=label.fonts)


def _stands_out(column: RankedColumn) -> bool:
    return column.importance > max(LEAST_BAR, Z_95 * (column.error or 0))


def _importance_bars(axes: Axes, columns: Sequence[RankedColumn], label: Labeller) -> None:
    places = np.arange(len(columns))
    falls = np.array([column.importance for column in columns])
    margins = np.array([Z_95 * (column.error or np.nan) for column in columns])
    colours = [
        (TEST, 0.45 if column.removed_first else 1.0) if column.is_culprit else NEUTRAL
        for column in columns
    ]
    bars = axes.barh(places, falls, color=colours)
    axes.errorbar(falls, places, xerr=margins, fmt="none", color="black", linewidth=0.8)
    ends = np.maximum(falls + np.nan_to_num(margins), 0)
    for place, fall, end in zip(places, falls, ends, strict=True):
        beside: dict[str, Any] = {"xytext": (3, 0), "textcoords": "offset points", "va": "center"}
        axes.annotate(f"{fall:z.3f}", (end, place), fontsize=8, **beside)
    if later := [bar for bar, column in zip(bars, columns, strict=True) if column.removed_first]:
        note = ["once the culprits above it are removed"]
        axes.figure.legend(
            later[:1], note, loc="outside lower right", frameon=False, fontsize=9, borderpad=0
        )
    names = label([column.column for column in columns], NAME_WIDTH)
    axes.set_yticks(places, names, parse_math=False, family=label.fonts)
    axes.set_ylim(max(len(columns), 4) - 0.5, -0.5)
    axes.set_xlim(0, max(LEAST_SCALE, 1.25 * ends.max()))  # with room for the figures


def _overlay(axes: Axes, histogram: Histogram, title: str, label: Labeller) -> None:
    ranged = max(len(histogram.edges) - 1, 0)
    spacing = max(1, ranged / 7)
    named = ranged + spacing * (np.arange(len(histogram.labels)) + 1)
    for side, shares, colour in (("train", histogram.train, TRAIN), ("test", histogram.test, TEST)):
        fill: dict[str, Any] = {"facecolor": (colour, 0.45), "edgecolor": colour, "linewidth": 1}
        if ranged:
            axes.stairs(shares[:ranged], fill=True, label=side, **fill)
        if len(named):
            axes.bar(named, shares[ranged:], 0.7 * spacing, label=None if ranged else side, **fill)
    longest = max(map(len, histogram.edges), default=1)
    steps = 4 if longest < 8 else 2
    if ranged % 5 == 0 and longest < 6:
        steps = 5
    marked = np.unique(np.linspace(0, ranged, steps + 1).round().astype(int))[
        : None if ranged else 0
    ]
    if len(named):
        marked = marked[:-1]  # its label would touch the next bar's
    names = [histogram.edges[at] for at in marked] + label(histogram.labels, VALUE_WIDTH)
    crowded = (max(map(cell_len, names)) + 2) * len(names) > AXIS_WIDTH
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    axes.set_xticks([*marked, *named], names, parse_math=False, family=label.fonts, **slant)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylim(0, 1.22 * max(*histogram.train, *histogram.test))  # with room for the legend
    axes.set_ylabel("share of rows", fontsize=9)
    axes.legend(frameon=False, fontsize=9, ncols=2, loc="upper right", borderaxespad=0)
    _style(axes, title, histogram.axis, label)


def _figure(width: float, height: float) -> Figure:
    dpi = min(DPI, MAX_PIXELS / width)
    return Figure((width, height), dpi=dpi, layout="constrained", facecolor="white")


def _style(axes: Axes, title: str, axis: str, label: Labeller) -> None:
    # Another font may have no bold face.
    fonts = [BUNDLED_FONT] if title.isascii() else label.fonts
    weight = "bold" if fonts == [BUNDLED_FONT] else "normal"
    axes.set_title(title, loc="left", size=10, weight=weight, family=fonts, parse_math=False)
    axes.set_xlabel(axis, fontsize=9)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)


def _drawn(figure: Any, label: Labeller) -> Chart:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    file = io.BytesIO()
    small = picture.quantize(PALETTE_COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(file, "PNG", optimize=True)
    return Chart(f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}", label.key)
