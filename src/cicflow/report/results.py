"""A run's results, gathered for its tables and figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cicflow.catalogs.surveys.fibre_summary import FibreCalibration
from cicflow.inference.error_model import ErrorModel
from cicflow.inference.result import Fit
from cicflow.measurement.observed import Observed
from cicflow.measurement.result import Measurement
from cicflow.statistics.statistic import Block, Statistic


@dataclass(frozen=True)
class SampleResults:
    """One sample. ``truth`` is empty unless its galaxies are synthetic with a known HOD."""

    name: str
    z_range: list[float]
    mag_max: float | None
    where: str | None
    truth: dict[str, float]
    published: dict[str, float]
    measurement: Measurement | None
    observed: Observed
    errors: ErrorModel | None
    fits: dict[tuple[str, str], Fit]  # by variant and likelihood

    @property
    def main_fit(self) -> Fit:
        """The first variant under the first likelihood: by default, fiducial and calibrated."""
        return next(iter(self.fits.values()))

    @property
    def panels(self) -> list[tuple[Statistic, Block]]:
        """For a figure: the first form of each statistic that it has, and any thinned counts fitted."""
        parts = [part for member in self.observed.statistics.members for part in member.parts]
        return [
            (part, block)
            for part in parts
            for number, block in enumerate(part.blocks)
            if number == 0 or (block.is_fibre_robust and block.name in self.main_fit.statistics)
        ]

    def as_fitted(self) -> tuple[np.ndarray, np.ndarray]:
        """The data vector less its measuring bias, and its errors, as the main fit's likelihood took them."""
        errors = self.errors or self.observed
        variance = self.main_fit.inflation * np.diag(errors.covariance)
        return self.observed.vector - (self.errors.bias if self.errors else 0), np.sqrt(variance)

    def variant(self, name: str, likelihood: str | None = None) -> Fit | None:
        """A variant, by default under the main fit's likelihood."""
        return self.fits.get((name, likelihood or self.main_fit.likelihood))


@dataclass(frozen=True)
class Results:
    """Every sample, and the one that single-sample figures show."""

    samples: list[SampleResults]
    focus: SampleResults
    labels: dict[str, str]

    @property
    def parameters(self) -> list[str]:
        """Every parameter that some fit varies; logM0 comes with Q_0."""
        fits = [fit for sample in self.samples for fit in sample.fits.values()]
        names = list(dict.fromkeys(name for fit in fits for name in fit.by_walker()))
        if {"Q_0", "logM0"} <= set(names):
            names.remove("logM0")
            names.insert(names.index("Q_0"), "logM0")
        return names

    @property
    def calibrations(self) -> list[FibreCalibration]:
        """Of each sample's mock fibres, where it has any."""
        return [each.errors.calibration for each in self.samples if each.errors and each.errors.calibration]

    @property
    def origin(self) -> str:
        """What is synthetic, if anything."""
        galaxies = any(sample.observed.synthetic for sample in self.samples)
        return origin(galaxies, any(sample.main_fit.synthetic_halos for sample in self.samples))


def origin(synthetic_galaxies: bool, synthetic_halos: bool) -> str:
    """The label for synthetic input; empty for real data on real halos."""
    return "synthetic data" if synthetic_galaxies else "synthetic halos" if synthetic_halos else ""


def load_results(settings: Mapping[str, Any]) -> Results:
    """Read what `Plan.report_settings` describes."""
    samples = []
    for entry in settings["samples"]:
        folder = Path(entry["folder"])
        samples.append(
            SampleResults(
                **{key: entry[key] for key in ("name", "z_range", "mag_max", "where", "truth", "published")},
                measurement=Measurement.load(folder / "measurement.h5") if entry["measured"] else None,
                observed=Observed.load(folder / "data_vector.h5"),
                errors=ErrorModel.load(folder / "errors.h5") if entry["calibrated"] else None,
                fits={(v, name): Fit.load(folder / f"fit_{v}_{name}.h5") for v, name in entry["fits"]},
            )
        )
    return Results(samples, samples[settings["focus"]], settings["labels"])


def interval(values: np.ndarray) -> np.ndarray:
    """The 16th, 50th and 84th percentiles."""
    return np.percentile(values, [16, 50, 84])


def chance_of_positive_bias(fit: Fit | None) -> float:
    """P(A_cen > 0); NaN where A_cen is not fitted, and for a rejected model, which detects nothing."""
    if fit is None or fit.rejected or "A_cen" not in fit.names:
        return np.nan
    return float(np.mean(fit.samples()["A_cen"] > 0))


def variant_title(name: str) -> str:
    """A variant's name, in words."""
    return "no CiC" if name == "no_cic" else name.replace("_", " ")


def fit_label(title: str, fit: Fit) -> str:
    """A title that owns up to a rejected model, and to a chain that did not converge."""
    faults = ["model rejected"] * fit.rejected + ["not converged"] * (not fit.converged)
    return f"{title} ({', '.join(faults)})" if faults else title
