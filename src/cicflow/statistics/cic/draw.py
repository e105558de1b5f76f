"""The panel of P(N), or of thinned counts, in the figures."""

from typing import Any

import numpy as np
from matplotlib.ticker import NullFormatter

from cicflow.statistics.cic.blocks import ThinnedBlock
from cicflow.statistics.statistic import Block, Statistic


def panel(statistic: Statistic, block: Block, axes: Any) -> tuple[np.ndarray, Any]:
    """Label the axes. Returns where to draw the entries, and what to multiply them by."""
    places, where = block.positions, "" if statistic.name == "cic" else f" in {block.name}"
    if isinstance(block, ThinnedBlock):
        axes.set(
            xscale="log",
            xlabel=f"Chance $u$ of keeping a neighbour{where}",
            ylabel=r"$\langle (1 - u)^N \rangle$",
        )
        axes.set_xticks(places, [f"{chance:g}" for chance in places])
        axes.xaxis.set_minor_formatter(NullFormatter())
        return places, 1.0
    axes.set_xscale("function", functions=(lambda n: np.log(np.maximum(n + 1, 1e-3)), np.expm1))
    axes.set_xticks([tick for tick in (0, 1, 3, 10, 30, 100, 300, 1000) if tick <= places[-1]])
    axes.set(xlim=(places[0], places[-1] + 1e-3), xlabel=r"$N_{\rm CiC}$" + where)
    axes.set(yscale="log", ylim=(1e-4, 1.5), ylabel=r"$(N + 1)\,{\rm d}P/{\rm d}N$")
    return places, places + 1
