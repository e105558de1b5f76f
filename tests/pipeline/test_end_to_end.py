"""Whole runs, each in a folder of its own. Every input is synthetic but the SDSS galaxies."""

import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support.examples import FIDUCIAL, ROOT, SHARED, SURVEY_TRUTH
from support.server import serving
from support.workflow import QUICK, cicflow, pending_rules

import cicflow as api
from cicflow.cosmology import Cosmology
from cicflow.inference.error_model import ErrorModel
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.sky import ra_dec
from cicflow.storage import read_provenance
from cicflow.synthetic import rosettes
from cicflow.synthetic.fibres import Fibres
from cicflow.synthetic.halo_files import rockstar_columns, write_hlist
from cicflow.synthetic.halos import synthetic_halos
from cicflow.synthetic.survey import make_targets
from cicflow.synthetic.survey_files import FIRST_TARGET_ID, target_columns, write_edr_files, write_fits

pytestmark = pytest.mark.slow

AFTER_FITS = {"fit_hod", "write_tables", "draw_fits", "draw_posteriors"}


def write_fastspecfit(path, targets):
    """A fuji v1.0 catalogue of the observed targets, with h = 0.7, in an order of its own."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(targets.observed))
    ids, magnitude = FIRST_TARGET_ID + rows, targets.magnitude[rows] + 5 * np.log10(0.7)
    magnitudes = {"TARGETID": ids, "ABSMAG_SDSS_R": magnitude.astype(np.float32)}
    write_fits(path, {"FASTPHOT": magnitudes, "METADATA": {"TARGETID": ids, "Z": targets.redshift[rows]}})


def shipped(name):
    return yaml.safe_load((ROOT / "config" / name).read_text())


def save_smdpl(folder, config):
    """Stand-ins for the CosmoSim downloads, in a box that is quick to tabulate."""
    (folder / "data/smdpl").mkdir(parents=True)
    names = {"upid": "upId", "mvir": "Mvir", "rvir": "Rvir", "rs": "Rs"}
    for snapshot in config["halos"]["snapshots"]:
        snapshot["box_size"] = 120
        halos = synthetic_halos(120, snapshot["redshift"])
        frame = pd.DataFrame(rockstar_columns(halos, 0)).rename(columns=names)
        frame[["scale", *names.values(), "x", "y", "z", "vx", "vy", "vz"]].to_csv(
            folder / snapshot["path"], index_label="row_id", quoting=1
        )
    return prepare_hosts(halos, PhaseSpace(), Cosmology())


def assert_whole(results, figures=range(1, 10)):
    for ending in ("pdf", "png"):
        assert [int(path.name[3:5]) for path in sorted(results.glob(f"figures/fig*.{ending}"))] == list(
            figures
        )
    if shutil.which("pdflatex"):
        subprocess.run(
            ["pdflatex", "-halt-on-error", "all_tables"],
            cwd=results / "tables",
            check=True,
            capture_output=True,
        )
    constraints = pd.read_csv(results / "tables/constraints.csv")
    assert list(constraints)[:8] == [
        "sample",
        "variant",
        "likelihood",
        "parameter",
        "median",
        "p16",
        "p84",
        "ess",
    ]
    assert np.all((constraints.p16 < constraints["median"]) & (constraints["median"] < constraints.p84))
    return constraints


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """config/desi_edr.yaml with two samples and short chains, on files of the real names from loopback."""
    folder, remote = tmp_path_factory.mktemp("paper"), tmp_path_factory.mktemp("remote")
    config = shipped("desi_edr.yaml") | QUICK
    config["samples"] = config["samples"][::3]
    config["fit"] = config["fit"] | {"variants": ["fiducial", "no_assembly_bias"]}
    # Eight rosettes are too few regions for a covariance.
    config["survey"]["regions"] = 32
    without_halos = cicflow(folder, config, "--dry-run", succeeds=False)
    targets = make_targets(
        save_smdpl(folder, config), SURVEY_TRUTH, Cosmology(), Fibres(), 0, rosette_count=8
    )
    with serving(remote) as server:
        for place, url in config["downloads"].items():
            config["downloads"][place] = url.replace("https://data.desi.lbl.gov", server.url)
        clustering, fastspecfit = (
            remote / url.removeprefix(f"{server.url}/") for url in config["downloads"].values()
        )
        write_edr_files(clustering, targets, 18, 0)
        write_fastspecfit(fastspecfit / "fastphot-fuji-sv3-bright.fits", targets)
        server.faults = ["cut", 503]
        output = cicflow(folder, config)
    return folder, config, output, without_halos


def test_the_paper_from_downloads_to_figures(paper):
    folder, _, output, without_halos = paper
    results = folder / "results/desi_edr"
    assert "SELECT scale, upId" in without_halos
    assert_whole(results)
    fits = pd.read_csv(results / "tables/best_fits.csv")
    assert fits.likelihood.tolist() == ["calibrated", "paper"] * 4
    assert fits.p_A_cen_positive.notna().equals((fits.variant != "no_assembly_bias") & ~fits.rejected)
    assert not fits.converged.any() and "did not converge" in (results / "tables/constraints.tex").read_text()
    assert fits.rejected.any() == ("model is rejected" in (results / "tables/constraints.tex").read_text())
    assert set(fits.origin) == {"synthetic data"}
    published = pd.read_csv(results / "tables/published.csv").set_index("quantity")
    assert published.this_run["area"] == pytest.approx(8 * rosettes.AREA, rel=1e-3)
    assert "0.9987" in output
    assert {ErrorModel.load(path).source for path in results.glob("*/errors.h5")} == {"mocks", "jackknife"}
    assert [api.load(path).redshift for path in sorted(results.glob("*/table.h5"))] == pytest.approx(
        [0.1515, 0.2464]
    )


def test_a_second_run_has_nothing_to_do_and_needs_no_network(paper):
    assert "Nothing to be done" in cicflow(*paper[:2])


def test_the_report_has_every_figure_and_caption(paper):
    folder, config, *_ = paper
    cicflow(folder, config, "--report", "report.zip")
    with zipfile.ZipFile(folder / "report.zip") as report:
        assert sum(name.endswith(".png") and "/fig0" in name for name in report.namelist()) >= 9
        assert "SHAP value" in report.read("report/report.html").decode()


def test_copied_results_are_kept_only_if_they_are_what_the_config_asks_for(paper, tmp_path):
    folder, config, *_ = paper
    (tmp_path / "data").symlink_to(folder / "data")
    shutil.copytree(folder / "results/desi_edr", tmp_path / "results/copy")
    config = config | {"name": "copy"}
    # The tables' provenance holds the run's name.
    assert pending_rules(tmp_path, config) == {"write_tables"}
    samples = [config["samples"][0] | {"name": "Mr20.0_z0.1-0.2", "mag_max": -20.2}, *config["samples"][1:]]
    output = cicflow(tmp_path, config | {"samples": samples}, "--dry-run")
    assert "rule select_sample" in output and "rule write_tables" in output
    assert set(re.findall(r"wildcards: sample=([^\s,]+)", output)) == {"Mr20.0_z0.1-0.2"}


def test_gpu_jobs_reserve_memory_within_the_workstations_card(paper, tmp_path, monkeypatch):
    directory, config, *_ = paper
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 3000\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    # Each asks for more than the card has, and so takes all of it.
    output = cicflow(directory, config | {"device": "gpu", "name": "gpu"}, "tabulate", "--dry-run")
    assert re.findall(r"gpu_memory_mb=(\d+)", output) == ["3000"] * 2


def test_each_change_reruns_only_what_depends_on_it(paper):
    folder, config, *_ = paper
    assert (
        pending_rules(folder, config | {"fit": config["fit"] | {"priors": {"alpha": [0.5, 1.5]}}})
        == AFTER_FITS
    )
    assert "fit_hod" not in pending_rules(
        folder, config | {"fit": config["fit"] | {"likelihoods": ["paper"]}}
    )
    output = cicflow(folder, config | {"wp": {"randoms_per_galaxy": 40}}, "--dry-run")
    assert set(re.findall(r"statistic=(\w+)", output)) == {"wp"}
    assert "rule tabulate_halos" not in output and "rule select_sample" not in output
    samples = [config["samples"][0], config["samples"][1] | {"fiducial": {"alpha": 1.0}}]
    output = cicflow(folder, config | {"samples": samples}, "--dry-run")
    assert set(re.findall(r"wildcards: sample=([^\s,]+)", output)) == {"Mr21.0_z0.2-0.3"}
    assert "results/desi_edr" not in cicflow(folder, config | {"name": "other"}, "--dry-run")
    os.utime(folder / "data/desi_edr/clustering/BGS_BRIGHT_N_clustering.dat.fits", (0, 0))
    rerun = pending_rules(folder, config)
    assert {"read_survey", *AFTER_FITS} <= rerun and not {"read_halos", "tabulate_halos", "download"} & rerun


@pytest.mark.accuracy
def test_dr1_files_with_weights_and_upweighting(tmp_path):
    config = shipped("desi_dr1.yaml") | {
        "samples": [{"name": "one", "z_range": [0.1, 0.2], "mag_max": -20.0}]
    }
    del config["downloads"], config["statistics"]
    config["survey"]["regions"] = 12
    hosts, fibres = save_smdpl(tmp_path, config), Fibres(density=400, passes=2, dither=False)
    targets = make_targets(hosts, SURVEY_TRUTH, Cosmology(), fibres, 0, rosette_count=8)
    columns, lss, rng = (target_columns(targets), tmp_path / "data/desi_dr1/lss", np.random.default_rng(0))
    columns |= {"WEIGHT_SYS": np.full(len(targets.flux), 1.1), "LOCATION_ASSIGNED": targets.observed}
    del columns["ROSETTE_NUMBER"], columns["ABSMAG_R"]
    write_fits(
        tmp_path / config["survey"]["parent"], {"LSS": columns | {"ABSMAG01_SDSS_R": targets.magnitude}}
    )
    for cap, parity in (("NGC", 0), ("SGC", 1)):
        rows = targets.observed & (targets.rosette % 2 == parity)
        write_fits(
            lss / f"BGS_BRIGHT_{cap}_clustering.dat.fits", {"LSS": {k: v[rows] for k, v in columns.items()}}
        )
    for number in (0, 1):
        direction, rosette = rosettes.rosette_randoms(2500, rng, 8)
        randoms = dict(zip(("RA", "DEC"), ra_dec(direction), strict=True)) | {
            "FRAC_TLOBS_TILES": np.full(len(rosette), 0.9)
        }
        write_fits(lss / f"BGS_BRIGHT_{number}_full_HPmapcut.ran.fits", {"LSS": randoms})
        for cap, parity in (("NGC", 0), ("SGC", 1)):
            write_fits(
                lss / f"BGS_BRIGHT_{cap}_{number}_clustering.ran.fits",
                {"LSS": {k: v[rosette % 2 == parity] for k, v in randoms.items()}},
            )
    cicflow(tmp_path, config, "measure-one")

    write_fits(
        tmp_path / "all.fits",
        {
            "LSS": {
                "RA": columns["RA"],
                "DEC": columns["DEC"],
                "Z": columns["Z"],
                "ABSMAG_R": targets.magnitude,
            }
        },
    )
    complete = api.measure(
        api.read_survey(tmp_path / "all.fits", sorted(lss.glob("*full*ran.fits")), 5000), (0.1, 0.2), -20
    )
    measured = api.load(tmp_path / "results/desi_dr1/one/measurement.h5")
    assert measured.mean_fibre_probability < 0.95 and len(measured.jackknife.n) == 12
    assert measured.n == pytest.approx(1.1 * complete.n, rel=0.02)
    # One assignment moves w_p by 5%, so test_upweighting.py holds the mean over many to the truth.
    assert np.all(np.abs(measured.wp - complete.wp) < 2.5 * measured.errors.wp)
    assert "upweights.h5" in str(read_provenance(tmp_path / "results/desi_dr1/one/wp.h5")["inputs"])


@pytest.mark.parametrize(
    ("model", "fit", "parameter"),
    [
        (
            shipped("skewed_scatter.yaml")["model"] | QUICK["model"],
            {"fixed": {"Q_0": 0.3}, "variants": ["fiducial"], "likelihoods": ["paper"]},
            "skew",
        ),
        (
            {"predictor": "analytic", "max_weight": 0.3, "pairs": 1e7},
            {
                "fixed": {"Q_0": 0.3, "sigma_logM": 0.3},
                "steps": 150,
                "variants": ["fiducial"],
                "likelihoods": ["paper"],
            },
            "A_cen",
        ),
    ],
    ids=["own HOD", "paper's predictor"],
)
def test_a_supplied_data_vector_with_another_model(model, fit, parameter, halos, table, tmp_path):
    vector = np.asarray(table.data_vector(FIDUCIAL, "moments"), float)
    np.savetxt(tmp_path / "vector.txt", vector)
    np.savetxt(
        tmp_path / "covariance.csv",
        np.diag((0.03 * vector + np.r_[0, [0.3] * 12, [0] * 5]) ** 2),
        delimiter=",",
    )
    write_hlist(tmp_path / "my halos.list", halos, 0)
    shutil.copy(ROOT / "config/skewed_scatter.py", tmp_path)
    name = "[R&D] 50% _é $x^2$ #1 \\bad {ok} `a`; <b>"
    data = {"vector": "vector.txt", "covariance": "covariance.csv", "cic": "moments"}
    config = QUICK | {
        "samples": [{"name": name, "z_range": [0.1, 0.2], "mag_max": -20.5, "data": data}],
        "halos": {"snapshots": [{"path": "my halos.list"}], "secondary": "vmax"},
        "model": model,
        "fit": QUICK["fit"] | fit,
    }
    cicflow(tmp_path, config)
    constraints = assert_whole(tmp_path / "results/run", figures=range(3, 10))
    assert set(constraints["sample"]) == {name} and set(constraints.origin) == {"synthetic halos"}
    medians = constraints[
        (constraints.variant == "fiducial") & (constraints.likelihood == "paper")
    ].set_index("parameter")["median"]
    assert parameter in medians and "Q_0" not in medians
    assert medians["logM1"] == pytest.approx(FIDUCIAL["logM1"], abs=0.15)


@pytest.fixture(scope="module")
def sdss(tmp_path_factory):
    """config/sdss.yaml, measured from the real files, which a loopback server has under their real paths."""
    directory = tmp_path_factory.mktemp("sdss")
    remote = tmp_path_factory.mktemp("remote")
    config = shipped("sdss.yaml")
    paths = [
        config["survey"]["galaxies"],
        config["survey"]["mask"]["path"],
        config["halos"]["snapshots"][0]["path"],
    ]
    with serving(remote) as server:
        downloads = config["downloads"]
        for path, url in downloads.items():
            downloads[path] = url.replace("https://raw.githubusercontent.com", server.url)
        assert all(url.startswith(server.url) for url in downloads.values())
        for path in map(Path, paths):
            url = downloads.get(str(path)) or f"{downloads[str(path.parent)]}/{path.name}"
            link = remote / url.removeprefix(f"{server.url}/")
            link.parent.mkdir(parents=True)
            link.symlink_to(SHARED / path)
        server.faults = ["cut"]
        cicflow(directory, config, "download", "measure")
    for path in paths:
        assert (directory / path).read_bytes() == (SHARED / path).read_bytes()
    return directory, config


@pytest.mark.shared
def test_real_sdss_galaxies_are_downloaded_and_measured_with_corrfunc(sdss):
    stats = api.load(sdss[0] / "results/sdss/dr7/measurement.h5")
    assert (stats.engine, stats.dd_engine, stats.radial_selection) == ("corrfunc", "corrfunc", "uniform")
    # n is known for Planck13.
    planck_volume_ratio = (Cosmology().distance(0.106) / Cosmology(sdss[1]["cosmology"]).distance(0.106)) ** 3
    assert stats.area == pytest.approx(7553.5, abs=0.1)
    assert stats.n == pytest.approx(5.164e-3 * planck_volume_ratio, rel=0.005)
    assert stats.wp[4] == pytest.approx(82, rel=0.03)
    assert not pending_rules(*sdss, "measure") - {"measure"}


@pytest.mark.shared
@pytest.mark.accuracy
def test_real_sdss_galaxies_are_fitted_on_real_halos(sdss):
    directory, config = sdss
    cicflow(
        directory, config | {"fit": config["fit"] | {"variants": ["fiducial"], "likelihoods": ["calibrated"]}}
    )
    constraints = assert_whole(directory / "results/sdss")
    assert set(constraints.origin) == {"observed"} and constraints.converged.all()
    medians = constraints.set_index("parameter")["median"]
    # Wang et al. (2022) fitted nearly this sample, on Bolshoi-Planck.
    assert (medians.logMmin, medians.logM1) == pytest.approx((11.973, 13.118), abs=0.3)
    assert medians.concentration_bias < 0.6


@pytest.mark.shared
def test_published_wp_is_fitted_from_its_own_files(tmp_path):
    (example,) = re.findall(
        r"```yaml\n# zehavi.yaml\n(.*?)```", (ROOT / "docs/own_survey.md").read_text(), re.DOTALL
    )
    config = yaml.safe_load(example) | QUICK | {"synthetic": {"halos": {"box_size": 160, "redshift": 0.1}}}
    config["fit"] = {
        "walkers": 18,
        "steps": 300,
        "variants": ["no_assembly_bias"],
        "likelihoods": ["calibrated"],
    }
    shutil.copytree(SHARED / "data/zehavi2011", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    tmp_path.chmod(0o700)
    cicflow(tmp_path, config)
    assert_whole(tmp_path / "results/run", figures=range(3, 10))
    assert list(api.load(next(tmp_path.glob("results/run/*/table.h5"))).parts) == ["n", "wp"]
    (fit,) = pd.read_csv(tmp_path / "results/run/tables/best_fits.csv").itertuples()
    assert api.load(next(tmp_path.glob("results/run/*/data_vector.h5"))).vector[[0, 1, 13]].tolist() == [
        1.16e-3,
        586.2,
        2.73,
    ]
    # Zehavi et al.'s own fit.
    assert (fit.logMmin, fit.logM1) == pytest.approx((12.78, 13.80), abs=0.3)


def test_a_sloping_sample_with_too_few_randoms_for_cylinders_is_fitted_without_them(tmp_path):
    halos, rng = synthetic_halos(160, 0.15), np.random.default_rng(0)
    write_hlist(tmp_path / "halos.list", halos, 0)
    # Flux-limited, so that n falls by a factor of four.
    targets = make_targets(
        prepare_hosts(halos, PhaseSpace(), Cosmology()), SURVEY_TRUTH, Cosmology(), Fibres(), 0
    )
    write_fits(
        tmp_path / "g.fits", {"LSS": {k: v[targets.observed] for k, v in target_columns(targets).items()}}
    )
    direction, rosette = rosettes.rosette_randoms(600, rng)
    randoms = dict(zip(("RA", "DEC"), ra_dec(direction), strict=True))
    write_fits(tmp_path / "r.fits", {"LSS": randoms | {"ROSETTE_NUMBER": rosette}})
    config = QUICK | {
        "survey": {"galaxies": "g.fits", "randoms": "r.fits", "random_density": 600},
        "halos": {"snapshots": [{"path": "halos.list"}]},
        "samples": [{"name": "=1+1 ą", "z_range": [0.2, 0.3]}],
        "fit": QUICK["fit"] | {"cic": "none", "variants": ["fiducial"], "likelihoods": ["calibrated"]},
    }
    assert "cic is not measured" in cicflow(tmp_path, config)
    assert set(assert_whole(tmp_path / "results/run")["sample"]) == {"'=1+1 ą"}
    assert pd.read_csv(tmp_path / "results/run/tables/samples.csv").radial_selection.tolist() == ["fitted"]
    assert not pd.read_csv(tmp_path / "results/run/tables/best_fits.csv").rejected.any()


@pytest.mark.accuracy
def test_a_tiny_run_of_each_validation_target(tmp_path):
    config = {
        "synthetic": {"halos": {"box_size": 80}, "survey": {"random_files": 1}},
        "samples": [{"name": "one", "z_range": [0.1, 0.2], "mag_max": -21}],
        "statistics": {"rp_edges": [0.3, 1, 3, 8], "pi_max": 20, "cic_edges": [-0.5, 0.5, 1.5, 3.5, 149.5]},
        "model": QUICK["model"] | {"cylinders_searched": 2000, "pairs": 1e6},
        "validation": {"box_size": 80, "mocks": 4, "tabulations": 2, "trial_points": 400},
        "coverage": {"batches": 1, "mocks_per_batch": 1, "box_size": 160, "fibre_surveys": 2},
        "mimics": {"box_size": 100, "mocks": 1},
    }
    cicflow(tmp_path, config, "validation", "coverage", "fibre_bias", "mimics")
    results = tmp_path / "results/run"
    assert {path.stem for path in results.glob("figures/*.png")} == {
        "fig10_accuracy",
        "fig11_mock_chain",
        "coverage",
    }
    assert len(pd.read_csv(results / "tables/coverage.csv")) == 3 * 7
    assert len(pd.read_csv(results / "tables/mimics.csv")) == 2 * (2 + 4)
    bias = (
        pd.read_csv(results / "tables/fibre_bias.csv")
        .query("statistic == 'P(0)'")
        .set_index("completeness")
        .bias
    )
    assert bias[bias.index.min()] > bias[bias.index.max()] + 2
