"""All of a sample's statistics in one call."""

from collections.abc import Mapping, Sequence
from typing import Any

from cicflow.catalogs.surveys.survey import Survey
from cicflow.cosmology import DEFAULT_COSMOLOGY, Cosmology
from cicflow.measurement.assembly import assemble
from cicflow.measurement.result import Measurement
from cicflow.progress import progress
from cicflow.samples.observing import Estimate, Observing
from cicflow.samples.sample import select_sample
from cicflow.samples.visibility import pair_visibility
from cicflow.statistics import KINDS, SETTINGS, StatisticSet
from cicflow.statistics.statistic import Statistic, options_for


def measure(
    survey: Survey,
    z_range: Sequence[float],
    mag_max: float | None = None,
    *,
    where: str | None = None,
    cosmology: Any = DEFAULT_COSMOLOGY,
    seed: int = 0,
    statistics: Sequence[str] | None = None,
    radial_selection: str = "auto",
    check_volume_limited: bool = True,
    **settings: Any,
) -> Measurement:
    """Measure n, w_p, counts-in-cylinders and any multipoles, with their jackknife, for one sample.

    Parameters
    ----------
    survey : Survey
    z_range : (float, float)
        The sample's lowest and highest redshift.
    mag_max : float, optional
        Keep galaxies with M - 5 log h below this.
    where : str, optional
        A further condition on any columns of the survey's files, such as "LOGMSTAR > 10.5 and G_R > 0.8".
    cosmology : str, dict or astropy cosmology
    seed : int
        For the draws from the randoms.
    statistics : list of str, optional
        By default, all that the settings ask for.
    radial_selection : {"auto", "uniform", "fitted"}
        Whether the randoms are uniform in volume or follow a fit to n(z); "auto" lets the galaxies decide.
    check_volume_limited : bool
        Whether to refuse a sample that is not complete to ``mag_max``.
    **settings
        Any key of the config's `statistics`, `wp` and `cic`: bins such as ``rp_edges``, ``pi_max`` and
        ``cylinder_radius`` in Mpc/h, and options such as ``engine`` and ``min_f_rand``. ``upweights``,
        from `cicflow.read_upweights`, turns on angular upweighting.

    Returns
    -------
    Measurement
    """
    chosen = StatisticSet.of(settings, statistics)
    known = [options_for(kind.code("measure").estimator, settings) for kind in KINDS]
    if unknown := set(settings).difference(SETTINGS, *known):
        raise TypeError(f"measure() got unexpected keyword arguments {sorted(unknown)}")
    sample = select_sample(
        survey, z_range, mag_max, Cosmology(cosmology), radial_selection, check_volume_limited, where
    )
    visibility = pair_visibility(survey.galaxies)
    # The last are quickest to refuse a sample.
    counts = {
        member.name: estimator(member, Observing(survey, sample, seed), settings)(sample, visibility)
        for member in progress("Measuring", chosen.members[::-1])
    }
    return assemble(sample, chosen, counts, settings)


def estimator(statistic: Statistic, observing: Observing, settings: Mapping[str, Any]) -> Estimate:
    """The function that measures one statistic, with those of ``settings`` that are its options."""
    prepare = statistic.code("measure").estimator
    return prepare(statistic, observing, **options_for(prepare, settings))
