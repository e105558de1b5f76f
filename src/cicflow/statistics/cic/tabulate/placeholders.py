"""Pretabulation as in section 3.4 of Pearl et al. (2024), with W_max and Q_min."""

from dataclasses import dataclass

import numpy as np

from cicflow.errors import InputError
from cicflow.model.hosts import Hosts, place
from cicflow.randomness import stream
from cicflow.statistics.cic import CountsInCylinders
from cicflow.statistics.cic.predict.placeholders import PlaceholderCylinders
from cicflow.statistics.cic.tabulate.neighbours import NeighbourSearch
from cicflow.threads import even_slices, map_threads

CENTRES_AT_ONCE = 16_384


@dataclass(frozen=True)
class PlaceholderSettings:
    """W_max, the most that a satellite placeholder weighs; Q_min, the share of centrals left out; n_MC."""

    max_weight: float = 0.05
    min_quantile: float = 1e-4
    draws: int = 10

    def __post_init__(self) -> None:
        if not (0 < self.max_weight <= 1 and 0 <= self.min_quantile < 1 and self.draws >= 1):
            raise InputError(f"Need 0 < max_weight <= 1, 0 <= min_quantile < 1, draws >= 1: {self}.")


def tabulate_placeholders(
    hosts: Hosts,
    occupation: np.ndarray,
    statistic: CountsInCylinders,
    axis: int,
    settings: PlaceholderSettings,
    analytic: bool,
    seed: int,
) -> PlaceholderCylinders:
    """Placeholders for the cell ``occupation`` (2, cells), and each one's neighbours."""
    centrals = occupation[0] * hosts.grid.cell_halos
    rarest_first = np.argsort(occupation[0], kind="stable")
    has_central = np.empty(len(centrals), bool)
    has_central[rarest_first] = np.cumsum(centrals[rarest_first]) > settings.min_quantile * centrals.sum()
    per_halo = np.stack([has_central, np.ceil(occupation[1] / settings.max_weight)]).astype(np.int64)
    halos = [np.repeat(np.arange(len(hosts)), counts[hosts.cell]) for counts in per_halo]
    drawn = place(hosts, halos[0], halos[1], axis, stream(seed, "placeholders"))
    count = len(drawn.halo)
    reach = (np.full(count, statistic.cylinder_radius), np.full(count, statistic.cylinder_half_length))
    search = NeighbourSearch(drawn.position, *reach, hosts.box_size)

    def find(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        found = search.find(drawn.position[rows])
        other = found.point != found.centre + rows.start
        sizes = np.bincount(found.centre[other], minlength=rows.stop - rows.start)
        by_centre = np.argsort(found.centre[other], kind="stable")
        return found.point[other][by_centre].astype(np.int32), sizes

    parts = map_threads(find, even_slices(count, 1 + count // CENTRES_AT_ONCE))
    neighbours, sizes = (np.concatenate(column) for column in zip(*parts, strict=True))
    centre = drawn.kind * per_halo.shape[1] + hosts.cell[drawn.halo]
    starts = np.append(0, np.cumsum(sizes))
    weight = 1 / per_halo.ravel()[centre]
    return PlaceholderCylinders(centre, weight, neighbours, starts, analytic, settings.draws, seed)
