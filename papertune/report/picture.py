"""What all figures share: their style, their footnote and their files."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#999999"

_STYLE: Any = {
    "text.parse_math": False,  # a user's $ is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Picture:
    """A finished figure: PNG for the page, PDF for a paper."""

    name: str
    title: str
    png: bytes
    pdf: bytes


@contextmanager
def drawing() -> Iterator[None]:
    """Figures must be both made and finished within this."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def panels(
    rows: int, columns: int, width: float, height: float, **share: Any
) -> tuple[Figure, Any]:
    """A figure with a (rows, columns) array of axes, each about `width` by `height` inches."""
    size = max(width * columns, 5.5), height * rows + 0.6
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **share)


def plain_log_ticks(axis: Any) -> None:
    """Ordinary numbers on a logarithmic axis."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 200 * low else (1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def finish(figure: Figure, name: str, title: str, notes: Sequence[str]) -> Picture:
    """Add the title and notes, which must travel with the image, and render it."""
    # Not in bold: each further font that a PDF embeds costs a third of a second.
    figure.suptitle(textwrap.fill(title, int(figure.get_figwidth() * 11)))
    if notes:
        text = textwrap.fill(" ".join(notes), int(figure.get_figwidth() * 17))
        figure.supxlabel(text, fontsize=7.5, color="#555555")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
    return Picture(name, title, png.getvalue(), as_pdf(figure))


def as_pdf(figure: Figure) -> bytes:
    """Of a figure that has been laid out."""
    pdf = io.BytesIO()
    figure.set_layout_engine("none")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()
