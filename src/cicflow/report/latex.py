"""The tables as LaTeX floats that need no package."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

from cicflow.model.hod import DECORATED
from cicflow.report.results import Results, variant_title

MISSING = "--"
UNCONVERGED, REJECTED = r"$^\dagger$", r"$^\ddagger$"
# pylatexenc's other commands need a package, or a font encoding that is not LaTeX's default.
PLAIN_COMMANDS = re.compile(
    r"\\(?:[^A-Za-z]|(?:[cduvHrbijlLoO]|aa|AA|ae|AE|oe|OE|ss|ensuremath|pm|times|sim|leq|geq|odot|alpha|beta|gamma"
    r"|delta|Delta|sigma|pi|mu|Lambda|Omega|text(?:backslash|asciitilde|asciicircum|endash|emdash|degree"
    r"|quote(?:dbl)?(?:left|right)))(?![A-Za-z]))"
)


def text(words: str) -> str:
    """A user's words, set as they are. A character that plain LaTeX lacks is given by its code."""
    # In braces, since a row that starts with [ or * would change the line break before it.
    return "{" + "".join(map(_character, normalize("NFC", " ".join(words.split())))) + "}"


def _character(character: str) -> str:
    source = {"|": "$|$"}.get(character) or unicode_to_latex(character, unknown_char_warning=False)
    if not (source.isascii() and source.isprintable()) or "\\" in PLAIN_COMMANDS.sub("", source):
        return f"$\\langle$U+{ord(character):04X}$\\rangle$"
    return source if source == character else f"{{{source}}}"


def number(value: Any, form: str = ".2f") -> str:
    """In mathematics, so that a minus is a minus."""
    if pd.isna(value):
        return MISSING
    mantissa, _, exponent = format(value, form).partition("e")
    return rf"${mantissa}\times10^{{{int(exponent)}}}$" if exponent else f"${mantissa}$"


def samples_latex(frame: pd.DataFrame, results: Results) -> str:
    """Table 1."""
    header = [
        "Sample",
        "$M_r <$",
        "Redshift",
        "Galaxies",
        "Cylinders",
        r"$n$ [$10^{-3}\,h^3\,{\rm Mpc}^{-3}$]",
    ]
    rows = [
        [
            text(row["sample"]),
            number(row["mag_max"], "g"),
            f"${row['z_min']:g} < z < {row['z_max']:g}$"
            if row["z_min"] < row["z_max"]
            else number(row["z_min"], "g"),
            number(row["galaxies"], "d"),
            number(row["cylinders"], "d"),
            rf"${1e3 * row['n']:.3f} \pm {1e3 * row['n_error']:.3f}$" if pd.notna(row["n"]) else MISSING,
        ]
        for _, row in frame.iterrows()
    ]
    caption = "Samples, and the cylinders that pass the cuts."
    if sloping := list(map(text, frame["sample"][frame["radial_selection"] == "fitted"])):
        caption += (
            f" For {', '.join(sloping)}, the randoms and the model follow a "
            f"fit to $n(z)$, and $n$ is its mean."
        )
    return table_float("samples", caption, header, [rows], results.origin)


def best_fits_latex(frame: pd.DataFrame, results: Results) -> str:
    """Table 2."""
    statistics = {
        "aic": ".1f",
        "log_bayes_factor": ".1f",
        "chi2": ".1f",
        "rank": "d",
        "dof": "d",
        "p": ".2g",
        "tension": ".1f",
    }
    cells = [
        [number(row[name]) for name in _shown(results)] + [number(row[k], f) for k, f in statistics.items()]
        for _, row in frame.iterrows()
    ]
    caption = (
        "Maximum-likelihood fits. The degrees of freedom are the covariance's rank less the free "
        r"parameters, and the tension is the normal quantile of $1 - p/2$. AIC "
        r"compares only fits of the same statistics."
    )
    for fitted in dict.fromkeys(
        frame["fitted"][frame["fitted"].str.contains("moments|thinned|from|compressed")]
    ):
        caption += f" Fitted: {text(fitted)}."
    header = ["AIC", r"$\Delta\ln Z$", r"$\chi^2$", "Rank", "DoF", "$p$", r"Tension [$\sigma$]"]
    return _by_fit("best_fits", caption, header, frame, cells, results)


def constraints_latex(frame: pd.DataFrame, fits: pd.DataFrame, results: Results) -> str:
    """Table 3, with a row for each of ``fits``, the rows of Table 2."""
    indexed = frame.set_index(["sample", "variant", "likelihood", "parameter"])
    cells = []
    for _, fit in fits.iterrows():
        row = []
        for name in _shown(results):
            key = (fit["sample"], fit["variant"], fit["likelihood"], name)
            row.append(_with_errors(indexed.loc[key]) if key in indexed.index else number(fit[name], "g"))
        cells.append(
            [*row, number(fit["p_A_cen_positive"], ".4f"), number(100 * fit["share_below_mass_floor"], ".1f")]
        )
    caption = (
        "Posterior medians, with 16th and 84th percentiles. The last column is the share of "
        "galaxies that would live below the halo catalogue's mass floor."
    )
    return _by_fit(
        "constraints", caption, [r"$P(A_{\rm cen} > 0)$", r"Below floor [\%]"], fits, cells, results
    )


def derived_latex(frame: pd.DataFrame, results: Results) -> str:
    """The satellite fraction, mean halo mass and linear bias of each fit."""
    labels = {
        "f_sat": r"$f_{\rm sat}$",
        "log_mean_halo_mass": r"$\log \langle M_{\rm h} \rangle$",
        "linear_bias": r"$b_{\rm lin}$",
    }
    blocks = []
    for sample, own in frame.groupby("sample", sort=False):
        rows: list[list[str]] = []
        for (variant, _), fit in own.groupby(["variant", "likelihood"], sort=False):
            about = [
                "" if rows else text(sample),
                text(variant_title(variant)),
                _likelihood_cell(fit.iloc[0]),
            ]
            rows.append(about + [_with_errors(fit.set_index("parameter").loc[name]) for name in labels])
        blocks.append(rows)
    caption = (
        r"Posterior medians, with 16th and 84th percentiles. Masses are in $h^{-1}\,M_\odot$, and the "
        "bias is that of the halos' masses alone."
    )
    header = ["Sample", "Fit", "Likelihood", *labels.values()]
    return table_float("derived", caption + _warnings(frame), header, blocks, results.origin)


def published_latex(frame: pd.DataFrame, results: Results) -> str:
    """Published values beside this run's."""
    rows = [
        [
            text(row["sample"]),
            text(row["quantity"].replace("_", " ")),
            number(row["published"], ".4g"),
            number(row["this_run"], ".4g"),
            number(row["calibrated"], ".4g"),
        ]
        for _, row in frame.iterrows()
    ]
    header = ["Sample", "Quantity", "Published", "This run", "Calibrated"]
    return table_float(
        "published",
        "Published values beside this run's, with the paper's likelihood and with the calibrated one. "
        "A rejected model gives no probability.",
        header,
        [rows],
        results.origin,
    )


def coverage_latex(frame: pd.DataFrame) -> str:
    """The coverage study."""
    header = [
        "Likelihood",
        "Parameter",
        "Mocks",
        r"In 68\%",
        r"In 95\%",
        "Uniform ranks, $p$",
        "Width / prior",
    ]
    forms = {
        "mocks": "d",
        "within_68": ".2f",
        "within_95": ".2f",
        "p_uniform": ".2g",
        "width_over_prior": ".2f",
    }
    blocks = [
        [
            [
                likelihood.replace("_", " "),
                DECORATED.labels[row["parameter"]],
                *(number(row[name], form) for name, form in forms.items()),
            ]
            for _, row in rows.iterrows()
        ]
        for likelihood, rows in frame.groupby("likelihood")
    ]
    caption = "How often each posterior interval holds the truth, in mock surveys."
    return table_float("coverage", caption, header, blocks, frame["origin"].iloc[0])


def document(tables: Iterable[str]) -> str:
    """A whole document that shows the tables."""
    pages = "\\clearpage\n".join(tables)
    return (
        "\\documentclass{article}\n\\usepackage[landscape,margin=1.5cm]{geometry}\n"
        f"\\begin{{document}}\n{pages}\\end{{document}}\n"
    )


def _shown(results: Results) -> list[str]:
    return [name for name in results.parameters if name != "Q_0" or "logM0" not in results.parameters]


def _with_errors(row: pd.Series) -> str:
    above, below = row["p84"] - row["median"], row["median"] - row["p16"]
    digits = int(np.clip(1 - np.floor(np.log10(max(above, below, 1e-9))), 0, 6))
    return f"${row['median']:.{digits}f}^{{+{above:.{digits}f}}}_{{-{below:.{digits}f}}}$"


def _likelihood_cell(fit: pd.Series) -> str:
    return (
        fit["likelihood"] + ("" if fit["converged"] else UNCONVERGED) + (REJECTED if fit["rejected"] else "")
    )


def _warnings(fits: pd.DataFrame) -> str:
    """For a caption."""
    caption = ""
    if "paper" in set(fits["likelihood"]):
        caption += " The paper's likelihood ignores the noise in its covariance, so its errors are too small."
    if not fits["converged"].all():
        caption += f" {UNCONVERGED}The chain did not converge."
    if fits["rejected"].any():
        caption += (
            f" {REJECTED}\\textbf{{The model is rejected}} ($p < 0.001$), so these values measure nothing."
        )
    return caption


def _by_fit(
    label: str, caption: str, extra: list[str], fits: pd.DataFrame, cells: list[list[str]], results: Results
) -> str:
    names = _shown(results)
    blocks = []
    for sample in results.samples:
        rows = []
        for place in np.flatnonzero(fits["sample"] == sample.name):
            fit = fits.iloc[place]
            rows.append(
                [
                    text(variant_title(fit["variant"])),
                    _likelihood_cell(fit),
                    *cells[place],
                ]
            )
        if sample.truth:
            rows.append(
                [r"\emph{truth}", "", *(number(sample.truth.get(name)) for name in names), *[""] * len(extra)]
            )
        blocks.append([["" if i else text(sample.name), *row] for i, row in enumerate(rows)])
    caption += _warnings(fits)
    header = [
        "Sample",
        "Fit",
        "Likelihood",
        *(results.labels.get(name) or text(name) for name in names),
        *extra,
    ]
    return table_float(label, caption, header, blocks, results.origin)


def table_float(
    label: str, caption: str, header: Sequence[str], blocks: list[list[list[str]]], origin: str
) -> str:
    """A float whose ``blocks`` of rows are parted by rules; ``origin`` says what is synthetic."""
    if origin:
        caption = f"\\textbf{{{origin.capitalize()}.}} {caption}"
    lines: list[Sequence[Sequence[str]]] = [[header], *blocks]
    body = "".join("".join(" & ".join(row) + " \\\\\n" for row in rows) + "\\hline\n" for rows in lines)
    return (
        f"\\begin{{table*}}\n\\centering\\scriptsize\n\\caption{{{caption}}}\n\\label{{tab:{label}}}\n"
        "\\setlength{\\tabcolsep}{3pt}\\renewcommand{\\arraystretch}{1.45}\n"
        f"\\begin{{tabular}}{{ll{'c' * (len(header) - 2)}}}\n\\hline\\hline\n"
        f"{body}\\end{{tabular}}\n\\end{{table*}}\n"
    )
