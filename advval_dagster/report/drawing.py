"""What all charts share: their colours, their size, and the way to a small PNG."""

import base64
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from advval_dagster.report.labels import BUNDLED_FONT, Labeller

TRAIN, TEST, NEUTRAL = "#1f6fb4", "#e3700b", "#8792a2"
BAND = "#cfd4dc"
WIDTH, HEIGHT = 4.6, 2.7  # inches: still legible when scaled to a phone
DPI = 130
MAX_PIXELS = 900  # Dagster's dialog cuts off a wider picture
PALETTE_COLOURS = 16  # a third of the file's size, and every run stores its pictures
# Letters that fit a title, the margin beside a bar, the space under one, and a whole axis.
TITLE_WIDTH, NAME_WIDTH, VALUE_WIDTH, AXIS_WIDTH = 40, 24, 18, 56
SEGMENT_WIDTH = 38  # the rest of an axis, after its own name


class Chart(NamedTuple):
    uri: str
    key: tuple[str, ...]  # what its numbered labels stand for; show it beside the picture


def new_figure(width: float, height: float) -> Figure:
    dpi = min(DPI, MAX_PIXELS / width)
    return Figure((width, height), dpi=dpi, layout="constrained", facecolor="white")


def style(axes: Axes, title: str, axis: str, label: Labeller) -> None:
    # Another font may have no bold face.
    fonts = [BUNDLED_FONT] if title.isascii() else label.fonts
    weight = "bold" if fonts == [BUNDLED_FONT] else "normal"
    axes.set_title(title, loc="left", size=10, weight=weight, family=fonts, parse_math=False)
    axes.set_xlabel(axis, fontsize=9)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)


def drawn(figure: Any, label: Labeller) -> Chart:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    file = io.BytesIO()
    small = picture.quantize(PALETTE_COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(file, "PNG", optimize=True)
    return Chart(f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}", label.key)


def new_panels(count: int) -> list[Axes]:
    across = min(count, 2)
    down = -(-count // across)
    figure = new_figure(WIDTH * across, HEIGHT * down)
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]


def legend_below(figure: Any, handles: Sequence[Artist], across: int) -> None:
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


def name_axis(axis: Axis, text: str, label: Labeller) -> None:
    axis.set_label_text(text, fontsize=9, parse_math=False, family=label.fonts)
