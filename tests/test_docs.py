"""The Python examples in the docs run, on small synthetic files under the names that they use."""

import re
import shutil
import subprocess
import sys

import pytest
from support.examples import FIDUCIAL, ROOT, SMALL_TABLE, as_survey, patch_catalogues

from cicflow.synthetic.halo_files import write_hlist


@pytest.mark.slow
def test_the_python_api_page(halos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in zip(("galaxies.fits", "randoms.fits"), patch_catalogues(), strict=True):
        del table["ROSETTE_NUMBER"]
        table.remove_columns({"BITWEIGHTS"} & set(table.colnames))
        table.write(name)
    write_hlist(tmp_path / "hlist_0.86957.list", halos, 0)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python_api.md").read_text(), re.DOTALL):
        # With a smaller table than the default, to be quick.
        exec(block.replace('axes="z", seed=0', f"**{SMALL_TABLE}"), names)
    assert names["many"].wp.shape == (3, 12)
    assert names["fit"].converged and names["gradient"].keys() == set(names["fit"].names)
    assert names["slopes"]["logMmin"] < 0


def test_links_within_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "config/README.md"]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.slow
def test_the_new_statistic_of_the_architecture_page(halos, tmp_path):
    package = shutil.copytree(ROOT / "src/cicflow", tmp_path / "cicflow")
    for name, code in re.findall(
        r"```python\n# (\S+)\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL
    ):
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(code)
    registry = package / "statistics/__init__.py"
    registry.write_text(registry.read_text().replace('",\n)', '",\n"sphere.Sphere",\n)', 1))
    as_survey(tmp_path, *patch_catalogues(), regions=20).save(tmp_path / "survey.h5")
    halos.save(tmp_path / "halos.h5")
    script = f"""
import cicflow, numpy as np
survey, halos = cicflow.load("survey.h5"), cicflow.load("halos.h5")
own = dict(sphere_radii=[5.0], statistics=["n", "sphere"])
stats = cicflow.measure(survey, (0.1, 0.2), **own)
cicflow.tabulate(halos, {FIDUCIAL}, **own).save("model.h5")
model, fixed = cicflow.load("model.h5"), {FIDUCIAL}
del fixed["logMmin"]
errors = cicflow.estimate_errors(model, stats, survey, halos)
fit = cicflow.fit(model, stats, errors=errors, fixed=fixed, statistics=["sphere"], steps=150)
print(fit.prediction["sphere"][0] / stats["sphere"][0], stats.errors["sphere"][0] / stats.errors.n)
"""
    ratio, volume = map(float, subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split())
    assert ratio == pytest.approx(1, abs=0.15) and volume == pytest.approx(523.6, abs=0.1)
