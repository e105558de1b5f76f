import inspect
import os
import re
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.examples import ROOT

import cicflow
from cicflow.pipeline.job import check_memory
from cicflow import InputError
from cicflow.model.profile import PhaseSpace
from cicflow.pipeline import extras, fingerprints
from cicflow.pipeline.command import with_packaged_files
from cicflow.pipeline.config import read_schema
from cicflow.pipeline.plan import Plan
from cicflow.statistics import KINDS

SCHEMA = ROOT / "workflow/schemas/config.schema.yaml"
SYNTHETIC = {"name": "t", "synthetic": {"halos": {}, "survey": {}}}


def plan(text=""):
    return Plan(SYNTHETIC | (yaml.safe_load(text) or {}), SCHEMA, [ROOT / "config/t.yaml"])


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path):
    made = Plan(yaml.safe_load(path.read_text()), SCHEMA, [path])
    assert all(made.fit_files(key) for key in made.samples)


def test_the_papers_config_has_twelve_fits_a_likelihood_and_a_snapshot_for_each_redshift(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    made = Plan(yaml.safe_load((ROOT / "config/desi_edr.yaml").read_text()), SCHEMA)
    assert sum(len(made.fit_files(key)) for key in made.samples) == 2 * 12
    assert [made.snapshot(key) for key in made.samples] == ["hosts_z0.1515"] * 3 + ["hosts_z0.2464"]
    assert len(made.inputs.to_download()) == 2 + 36 + 1
    with pytest.raises(
        InputError, match=r"(?s)no file data/smdpl/hosts_0.8684.csv.*snapnum = 103.*snapnum = 89"
    ):
        made.inputs.halo_files("hosts_z0.1515")


def test_the_sdss_config_downloads_three_files_from_fixed_commits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = yaml.safe_load((ROOT / "config/sdss.yaml").read_text())
    inputs = Plan(config, SCHEMA).inputs
    urls = {Path(path).name: inputs.url(path) for path in inputs.to_download()}
    assert len(urls) == 3
    for name, url in urls.items():
        assert re.fullmatch(rf"https://raw\.githubusercontent\.com/[^/]+/[^/]+/[0-9a-f]{{40}}/.+/{name}", url)
    assert inputs.survey["randoms"] == ["results/sdss/inputs/randoms.fits"]
    with pytest.raises(InputError, match="one of `survey.randoms` and `survey.mask`"):
        Plan(config | {"survey": config["survey"] | {"randoms": "randoms.fits"}}, SCHEMA)


def test_a_supplied_vector_is_tabulated_for_its_own_statistics_whatever_is_fitted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wp.txt").touch()
    sample = (
        "samples: [{name: s, z_range: [0.1, 0.2], data: {vector: wp.txt, statistics: [wp, cic_moments]}}]"
    )
    settings = plan(sample).table_settings("s")
    assert settings["statistics"] == ["n", "wp", "cic_moments"]
    assert plan(sample + "\nfit: {statistics: [wp], variants: [no_cic]}").table_settings("s") == settings
    assert plan(sample.replace(", cic_moments", "")).table_settings("s")["statistics"] == ["n", "wp"]


def test_a_missing_extra_is_installed_only_into_the_checkouts_own_environment(tmp_path, monkeypatch):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/setup").write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/arguments"\n')
    (tmp_path / "scripts/setup").chmod(0o755)
    monkeypatch.setattr(extras, "workflow_root", lambda: tmp_path)
    extras.require_extra("numpy")
    with pytest.raises(InputError, match=r"pip install .*\[absent_extra\]"):
        extras.require_extra("absent_extra")
    assert not (tmp_path / "arguments").exists()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    extras.require_extra("absent_extra")
    assert (tmp_path / "arguments").read_text() == "envs/absent_extra.txt\n"


def test_schema_defaults_are_the_python_defaults():
    config = plan().config
    settings = {
        **config,
        **config["statistics"],
        **config["wp"],
        **config["cic"],
        **config["model"],
        **config["fit"],
    }
    stages = [f for kind in KINDS for f in (kind.code("measure").estimator, kind.code("tabulate").tabulate)]
    python = {f.name: f.default for owner in (*KINDS, PhaseSpace) for f in fields(owner)}
    for function in (cicflow.measure, cicflow.tabulate, cicflow.fit, *stages):
        python |= {name: p.default for name, p in inspect.signature(function).parameters.items()}
    shared = {name for name in python if not isinstance(settings.get(name), dict | None)}
    assert len(shared) > 25
    assert [name for name in shared if not np.array_equal(settings[name], python[name])] == []


def test_every_key_is_in_the_reference():
    def keys(schema):
        for name, part in schema.get("properties", {}).items() if isinstance(schema, dict) else ():
            yield name
            for inner in (part, part.get("items"), part.get("additionalProperties")):
                yield from keys(inner)

    reference = (ROOT / "config/README.md").read_text()
    assert [key for key in keys(read_schema(SCHEMA)) if f"{key}`" not in reference] == []


def test_numbers_as_people_type_them():
    config = plan(
        "{model: {min_quantile: 1e-3, cylinders_kept: 2e4}, halos: {min_mass: 2.5e11}, wp: }"
    ).config
    assert (config["model"]["min_quantile"], config["halos"]["min_mass"]) == (1e-3, 2.5e11)
    assert repr(config["model"]["cylinders_kept"]) == "20000"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fit: {walker: 40}", "`fit.walker` is not a key; did you mean `walkers`"),
        ("samples: [{z_range: [0.2, 0.1]}]", r"samples\[0\].z_range.*low to high"),
        ("samples: [{z_range: [0.1, 0.2], mag_max: 20.5}]", r"samples\[0\].mag_max.*20.5"),
        (
            "samples: [{z_range: [0, 1], name: a b}, {z_range: [0, 1], name: A/b}]",
            "folder A_b, which is taken",
        ),
        ("samples: [{z_range: [0, 1], name: tables}]", "taken"),
        ("samples: [{z_range: [0, 1], fiducial: {sigma: 1}}]", "sigma"),
        ("fit: {walkers: 10}", "`fit.walkers` is 10"),
        ("fit: {steps: 100, burn_in: 2000}", "`fit.burn_in` is 2000"),
        ("fit: {priors: {alpha: [2, 1]}}", "prior of alpha"),
        ("fit: {priors: {Acen: [0, 1]}}", "no parameter.*Acen"),
        ("fit: {fixed: {A_cen: 2}}", "`model.range.A_cen`"),
        ("statistics: {rp_edges: [3, 1]}", "rp_edges"),
        ("statistics: {pi_max: .nan}", "statistics.pi_max"),
        ("model: {predictor: analytic}", "fit.cic: moments"),
        ("model: {occupation: 'nowhere.py:f', parameters: {alpha: }}", "no nowhere.py"),
        ("model: {occupation: 'skewed_scatter.py:occupation', parameters: {skew: }}", "needs a `fiducial`"),
        (
            "model: {occupation: 'a.py:f', parameters: {alpha: }, predictor: monte_carlo}",
            "built-in HOD",
        ),
        ("survey: {galaxies: a.fits}", "one of `survey` and `synthetic.survey`"),
        (
            "{synthetic: {halos: {}}, survey: {galaxies: no.fits, randoms: no.fits, random_density: 1}}",
            "no file no.fits",
        ),
        ("{model: {predictor: monte_carlo}, fit: {sampler: nuts}}", "needs gradients"),
        ("fit: {walkers: 1000000}", "walkers.*limit of 4096"),
        ("statistics: {cylinder_radius: 50}", "cylinder_radius.*limit of 20"),
        ("statistics: {pi_max: 12000}", "pi_max.*limit of 200"),
        ("survey: {randoms: 'r{0..5000}.fits'}", "limit of 1000"),
        ("samples: [{z_range: [0, 1], where: 'exec(Z)'}]", "cannot use"),
        ("samples: [{mag_max: -20}]", "z_range` is missing"),
        ("samples: [{z_range: [0, 1], statistics: {pimax: 60}}]", "did you mean `pi_max`"),
        ("fit: {statistics: [n, multipoles]}", "no statistic 'multipoles'"),
        ("fit: {scales: {wp: [100, null]}}", "leaves nothing of wp"),
        ("fit: {variants: [fiducial, {name: Fiducial}]}", "two named"),
        ("fit: {variants: [large_scales]}", "with a `name`"),
        ("fit: {priors: {velocity_bias: [0, 50]}}", "too wide"),
        ("model: {occupation: qso}", "zheng, lrg, elg"),
        ("cosmology: Planck99", "Unknown cosmology"),
        ("name: ../elsewhere", "`name`"),
    ],
)
def test_mistakes_stop_the_run_before_any_job(text, message):
    with pytest.raises(InputError, match=message):
        plan(text)


def test_priors_and_fixed_parameters_change_fits_but_not_tables():
    usual, changed = (plan(), plan("fit: {priors: {A_cen: {mean: 0, sigma: 0.3}}, fixed: {alpha: 1}}"))
    key = usual.focus
    assert usual.table_settings(key) == changed.table_settings(key)
    assert changed.variants(key)["fiducial"]["priors"]["A_cen"] == {
        "mean": 0,
        "sigma": 0.3,
        "low": -1,
        "high": 1,
    }
    assert changed.variants(key)["no_assembly_bias"]["fixed"] == {"alpha": 1, "A_cen": 0, "A_sat": 0}


def test_variants_and_samples_choose_their_own_statistics_with_nothing_measured_again():
    usual = "statistics: {multipoles: {}}\n"
    usual += "samples: [{name: a, z_range: [0.1, 0.2]}, {name: b, z_range: [0.1, 0.2]%s}]\n"
    changed = plan(
        usual % ", fit: {statistics: [n, wp, cic], scales: {wp: [2, 20]}}"
        + "fit: {scales: {wp: [1, null]}, variants: [fiducial, no_cic, {name: rsd, statistics: [n, xi_0]}]}"
    )
    a, b = changed.variants("a"), changed.variants("b")
    assert [a[name]["statistics"] for name in a] == [
        ["n", "wp", "multipoles", "cic"],
        ["n", "wp", "multipoles"],
        ["n", "xi_0"],
    ]
    assert (a["fiducial"]["scales"], b["no_cic"]["scales"], b["rsd"]["scales"]) == (
        {"wp": [1, None]},
        {"wp": [2, 20]},
        {},
    )
    for settings in (lambda p: p.table_settings("b"), lambda p: p.estimator_options("b", "multipoles")):
        assert settings(changed) == settings(plan(usual % ""))


def test_a_prior_makes_a_setting_a_parameter_in_its_own_variant_only():
    made = plan(
        "{model: {velocity_bias: 1.1}, fit: {variants: [fiducial, "
        "{name: hot, priors: {velocity_bias: {mean: 1, sigma: 0.1}, A_cen_env: [-1, 1]}}]}}"
    )
    variants, table = made.variants(made.focus), made.table_settings(made.focus)
    assert (
        table["range"]["velocity_bias"] == pytest.approx([0.6, 1.4])
        and table["fiducial"]["velocity_bias"] == 1.1
    )
    assert (variants["fiducial"]["fixed"], variants["hot"]["fixed"]) == (
        {"velocity_bias": 1.1, "A_cen_env": 0},
        {},
    )


def test_variants_that_would_repeat_the_fiducial_are_left_out():
    made = plan("fit: {cic: none, fixed: {A_cen: 0, A_sat: 0}}")
    assert list(made.variants(made.focus)) == ["fiducial"]


def test_a_script_depends_on_its_own_code_only(monkeypatch):
    read = fingerprints._read

    def changed_by(module):
        scripts = sorted((ROOT / "workflow/scripts").glob("*.py"))
        before = [fingerprints.code_digest(script) for script in scripts]
        with monkeypatch.context() as patch:
            patch.setattr(
                fingerprints,
                "_read",
                lambda path: ("edited", *read(path)[1:]) if path.match(module) else read(path),
            )
            return {
                s.stem
                for s, digest in zip(scripts, before, strict=True)
                if fingerprints.code_digest(s) != digest
            }

    assert changed_by("report/style.py") == {
        "study_tiled_bias",
        "draw_fits",
        "draw_posteriors",
        "draw_importance",
        "draw_survey",
        "draw_validation",
        "report_coverage",
        "forecast_errors",
    }
    assert {"tabulate_halos", "fit_hod"} <= changed_by("predict/exact.py")
    assert not {"measure_statistic", "read_halos"} & changed_by("predict/exact.py")
    assert not {"tabulate_halos", "measure_statistic"} & changed_by("sampling/chain.py")
    assert "measure_statistic" in changed_by("cic/measure.py") - changed_by("cic/draw.py")
    assert not {"tabulate_halos", "fit_hod"} & (changed_by("cic/measure.py") | changed_by("cic/draw.py"))


def test_a_file_replaced_by_an_older_one_has_another_fingerprint(tmp_path):
    path = tmp_path / "galaxies.fits"
    before_download = fingerprints.file_fingerprint(path)
    path.write_text("first")
    fingerprints.mark_downloaded(path)
    assert fingerprints.file_fingerprint(path) == before_download
    path.write_text("other")
    os.utime(path, (0, 0))
    assert fingerprints.file_fingerprint(path) != before_download


def test_a_job_too_large_for_the_machine_says_so():
    with pytest.raises(InputError, match="needs about 1000000.0 GB"):
        check_memory(1e9)


def test_the_command_finds_shipped_configs_unless_there_is_a_local_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="no file config.yaml"):
        with_packaged_files(["--configfile", "config.yaml"])
    (tmp_path / "config.yaml").touch()
    assert with_packaged_files(["--configfile=config/desi_edr.yaml"])[1] == str(ROOT / "config/desi_edr.yaml")
    assert with_packaged_files(["--configfile", "config.yaml"])[1] == "config.yaml"
    assert with_packaged_files(["--profile", "slurm"])[1] == str(ROOT / "workflow/profiles/slurm")


@pytest.mark.parametrize(
    "text",
    ["fit: {walkers: 20}\nseed: 1\nfit: {}", "samples:\n- z_range: [0, 1]\n  mag_max: -20\n  mag_max: -21"],
)
def test_a_key_given_twice_is_refused(text, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=r"twice, on lines \d and \d"):
        Plan(SYNTHETIC | yaml.safe_load(text), SCHEMA, [tmp_path / "mine.yaml"])
