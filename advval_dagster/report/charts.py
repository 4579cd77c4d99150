"""A result's pictures, as small PNGs."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from advval_dagster.result import Culprit, Histogram, Result

TRAIN, TEST, NEUTRAL = "#1f6fb4", "#e3700b", "#8792a2"
WIDTH, HEIGHT = 4.6, 2.7  # inches: still legible when scaled to a phone
DPI = 130
MAX_PIXELS = 900  # Dagster's dialog cuts off a wider picture
TOP_COLUMNS = 10
TOP_CULPRITS = 4


def probability_chart(result: Result) -> str:
    figure = _figure(WIDTH, HEIGHT)
    _overlay(figure.subplots(), result.probabilities, "Can held-out rows be told apart?")
    return _data_uri(figure)


def importance_chart(result: Result) -> str:
    uncovered = {culprit.column: culprit.importance for culprit in result.culprits}
    ranked = sorted(result.importances, key=lambda entry: entry.column not in uncovered)
    shown = ranked[:TOP_COLUMNS]
    figure = _figure(WIDTH, HEIGHT)
    axes = figure.subplots()
    places, falls = np.arange(len(shown)), np.array([entry.importance for entry in shown])
    later = np.array([uncovered.get(entry.column, 0) for entry in shown])
    if (later > falls + 0.01).any():
        axes.barh(places, later, color=(TEST, 0.3), label="after earlier culprits are removed")
        figure.legend(loc="outside lower right", frameon=False, fontsize=9, borderpad=0)
    axes.barh(
        places,
        falls,
        xerr=[1.96 * entry.error for entry in shown],
        color=[TEST if entry.column in uncovered else NEUTRAL for entry in shown],
        error_kw={"linewidth": 0.8},
    )
    axes.set_yticks(places, [_short(entry.column, 24) for entry in shown], parse_math=False)
    axes.set_ylim(max(len(shown), 4) - 0.5, -0.5)
    # A fixed least scale keeps the noise of a clean split looking like noise.
    axes.set_xlim(0, max(0.1, 1.15 * max(*falls, *later)))
    _style(axes, "Which columns give it away?", "fall in held-out AUC when shuffled")
    return _data_uri(figure)


def culprit_chart(culprits: Sequence[Culprit]) -> str:
    across = min(len(culprits), 2)
    down = -(-len(culprits) // across)
    figure = _figure(WIDTH * across, HEIGHT * down)
    figure.set_dpi(min(DPI, MAX_PIXELS / (WIDTH * across)))
    for place, culprit in enumerate(culprits, 1):
        _overlay(
            figure.add_subplot(down, across, place), culprit.histogram, _short(culprit.column, 40)
        )
    return _data_uri(figure)


def _overlay(axes: Axes, histogram: Histogram, title: str) -> None:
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
    steps = 5 if ranged % 5 == 0 and longest < 6 else 4 if longest < 8 else 2
    marked = np.unique(np.linspace(0, ranged, steps + 1).round().astype(int))[
        : None if ranged else 0
    ]
    if len(named):
        marked = marked[:-1]  # its label would touch the next bar's
    names = [histogram.edges[at] for at in marked] + [_short(name, 16) for name in histogram.labels]
    crowded = sum(map(len, names)) + 2 * len(names) > 56
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    axes.set_xticks([*marked, *named], names, parse_math=False, **slant)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylim(0, 1.22 * max(*histogram.train, *histogram.test))
    axes.set_ylabel("share of rows", fontsize=9)
    axes.legend(frameon=False, fontsize=9, ncols=2, loc="upper right", borderaxespad=0)
    _style(axes, title, histogram.axis)


def _figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=DPI, layout="constrained", facecolor="white")


def _style(axes: Axes, title: str, axis: str) -> None:
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold", parse_math=False)
    axes.set_xlabel(axis, fontsize=9)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)


def _short(text: str, length: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _data_uri(figure: Figure) -> str:
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        canvas.draw()
    # A palette makes the file a third of the size, and every run stores its pictures.
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    file = io.BytesIO()
    picture.quantize(16, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
