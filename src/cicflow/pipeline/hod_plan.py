"""The parameters, priors and table range that a config asks for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cicflow.errors import InputError
from cicflow.model.hod import BUILT_IN, DECORATED, Bounds, decorated_hod, typical_values
from cicflow.model.hod.extras import EXTRAS
from cicflow.model.hod.zheng import placeholder_point, published_hod
from cicflow.model.nodes import Nodes
from cicflow.pipeline.config import Config

# A table follows a normal prior on the satellites for so many standard deviations.
PRIOR_REACH = 4


class HodPlan:
    """A built-in HOD or the user's own, from the config's `model` and `fit`."""

    def __init__(self, config: Config, config_folders: Sequence[Path]) -> None:
        self.model, self.fit = config["model"], config["fit"]
        self.occupation = self.model["occupation"]
        reference = None if self.occupation in BUILT_IN else self.occupation
        self.parameters = {name: given or {} for name, given in self.model["parameters"].items()}
        if bool(reference) != bool(self.parameters):
            raise InputError(
                "`model.occupation` and `model.parameters` go together. To change the built-in "
                "HOD's priors use `fit.priors`."
            )
        if self.occupation != "zheng" and self.model["predictor"] != "exact":
            raise InputError(
                "The paper's predictors serve only its own built-in HOD; use `model.predictor: exact`."
            )
        for name, given in self.parameters.items():
            if name not in DECORATED.names and not {"fiducial", "prior"} <= given.keys():
                raise InputError(f"`model.parameters.{name}` needs a `fiducial` and a `prior`.")
        # Planning needs the parameters, and not the function.
        own = BUILT_IN.get(self.occupation) or DECORATED.variation(decorated_hod, list(self.parameters))
        self.parameters = self.parameters or {name: {} for name in own.names}
        variants = [each for each in self.fit["variants"] if isinstance(each, dict)]
        self.all_priors = [each["priors"] for each in (self.fit, *variants)]
        self.extras = [
            name for name in EXTRAS if any(name in each for each in (self.model["range"], *self.all_priors))
        ]
        self.hod, self.file = own.extended(EXTRAS[name] for name in self.extras), None
        if reference:
            file, function = reference.rsplit(":", 1)
            places = [folder / Path(file).expanduser() for folder in (Path(), *config_folders)]
            self.file = next((str(place) for place in places if place.is_file()), None)
            if self.file is None:
                raise InputError(f"`model.occupation`: there is no {file} here or beside the config.")
            self.occupation = f"{self.file}:{function}"

    @property
    def labels(self) -> dict[str, str]:
        """Labels in TeX's mathematics; a parameter without one is shown by name."""
        own = {name: given["label"] for name, given in self.parameters.items() if "label" in given}
        return DECORATED.labels | self.hod.labels | own

    def fiducial(self, sample: Config) -> dict[str, float]:
        """Where the sample's table is centred and its fits start."""
        published = typical_values(self.hod, sample["mag_max"])
        values = {name: given.get("fiducial", published.get(name)) for name, given in self.parameters.items()}
        values |= {name: self.setting(name) for name in self.extras}
        if unknown := sample["fiducial"].keys() - self.hod.complete(values).keys():
            raise InputError(
                f"A sample's `fiducial` names {sorted(unknown)}; the parameters are {list(values)}."
            )
        given = values | sample["fiducial"]
        for each in self.hod.alternatives:
            if each.name in sample["fiducial"] and each.replaces not in sample["fiducial"]:
                given.pop(each.replaces, None)
        self.hod.check(given)
        return {name: self.hod.complete(given)[name] for name in values}

    def setting(self, name: str) -> float:
        """The value of one of EXTRAS wherever it has no prior."""
        return self.model.get(name, EXTRAS[name].typical)

    def is_matched(self, sample: Config) -> bool:
        """Whether the fiducial's masses are moved to give the sample's n, since no published fit applies."""
        threshold = {each.name for each in self.hod.parameters if each.is_threshold}
        if self.file or self.model["predictor"] != "exact" or threshold & sample["fiducial"].keys():
            return False
        is_unlike = sample["where"] or (sample["mag_max"] is None and (sample["box"] or sample["data"]))
        return bool(is_unlike or self.occupation != "zheng")

    def published(self, sample: Config) -> dict[str, float]:
        """The paper's HOD at the sample's threshold, whatever HOD the run fits."""
        if self.occupation != "zheng":
            return published_hod(sample["mag_max"])
        return {name: value for name, value in self.fiducial(sample).items() if name not in EXTRAS}

    def extra_ranges(self) -> dict[str, Any]:
        """For those of EXTRAS that are parameters."""
        return {name: EXTRAS[name].range or self._hull(name) for name in self.extras}

    def given_range(self, sample: Config) -> dict[str, Any]:
        """What overrides `HOD.wide_range`. An HOD's own priors do not, so a new one needs no new table."""
        ranges = self.extra_ranges()
        for name, given in self.parameters.items():
            if "range" in given:
                ranges[name] = given["range"]
            elif isinstance(given.get("prior"), list) and name not in DECORATED.names:
                ranges[name] = given["prior"]
        return ranges | self.model["range"] | sample["range"]

    def range(self, sample: Config) -> Bounds:
        """Absolute bounds; where the fiducial is yet to be matched, the widest that they may be."""
        fiducial, given = self.fiducial(sample), self.given_range(sample)
        if self.is_matched(sample):
            masses = {each.name: each.prior for each in self.hod.parameters if each.name.startswith("logM")}
            given |= masses
        bounds = self.hod.resolve_range(fiducial, self.hod.wide_range(fiducial) | given)
        Nodes.spanning(bounds)
        return bounds

    def placeholder_point(self, sample: Config) -> dict[str, float] | None:
        """Where the paper's predictors set their placeholders."""
        return None if self.model["predictor"] == "exact" else placeholder_point(self.published(sample))

    def priors(self, own: Config) -> dict[str, Any]:
        """By parameter, as `cicflow.fit` takes them, with a variant's ``own`` among them."""
        usual = {
            name: given["prior"] if "prior" in given else list(self.hod[name].prior or ())
            for name, given in self.parameters.items()
        }
        changed = self.fit["priors"] | own
        for name, prior in changed.items():
            # A normal prior stays within the parameter's usual bounds, such as -1 to 1 for A_cen.
            if isinstance(prior, dict) and isinstance(usual.get(name), list):
                changed[name] = dict(zip(("low", "high"), usual[name], strict=True)) | prior
        return usual | changed

    def fixed(self, own: Config, own_priors: Config) -> dict[str, float]:
        """The run's and a variant's ``own``; and any of EXTRAS that has no prior in that variant."""
        fitted = self.priors(own_priors)
        unfitted = {name: self.setting(name) for name in self.extras if name not in fitted}
        return unfitted | {name: v for name, v in self.fit["fixed"].items() if name not in own_priors} | own

    @property
    def assembly_bias(self) -> list[str]:
        """The parameters that the variant `no_assembly_bias` holds at 0."""
        return [
            each.name
            for each in self.hod.parameters
            if self.parameters.get(each.name, {}).get("assembly_bias", each.assembly_bias)
        ]

    def _hull(self, name: str) -> list[float]:
        """What holds a setting of the satellites, and its priors in every variant."""
        ends = [self.setting(name)]
        for prior in (each[name] for each in self.all_priors if name in each):
            if isinstance(prior, dict):
                low, high = prior["mean"] + PRIOR_REACH * prior["sigma"] * np.array([-1, 1])
                floor = prior["mean"] / 5 if name == "concentration_bias" else 0
                prior = [max(low, prior.get("low", floor)), min(high, prior.get("high", high))]
            ends += prior
        return [float(min(ends)), float(max(ends))]
