"""The paper's three tables, and published values beside a run's own, as rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from cicflow.inference.result import Fit
from cicflow.inference.sampling.autocorrelation import estimate_autocorrelation_time
from cicflow.report.results import Results, SampleResults, chance_of_positive_bias, interval

COUNTS = ("galaxies", "cylinders", "cut_by_f_rand", "cut_by_redshift_limits")


def samples_table(results: Results) -> pd.DataFrame:
    """Table 1. A sample that came as a data vector has no counts."""
    rows = [
        {
            "sample": sample.name,
            "mag_max": sample.mag_max,
            "z_min": sample.z_range[0],
            "z_max": sample.z_range[1],
            **{name: getattr(sample.measurement, name, None) for name in (*COUNTS, "volume")},
            "n": sample.observed.vector[0] if "n" in sample.observed.names else np.nan,
            "n_error": np.sqrt(sample.observed.covariance[0, 0]) if "n" in sample.observed.names else np.nan,
            "radial_selection": getattr(sample.measurement, "radial_selection", None),
            "where": sample.where,
        }
        for sample in results.samples
    ]
    return _frame(rows, results).astype(dict.fromkeys(COUNTS, "Int64"))


def best_fits_table(results: Results) -> pd.DataFrame:
    """Table 2, with the true parameters as `true_*` columns where they are known."""
    rows, names = [], results.parameters
    for sample in results.samples:
        for (variant, likelihood), fit in sample.fits.items():
            rows.append(
                {
                    "sample": sample.name,
                    "variant": variant,
                    "likelihood": likelihood,
                    **{name: fit.best[name] for name in names},
                    "aic": fit.aic,
                    "log_evidence": fit.log_evidence,
                    "log_bayes_factor": fit.log_bayes_factor(
                        next(f for f in sample.fits.values() if f.likelihood == likelihood)
                    ),
                    "chi2": fit.chi_squared,
                    "rank": fit.rank,
                    "dof": fit.degrees_of_freedom,
                    "p": fit.p_value,
                    "tension": fit.tension,
                    "p_A_cen_positive": chance_of_positive_bias(fit),
                    "share_below_mass_floor": fit.share_below_floor,
                    "converged": fit.converged,
                    "rejected": fit.rejected,
                    "fitted": fit.fitted,
                    "emulator_scatter": fit.emulator_scatter,
                    "emulator_shift": fit.emulator_shift,
                    **{f"true_{name}": sample.truth[name] for name in names if name in sample.truth},
                }
            )
    return _frame(rows, results)


def constraints_table(results: Results) -> pd.DataFrame:
    """Table 3: a row for each sample, variant, likelihood and fitted parameter."""
    names = results.parameters
    return _intervals(
        results, lambda fit: dict(sorted(fit.by_walker().items(), key=lambda item: names.index(item[0])))
    )


def derived_table(results: Results) -> pd.DataFrame:
    """As Table 3, for the quantities of `Fit.derived`."""
    return _intervals(results, lambda fit: {name: values.T for name, values in fit.derived_chain.items()})


def _intervals(results: Results, chains_of: Callable[[Fit], dict[str, np.ndarray]]) -> pd.DataFrame:
    rows = []
    for sample in results.samples:
        for (variant, likelihood), fit in sample.fits.items():
            chains = chains_of(fit)
            for name in chains:
                low, median, high = interval(chains[name])
                time = estimate_autocorrelation_time(chains[name].T)
                rows.append(
                    {
                        "sample": sample.name,
                        "variant": variant,
                        "likelihood": likelihood,
                        "parameter": name,
                        "median": median,
                        "p16": low,
                        "p84": high,
                        "ess": np.floor(chains[name].size / time),
                        "converged": fit.converged,
                        "rejected": fit.rejected,
                        "truth": sample.truth.get(name),
                    }
                )
    return _frame(rows, results)


def published_table(results: Results) -> pd.DataFrame:
    """Each published value that the config gives, beside this run's."""
    rows = [
        {"sample": sample.name, "quantity": name, "published": value}
        | {
            "this_run": _own_value(sample, name, "paper"),
            "calibrated": _own_value(sample, name, "calibrated"),
        }
        for sample in results.samples
        for name, value in sample.published.items()
    ]
    return _frame(rows, results)


def as_csv(frame: pd.DataFrame) -> str:
    """A table's text. A name that a spreadsheet would run as a formula gets a leading apostrophe."""
    typed = {
        name: frame[name].astype("string").str.replace(r"^(?![-+]?[\d.]+$)(?=\s*[-+=@])", "'", regex=True)
        for name in {"sample", "where", "choice"} & set(frame)
    }
    return frame.assign(**typed).to_csv(index=False, float_format="%.7g")


def _own_value(sample: SampleResults, name: str, likelihood: str) -> float:
    if name.startswith("p_A_cen_positive"):
        variant = "no_cic" if name.endswith("no_cic") else "fiducial"
        return chance_of_positive_bias(sample.variant(variant, likelihood))
    if likelihood != "paper":
        return np.nan
    if name == "share_cut_by_f_rand" and (counts := sample.measurement) and "cylinders" in counts.notes:
        return counts.cut_by_f_rand / (counts.cut_by_f_rand + counts.cylinders)
    return getattr(sample.measurement, name, np.nan)


def _frame(rows: list[dict[str, Any]], results: Results) -> pd.DataFrame:
    return pd.DataFrame(rows).assign(origin=results.origin or "observed")
