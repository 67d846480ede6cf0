"""What all figures share: their size, their style and their files."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from papertune.report.figures.scales import usual_range
from papertune.report.wording import caption_of
from papertune.search.configuration import Configuration
from papertune.search.group import Group

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#999999"
MARKERS = "os^Dv"  # five, so that with seven colours no pair repeats before the 36th
SMALL_TYPE = 7
CROSSES_NOTE = "Crosses: the score when it was stopped, after fewer epochs."

# In inches: one and both of ACL's columns, which are the narrowest in common use.
_COLUMN_WIDTH = 3.0
_PAGE_WIDTH = 6.25
_MOST_HEIGHT = 6.6
_MOST_LINES = 400  # more would merge into a solid band
_STYLE: Any = {
    "text.parse_math": False,  # a user's $ is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # like Times, and quick to embed
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # spares the search for a free place
    "axes.titlepad": 3,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "legend.labelspacing": 0.2,
    "pdf.fonttype": 42,  # many venues refuse type 3
}


@dataclass(frozen=True)
class Picture:
    """A finished figure: PNG for the page, PDF for a paper. Neither holds the title or the notes.

    Attributes:
        is_wide: it takes both columns of a paper.
    """

    name: str
    title: str
    notes: Sequence[str]
    is_wide: bool
    png: bytes
    pdf: bytes

    @property
    def caption(self) -> str:
        return caption_of(self.title, self.notes)


@contextmanager
def drawing() -> Iterator[None]:
    """Figures must be both made and finished within this."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def panels(
    rows: int, columns: int, height: float, *, is_wide: bool = False, **share: Any
) -> tuple[Figure, Any]:
    """A figure with a (rows, columns) array of axes, each `height` inches high if a page allows."""
    size = _PAGE_WIDTH if is_wide else _COLUMN_WIDTH, min(height * rows, _MOST_HEIGHT)
    figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(w_pad=0.02, h_pad=0.02))
    return figure, figure.subplots(rows, columns, squeeze=False, **share)


def panel_grid(count: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """A figure with so many panels, in rows of `columns`."""
    figure, axes = panels(-(-count // columns), columns, height, **options)
    for spare in axes.flat[count:]:
        spare.set_axis_off()
    return figure, list(axes.flat[:count])


def legend_above(figure: Figure, handles: dict[str, Any] | None = None) -> None:
    """Of these handles, or else of the first panel's labelled lines, in as many columns as fit."""
    if handles is None:
        artists, labels = figure.axes[0].get_legend_handles_labels()
        handles = dict(zip(labels, artists, strict=True))
    room = int(figure.get_figwidth() * 20)  # in characters
    labels = [textwrap.fill(label, room - 8) for label in handles]
    columns = max(1, room // (max(map(len, labels)) + 6))
    figure.legend(handles.values(), labels, loc="outside upper center", ncols=columns)


def thinned(group: Group, others: Iterable[Configuration]) -> tuple[list[Configuration], str]:
    """Those to draw as lines, the best last, and a note if that is not all of them."""
    configs = [*group.ranking, *others]
    step = math.ceil(len(configs) / _MOST_LINES) or 1
    return configs[::step][::-1], f"One configuration in {step} is drawn." if step > 1 else ""


def leave_out_outliers(panel: Any, lines: Sequence[Sequence[float]], goal: str) -> str:
    """End the axis of scores before those that would flatten the rest. Returns a note, or ""."""
    usual = usual_range(lines, goal)
    if not usual:
        return ""
    low, high = usual
    panel.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))
    beyond = sum(any(score < low or score > high for score in line) for line in lines)
    return f"Far worse than the rest, and beyond the frame: {beyond}."


def square_label(panel: Any, x: float, y: float, text: str, colour: str) -> None:
    """The text in a square of a map. It stays inside, so the layout need not measure it."""
    panel.text(x, y, text, ha="center", va="center", color=colour, size=SMALL_TYPE, in_layout=False)


def plain_log_ticks(axis: Any) -> None:
    """Ordinary numbers on a logarithmic axis."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 200 * low else (1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def finish(figure: Figure, name: str, title: str, notes: Sequence[str]) -> Picture:
    return Picture(name, title, notes, figure.get_figwidth() > _COLUMN_WIDTH, *render(figure))


def render(figure: Figure) -> tuple[bytes, bytes]:
    """As PNG and as PDF."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)  # with one still set, saving would draw everything twice
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=200, metadata={"Software": None})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()
