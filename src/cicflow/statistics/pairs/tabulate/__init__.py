"""Counting the pairs of a PairTable."""

from itertools import pairwise
from typing import Any

import numpy as np

from cicflow.device import single
from cicflow.errors import check_limit
from cicflow.model.grid import Grid
from cicflow.model.hosts import Hosts, Placeholders, sample_placeholders
from cicflow.model.table_plan import TablePlan
from cicflow.randomness import capped_rates, stream
from cicflow.spatial import MAX_SPANS, CellIndex, build_index, find_spans, search_kernel
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.pairs.predict import PairTable
from cicflow.statistics.pairs.tabulate.mesh import mesh_two_halo
from cicflow.statistics.pairs.tabulate.one_halo import one_halo_pairs
from cicflow.threads import even_slices, map_threads

# Bins are counted in tiers that end at these separations (Mpc/h), each on placeholders of its own, since
# wide bins have pairs to spare. Beyond the last, only heavy halos are counted pair by pair, and
# the rest come from a mesh.
TIER_ENDS = (1.5, 9.9)
MIN_PER_CLASS = 400
MAX_PER_HALO = np.array([[1.0], [300.0]])


def tabulate(statistic: Any, plan: TablePlan, *, pairs: float = 5e8) -> PairTable:
    """Count about ``pairs`` pairs in each tier of the statistic's ``bins``, over all lines of sight."""
    check_limit("pairs", pairs, 1e11)
    hosts, importance, axes, seed = plan.hosts, plan.importance, plan.axes, plan.seed
    bins, volume = statistic.bins, hosts.box_size**3
    per_pair = (volume / bins.sizes)[:, None, None]
    halos = np.tile(hosts.grid.class_halos.astype(float), 2)
    two_halo = np.zeros((len(bins.unclustered), len(bins), len(halos), len(halos)))
    ends = np.minimum(np.searchsorted(bins.edges, TIER_ENDS), len(bins))
    for first, last in pairwise(np.unique([0, *ends, len(bins)])):
        tier = bins.between(first, last)
        wanted = np.sqrt(pairs / len(axes) * volume / (np.pi * tier.edges[-1] ** 2 * tier.depth))
        rates = (_heavy_rates if first >= ends[-1] else _rates)(hosts.grid, importance, wanted)
        is_counted = (hosts.grid.cells_to_classes(rates) > 0).ravel() | (halos == 0)
        for axis in axes:
            counts = _two_halo(hosts, rates, tier, axis, stream(seed, "pairs", first, axis))
            excess = counts * per_pair[first:last] - bins.unclustered[:, None, None, None] * np.outer(
                halos, halos
            )
            if not is_counted.all():
                excess = np.where(np.outer(is_counted, is_counted), excess, mesh_two_halo(hosts, tier, axis))
            two_halo[:, first:last] += excess / len(axes)
    parts = (two_halo, one_halo_pairs(hosts, bins, seed) * per_pair)
    return PairTable(*(single(np.concatenate(part)) for part in parts))


def _rates(grid: Grid, importance: np.ndarray, wanted: float) -> np.ndarray:
    halos = float(grid.halos.sum())
    # Past this, more placeholders would only crowd the same halos with satellites.
    wanted = min(wanted, 2 * halos + 1e5, 1e6 + halos / 4)
    rates = capped_rates(importance, wanted, MAX_PER_HALO, grid.cell_halos)
    class_halos = grid.class_halos[grid.class_of(np.arange(len(grid.cell_halos)))]
    return np.minimum(np.maximum(rates, MIN_PER_CLASS / np.maximum(class_halos, 1)), MAX_PER_HALO)


def _heavy_rates(grid: Grid, importance: np.ndarray, wanted: float) -> np.ndarray:
    """Whole numbers of placeholders, which add no shot noise, in as many heavy classes as are afforded."""
    bins = len(grid.percentile)
    by_mass = grid.class_halos.reshape(-1, bins).sum(axis=1)
    # The heaviest is always taken, so that there is something to count.
    afforded = np.cumsum(by_mass[::-1])[::-1] <= max(wanted / 2.5, by_mass[-1])
    heavy = afforded[grid.class_of(np.arange(len(grid.cell_halos))) // bins]
    satellites = capped_rates(importance[1] * heavy, wanted / 2, MAX_PER_HALO[1, 0], grid.cell_halos)
    return heavy * np.stack([np.ones(len(heavy)), np.maximum(np.rint(satellites), 1)])


def _labelled(
    hosts: Hosts, rates: np.ndarray, axis: int, rng: np.random.Generator
) -> tuple[Placeholders, np.ndarray, np.ndarray]:
    """Placeholders, their (kind, class) labels, and weights that add up to each class's halos."""
    drawn = sample_placeholders(hosts, rates, np.arange(len(hosts)), axis, rng)
    halos = np.tile(hosts.grid.class_halos, 2)
    label = drawn.kind * (len(halos) // 2) + hosts.halo_class[drawn.halo]
    weight = (
        np.where(drawn.kind, hosts.mass_over_class_mean[drawn.halo], 1)
        / rates[drawn.kind, hosts.cell[drawn.halo]]
    )
    return drawn, label.astype(np.uint16), weight * halos[label] / np.bincount(label, weight)[label]


def _two_halo(
    hosts: Hosts, rates: np.ndarray, bins: PairBins, axis: int, rng: np.random.Generator
) -> np.ndarray:
    """Ordered pairs by (order, bin, label, label).

    Stratified placeholders shun each other, which would bias their own pairs; so two independent
    sets are crossed.
    """
    drawn = map_threads(lambda own: _labelled(hosts, rates, axis, own), rng.spawn(2))
    (first, *first_tags), (second, *second_tags) = drawn
    index = build_index(second.position, bins.edges[-1], bins.depth, hosts.box_size)
    first_columns = _stack_columns(first.position, first.halo, *first_tags)
    second_columns = _stack_columns(
        index.position, *(column[index.source] for column in (second.halo, *second_tags))
    )
    labels = 2 * len(hosts.grid.class_halos)
    power_count = bins.polynomials.shape[1]
    squared_edges, depth, is_polar = bins.for_kernels
    settings = (single(squared_edges), np.float32(depth), np.float32(is_polar))

    def count(rows: slice) -> np.ndarray:
        # The last bin takes the candidates that are outside all the others.
        counts = np.zeros((labels, power_count, len(bins) + 1, labels))
        flat_counts = counts.reshape(labels, power_count, -1)
        _add_pairs(index, *first_columns, *second_columns, rows.start, rows.stop, *settings, flat_counts)
        return counts[:, :, :-1]

    counts = np.einsum(
        "akrb,lk->lrab", sum(map_threads(count, even_slices(len(first.halo)))), bins.polynomials
    )
    return counts + counts.swapaxes(2, 3)


def _stack_columns(
    position: np.ndarray, halo: np.ndarray, label: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of x, y, z and weight, and rows of halo and label, so that loops over them vectorise."""
    return np.array([*position.T, weight], np.float32), np.array([halo, label], np.int32)


@search_kernel(fastmath=True, error_model="numpy")
def _add_pairs(
    index: CellIndex,
    first: np.ndarray,
    first_tags: np.ndarray,
    second: np.ndarray,
    second_tags: np.ndarray,
    start: int,
    stop: int,
    squared_edges: np.ndarray,
    pi_max: float,
    is_polar: float,
    counts: np.ndarray,
) -> None:
    """Add pairs from different halos whose second member is the further one, weighted by each power of mu².

    ``counts`` has the shape (labels, powers, (bins + 1) x labels). Each point's candidates pass through
    separate loops without branches, of which all but the last vectorise.
    """
    spans = np.empty((MAX_SPANS, 2), np.int64)
    capacity = second.shape[1]
    separation = np.empty(capacity, np.float32)
    parallel = np.empty(capacity, np.float32)
    weight = np.empty(capacity, np.float32)
    bin_index = np.empty(capacity, np.int32)
    label_count = np.int32(len(counts))
    lowest = squared_edges[0]
    highest = squared_edges[-1]
    reach = np.sqrt(highest)
    for i in range(start, stop):
        x = first[0, i]
        y = first[1, i]
        z = first[2, i]
        halo = first_tags[0, i]
        found = np.uint64(0)
        for span in range(find_spans(index, x, y, reach, z, z + pi_max, spans)):
            offset = np.uint64(spans[span, 0])
            length = np.uint64(spans[span, 1]) - offset
            for k in range(length):
                j = offset + k
                depth = second[2, j] - z
                squared = (second[0, j] - x) ** 2 + (second[1, j] - y) ** 2 + is_polar * depth * depth
                is_further = (depth > 0) | ((depth == 0) & (second_tags[0, j] > halo))
                is_counted = is_further & (second_tags[0, j] != halo) & (depth < pi_max) & (squared >= lowest)
                separation[found + k] = squared if is_counted else highest
                parallel[found + k] = depth
                weight[found + k] = second[3, j]
                bin_index[found + k] = second_tags[1, j]
            found += length
        for edge in range(1, len(squared_edges)):
            squared_edge = squared_edges[edge]
            for k in range(found):
                bin_index[k] += label_count if separation[k] >= squared_edge else np.int32(0)
        first_weight = first[3, i]
        first_label = np.uint32(first_tags[1, i])
        for power in range(counts.shape[1]):
            if power:
                for k in range(found):
                    weight[k] *= parallel[k] * parallel[k] / separation[k]
            for k in range(found):
                counts[first_label, power, np.uint32(bin_index[k])] += first_weight * weight[k]
