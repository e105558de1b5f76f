"""The mean occupation against halo mass, over the posterior."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure

from cicflow.model.hod import Occupation, decorated_hod
from cicflow.report.results import Results, fit_label
from cicflow.report.style import ONE_COLUMN, colour, literal, new_figure

LOG_MASSES = np.linspace(10, 16, 601)
DRAWS = 1000


def mean_occupations(occupation: Occupation, samples: Mapping[str, Any]) -> np.ndarray:
    """Centrals and satellites at LOG_MASSES, for up to DRAWS of the samples; (2, draws, masses)."""
    count = len(next(iter(samples.values())))
    rows = np.linspace(0, count - 1, min(count, DRAWS)).astype(int)

    def mean(point: Mapping[str, Any]) -> Any:
        means = occupation(jnp.asarray(LOG_MASSES), jnp.array([[0.25], [0.75]]), point)
        return [jnp.broadcast_to(each, (2, len(LOG_MASSES))).mean(axis=0) for each in means]

    return np.array(
        jax.jit(jax.vmap(mean))({name: np.asarray(values)[rows] for name, values in samples.items()})
    )


def draw_occupation(results: Results, occupation: Occupation) -> Figure:
    """A panel for each sample's main fit: the medians, with their 68% bands."""
    columns = min(len(results.samples), 2)
    rows = -(-len(results.samples) // columns)
    figure = new_figure(ONE_COLUMN * columns, 0.4 + 2.4 * rows)
    for number, sample in enumerate(results.samples, 1):
        axes, means = (
            figure.add_subplot(rows, columns, number),
            mean_occupations(occupation, sample.main_fit.samples()),
        )
        kinds = {"all": (means.sum(axis=0), "-"), "centrals": (means[0], "--"), "satellites": (means[1], ":")}
        for shade, (label, (curves, dashes)) in enumerate(kinds.items()):
            low, median, high = np.percentile(curves, [16, 50, 84], axis=0)
            axes.fill_between(LOG_MASSES, low, high, color=colour(shade), alpha=0.25, lw=0)
            axes.plot(LOG_MASSES, median, dashes, color=colour(shade), label=label)
        if sample.truth:
            truth = mean_occupations(decorated_hod, {name: [value] for name, value in sample.truth.items()})
            axes.plot(LOG_MASSES, truth.sum(axis=0)[0], color="black", lw=0.6, label="truth")
        axes.set(
            yscale="log",
            xlim=(11, 15.2),
            ylim=(3e-3, 100),
            title=fit_label(literal(sample.name), sample.main_fit),
        )
        axes.set(xlabel=r"$\log M$ [$h^{-1}\,M_\odot$]", ylabel=r"$\langle N \mid M \rangle$")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, columnspacing=1
    )
    return figure
