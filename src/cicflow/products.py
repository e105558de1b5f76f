"""Opening any saved product."""

from importlib import import_module
from pathlib import Path
from typing import Any

from cicflow.errors import InputError
from cicflow.storage import product_kind

_HOMES = {
    "ErrorModel": "cicflow.inference.error_model",
    "FibreRecord": "cicflow.catalogs.surveys.fibre_record",
    "Fit": "cicflow.inference.result",
    "Halos": "cicflow.catalogs.halos.simulation",
    "Measurement": "cicflow.measurement.result",
    "Observed": "cicflow.measurement.observed",
    "Survey": "cicflow.catalogs.surveys.survey",
    "Upweights": "cicflow.statistics.pairs.measure.upweighting",
    "Table": "cicflow.prediction.table",
}


def load(path: str | Path, **options: Any) -> Any:
    """Open a saved survey, halo catalogue, measurement, data vector, error model, table or fit.

    Parameters
    ----------
    path : path
        An HDF5 file written by this or any earlier version of cicflow.
    **options
        A table made for a user's own HOD takes that function again, as ``occupation=``.

    Returns
    -------
    Survey, Halos, Measurement, Observed, ErrorModel, Table or Fit
    """
    kind = product_kind(path)
    if kind not in _HOMES:
        raise InputError(f"{path} is an intermediate file ({kind}); open one of: {sorted(_HOMES)}.")
    return getattr(import_module(_HOMES[kind]), kind).load(path, **options)
