"""Mocks made and measured by halotools and Corrfunc alone: the oracle for the tabulated predictors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from Corrfunc.theory import DDrppi, DDsmu
from halotools import empirical_models
from halotools.mock_observables import counts_in_cylinders, return_xyz_formatted_array
from halotools.sim_manager import UserSuppliedHaloCatalog
from scipy.special import eval_legendre

from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import Cosmology
from cicflow.model.hod import DECORATED
from cicflow.model.profile import HALOTOOLS_CONCENTRATIONS
from cicflow.statistics.cic.cylinder import Cylinder
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.wp import ProjectedClustering
from cicflow.threads import thread_count

HALOTOOLS_NAMES = {
    "A_cen": "mean_occupation_centrals_assembias_param1",
    "A_sat": "mean_occupation_satellites_assembias_param1",
    "concentration_bias": "conc_gal_bias",
}
MU_BINS = 500


def halotools_catalogue(halos: Halos, cosmology: Cosmology) -> Any:
    """The same halos as a halotools catalogue."""
    ids, no_parent = np.arange(len(halos)), np.full(len(halos), -1)
    catalogue = UserSuppliedHaloCatalog(
        redshift=halos.redshift,
        Lbox=halos.box_size,
        particle_mass=1.0,
        halo_id=ids,
        halo_hostid=ids,
        halo_upid=no_parent,
        halo_mvir=halos.mass,
        halo_rvir=halos.radius,
        halo_nfw_conc=halos.concentration,
        **{f"halo_{axis}": column for axis, column in zip("xyz", halos.position.T, strict=True)},
        **{f"halo_v{axis}": column for axis, column in zip("xyz", halos.velocity.T, strict=True)},
    )
    catalogue.cosmology = cosmology.astropy
    return catalogue


def halotools_hod(params: Mapping[str, float], redshift: float, cosmology: Cosmology) -> Any:
    """The decorated HOD as a halotools model."""
    where = {"redshift": redshift, "cosmology": cosmology.astropy}
    satellites = empirical_models.NFWPhaseSpace(**where)
    if bias := params.get("concentration_bias"):
        bins = {
            "concentration_bins": np.array(HALOTOOLS_CONCENTRATIONS),
            "conc_gal_bias_bins": np.array([bias]),
        }
        satellites = empirical_models.BiasedNFWPhaseSpace(**where, **bins)
    model = empirical_models.HodModelFactory(
        centrals_occupation=empirical_models.AssembiasZheng07Cens(redshift=redshift),
        satellites_occupation=empirical_models.AssembiasZheng07Sats(redshift=redshift),
        centrals_profile=empirical_models.TrivialPhaseSpace(**where),
        satellites_profile=satellites,
    )
    set_parameters(model, params)
    return model


def set_parameters(model: Any, params: Mapping[str, float]) -> None:
    """Give a `halotools_hod` new parameters, named as in cicflow."""
    for name, value in DECORATED.complete(params).items():
        if name not in ("Q_0", "velocity_bias"):
            model.param_dict[HALOTOOLS_NAMES.get(name, name)] = float(value)


class HalotoolsMocks:
    """Monte Carlo realisations of the decorated HOD, seen along z."""

    def __init__(self, halos: Halos, params: Mapping[str, float], cosmology: Cosmology) -> None:
        self.box_size, self.redshift, self.cosmology = halos.box_size, halos.redshift, cosmology
        self.model = halotools_hod(params, halos.redshift, cosmology)
        self.model.populate_mock(halotools_catalogue(halos, cosmology), seed=0, Num_ptcl_requirement=0)

    def draw(self, params: Mapping[str, float], rng: np.random.Generator) -> np.ndarray:
        """Redshift-space positions (N, 3) of one mock."""
        set_parameters(self.model, params)
        self.model.mock.populate(seed=int(rng.integers(2**31)))
        galaxies = self.model.mock.galaxy_table
        position = return_xyz_formatted_array(
            *(galaxies[axis].data for axis in "xyz"),
            period=self.box_size,
            velocity=(
                galaxies["halo_vz"] + params.get("velocity_bias", 1) * (galaxies["vz"] - galaxies["halo_vz"])
            ).data,
            velocity_distortion_dimension="z",
            redshift=self.redshift,
            cosmology=self.cosmology.astropy,
        )
        return position.astype(float) % self.box_size

    def count_histogram(
        self, position: np.ndarray, shape: Cylinder, length: int, centres: Any = None
    ) -> np.ndarray:
        """How many galaxies, or other ``centres`` (N, 3), have N = 0, 1, ..., length - 1 neighbours."""
        cylinder, about = (shape.radius, shape.half_length), position if centres is None else centres
        cells = {
            f"approx_cell{n}_size": [max(12.0, 1.01 * size) for size in cylinder[:1] + cylinder]
            for n in (1, 2)
        }
        counts = counts_in_cylinders(about, position, *cylinder, period=self.box_size, **cells)
        return np.bincount(counts - (centres is None), minlength=length)[:length]

    def wp(self, position: np.ndarray, statistic: ProjectedClustering) -> np.ndarray:
        """w_p in Mpc/h."""
        edges = np.array(statistic.rp_edges)
        columns = np.ascontiguousarray(position.T, np.float32) % np.float32(self.box_size)
        counts = DDrppi(1, thread_count(), statistic.pi_max, edges, *columns, boxsize=self.box_size)
        pairs = counts["npairs"].reshape(len(edges) - 1, -1).sum(axis=1)
        per_pair = self.box_size**3 / (np.pi * np.diff(edges**2) * len(position) ** 2)
        return pairs * per_pair - 2 * statistic.pi_max

    def multipoles(self, position: np.ndarray, bins: PairBins) -> np.ndarray:
        """Shape (orders, bins)."""
        edges, mu = np.array(bins.edges), (np.arange(MU_BINS) + 0.5) / MU_BINS
        counts = DDsmu(1, thread_count(), edges, 1.0, MU_BINS, *position.T.copy(), boxsize=self.box_size)
        expected = 4 / 3 * np.pi * np.diff(edges**3) * len(position) ** 2 / self.box_size**3 / MU_BINS
        xi = counts["npairs"].reshape(-1, MU_BINS) / expected[:, None] - 1
        return np.array(
            [(2 * order + 1) * np.mean(xi * eval_legendre(order, mu), axis=1) for order in bins.orders]
        )
