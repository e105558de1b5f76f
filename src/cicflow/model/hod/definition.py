"""What an HOD is: an occupation function, and the parameters that it owns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cicflow.errors import InputError

Params = Mapping[str, Any]
Bounds = dict[str, list[float]]
# (log10 mass (nodes,), secondary percentile (bins, 1), parameters) -> mean centrals, mean satellites
Occupation = Callable[[Any, Any, Params], tuple[Any, Any]]


class Parameter(NamedTuple):
    """One parameter of an HOD. A user's new parameter has only its name."""

    name: str
    label: str = ""  # in TeX's mathematics
    prior: tuple[float, float] | None = None
    range: float | tuple[float, float] | None = None  # of a table: (low, high), or this far from the fiducial
    errors: tuple[float, float] | None = None  # typical of a published fit, below and above
    assembly_bias: bool = False
    sharpens: bool = False  # small values make a step in occupation, which is the hardest case for a table
    is_threshold: bool = False  # the mass at which centrals set in
    typical: float | None = None  # in published fits


class Alternative(NamedTuple):
    """A second way to give the parameter that it ``replaces``, through the others that it ``needs``."""

    name: str
    label: str
    replaces: str
    needs: tuple[str, ...]
    value: Callable[[Params], Any]
    replaced_value: Callable[[Params], Any]


@dataclass(frozen=True)
class HOD:
    """A halo occupation distribution, with Bernoulli centrals and Poisson satellites.

    Attributes
    ----------
    occupation : callable
        ``occupation(log_mass, percentile, params)`` gives the mean centrals and satellites per halo;
        see docs/own_model.md.
    parameters : tuple of Parameter
    alternatives : tuple of Alternative
    """

    occupation: Occupation
    parameters: tuple[Parameter, ...]
    alternatives: tuple[Alternative, ...] = ()

    def __getitem__(self, name: str) -> Parameter:
        return self.parameters[self.names.index(name)]

    @property
    def names(self) -> list[str]:
        """Of the parameters, without their alternatives."""
        return [parameter.name for parameter in self.parameters]

    @property
    def labels(self) -> dict[str, str]:
        """Of the parameters and alternatives that have one."""
        known: list[Any] = [*self.parameters, *self.alternatives]
        return {each.name: each.label for each in known if each.label}

    def variation(self, occupation: Occupation, names: Iterable[str]) -> "HOD":
        """An HOD with another function and the parameters named.

        Those that this one knows keep their meaning.
        """
        replaced = {each.name: each.replaces for each in self.alternatives if set(each.needs) <= set(names)}
        own = list(dict.fromkeys(replaced.get(name, name) for name in names))
        parameters = tuple(self[name] if name in self.names else Parameter(name) for name in own)
        alternatives = tuple(each for each in self.alternatives if {each.replaces, *each.needs} <= set(own))
        return HOD(occupation, parameters, alternatives)

    def extended(self, extras: Iterable[Parameter]) -> "HOD":
        """With further parameters, which act outside the occupation function."""
        return replace(self, parameters=(*self.parameters, *extras))

    def complete(self, params: Params) -> dict[str, Any]:
        """The parameters, numbers or arrays, with each alternative or the one that it replaces added."""
        params = dict(params)
        for each in self.alternatives:
            if set(each.needs) <= params.keys():
                if each.name in params:
                    params.setdefault(each.replaces, each.replaced_value(params))
                elif each.replaces in params:
                    params[each.name] = each.value(params)
        return params

    def contradicts(self, params: Params) -> Any:
        """At each point, whether a parameter and its alternative are both given and disagree."""
        both = [each for each in self.alternatives if {each.name, each.replaces} <= params.keys()]
        return sum(abs(each.value(params) - params[each.name]) > 1e-3 for each in both) > 0

    def check(self, params: Params) -> None:
        """Refuse missing or unknown parameters, and alternatives that disagree, since one would be
        ignored.
        """
        if (
            self.complete(dict.fromkeys(params, 0.0)).keys()
            != self.complete(dict.fromkeys(self.names, 0.0)).keys()
        ):
            others = "".join(f", or {each.name} for {each.replaces}" for each in self.alternatives)
            raise InputError(f"The parameters are {self.names}{others}; got {list(params)}.")
        if np.any(self.contradicts(params)):
            pairs = ", ".join(f"{each.name} and {each.replaces}" for each in self.alternatives)
            raise InputError(f"{pairs} disagree. They are one parameter; give only one of the two.")

    def resolve_range(self, fiducial: Params, ranges: Mapping[str, Any]) -> Bounds:
        """Absolute bounds for each parameter.

        ``ranges`` gives [low, high], or a distance either side of ``fiducial``. A parameter that is not
        in it takes its own range, grown to hold the fiducial.
        """
        fiducial, bounds = self.complete(fiducial), {}
        if unknown := set(ranges) - set(self.names):
            raise InputError(f"range names {sorted(unknown)}, but the parameters are {self.names}.")
        for name in self.names:
            given, centre = ranges.get(name, self[name].range), fiducial[name]
            if given is None:
                raise InputError(f"Give a range for the parameter {name}.")
            low, high = (centre - given, centre + given) if np.ndim(given) == 0 else given
            if name not in ranges:
                low, high = min(low, centre), max(high, centre)
            if not (low <= centre <= high and low < high):
                raise InputError(
                    f"The range of {name}, [{low:g}, {high:g}], must run from low to high and hold "
                    f"the fiducial value {centre:g}."
                )
            bounds[name] = [float(low), float(high)]
        return bounds

    def wide_range(self, fiducial: Params) -> dict[str, Any]:
        """For the parameters that have a prior, a range that holds the posteriors of a survey of SV3's size.

        Their tails run to the priors' bounds: along the scatter and the threshold together, and along logM1
        as alpha falls.
        """
        fiducial = self.complete(fiducial)
        return {
            name: (
                fiducial[name] - 1 if self[name].is_threshold else min(prior[0], fiducial[name]),
                max(prior[1], fiducial[name]),
            )
            for name in self.names
            if (prior := self[name].prior)
        }

    def usual_range(self, fiducial: Params, bounds: Bounds) -> Bounds:
        """The part of ``bounds`` within the parameters' own ranges about the fiducial."""
        usual = self.resolve_range(fiducial, {k: span for k, span in bounds.items() if self[k].range is None})
        return {name: np.clip(usual[name], span[0], span[1]).tolist() for name, span in bounds.items()}


def is_within(params: Params, bounds: Bounds) -> Any:
    """At each point, whether all parameters are within their bounds, up to single-precision rounding."""
    inside: Any = True
    for name, (low, high) in bounds.items():
        inside = inside & (abs(params[name] - (low + high) / 2) <= (high - low) / 2 + 1e-5)
    return inside
