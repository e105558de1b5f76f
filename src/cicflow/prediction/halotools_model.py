"""Mean occupations of a halotools HOD model, if it keeps to what a table assumes."""

from typing import Any

import numpy as np

from cicflow.device import single
from cicflow.errors import InputError
from cicflow.model.hod.extras import EXTRAS
from cicflow.model.profile import PhaseSpace

KINDS = ("centrals", "satellites")
MAX_BEYOND_RANGE = 0.01


def halotools_occupation(model: Any, table: Any) -> np.ndarray:
    """Mean centrals and satellites at the table's nodes, (2, bins, nodes)."""
    parts = getattr(model, "model_dictionary", None)
    if parts is None:
        raise InputError(f"Give a dict of parameters or a halotools HOD model, not {model!r}.")
    _require(
        not EXTRAS.keys() & table.range.keys(),
        "the table has parameters for the satellites or the environment",
    )
    expected = {f"{kind}_{part}" for kind in KINDS for part in ("occupation", "profile")}
    _require(set(parts) == expected, f"its components are {sorted(parts)}, not {sorted(expected)}")
    _check_profiles(parts["centrals_profile"], parts["satellites_profile"], table)
    means = []
    for kind, most in zip(KINDS, (1, np.inf), strict=True):
        _check_statistics(parts[f"{kind}_occupation"], kind, most, table)
        means.append(_at_nodes(getattr(model, f"mean_occupation_{kind}"), kind, table))
    at_nodes = single(means)
    _require(at_nodes.min() >= 0 and at_nodes[0].max() <= 1 + 1e-6, "its occupations are out of bounds")
    cells = np.asarray(table.grid.average(at_nodes).cells)
    beyond = np.maximum(cells - table.ceiling, 0) @ table.grid.cell_halos
    _require(
        beyond.sum() <= MAX_BEYOND_RANGE * np.sum(cells @ table.grid.cell_halos),
        "it puts more galaxies in some halos than the table's range allows; widen `range`",
    )
    return at_nodes


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise InputError(f"This halotools model cannot be predicted from the table: {otherwise}.")


def _check_statistics(component: Any, kind: str, most: float, table: Any) -> None:
    from halotools.empirical_models import OccupationComponent

    draws_as_usual = all(
        getattr(getattr(component, name), "__func__", None) is getattr(OccupationComponent, name)
        for name in ("mc_occupation", "_nearest_integer_distribution", "_poisson_distribution")
    )
    _require(
        draws_as_usual and component._upper_occupation_bound == most,
        f"its {kind} are not {'Bernoulli' if most == 1 else 'Poisson'}",
    )
    primary = component.prim_haloprop_key
    _require(primary == "halo_mvir", f"its {kind} depend on {primary}, not halo_mvir")
    _require(not hasattr(component, "halo_type_tuple"), f"its {kind} depend on a halo type")
    if secondary := getattr(component, "sec_haloprop_key", None):
        own = table.secondary_name.lower().removeprefix("halo_")
        _require(
            secondary.lower() == "halo_" + {"concentration": "nfw_conc"}.get(own, own),
            f"its {kind} depend on {secondary}, and the table on {table.secondary_name}",
        )


def _check_profiles(centrals: Any, satellites: Any, table: Any) -> None:
    from halotools.empirical_models import NFWPhaseSpace, TrivialPhaseSpace

    _require(type(centrals) is TrivialPhaseSpace, "its centrals are not at rest in their halos")
    _require(type(satellites) is NFWPhaseSpace, "its satellites do not follow NFWPhaseSpace")
    _require(table.mass_definition == "vir", f"the table's masses are {table.mass_definition}, not virial")
    _require(
        satellites.mdef == "vir" and satellites.conc_mass_model == "direct_from_halo_catalog",
        "its satellites do not use the halos' own virial radii and concentrations",
    )
    _require(
        abs(satellites.redshift - table.redshift) < 0.02
        and abs(satellites.cosmology.Om0 - table.matter_density) < 0.05,
        f"its satellites are for z = {satellites.redshift:g}, Om0 = {satellites.cosmology.Om0:.3f}, "
        f"and the table for z = {table.redshift:g}, Om0 = {table.matter_density:.3f}",
    )
    bins = tuple(satellites._conc_NFWmodel_lookup_table_bins.tolist())
    _require(
        PhaseSpace(concentration_bins=bins) == table.phase_space,
        "the table has other concentration_bins, or a bias or redshift error that the model lacks",
    )


def _at_nodes(mean_occupation: Any, kind: str, table: Any) -> np.ndarray:
    mass, bins = 10 ** table.grid.log_mass.astype(float), len(table.grid.percentile)
    percentiles = (np.arange(bins)[:, None] + [0.001, 0.25, 0.5, 0.75, 0.999]) / bins
    means = np.array(
        [
            [mean_occupation(prim_haloprop=mass, sec_haloprop_percentile=p) for p in within]
            for within in percentiles
        ]
    )
    _require(
        np.allclose(means, means[:, :1], rtol=1e-6, atol=1e-9),
        f"its {kind} vary within the table's {bins} bins of the secondary property",
    )
    return means[:, 0]
