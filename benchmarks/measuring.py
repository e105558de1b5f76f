"""w_p against pycorr, or Corrfunc where that is absent; CiC against galtab.obs. At M_r < -20."""

from pathlib import Path
from typing import Any

import numpy as np
from timing import alone, show, timed

import cicflow
from cicflow.catalogs.surveys.survey import Survey
from cicflow.measurement.measure import estimator
from cicflow.samples.jackknife import jackknife_error
from cicflow.samples.observing import Observing
from cicflow.samples.sample import Sample
from cicflow.sky import ra_dec
from cicflow.statistics import StatisticSet
from cicflow.statistics.pairs.measure import PYCORR_RANDOMS, randoms_with_distances
from cicflow.statistics.pairs.measure.pycorr_engine import import_pycorr
from cicflow.threads import thread_count

WP, CIC = map(StatisticSet.of({}).__getitem__, ("wp", "cic"))
SEEDS = 8
# The paper uses a fifth of its 7.8M randoms.
PEER_STRIDE = 5


def has_pycorr() -> bool:
    """Whether DESI's pycorr is installed. PyPI's namesake does not count."""
    try:
        import_pycorr()
    except cicflow.InputError:
        return False
    return True


def load(results: Path) -> tuple[Survey, Sample]:
    """The survey, and its largest sample."""
    return cicflow.load(results / "inputs/survey.h5"), Sample.load(results / "Mr20.0_z0.1-0.2/sample.h5")


def count(
    statistic: Any, survey: Survey, sample: Sample, seed: int = 0, **options: Any
) -> dict[str, np.ndarray]:
    """One statistic with its jackknife, from scratch."""
    return estimator(statistic, Observing(survey, sample, seed), options)(sample, None).values


def our_wp(results: Path) -> tuple[float, float]:
    """Seconds for the first call, and the most that the seed moves a bin, in jackknife errors."""
    survey, sample = load(results)
    runs = [timed(count, WP, survey, sample, seed) for seed in range(SEEDS)]
    values = np.array([run.result["wp"] for run in runs])
    return runs[0].seconds, np.max(
        values[:, 0].std(axis=0, ddof=1) / jackknife_error(values[0, 0], values[0, 1:])
    )


def peer_randoms(survey: Survey, sample: Sample) -> float:
    """The `randoms_per_galaxy` at which pycorr takes one random in PEER_STRIDE."""
    # A stride is rounded down, so this asks for one safely above the whole number.
    return len(survey.randoms) / (PEER_STRIDE + 0.5) / PYCORR_RANDOMS / sample.is_member.sum()


def their_wp(results: Path) -> tuple[str, float]:
    """pycorr's one-pass jackknife; or Corrfunc's DD, DR and RR, without a jackknife."""
    survey, sample = load(results)
    per_galaxy = peer_randoms(survey, sample)
    if has_pycorr():
        return "pycorr", timed(
            count, WP, survey, sample, engine="pycorr", randoms_per_galaxy=per_galaxy
        ).seconds
    from Corrfunc.mocks import DDrppi_mocks

    wanted = PYCORR_RANDOMS * per_galaxy * sample.is_member.sum()
    randoms = randoms_with_distances(survey, sample, wanted, np.random.default_rng(0))
    galaxies = (*ra_dec(sample.galaxies.direction[sample.is_member]), sample.distance[sample.is_member])
    random = (*ra_dec(randoms.direction), randoms.distance)
    shared, seconds = (1, thread_count(), WP.pi_max, np.array(WP.rp_edges)), 0.0
    for first, second in ((galaxies, ()), (galaxies, random), (random, ())):
        crossed = dict(zip(("RA2", "DEC2", "CZ2"), second, strict=False))
        seconds += timed(DDrppi_mocks, not second, *shared, *first, **crossed, is_comoving_dist=True).seconds
    return "Corrfunc", seconds


def our_cic(results: Path) -> float:
    """Seconds for the first call."""
    return timed(count, CIC, *load(results)).seconds


def their_cic(results: Path) -> float:
    """Randoms in cylinders, a region at a time; then galaxies, with each region left out. No weights."""
    from fast3tree import fast3tree
    from galtab.obs import cic_obs_data

    # It compiles itself on first use, which galtab's workers would race to do.
    fast3tree(np.eye(2))
    survey, sample = load(results)
    galaxies, region = (
        np.column_stack([*ra_dec(sample.galaxies.direction), sample.distance]),
        sample.galaxies.region,
    )
    randoms = np.column_stack([*ra_dec(survey.randoms.direction), np.ones(len(survey.randoms))])
    cylinder, threads = (
        (CIC.cylinder_radius, CIC.cylinder_half_length),
        {"num_threads": thread_count()},
    )

    def count_all() -> None:
        for number in range(sample.regions):
            own, others = galaxies[sample.is_member & (region == number)], region != number
            cic_obs_data(
                own, randoms[survey.randoms.region == number], *cylinder, infinite_distance=True, **threads
            )
            cic_obs_data(
                galaxies[sample.is_member & others],
                galaxies[others],
                *cylinder,
                return_indices=True,
                **threads,
            )

    return timed(count_all).seconds


def compare(results: Path) -> None:
    """Each code in a process of its own, one after the other."""
    (ours, noise), (peer, theirs) = alone(our_wp, results), alone(their_wp, results)
    work = f"w_p and its jackknife (the randoms' noise is {noise:.1%} of the error)"
    show(work, f"{peer}, {theirs:.0f} s", f"{ours:.1f} s", f"{theirs / ours:.0f}")
    # Here, since galtab forks its workers, which a spawned process would spawn instead.
    ours, theirs = alone(our_cic, results), their_cic(results)
    show(
        "CiC with f_rand and its jackknife",
        f"galtab.obs, {theirs:.0f} s",
        f"{ours:.1f} s",
        f"{theirs / ours:.0f}",
    )
