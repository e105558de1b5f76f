"""Whether biased satellites pass for assembly bias, in mocks that have none."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from cicflow.inference.error_model import own_errors
from cicflow.inference.fit import fit
from cicflow.measurement.box import measure_box
from cicflow.measurement.observed import Observed
from cicflow.mocks.catalogue import populate
from cicflow.prediction.tabulate import tabulate
from cicflow.randomness import stream
from cicflow.validation.coverage import PRIORS, SAMPLING
from cicflow.validation.tiled_bias import TRUTH as WITH_ASSEMBLY_BIAS
from cicflow.validation.trial_survey import trial_halos

log = logging.getLogger(__name__)

SATELLITES = {"velocity_bias": [0.7, 1.4], "concentration_bias": [0.4, 1.6]}
UNBIASED = dict.fromkeys(SATELLITES, 1.0)
TRUTH = WITH_ASSEMBLY_BIAS | {"A_cen": 0.0, "A_sat": 0.0, "velocity_bias": 1.25, "concentration_bias": 0.6}
CHOICES = {"n + wp + cic": ["n", "wp", "cic"], "n + wp + multipoles + cic": ["n", "wp", "multipoles", "cic"]}
SHOWN = ("A_cen", "A_sat", *SATELLITES)


def study_mimics(
    box_size: float, mocks: int, table: Mapping[str, Any], cosmology: Any, seed: int
) -> Iterator[dict[str, Any]]:
    """A row for each mock, choice of statistics, treatment of the satellites, and parameter.

    The mocks fill the table's own box. So they differ from the model by shot noise and the satellites alone,
    while their errors are those of a whole survey of that volume. ``table`` holds keywords of `tabulate`.
    """
    halos, shared = trial_halos(box_size, stream(seed, "mimics")), {"cosmology": cosmology, "multipoles": {}}
    model = tabulate(halos, TRUTH | UNBIASED, range=PRIORS | SATELLITES, seed=seed, **shared, **table)
    for mock in range(mocks):
        galaxies = populate(halos, TRUTH, seed + mock, cosmology=cosmology)
        moving = {"velocity": galaxies.vz, "redshift": halos.redshift, "synthetic": True}
        observed = Observed.of(measure_box(galaxies[["x", "y", "z"]], box_size, **moving, **shared))
        errors = replace(own_errors(observed, observed.names, box_size**3), inflation=1.0)
        for (choice, statistics), form in product(CHOICES.items(), ("fixed", "free")):
            log.info("Fitting %s in mock %d, with the satellites %s", choice, mock, form)
            options: dict[str, Any] = {
                "statistics": statistics,
                "fixed": UNBIASED if form == "fixed" else {},
                "priors": PRIORS,
            }
            options |= SAMPLING | {"walkers": 24}
            result = fit(model, observed, errors=errors, seed=seed, **options)
            samples, about = result.samples(), {"mock": mock, "choice": choice, "satellites": form}
            for name in filter(result.names.__contains__, SHOWN):
                moments = {
                    "truth": TRUTH[name],
                    "mean": np.mean(samples[name]),
                    "error": np.std(samples[name]),
                }
                fared = {"p": result.p_value, "converged": result.converged, "origin": "synthetic data"}
                yield about | {"parameter": name} | moments | fared
