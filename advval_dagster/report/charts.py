"""A result's pictures, as small PNGs."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image
from rich.cells import cell_len

from advval_dagster.report import scores
from advval_dagster.report.labels import BUNDLED_FONT, Labeller
from advval_dagster.report.ranking import RankedColumn, ranking
from advval_dagster.report.words import auc_objects
from advval_dagster.result import Culprit, Histogram, Result, Where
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
LOG_FROM = 20  # times the lowest value: beyond it, the past would be a flat line
LEAST_SCALE = 0.1  # of importance, so that noise looks like noise
LEAST_BAR = 0.01  # a shorter one is a sliver on that scale
Z_95 = 1.96  # standard errors in a 95% interval


class Chart(NamedTuple):
    uri: str
    key: tuple[str, ...]  # what its numbered labels stand for; show it beside the picture


def probability_chart(result: Result) -> Chart:
    figure, label = _figure(WIDTH, HEIGHT), Labeller()
    _overlay(figure.subplots(), result.probabilities, "Can held-out rows be told apart?", label)
    return _drawn(figure, label)


def importance_chart(result: Result) -> Chart:
    columns = ranking(result)
    figure, label = _figure(WIDTH, HEIGHT), Labeller()
    axes = figure.subplots()
    if auc_objects(result) or any(map(_stands_out, columns)):
        _importance_bars(axes, columns[:TOP_COLUMNS], label)
    else:
        largest = max([0, *(column.importance for column in columns)])
        finding = (
            "None stands out. When one column is shuffled,\n"
            f"the largest fall in held-out AUC is {largest:.3f}."
        )
        axes.text(0.5, 0.55, finding, ha="center", va="center", fontsize=11, linespacing=1.6)
        axes.set_axis_off()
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
    axes.set_xlabel(
        f"{scoring}: higher is better", fontsize=9, parse_math=False, family=label.fonts
    )
    return _drawn(figure, label)


def culprit_chart(culprits: Sequence[Culprit]) -> Chart:
    """Each one's two distributions, in its segment if it has one."""

    def draw(axes: Axes, culprit: Culprit, title: str, label: Labeller) -> None:
        _overlay(axes, culprit.histogram, title, label)
        if culprit.where:
            (segment,) = label([_segment(culprit.where)], SEGMENT_WIDTH)
            text = f"{culprit.histogram.axis}, where {segment}"
            axes.set_xlabel(text, fontsize=9, parse_math=False, family=label.fonts)

    return _panels(culprits, draw)


def history_chart(culprits: Sequence[Culprit]) -> Chart:
    """For those that have a history: a statistic in each period, its usual band, and test."""
    return _panels(culprits, _history)


def _panels(
    culprits: Sequence[Culprit], draw: Callable[[Axes, Culprit, str, Labeller], None]
) -> Chart:
    across = min(len(culprits), 2)
    down = -(-len(culprits) // across)
    figure, label = _figure(WIDTH * across, HEIGHT * down), Labeller()
    figure.set_dpi(min(DPI, MAX_PIXELS / (WIDTH * across)))
    titles = label([culprit.column for culprit in culprits], TITLE_WIDTH)
    for place, (culprit, title) in enumerate(zip(culprits, titles, strict=True), 1):
        draw(figure.add_subplot(down, across, place), culprit, title, label)
    return _drawn(figure, label)


def _segment(where: Where) -> str:
    def shown(value: object) -> str:
        if value is None:
            return "missing"
        return f"{value:g}" if isinstance(value, float) else str(value)

    if where.range is None:
        return f"{where.column} is {' or '.join(map(shown, where.values or ()))}"
    low, high = where.range
    ends = (
        f"{word} {shown(end)}" for word, end in (("from", low), ("up to", high)) if end is not None
    )
    return f"{where.column} is {' '.join(ends)}"


def _history(axes: Axes, culprit: Culprit, title: str, label: Labeller) -> None:
    history = culprit.history
    assert history is not None
    values, low, high = (
        np.array(own, float) for own in (history.values, history.low, history.high)
    )
    places, past = np.arange(len(values)), len(values) - history.test_periods
    edges = np.arange(len(values) + 1) - 0.5
    axes.stairs(high, edges, baseline=low, fill=True, color=(NEUTRAL, 0.3), label="usual band")
    axes.plot(
        places[:past], values[:past], ".-", color=TRAIN, linewidth=1, markersize=4, label="train"
    )
    axes.plot(places[past:], values[past:], "o", color=TEST, markersize=5, label="test")
    marked = np.unique(np.linspace(0, len(values) - 1, 3).round().astype(int))
    axes.set_xticks(marked, [history.periods[at] for at in marked])
    if history.unit == "share":
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    elif history.unit == "date":
        axes.yaxis.set_major_formatter(
            lambda seconds, _: str(np.datetime64(int(seconds), "s"))[:10]
        )
    elif np.nanmin(values) > 0 and np.nanmax(values) > LOG_FROM * np.nanmin(values):
        axes.set_yscale("log")
    axes.margins(x=0.03, y=0.25)  # with room for the legend
    if history.unit == "share":
        axes.set_ylim(bottom=max(axes.get_ylim()[0], -0.02 * axes.get_ylim()[1]))
        axes.set_yticks(
            [
                tick
                for tick in axes.get_yticks()
                if max(axes.get_ylim()[0], 0) <= tick <= min(axes.get_ylim()[1], 1)
            ]
        )
    axes.legend(
        frameon=False, fontsize=9, ncols=3, loc="upper left", borderaxespad=0, columnspacing=1
    )
    _style(axes, title, "", label)
    (statistic,) = label([history.statistic], AXIS_WIDTH)
    axes.set_xlabel(statistic, fontsize=9, parse_math=False, family=label.fonts)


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
    return Figure((width, height), dpi=DPI, layout="constrained", facecolor="white")


def _style(axes: Axes, title: str, axis: str, label: Labeller) -> None:
    # Another font may have no bold face.
    fonts = [BUNDLED_FONT] if title.isascii() else label.fonts
    weight = "bold" if fonts == [BUNDLED_FONT] else "normal"
    axes.set_title(title, loc="left", size=10, weight=weight, family=fonts, parse_math=False)
    axes.set_xlabel(axis, fontsize=9)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)


def _drawn(figure: Figure, label: Labeller) -> Chart:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    file = io.BytesIO()
    small = picture.quantize(PALETTE_COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(file, "PNG")
    return Chart(f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}", label.key)
