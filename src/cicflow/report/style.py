"""The look that all figures share, and how they are saved."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from cicflow.storage import atomic

ONE_COLUMN, TWO_COLUMNS = 3.45, 7.1  # inches
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GREY = "#6b6b6b"
MPC = r"$h^{-1}\,{\rm Mpc}$"

mpl.rcParams.update(
    {
        "font.family": ["STIXGeneral", "DejaVu Sans"],
        "mathtext.fontset": "stix",
        "font.size": 9,
        "axes.titlesize": 9,
        "legend.fontsize": 8,
        "legend.frameon": False,
        "axes.linewidth": 0.7,
        "lines.linewidth": 1.2,
        "pdf.fonttype": 42,
        "xtick.direction": "in",
        "ytick.direction": "in",
        "xtick.labelsize": 8,
        "ytick.labelsize": 8,
        "xtick.top": True,
        "ytick.right": True,
    }
)


def new_figure(width: float, height: float) -> Figure:
    """Inches."""
    return FigureCanvasAgg(Figure(figsize=(width, height), layout="constrained")).figure


def colour(number: int) -> str:
    """The palette, repeating."""
    return COLOURS[number % len(COLOURS)]


def literal(words: str) -> str:
    """A user's words, which Matplotlib must not read as mathematics or as a hidden label."""
    return words.replace("$", r"\$")


def parameter_label(name: str, labels: Mapping[str, str]) -> str:
    """Its label, or else its name."""
    return labels.get(name) or literal(name)


def cuts_label(z_range: Sequence[float], mag_max: float | None, where: str | None = None) -> str:
    """A sample's cuts."""
    redshifts = (
        f"${z_range[0]:g} < z < {z_range[1]:g}$" if z_range[0] < z_range[1] else f"$z = {z_range[0]:g}$"
    )
    further = where and literal(textwrap.shorten(where, 40, placeholder=" ..."))
    return ", ".join(filter(None, [None if mag_max is None else f"$M_r < {mag_max}$", further, redshifts]))


def save(figure: Figure, paths: Sequence[str], origin: str = "") -> None:
    """Write in each path's format, marked with ``origin`` where the input is synthetic."""
    if origin:
        figure.text(1, 1, origin.upper(), ha="right", va="bottom", size=7, color=GREY)
    # Laid out once, where savefig would do so twice for each format.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    frame = figure.get_tightbbox().padded(0.04)
    for path in paths:
        # Without a date, the same results give the same file.
        metadata = {"CreationDate": None} if Path(path).suffix == ".pdf" else None
        with atomic(path) as scratch:
            figure.savefig(scratch, dpi=220, bbox_inches=frame, metadata=metadata)
