"""A sample's covariance and measuring bias, from mock surveys at a pilot fit."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from cicflow.catalogs.halos.simulation import Halos
from cicflow.catalogs.surveys.fibre_record import FibreRecord
from cicflow.catalogs.surveys.survey import Survey
from cicflow.cosmology import DEFAULT_COSMOLOGY, Cosmology
from cicflow.covariance.fibre_effects import (
    MOCK_FIBRES_DOUBT,
    REOBSERVING_DOUBT,
    doubt,
    lost_pairs,
    refusals,
    shift_sizes,
    widening,
    with_mock_fibres,
)
from cicflow.covariance.fibre_mock import mock_with_fibres
from cicflow.covariance.replica import Replica
from cicflow.errors import InputError
from cicflow.inference.error_model import ErrorModel
from cicflow.inference.pilot import pilot_fit
from cicflow.measurement.observed import Observed
from cicflow.measurement.result import Measurement
from cicflow.mocks.galaxies import populate
from cicflow.mocks.light_cone import TiledBox
from cicflow.model.grid import cell_occupations
from cicflow.model.hosts import Hosts, prepare_hosts
from cicflow.prediction.table import Table
from cicflow.progress import progress
from cicflow.randomness import stream
from cicflow.samples.sample import select_sample
from cicflow.samples.visibility import pair_visibility
from cicflow.statistics.pairs.measure.upweighting import UNIT_UPWEIGHTS

log = logging.getLogger(__name__)

# More mocks than this many times the box would mostly meet the same halos again.
BOXES_OF_MOCKS = 2
MIN_MOCKS, MAX_MOCKS = 4, 40
# For the scatter of n: cuts for each survey that the box holds, and the fewest and the most.
DENSITY_CUTS = (25, 30, 200)


def estimate_errors(
    model: Table,
    stats: Measurement,
    survey: Survey,
    halos: Halos,
    *,
    fibres: FibreRecord | None = None,
    cosmology: Any = DEFAULT_COSMOLOGY,
    seed: int = 0,
) -> ErrorModel:
    """Estimate a sample's covariance, and what measuring it adds to the model, from mock surveys.

    Parameters
    ----------
    model : Table
        Tabulated from ``halos``.
    stats : Measurement
        Measured from ``survey``.
    survey : Survey
        Gives the mocks their footprint, regions and fibre losses.
    halos : Halos
    fibres : FibreRecord, optional
        From `cicflow.read_fibres`. With it, a mock of all the targets is observed with fibres like the
        survey's, which a survey under 95% complete needs for its counts.
    cosmology : str, dict or astropy cosmology
        The one that ``stats`` were measured in.
    seed : int

    Returns
    -------
    ErrorModel
        For `cicflow.fit` and `cicflow.log_posterior`.
    """
    universe = Cosmology(cosmology)
    if stats.area is None or stats.z_range is None:
        raise InputError("These statistics are from a box, whose own jackknife serves; leave out `errors`.")
    model.check_statistics(stats.statistics)
    sample = select_sample(
        survey,
        stats.z_range,
        stats.mag_max,
        universe,
        "uniform",
        check_volume_limited=False,
        where=stats.where,
    )
    if sample.is_member.sum() != stats.galaxies or not np.isclose(
        sample.geometry.region_volume.sum(), stats.volume
    ):
        raise InputError("These statistics were measured from another survey, or with another `cosmology`.")
    bins, by_environment = model.grid.secondary_bins, model.grid.environment is not None
    hosts = prepare_hosts(halos, model.phase_space, universe, bins, by_environment=by_environment)
    if not np.array_equal(hosts.grid.halos.sum(axis=1), model.grid.halos.sum(axis=1)):
        raise InputError("The model was tabulated from other halos than these.")
    sample = sample.following(stats.selection or sample.geometry.selection)
    options = {**stats.options, "upweights": UNIT_UPWEIGHTS if "is_upweighted" in stats.notes else None}
    replica = Replica(survey, sample, stats.statistics, universe, options, seed)
    if fibres and not options["upweights"] and any(each.takes_upweights for each in stats.statistics.members):
        raise InputError(
            "Mocks with fibres have upweights, so the data need them too: measure with `upweights=`."
        )
    return errors_from_mocks(stats, replica, model, hosts, seed, fibres)


def errors_from_mocks(
    measurement: Measurement,
    replica: Replica,
    table: Table,
    hosts: Hosts,
    seed: int,
    fibres: FibreRecord | None = None,
) -> ErrorModel:
    """Measure mock surveys cut from ``hosts``, the halos of ``table``, and pool their jackknives."""
    observed = Observed.of(measurement)
    table = table.for_sample(observed.z_range, observed.selection)
    names, pilot = observed.names, pilot_fit(table, observed)
    surveys_in_box = hosts.box_size**3 / measurement.volume
    count = int(np.clip(np.ceil(BOXES_OF_MOCKS * surveys_in_box), MIN_MOCKS, MAX_MOCKS))
    log.info("Measuring %d mock surveys; the halo box holds %.1f", count, surveys_in_box)
    hosts = replace(hosts, phase_space=hosts.phase_space.at(pilot))
    occupation = cell_occupations(hosts.grid, table.hod, pilot)
    fibred, calibration = (
        mock_with_fibres(fibres, replica, hosts, occupation, seed) if fibres else (None, None)
    )
    replica, visibility = (
        (fibred.replica, None) if fibred else (replica, pair_visibility(replica.survey.galaxies))
    )
    sample, statistics, mocks = replica.sample, observed.statistics, []
    effect = with_mock_fibres(fibred)[0] if fibred else widening(sample.galaxies, replica)
    for number in progress("Measuring mock surveys", range(count)):
        rng = stream(seed, "mock survey", number)
        box = TiledBox(populate(hosts, occupation, rng), hosts.box_size)
        galaxies = replica.cut(box, rng)
        mocks.append(replica.measure(galaxies, visibility))
    mean = np.mean([mock.data_vector(*names) for mock in mocks], axis=0)
    covariance = np.mean([mock.covariance(*names) for mock in mocks], axis=0)
    cuts = int(np.clip(DENSITY_CUTS[0] * surveys_in_box, *DENSITY_CUTS[1:]))
    density_scatter = replica.density_scatter(box, cuts, rng)
    covariance = with_density_variance(covariance, (mean[0] * density_scatter) ** 2)
    # Without mock fibres, the mocks' mean holds the part that comes from pairs never observed together.
    whole_shift = effect.shift + (lost_pairs(galaxies, replica, visibility) if visibility else 0)
    doubted = doubt(statistics, whole_shift, MOCK_FIBRES_DOUBT if fibred else REOBSERVING_DOUBT)
    uncertain = doubted + effect.noise
    sizes = shift_sizes(statistics, whole_shift, mean, covariance)
    # As a batch, for which tabulating has compiled the code already.
    predicted = np.asarray(table.data_vector({name: [value] for name, value in pilot.items()}, *names))[0]
    errors = ErrorModel(
        source="mocks",
        expected=mean,
        covariance=covariance + effect.scatter + uncertain,
        # Limited both by the mocks' regions and by how many such regions the box holds.
        dof=1 / (1 / (count * (sample.regions - 1)) + 1 / (surveys_in_box * sample.regions)),
        inflation=1 + 1 / surveys_in_box + 1 / count,
        bias=mean - predicted + effect.shift,
        fibre_bias=max(sizes.values()),
        mocks=count,
        mock_errors=np.sqrt(np.diag(covariance + effect.scatter)),
        pilot=pilot,
        refusals=dict(refusals(statistics, sizes, measurement.mean_fibre_probability, calibration)),
        calibration=calibration,
        doubt=doubted,
    )
    if errors.dof >= sample.regions - 1:
        return errors
    own = with_density_variance(observed.covariance, (observed.vector[0] * density_scatter) ** 2)
    return replace(
        errors,
        source="jackknife",
        dof=sample.regions - 1.0,
        expected=observed.vector,
        covariance=own + uncertain,
    )


def with_density_variance(covariance: np.ndarray, variance: float) -> np.ndarray:
    """Raise n's variance to that given, and with it whatever moves with n.

    A jackknife misses the modes that span several regions, even ones that do not touch.
    """
    response = covariance[0] / covariance[0, 0]
    return covariance + max(variance - covariance[0, 0], 0) * np.outer(response, response)
