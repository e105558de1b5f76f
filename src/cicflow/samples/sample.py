"""A sample cut from a survey, and the checks that it is what its cuts say."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cicflow.catalogs.surveys.checks import empty_regions
from cicflow.catalogs.surveys.regions import cut_regions
from cicflow.catalogs.surveys.survey import MAX_MISSING, Galaxies, Survey
from cicflow.cosmology import MAX_REDSHIFT, Cosmology
from cicflow.errors import InputError
from cicflow.samples.radial import RadialSelection, fit_selection, flat_selection
from cicflow.sky import SQUARE_DEGREE
from cicflow.storage import UNSTORED, Product, stored

log = logging.getLogger(__name__)

RADIAL_SELECTIONS = ("auto", "uniform", "fitted")
# Few enough that each holds its own large-scale structure.
PATCHES = 12
# Sample variance moves these shares by up to 15% in SV3; a flux limit takes them far lower.
MIN_SHARE = 0.55
# The r-band luminosity function at z = 0.1 (Blanton et al. 2003): phi* in (h/Mpc)^3, M* and the faint
# slope; and the magnitudes by which it brightens per unit redshift.
SCHECHTER, BRIGHTENING = (1.49e-2, -20.44, -1.05), 1.62
# A sample may be as abundant as one this much fainter, or by this factor; h = 0.7 is 0.77 mag.
MAGNITUDE_TOLERANCE, ABUNDANCE_TOLERANCE = 0.5, 1.7


@stored
@dataclass(frozen=True)
class SkyGeometry:
    """A shell of a survey's footprint, with the n(z) of the galaxies in it."""

    z_range: list[float]
    distance_range: list[float]  # comoving Mpc/h
    catalogue_distances: list[float]  # where the whole catalogue ends
    region_volume: np.ndarray  # (regions,) (Mpc/h)^3
    area: float  # deg²
    selection: RadialSelection


@dataclass(frozen=True)
class Sample(Product):
    """A selection within a geometry.

    Selected galaxies outside it are not members, but count as neighbours.
    """

    galaxies: Galaxies
    distance: np.ndarray  # comoving Mpc/h
    is_member: np.ndarray
    mag_max: float | None
    geometry: SkyGeometry
    synthetic: bool
    where: str | None = None
    upweights: Any = field(default=None, metadata=UNSTORED)  # a mock's own, in place of the estimator's

    @property
    def z_range(self) -> list[float]:
        """The members' lowest and highest redshift."""
        return self.geometry.z_range

    @property
    def regions(self) -> int:
        """The number of jackknife regions."""
        return len(self.geometry.region_volume)

    def following(self, selection: RadialSelection) -> "Sample":
        """The same galaxies, taken to have that n(z)."""
        return replace(self, geometry=replace(self.geometry, selection=selection))


def select_sample(
    survey: Survey,
    z_range: Sequence[float],
    mag_max: float | None,
    cosmology: Cosmology,
    radial_selection: str = "auto",
    check_volume_limited: bool = True,
    where: str | None = None,
) -> Sample:
    """Cut to z_range[0] < z < z_range[1] and by any ``mag_max`` and ``where``; see `cicflow.measure`."""
    if len(z_range) != 2 or not 0 <= z_range[0] < z_range[1] <= MAX_REDSHIFT:
        raise InputError(f"z_range must be (low, high) with 0 <= low < high; got {z_range}.")
    if radial_selection not in RADIAL_SELECTIONS:
        raise InputError(f"radial_selection must be one of {RADIAL_SELECTIONS}; got {radial_selection!r}.")
    galaxies = _selected(survey, z_range, mag_max, where)
    is_member = (galaxies.redshift > z_range[0]) & (galaxies.redshift < z_range[1])
    if not is_member.any():
        raise InputError(
            f"No galaxy has {z_range[0]} < z < {z_range[1]} with mag_max = {mag_max} and where = {where!r}. "
            "The catalogue "
            f"spans z = {survey.z_limits[0]:.4f} to {survey.z_limits[1]:.4f}."
        )
    near, far = cosmology.distance(np.array(z_range, float))
    randoms = survey.randoms.region_weight
    randoms = np.pad(randoms, (0, len(survey.region_labels) - len(randoms)))
    geometry = SkyGeometry(
        z_range=[float(z) for z in z_range],
        distance_range=[float(near), float(far)],
        catalogue_distances=cosmology.distance(survey.z_limits).tolist(),
        region_volume=randoms / survey.random_density * SQUARE_DEGREE * (far**3 - near**3) / 3,
        area=survey.area,
        selection=flat_selection([float(near), float(far)]),
    )
    distance = cosmology.distance(np.maximum(galaxies.redshift, 0))
    sample = Sample(galaxies, distance, is_member, mag_max, geometry, survey.synthetic, where)
    _check_range_is_filled(sample, survey)
    if mag_max is not None and not survey.is_h_known:
        _check_abundance(sample, mag_max)
    if where:
        _check_sky_is_filled(sample, survey)
    if mag_max is not None and where:
        # The magnitudes are judged without the further cut, which changes their luminosity function.
        select_sample(survey, z_range, mag_max, cosmology, "uniform", check_volume_limited)
    elif mag_max is not None and check_volume_limited:
        _check_volume_limited(sample, mag_max)
    if radial_selection == "uniform":
        return sample
    members = galaxies[is_member]
    patch = cut_regions(
        survey.randoms.direction[:: 1 + len(survey.randoms) // 5000], members.direction, PATCHES
    )[1]
    selection = fit_selection(
        sample.distance[is_member],
        members.total_weight,
        patch,
        sample.geometry.distance_range,
        radial_selection == "fitted",
    )
    if selection.degree:
        log.info("The randoms, the mocks and the model follow a fit of degree %d to n(z)", selection.degree)
    return sample.following(selection)


def _selected(survey: Survey, z_range: Sequence[float], mag_max: float | None, where: str | None) -> Galaxies:
    """Weighted up to stand for those that lack a value which a cut needs."""
    galaxies = survey.galaxies
    if mag_max is None and not where:
        return galaxies
    is_kept, is_unknown = np.ones(len(galaxies), bool), np.zeros(len(galaxies), bool)
    if where:
        from cicflow.catalogs.surveys.further_columns import select_where

        is_kept, is_unknown = select_where(survey, where)
    if mag_max is not None:
        if galaxies.magnitude is None:
            raise InputError(
                f"mag_max is {mag_max}, but the galaxies have no magnitudes. Name their column as "
                "`columns.magnitude`, give `fastspecfit`, or set mag_max to null."
            )
        is_kept, is_unknown = (
            is_kept & (galaxies.magnitude < mag_max),
            is_unknown | np.isnan(galaxies.magnitude),
        )
    in_range = (galaxies.redshift > z_range[0]) & (galaxies.redshift < z_range[1])
    missing = np.sum(is_unknown & in_range) / max(in_range.sum(), 1)
    if missing > MAX_MISSING:
        lack = "lack a value that the cuts need" if where else "have no usable magnitude"
        raise InputError(
            f"{missing:.0%} of the galaxies in z_range {lack}; up to {MAX_MISSING:.0%} can be made up "
            "for. Name another `columns.magnitude`, or cut on other columns."
        )
    return replace(galaxies, weight=galaxies.weight / (1 - missing))[is_kept]


def _check_sky_is_filled(sample: Sample, survey: Survey) -> None:
    """A cut on position would take galaxies and leave their randoms."""
    by_region = np.bincount(sample.galaxies.region, minlength=sample.regions)
    if empty_regions(by_region, sample.geometry.region_volume, survey.region_labels):
        raise InputError(
            f"`where` is {sample.where!r}, which leaves parts of the sky with randoms but no galaxies. To "
            "cut the footprint, cut the files of both."
        )


def _check_range_is_filled(sample: Sample, survey: Survey) -> None:
    """A range that runs past the catalogue's end would count empty volume, and lower n."""
    near, far = np.array(sample.geometry.distance_range) ** 3
    first, last = np.clip(np.array(sample.geometry.catalogue_distances) ** 3, near, far)
    empty_share = 1 - (last - first) / (far - near)
    if empty_share > max(0.01, 20 / sample.is_member.sum()):
        raise InputError(
            f"z_range is {sample.z_range}, but the catalogue spans only z = {survey.z_limits[0]:.4f}"
            f" to {survey.z_limits[1]:.4f}, so {empty_share:.0%} of the volume is empty. Narrow it."
        )


def _check_abundance(sample: Sample, mag_max: float) -> None:
    """Magnitudes for h = 0.7 are 0.77 too bright, which doubles or triples n."""

    def known(limit: float) -> float:
        density, knee, slope = SCHECHTER
        knee -= BRIGHTENING * max(np.mean(sample.z_range) - 0.1, 0)
        luminosity = 10 ** (0.4 * (knee - np.linspace(limit, limit - 10, 1001)))
        return float(density * np.trapezoid(luminosity**slope * np.exp(-luminosity), luminosity))

    weight = sample.galaxies.total_weight[sample.is_member]
    n = weight.sum() / sample.geometry.region_volume.sum()
    most = max(known(mag_max + MAGNITUDE_TOLERANCE), ABUNDANCE_TOLERANCE * known(mag_max))
    if n * (1 - 3 / np.sqrt(len(weight))) > most:
        raise InputError(
            f"At M_r < {mag_max}, n = {n:.3g} is {n / known(mag_max):.1f} times the known abundance of such "
            "galaxies, as if the magnitudes were not for h = 1. State their h as "
            "`survey.magnitude_h`, even if it is 1."
        )


def _check_volume_limited(sample: Sample, mag_max: float) -> None:
    """Refuse a sample that lacks its faintest galaxies, everywhere or at its far end."""
    assert sample.galaxies.magnitude is not None
    magnitude = sample.galaxies.magnitude[sample.is_member]
    is_far = sample.geometry.selection.share_nearer(sample.distance[sample.is_member]) > 0.8
    bright, faint = np.quantile(magnitude, [0.75, 0.98])
    # Each is a count, and what a complete sample would give: luminosity functions rise to the faint end.
    tests = {
        f"galaxies between M = {faint:.2f} and mag_max": (
            np.sum(magnitude >= faint),
            np.sum((magnitude > bright) & (magnitude < faint))
            * (mag_max - faint)
            / max(faint - bright, 0.01),
        ),
        "faint galaxies at its far end": (np.sum(is_far & (magnitude > bright)), 0.25 * is_far.sum()),
    }
    for what, (found, expected) in tests.items():
        if found + 3 * np.sqrt(found + 1) < MIN_SHARE * expected:
            raise InputError(
                f"The sample with z_range {sample.z_range} and mag_max "
                f"{mag_max} is not volume-limited: it has "
                f"{found / expected:.0%} as many {what} as it should. Brighten mag_max or lower z_range; or "
                "set `check_volume_limited: false` for it, and its n(z) will be followed."
            )
