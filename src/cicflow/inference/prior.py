"""The parameters of one fit: which are free, their priors, and where the table's range cuts in."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from cicflow.errors import InputError
from cicflow.model.hod import HOD, Bounds
from cicflow.model.hod.definition import is_within

# A posterior has reached an edge if this share of it lies in this outer share of the range.
EDGE_SHARE, EDGE_WIDTH = 0.002, 0.02
# The model lacks the galaxies of halos below the catalogue's mass floor. Where they are over this
# share it would fit data that it should not, so the prior falls away there, over this width.
MAX_BELOW_FLOOR, FLOOR_WIDTH = 0.1, 0.03


class PriorArrays(NamedTuple):
    """An entry for every parameter, fixed ones too, so that a sample's variants share compiled code."""

    low: np.ndarray  # of prior and range together
    high: np.ndarray
    mean: np.ndarray
    precision: np.ndarray  # 1 / sigma of a normal prior, 0 for a uniform one
    range: np.ndarray  # (parameters, 2) the table's, for a parameter that is given by its alternative
    most_below_floor: Any


@dataclass(frozen=True)
class Prior:
    """Points are arrays (..., free) of the parameters ``names``."""

    hod: HOD
    coordinates: tuple[str, ...]  # every parameter, or its alternative where that is free or fixed
    fixed: dict[str, float]
    arrays: PriorArrays
    range_edges: list[tuple[str, int]]  # (parameter, side) where the range ends inside the prior

    @property
    def names(self) -> list[str]:
        """The free parameters."""
        return [name for name in self.coordinates if name not in self.fixed]

    @cached_property
    def is_free(self) -> np.ndarray:
        """For each of the coordinates."""
        return np.isin(self.coordinates, self.names)

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest value of each free parameter."""
        return self.arrays.low[self.is_free], self.arrays.high[self.is_free]

    @property
    def as_given(self) -> dict[str, Any]:
        """Each free parameter's prior once cut to the table's range, in the form that `build_prior` takes."""
        rows = np.column_stack(self.arrays[:4])[self.is_free].tolist()
        return {
            name: {"mean": mean, "sigma": 1 / precision, "low": low, "high": high}
            if precision
            else [low, high]
            for name, (low, high, mean, precision) in zip(self.names, rows, strict=True)
        }

    def params(self, points: np.ndarray) -> dict[str, Any]:
        """Every parameter by name, the fixed and the alternatives included."""
        free = {name: points[..., i] for i, name in enumerate(self.names)}
        return self.hod.complete(free | {k: v + 0 * points[..., 0] for k, v in self.fixed.items()})

    def point(self, params: Mapping[str, Any]) -> np.ndarray:
        """The free parameters as an array, brought within bounds."""
        return np.stack([self.hod.complete(params)[name] for name in self.names], axis=-1).clip(*self.bounds)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points from each parameter's own prior, and their normalised log density.

        The mass floor plays no part.
        """
        low, high, mean, precision = (values[self.is_free] for values in self.arrays[:4])
        # A uniform prior is a very wide normal one.
        sigma, mean = 1 / np.maximum(precision, 1e-4 / (high - low)), np.where(precision, mean, low)
        ends = ndtr((np.array([low, high]) - mean) / sigma)
        deviates = ndtri(rng.uniform(ends[0], ends[1], (count, len(low))))
        log_density = -(deviates**2) / 2 - np.log(np.sqrt(2 * np.pi) * sigma * (ends[1] - ends[0]))
        return (mean + sigma * deviates).clip(low, high), log_density.sum(axis=1)

    def check_edges(self, samples: np.ndarray) -> None:
        """Refuse a posterior that the table's range has cut off."""
        params, reached = self.params(samples), []
        for name, side in self.range_edges:
            low, high = self.arrays.range[self.hod.names.index(name)]
            share = np.mean(np.abs(params[name] - (low, high)[side]) < EDGE_WIDTH * (high - low))
            if share > EDGE_SHARE:
                reached.append(
                    f"`model.range.{name}`, now [{low:g}, {high:g}], at its {('lower', 'upper')[side]} "
                    f"end ({share:.1%} of the samples)"
                )
        if reached:
            raise InputError(
                "The posterior reaches the edge of the table's range, so it would be cut off. Widen "
                f"{'; and '.join(reached)}. A sample's own `range` does this for it alone."
            )


def build_prior(
    hod: HOD,
    table_range: Bounds,
    priors: Mapping[str, Any],
    fixed: Mapping[str, float],
    most_below_floor: float = MAX_BELOW_FLOOR,
) -> Prior:
    """Each prior is [low, high], or {mean, sigma} with an optional low and high; see `cicflow.fit`."""
    known = [*hod.names, *(each.name for each in hod.alternatives)]
    if unknown := {*priors, *fixed} - set(known):
        raise InputError(f"There is no parameter {sorted(unknown)}; there are {known}.")
    swapped = {each.replaces: each.name for each in hod.alternatives if each.name in {*priors, *fixed}}
    for name in swapped.keys() & fixed.keys():
        raise InputError(f"{name} and {swapped[name]} are one parameter; fix or give a prior for only one.")
    coordinates = tuple(swapped.get(name, name) for name in hod.names)
    if set(coordinates) <= fixed.keys():
        raise InputError("Every parameter is fixed, so there is nothing to fit.")
    rows, edges = [], [(name, side) for name in swapped for side in (0, 1)]
    for name in coordinates:
        low, high = table_range.get(name, (-np.inf, np.inf))
        if name in fixed:
            if name in table_range and not is_within(fixed, {name: [low, high]}):
                raise InputError(
                    f"{name} is fixed at {fixed[name]}, outside `model.range.{name}`, {[low, high]}."
                )
            rows.append((fixed[name], fixed[name], 0.0, 0.0))
            continue
        usual = (hod[name].prior if name in hod.names else None) or (-np.inf, np.inf)
        row = _prior_row(name, priors.get(name, np.clip(usual, low, high)), usual)
        edges += [(name, side) for side, cuts in enumerate((low > row[0], high < row[1])) if cuts]
        rows.append((max(low, row[0]), min(high, row[1]), *row[2:]))
        if not np.isfinite(rows[-1]).all():
            raise InputError(f"The prior of {name} needs a `low` and a `high`.")
        if not rows[-1][0] < rows[-1][1]:
            raise InputError(f"The prior of {name} lies outside `model.range.{name}`, [{low:g}, {high:g}].")
    arrays = PriorArrays._make(
        [*np.transpose(rows), np.array([table_range[name] for name in hod.names]), most_below_floor]
    )
    return Prior(hod, coordinates, {name: float(value) for name, value in fixed.items()}, arrays, edges)


def _prior_row(name: str, prior: Any, usual: tuple[float, float]) -> tuple[float, float, float, float]:
    if isinstance(prior, Mapping):
        if not ({"mean", "sigma"} <= prior.keys() <= {"mean", "sigma", "low", "high"} and prior["sigma"] > 0):
            raise InputError(
                f"The normal prior of {name} needs a `mean` and a positive `sigma`; got {prior}."
            )
        # A normal prior stays within the parameter's usual bounds, such as -1 to 1 for an amplitude.
        return prior.get("low", usual[0]), prior.get("high", usual[1]), prior["mean"], 1 / prior["sigma"]
    if np.shape(prior) != (2,) or not prior[0] < prior[1]:
        raise InputError(f"The prior of {name} must run from low to high; got {prior}.")
    return prior[0], prior[1], 0.0, 0.0
