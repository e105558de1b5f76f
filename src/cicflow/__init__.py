"""Galaxy-halo inference from number density, w_p and counts-in-cylinders.

Names load on first use, so that predicting from a saved table needs none of the catalogue libraries.
"""

from importlib import import_module
from typing import Any

HOMES = {
    "Halos": "cicflow.catalogs.halos.simulation",
    "InputError": "cicflow.errors",
    "OutsideRangeWarning": "cicflow.prediction.table",
    "estimate_errors": "cicflow.covariance.estimate",
    "export": "cicflow.report.export",
    "forecast": "cicflow.inference.forecast",
    "knn_cdf": "cicflow.statistics.cic.cylinder",
    "matched_fiducial": "cicflow.model.matching",
    "measure_box": "cicflow.measurement.box",
    "populate": "cicflow.mocks.catalogue",
    "fit": "cicflow.inference.fit",
    "log_posterior": "cicflow.inference.fit",
    "read_data_vector": "cicflow.measurement.supplied",
    "read_fibres": "cicflow.catalogs.surveys.fibre_record",
    "read_upweights": "cicflow.statistics.pairs.measure.upweighting",
    "synthetic_halos": "cicflow.synthetic.halos",
    "load": "cicflow.products",
    "measure": "cicflow.measurement.measure",
    "read_halos": "cicflow.catalogs.halos.files",
    "read_survey": "cicflow.catalogs.surveys.files",
    "tabulate": "cicflow.prediction.tabulate",
}
__all__ = sorted(HOMES)


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module 'cicflow' has no attribute {name!r}")
    return getattr(import_module(HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
