"""A synthetic flux-limited survey of 20 rosettes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from cicflow.cosmology import Cosmology
from cicflow.mocks.galaxies import BoxGalaxies, populate
from cicflow.mocks.light_cone import TiledBox
from cicflow.model.grid import occupancies
from cicflow.model.hod import DECORATED
from cicflow.model.hosts import Hosts
from cicflow.randomness import stream
from cicflow.synthetic import rosettes
from cicflow.synthetic.fibres import Fibres, assign_fibres
from cicflow.synthetic.truth import MAGNITUDE_STEP, THRESHOLDS, true_hod

Z_LIMITS = (0.03, 0.33)
FLUX_LIMIT = 19.5


class Targets(NamedTuple):
    """Every galaxy above the flux limit, whether or not it got a fibre."""

    direction: np.ndarray
    redshift: np.ndarray
    magnitude: np.ndarray
    flux: np.ndarray  # nanomaggies
    rosette: np.ndarray
    observed: np.ndarray
    bitweights: np.ndarray


def make_targets(
    hosts: Hosts,
    hod: Mapping[str, float],
    cosmology: Cosmology,
    fibres: Fibres,
    seed: int,
    rosette_count: int = len(rosettes.ROSETTES),
) -> Targets:
    """Populate the halos with ``hod`` (the one at M_r < -20.5), cut the light cone and assign fibres."""
    galaxies, magnitudes = populate_with_magnitudes(hosts, hod, stream(seed, "galaxies"))
    box = TiledBox(galaxies, hosts.box_size)
    rng = stream(seed, "observer")
    # Turned at random, since a cone along an axis of the box would meet the same halos again.
    observer, turn = rng.uniform(0, hosts.box_size, 3), Rotation.random(rng=rng).as_matrix()
    fields = []
    for number, centre in enumerate(rosettes.CENTRES[:rosette_count]):
        cone = box.cone(observer, turn, centre, rosettes.RADIUS, cosmology.distance(Z_LIMITS).tolist())
        direction, *columns = above_flux_limit(cone, magnitudes, cosmology)
        assigned = assign_fibres(direction, centre, fibres, stream(seed, "fibres", number))
        fields.append((direction, *columns, np.full(len(direction), number, np.int32), *assigned))
    return Targets(*(np.concatenate(column) for column in zip(*fields, strict=True)))


def above_flux_limit(
    cone: Sequence[np.ndarray], magnitudes: np.ndarray, cosmology: Cosmology
) -> list[np.ndarray]:
    """The directions, redshifts, magnitudes and fluxes of the targets among what `TiledBox.cone` gives."""
    rows, direction, distance = cone
    redshift = cosmology.redshift(distance)
    k_correction = 1.5 * (redshift - 0.1) - 2.5 * np.log10(1.1)
    apparent = magnitudes[rows] + cosmology.distance_modulus(redshift) + k_correction
    columns = (direction, redshift, magnitudes[rows], 10 ** (0.4 * (22.5 - apparent)))
    return [column[apparent < FLUX_LIMIT] for column in columns]


def populate_with_magnitudes(
    hosts: Hosts, anchor: Mapping[str, float], rng: np.random.Generator
) -> tuple[BoxGalaxies, np.ndarray]:
    """Galaxies and their M_r, such that those brighter than each threshold follow its `true_hod`."""
    hods = [true_hod(anchor, threshold) for threshold in THRESHOLDS]
    points = {name: [hod[name] for hod in hods] for name in hods[0]}
    means = occupancies(hosts.grid, DECORATED, points).cells
    galaxies = populate(hosts, means[0], rng)
    # One draw a galaxy decides every threshold, which makes the samples nest.
    means = means.reshape(len(THRESHOLDS), -1)
    draw = rng.random(len(galaxies.cell)) * means[0, galaxies.cell]
    passed = sum((draw < mean[galaxies.cell] for mean in means[1:]), np.zeros(len(draw), int))
    return galaxies, THRESHOLDS[passed] - MAGNITUDE_STEP * rng.uniform(1e-6, 1, len(draw))
