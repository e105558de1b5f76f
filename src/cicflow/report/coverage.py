"""The coverage study's tables and figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import kstest, kstwo

from cicflow.model.hod import DECORATED
from cicflow.report.style import TWO_COLUMNS, colour, new_figure
from cicflow.validation.results import CoverageBatch

ORIGIN = "synthetic data"
FAMILY_WISE_LEVEL = 0.01
THREE_SIGMA = 0.9987
NEAR = 0.2


def coverage_table(study: CoverageBatch) -> pd.DataFrame:
    """A row for each likelihood and parameter."""
    rows = []
    for i, likelihood in enumerate(study.likelihoods):
        for j, (name, (low, high)) in enumerate(study.priors.items()):
            off_centre = np.abs(2 * study.rank[:, i, j] - 1)
            rows.append(
                {
                    "likelihood": likelihood,
                    "parameter": name,
                    "mocks": len(off_centre),
                    "within_68": np.mean(off_centre < 0.68),
                    "within_95": np.mean(off_centre < 0.95),
                    "p_uniform": kstest(study.rank[:, i, j], "uniform").pvalue,
                    "width_over_prior": np.median(study.width[:, i, j]) / (0.68 * (high - low)),
                    "unconverged": np.sum(~study.converged[:, i]),
                    "refused": study.refused,
                }
            )
    return pd.DataFrame(rows).assign(origin=ORIGIN)


def detections_table(study: CoverageBatch) -> pd.DataFrame:
    """How often P(A_cen > 0) passes three sigma, with the truth near 0, near 0.8, and anywhere below 0."""
    column, rows = list(study.priors).index("A_cen"), []
    for i, likelihood in enumerate(study.likelihoods):
        for low, high in ((-NEAR, NEAR), (0.8 - NEAR, 0.8 + NEAR), (-1.0, 0.0)):
            chances = study.positive[
                (study.truths[:, column] >= low) & (study.truths[:, column] <= high), i, column
            ]
            span = {"likelihood": likelihood, "truth_low": low, "truth_high": high}
            rows.append(span | {"mocks": len(chances), "claims": np.sum(chances > THREE_SIGMA)})
    return pd.DataFrame(rows).assign(origin=ORIGIN)


def draw_coverage(study: CoverageBatch) -> Figure:
    """The distribution of the truth's ranks, less a uniform one, with the band that it should stay in."""
    mocks, names = len(study.rank), list(study.priors)
    figure = new_figure(TWO_COLUMNS, 3.7)
    *grid, spare = figure.subplots(2, 4, sharey=True).ravel()
    band, share = kstwo.isf(FAMILY_WISE_LEVEL / len(names), mocks), np.linspace(0, 1, 501)
    for j, (axes, name) in enumerate(zip(grid, names, strict=True)):
        axes.axhspan(
            -band, band, color="0.88", lw=0, label=f"uniform, at a\nfamily-wise {FAMILY_WISE_LEVEL:.0%}"
        )
        axes.axhline(0, color="0.5", lw=0.6)
        for i, likelihood in enumerate(study.likelihoods):
            excess = np.mean(study.rank[:, i, j] <= share[:, None], axis=1) - share
            axes.plot(
                share, excess, color=colour(i), ls=["-", "--", ":"][i], label=likelihood.replace("_", " ")
            )
        axes.set(xlabel=f"Rank of {DECORATED.labels[name]}", xlim=(0, 1), xticks=[0, 0.5, 1])
    figure.supylabel("Share of mocks below a rank, less the rank", size=9)
    spare.axis("off")
    spare.legend(*grid[0].get_legend_handles_labels(), loc="center", title=f"{mocks} mock surveys")
    return figure
