"""A config turned into paths and the settings of each rule, with every quick check made first."""

import re
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from cicflow.catalogs.expression import parse
from cicflow.errors import InputError
from cicflow.inference.likelihood import LIKELIHOODS
from cicflow.inference.prior import build_prior
from cicflow.inference.sampling.settings import Sampling
from cicflow.pipeline.config import Config, check_unique_keys, validated
from cicflow.pipeline.hod_plan import HodPlan
from cicflow.pipeline.inputs import Inputs
from cicflow.pipeline.variants import forecast_choices, sample_variants
from cicflow.statistics import CIC_FORMS, StatisticSet
from cicflow.synthetic.truth import ANCHOR, true_hod

RESERVED_FOLDERS = ("tables", "figures", "inputs", "logs", "validation", "coverage")
NOT_TABLE_KEYWORDS = ("occupation", "parameters", "range")


class Plan:
    """Samples are keyed by their folder's name, which is their name made safe for a path."""

    def __init__(self, config: Config, schema: Path, config_files: Sequence[Path] = ()) -> None:
        for file in filter(Path.is_file, config_files):
            check_unique_keys(file)
        named = {"name": re.sub(r"[^\w.+-]", "_", Path(config_files[-1]).stem)} if config_files else {}
        self.config = config = validated(named | config, schema)
        self.folder = f"results/{config['name']}"
        self.seed = config["seed"]
        self.inputs = Inputs(config, f"{self.folder}/inputs")
        self.hod = HodPlan(config, [Path(file).parent for file in config_files])
        self.samples = _by_folder(config["samples"])
        self.measured = [key for key, sample in self.samples.items() if not (sample["data"] or sample["box"])]
        self.boxes = [key for key, sample in self.samples.items() if sample["box"]]
        self.statistics = StatisticSet.of(_given(config["statistics"]))
        self.own_statistics = {
            key: StatisticSet.of(_given(config["statistics"] | sample["statistics"]))
            for key, sample in self.samples.items()
        }
        self._variants = {
            key: sample_variants(self.hod, sample, self.own_statistics[key], self._held(key))
            for key, sample in self.samples.items()
        }
        first, *others = self._variants[next(iter(self.samples))]
        # One that would repeat the first in every sample is left out.
        self.variant_names = [
            first,
            *(v for v in others if any(own[v] != own[first] for own in self._variants.values())),
        ]
        self.likelihoods = [name for name in LIKELIHOODS if name in config["fit"]["likelihoods"]]
        self.calibrated = self.measured if "calibrated" in self.likelihoods else []
        self.focus = self._focus()
        self._check()

    def jax(self, device: str | None = None) -> Config:
        """How a rule starts JAX."""
        return {"device": device or self.config["device"], "cache": f"{self.folder}/.jax_cache"}

    def snapshot(self, key: str) -> str:
        """The halos nearest the sample's mid redshift."""
        return self.inputs.nearest_snapshot(sum(self.samples[key]["z_range"]) / 2)

    def survey_settings(self) -> Config:
        """Keywords of `read_survey`."""
        survey = {key: value for key, value in self.inputs.survey.items() if not key.startswith("parent")}
        return survey | {"cosmology": self.config["cosmology"]}

    def halo_settings(self, name: str) -> Config:
        """Keywords of `read_halos`."""
        snapshot = {key: value for key, value in self.inputs.snapshots[name].items() if key != "if_missing"}
        shared = {key: self.config["halos"][key] for key in ("min_mass", "secondary", "skip_checks")}
        return snapshot | shared | {"cosmology": self.config["cosmology"]}

    def selection_settings(self, key: str) -> Config:
        """What makes a sample."""
        names = ("z_range", "mag_max", "where", "radial_selection", "check_volume_limited")
        return {name: self.samples[key][name] for name in names} | {"cosmology": self.config["cosmology"]}

    def statistic_names(self, key: str) -> list[str]:
        """What is measured in a sample."""
        return [member.name for member in self.own_statistics[key].members]

    def estimator_options(self, key: str, name: str) -> Config:
        """One statistic's bins and options, so that its job reruns only when they change."""
        own = self.own_statistics[key]
        return self.config.get(own[name].section or name, {}) | own.only([name]).settings

    def unmeasurable(self, key: str, name: str) -> bool:
        """Whether a statistic may fail to be measured in a sample, since no fit needs it."""
        own = self.own_statistics[key]
        return not any(
            own[each].name == name for v in self.variants(key).values() for each in v["statistics"]
        )

    def box_settings(self, key: str) -> Config:
        """Keywords of `read_box`, and of `measure_box`."""
        sample = self.samples[key]
        box = {name: sample["box"][name] for name in ("box_size", "redshift", "regions")}
        return {
            "read": {
                "path": sample["box"]["path"],
                "columns": sample["box"]["columns"],
                "where": sample["where"],
            },
            "measure": box
            | self.own_statistics[key].settings
            | {"cosmology": self.config["cosmology"], "seed": self.seed},
        }

    def is_matched(self, key: str) -> bool:
        """Whether the sample's table is centred on an HOD that has its n."""
        return self.hod.is_matched(self.samples[key]) and "n" in (self._held(key) or ["n"])

    def table_settings(self, key: str) -> Config:
        """Keywords of `tabulate`, with the occupation function by reference and only the given ranges."""
        sample = self.samples[key]
        model = {k: v for k, v in _given(self.config["model"]).items() if k not in NOT_TABLE_KEYWORDS}
        return {
            **model,
            **self.own_statistics[key].settings,
            # No variant can fit a statistic that a supplied vector lacks.
            "statistics": (held := self._held(key)) and ["n", *held],
            "fiducial": self.hod.fiducial(sample),
            "range": self.hod.given_range(sample),
            "placeholder_point": self.hod.placeholder_point(sample),
            "occupation": self.hod.occupation,
            "cosmology": self.config["cosmology"],
            "seed": self.seed,
        }

    def variants(self, key: str) -> dict[str, Config]:
        """By variant, a sample's keywords of `fit`."""
        return {name: self._variants[key][name] for name in self.variant_names}

    def data_settings(self, key: str) -> Config:
        """Keywords of `read_data_vector`."""
        data, z_range = dict(self.samples[key]["data"]), self.samples[key]["z_range"]
        form = data.pop("cic")
        if bool(form) == bool(data["statistics"]):
            raise InputError("Say what a sample's `data` hold, as one of `statistics` and `cic`.")
        data["statistics"] = data["statistics"] or ["n", "wp", *CIC_FORMS[form]]
        return data | {"z_range": z_range} | self.own_statistics[key].settings

    def data_files(self, key: str) -> list[str]:
        """Those that a sample's data vector, or its box of galaxies, is read from."""
        given = self.samples[key]["data"] or self.samples[key]["box"]
        return [given[name] for name in ("vector", "covariance", "path") if given.get(name)]

    def fit_files(self, key: str, likelihood: str | None = None) -> list[str]:
        """A file for each variant, with one likelihood or with each. Either argument may be a wildcard."""
        names = [likelihood] if likelihood else self.likelihoods
        return [f"{self.folder}/{key}/fit_{v}_{name}.h5" for v in self.variant_names for name in names]

    def fit_settings(self, key: str) -> Config:
        """What a sample's fits need beyond its table and data."""
        return {
            "variants": self.variants(key),
            "most_below_floor": self.config["fit"]["most_below_floor"],
            "sampling": _given({field.name: self.config["fit"][field.name] for field in fields(Sampling)}),
            "occupation": self.hod.occupation,
            "seed": self.seed,
        }

    def forecast_settings(self, key: str) -> Config:
        """The choices of statistics to compare, each with the rest of the sample's first variant."""
        sample, given = self.samples[key], self.config["forecast"]
        return {
            "name": sample["name"],
            "choices": given["choices"] or forecast_choices(self.own_statistics[key], self._held(key)),
            "volume_ratios": given["volume_ratios"],
            "scales": self.config["fit"]["scales"] | sample["fit"]["scales"],
            **{name: self.variants(key)[self.variant_names[0]][name] for name in ("priors", "fixed")},
        }

    def report_settings(self) -> Config:
        """What tables and figures need to find and label the results."""
        survey = self.config["synthetic"]["survey"]
        samples = [
            {
                **{name: sample[name] for name in ("name", "z_range", "mag_max", "where", "published")},
                "folder": f"{self.folder}/{key}",
                "measured": key in self.measured + self.boxes,
                "calibrated": key in self.calibrated,
                "fits": [[variant, name] for variant in self.variants(key) for name in self.likelihoods],
                "truth": true_hod(survey["hod"], sample["mag_max"])
                if survey
                and key in self.measured
                and not sample["where"]
                and self.hod.occupation not in ("lrg", "elg")
                else {},
            }
            for key, sample in self.samples.items()
        ]
        focus = list(self.samples).index(self.focus)
        return {
            "samples": samples,
            "focus": focus,
            "labels": self.hod.labels,
            "occupation": self.hod.occupation,
        }

    def _held(self, key: str) -> list[str] | None:
        """The blocks of a sample's supplied data vector, if it has one."""
        if not self.samples[key]["data"]:
            return None
        data = self.data_settings(key)
        return list(self.own_statistics[key].resolve([*data["statistics"], *["n"] * bool(data["n"])]))

    def _focus(self) -> str:
        """The sample that single-sample figures show: by default, the nearest to the paper's."""
        wanted = self.config["figures"]["sample"]
        if wanted is None:
            return min(self.samples, key=lambda key: abs((self.samples[key]["mag_max"] or 0) - ANCHOR))
        names = {sample["name"]: key for key, sample in self.samples.items()}
        if wanted not in names:
            raise InputError(f"`figures.sample` is {wanted!r}; the samples are {list(names)}.")
        return names[wanted]

    def _check(self) -> None:
        if self.measured:
            self.inputs.check_survey()
        if self.measured and self.config["wp"]["engine"] == "pycorr":
            from cicflow.statistics.pairs.measure.pycorr_engine import import_pycorr

            import_pycorr()
        if self.config["fit"]["sampler"] == "nuts" and self.config["model"]["predictor"] != "exact":
            raise InputError("`fit.sampler: nuts` needs gradients; use `model.predictor: exact`.")
        if self.config["cosmology"] != "Planck13":
            from cicflow.cosmology import Cosmology

            Cosmology(self.config["cosmology"])
        for key, sample in self.samples.items():
            for part, name in (("data", "vector"), ("data", "covariance"), ("box", "path")):
                if (sample[part] or {}).get(name):
                    sample[part][name] = self.inputs.require(sample[part][name], f"{part}.{name}")
            for names in self.config["forecast"]["choices"].values():
                self.own_statistics[key].resolve(names)
            settings = self.fit_settings(key)
            for variant in settings["variants"].values():
                prior = build_prior(self.hod.hod, self.hod.range(sample), variant["priors"], variant["fixed"])
                Sampling(**settings["sampling"]).check(len(prior.names))
                if self.config["model"]["predictor"] == "analytic" and {"cic", "cic_pmf", "cic_thinned"} & {
                    *variant["statistics"]
                }:
                    raise InputError("`model.predictor: analytic` gives moments; set `fit.cic: moments`.")


def _given(section: Config) -> dict[str, Any]:
    return {key: value for key, value in section.items() if value is not None}


def _by_folder(samples: list[Config]) -> dict[str, Config]:
    by_folder: dict[str, Config] = {}
    for number, sample in enumerate(samples):
        sample = _checked(sample, f"samples[{number}]")
        (low, high), cut = (
            sample["z_range"],
            "all" if sample["mag_max"] is None else f"Mr{-sample['mag_max']}",
        )
        name = sample.get("name", f"box_z{low:g}" if sample["box"] else f"{cut}_z{low:g}-{high:g}")
        folder = re.sub(r"^\W|[^\w.+-]", "_", name, flags=re.ASCII)
        # Some file systems ignore letter case.
        if folder.lower() in {*RESERVED_FOLDERS, *(key.lower() for key in by_folder)}:
            raise InputError(
                f"`samples[{number}]`, {name!r}, would use the folder {folder}, which is taken; "
                "give it another `name`."
            )
        by_folder[folder] = sample | {"name": name}
    return by_folder


def _checked(sample: Config, place: str) -> Config:
    """With the z_range of a box filled in."""
    if sample["where"]:
        parse(sample["where"])
    if sample["data"] and (sample["box"] or sample["where"]):
        raise InputError(f"`{place}` has `data`, which leave nothing for a `box` or `where` to select.")
    if sample["box"]:
        if "z_range" in sample or sample["mag_max"] is not None:
            raise InputError(f"`{place}` is a box, so it takes no z_range or mag_max; select with `where`.")
        return sample | {"z_range": [sample["box"]["redshift"]] * 2}
    if "z_range" not in sample or not sample["z_range"][0] < sample["z_range"][1]:
        raise InputError(
            f"`{place}.z_range` is {sample.get('z_range', 'missing')}; it must run from low to high."
        )
    return sample
