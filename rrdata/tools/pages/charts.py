"""Charts as SVG pictures, drawn by matplotlib with no display and none of its global state."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from rrdata.tools.pages.page import Picture

_WIDTH, _HEIGHT, _ROW = 5.0, 3.4, 0.24  # inches; a row is a line of a legend, or a bar
_MOST_POINTS, _LONGEST_NAME, _FEW_POINTS = 400, 24, 30
# The browser sets the text, so any script works, and a name such as "$x$" is no formula.
_STYLE = {"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "fixed", "axes.axisbelow": True}


def line_chart(
    caption: str,
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    across: str,
    up: str,
    percent: bool = False,
) -> Picture:
    """Lines with a legend below them.

    Args:
        caption: what the chart shows.
        lines: by name, the x and y of its points. Long lines are thinned.
        across: the title of the x axis.
        up: the title of the y axis.
        percent: whether the y axis runs from 0 to 100.
    """
    with _axes(_HEIGHT + _ROW * len(lines) / 2) as axes:
        handles = []
        for x, y in lines.values():
            points = np.column_stack([x, y])
            kept = np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).round().astype(int)
            handles += axes.plot(*points[kept].T, marker="." if len(kept) < _FEW_POINTS else "")
        axes.set(xlabel=across, ylabel=up, **({"ylim": (0, 102)} if percent else {}))
        axes.grid(alpha=0.3)
        legend = axes.figure.legend(
            handles, ["name"] * len(lines), loc="outside lower center", ncols=2, frameon=False
        )
        for text, name in zip(legend.get_texts(), lines, strict=True):
            text.set_text(_label(name))  # given above, a name that starts with "_" would be left out
        return _picture(axes, caption)


def bar_chart(
    caption: str, bars: Sequence[tuple[str, float]], across: str, ends: Sequence[tuple[float, float]] = ()
) -> Picture:
    """Level bars, the first at the top.

    Args:
        caption: what the chart shows.
        bars: each one's name and value.
        across: the title of the values' axis.
        ends: for each bar, the ends of an interval to draw on it. They are cut where they dwarf the bars.
    """
    with _axes(max(_HEIGHT, 1 + _ROW * len(bars))) as axes:
        rows, values = range(len(bars)), [value for _, value in bars]
        axes.barh(rows, values, color="#7fb0dd")
        if ends:
            axes.hlines(rows, *np.transpose(ends), color="black")
            reach = 1.1 * max(np.abs(values).max(), 3 * np.median(np.abs(ends)), 0.01)
            axes.set_xlim(np.clip(axes.get_xlim(), -reach, reach).tolist())
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(rows, [_label(name) for name, _ in bars])
        axes.set(xlabel=across, ylim=(len(bars) - 0.4, -0.6))
        axes.grid(axis="x", alpha=0.3)
        return _picture(axes, caption)


@contextmanager
def _axes(height: float) -> Iterator[Axes]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|.* does not support .* natively")
        yield Figure((_WIDTH, height), layout="constrained").add_subplot()


def _label(name: str) -> str:
    shown = "".join(filter(str.isprintable, name))  # XML cannot hold control characters
    return shown if len(shown) <= _LONGEST_NAME else shown[: _LONGEST_NAME - 1] + "…"


def _picture(axes: Axes, caption: str) -> Picture:
    file, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(file, format="svg", metadata={"Date": None})
    width, height = (figure.get_size_inches() * 96).round().astype(int).tolist()
    return Picture(
        f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}", (width, height), caption
    )
