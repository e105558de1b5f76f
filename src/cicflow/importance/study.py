"""Training the forests of appendix 6 of Pearl et al. (2024), and explaining them."""

import numpy as np
from scipy.stats import qmc
from shap import TreeExplainer
from sklearn.ensemble import RandomForestRegressor

from cicflow.importance.result import Importance
from cicflow.measurement.observed import Observed
from cicflow.measurement.result import Measurement
from cicflow.prediction.table import Table
from cicflow.randomness import stream
from cicflow.samples.jackknife import jackknife_covariance
from cicflow.statistics import StatisticSet
from cicflow.statistics.cic import MOMENTS, pmf_moments
from cicflow.threads import thread_count

ORDER = 10
PAPER_PANELS = ("logMmin", "sigma_logM", "A_cen", "logM1", "alpha", "A_sat")
# A parameter without published errors is varied over this share of its range, each way.
OTHER_WIDTH = 0.15


def study_importance(
    table: Table, observed: Observed, measurement: Measurement | None, points: int, seed: int
) -> Importance:
    """Predict at Latin-hypercube points, add the data's noise, and learn the way back.

    The features are n, w_p and ten moments; without a ``measurement``, what ``observed`` holds.
    """
    table = table.for_sample(observed.z_range, observed.selection)
    blocks, order, covariance = observed.names, MOMENTS, observed.covariance
    if measurement is not None and "cic_pmf" in blocks:
        blocks, order = [name for name in blocks if name not in ("cic_pmf", "cic_thinned")], ORDER
        left_out = measurement.jackknife | {"cic_moments": pmf_moments(measurement.jackknife.cic_pmf, order)}
        covariance = jackknife_covariance(observed.statistics.vector(left_out, blocks))
    params = _hypercube(table, points, stream(seed, "importance points"))
    features = np.asarray(table.data_vector(params, *blocks, moments=order), float)
    # On the correlation matrix, since the entries span twenty orders of magnitude.
    errors = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(*[np.where(errors > 0, errors, 1)] * 2)
    rng = stream(seed, "importance noise")
    features += errors * rng.multivariate_normal(0 * errors, correlation, points, check_valid="ignore")

    names = [name for name in PAPER_PANELS if name in params]
    names += [name for name in params if name not in (*PAPER_PANELS, "Q_0", "logM0")]
    # The trees' splits ignore differences below 1e-7, and n is of order 1e-3.
    scaled = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-30)
    values = []
    for name in names:
        forest = RandomForestRegressor(
            64, min_samples_leaf=5, max_features=0.5, n_jobs=thread_count(), random_state=rng.integers(2**31)
        )
        values.append(TreeExplainer(forest.fit(scaled, params[name])).shap_values(scaled))
    known = StatisticSet.of(observed.statistics.settings | {"moments": order}).blocks
    labelled = [(name, float(place)) for name in blocks for place in known[name].positions]
    kinds, where = map(list, zip(*labelled, strict=True))
    return Importance(names, kinds, where, features, np.array(values), observed.synthetic, table.synthetic)


def _hypercube(table: Table, points: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Within the published one-sigma errors of the fiducial, and within the table's range."""
    centre = table.hod.complete(table.fiducial)
    unit = qmc.LatinHypercube(len(table.range), rng=rng).random(points)
    params = {}
    for (name, (low, high)), column in zip(table.range.items(), unit.T, strict=True):
        below, above = table.hod[name].errors or [OTHER_WIDTH * (high - low)] * 2
        low, high = max(low, centre[name] - below), min(high, centre[name] + above)
        params[name] = low + (high - low) * column
    return params
