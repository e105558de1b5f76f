"""Figures 1 and 2: the footprint, and the samples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from cicflow.catalogs.surveys.survey import Survey
from cicflow.report.style import COLOURS, GREY, ONE_COLUMN, TWO_COLUMNS, colour, cuts_label, new_figure
from cicflow.samples.sample import Sample
from cicflow.sky import ra_dec, tangent_basis
from cicflow.statistics.statistic import Counts

MAX_POINTS = 200_000
MAX_NUMBERED = 60


def draw_footprint(survey: Survey, sample: Sample, cylinders: Counts, min_f_rand: float) -> Figure:
    """Every galaxy by region; and one region, with the cylinders that f_rand removes."""
    figure = new_figure(TWO_COLUMNS, 3.2)
    whole, close = figure.subplots(1, 2, width_ratios=[1.6, 1])
    galaxies = survey.galaxies[:: 1 + len(survey.galaxies) // MAX_POINTS]
    ra, dec = ra_dec(galaxies.direction)
    # The seam goes in the widest gap of right ascension.
    ordered = np.sort(ra)
    gaps = np.diff(ordered, prepend=ordered[-1] - 360)
    ra = np.where(ra >= ordered[gaps.argmax()], ra - 360 * (gaps.argmax() > 0), ra)
    shades = np.array(COLOURS)[galaxies.region % len(COLOURS)]
    for shade in COLOURS:
        whole.plot(
            ra[shades == shade], dec[shades == shade], ".", color=shade, ms=0.7, mew=0, rasterized=True
        )
    for region in np.unique(galaxies.region) if len(survey.region_labels) <= MAX_NUMBERED else []:
        middle = [np.median(values[galaxies.region == region]) for values in (ra, dec)]
        outline = [withStroke(linewidth=1.5, foreground="white")]
        whole.text(
            *middle, survey.region_labels[region], ha="center", va="center", size=6.5, path_effects=outline
        )
    whole.set(xlabel="RA [deg]", ylabel="Dec [deg]", title="All galaxies, by jackknife region")
    whole.invert_xaxis()

    members = sample.galaxies[sample.is_member]
    kept = cylinders.by_galaxy.get("kept", np.ones(len(members), bool))
    is_cut = ~kept & np.isfinite(cylinders.by_galaxy.get("f_rand", 0))
    region = np.bincount(members.region, is_cut + 1e-3).argmax()
    inside = members.region == region
    centre = members.direction[inside].mean(axis=0)
    offsets = np.degrees(members.direction @ tangent_basis(centre / np.linalg.norm(centre))[:2].T)
    size = float(np.clip(70 / np.sqrt(inside.sum()), 1, 4))
    for rows, shade, label in (
        (kept, GREY, "kept"),
        (is_cut, COLOURS[1], rf"$f_{{\rm rand}} < {min_f_rand:g}$"),
    ):
        close.plot(*offsets[inside & rows].T, "o", color=shade, ms=size, mew=0, label=label, rasterized=True)
    close.set(xlabel=r"$\Delta$RA $\cos$ Dec [deg]", ylabel=r"$\Delta$Dec [deg]")
    close.set_aspect("equal", adjustable="datalim")
    close.invert_xaxis()
    close.set_title(f"Region {survey.region_labels[region]}: {cuts_label(sample.z_range, sample.mag_max)}")
    figure.legend(loc="outside lower right", ncols=2, markerscale=4 / size, handletextpad=0)
    return figure


def draw_samples(survey: Survey, samples: Sequence[Mapping[str, Any]]) -> Figure:
    """Magnitude against redshift with each sample's box; without magnitudes, the redshift histogram."""
    figure = new_figure(ONE_COLUMN, 3.1 + 0.08 * len(samples))
    axes = figure.subplots()
    galaxies = survey.galaxies[:: 1 + len(survey.galaxies) // MAX_POINTS]
    if galaxies.magnitude is None:
        axes.hist(survey.galaxies.redshift, 60, color="0.75")
        axes.set_ylabel("Galaxies per bin")
        bottom, top = axes.get_ylim()
    else:
        axes.plot(
            galaxies.redshift,
            galaxies.magnitude,
            ".",
            color="0.45",
            ms=0.8,
            mew=0,
            alpha=0.5,
            rasterized=True,
        )
        top, bottom = np.percentile(galaxies.magnitude, [0.02, 99]) + [-0.3, 0.3]
        axes.set(ylabel=r"$M_r - 5\log h$", ylim=(bottom, top))
    for number, sample in enumerate(samples):
        (low, high), edge = (sample["z_range"], bottom if sample["mag_max"] is None else sample["mag_max"])
        # Each box stops short of the last, so that shared sides stay visible.
        lid = top + (bottom - top) * 0.015 * (1 + number)
        dashes = ["-", "--", "-.", ":"][number % 4]
        label = cuts_label(sample["z_range"], sample["mag_max"])
        axes.add_patch(
            Rectangle(
                (low, edge),
                high - low,
                lid - edge,
                fill=False,
                color=colour(number),
                ls=dashes,
                lw=1.3,
                zorder=3,
                label=label,
            )
        )
    axes.set_xlabel("Redshift")
    figure.legend(loc="outside lower center", ncols=min(2, len(samples)), fontsize=7, columnspacing=1)
    return figure
