"""Files of earlier format versions, brought up to date as they are read."""

from typing import Any

import numpy as np

Tree = dict[str, Any]
# Version 1 knew n, w_p and one cylinder, and called the two forms of CiC by these names.
FORMS = {"pmf": ["cic_pmf"], "moments": ["cic_moments"], "none": []}
CELLS_PER_CLASS = 5
# In errors. Its covariances allow nothing for what the correction misses, so its own limit holds.
MAX_FIBRE_BIAS = 0.7


def from_version_1(tree: Tree) -> Tree:
    """A product's nested fields, as version 2 has them."""
    if binning := tree.pop("binning", None):
        clustering = {name: binning.pop(name) for name in ("rp_edges", "pi_max")}
        members = {
            "n": {"kind": "NumberDensity"},
            "wp": clustering | {"kind": "ProjectedClustering"},
            "cic": binning | {"kind": "CountsInCylinders"},
        }
        # Its tables can predict thinned counts, but its data lack them.
        members["cic"] |= {} if tree["kind"] == "Table" else {"cic_thinning": []}
        tree["statistics"] = {"kind": "StatisticSet", "members": {"kind": "tuple"} | members}
    if tree["kind"] == "Measurement":
        tree["values"] = {"kind": "Statistics"} | _take(tree, "n", "wp", "cic_pmf", "cic_moments")
        tree["notes"] = _take(tree, "cylinders", "cut_by_redshift_limits", "cut_by_f_rand")
    elif tree["kind"] == "Observed":
        tree["names"] = ["n", "wp", *(name for form in tree.pop("forms") for name in FORMS[form])]
    elif tree["kind"] == "ErrorModel" and tree["fibre_bias"] > MAX_FIBRE_BIAS:
        reason = (
            f"Fibres bias this sample's CiC by {tree['fibre_bias']:.1f} errors. Estimate its errors again."
        )
        tree["refusals"] = dict.fromkeys(("cic_pmf", "cic_moments"), reason)
    elif tree["kind"] == "Fit":
        tree["statistics"] = ["n", "wp", *FORMS[tree.pop("cic")]]
    elif tree["kind"] == "Table":
        counts = _centrals_by_class(tree.pop("cylinders"), len(tree["grid"]["percentile"]))
        tree["parts"] = {
            "kind": "dict",
            "n": {"kind": "DensityTable"},
            "wp": tree.pop("pairs"),
            "cic": counts,
        }
    return tree


def from_version_2(tree: Tree) -> Tree:
    """Record a measurement's pair-counting engine. Up to version 2, "corrfunc" selected the built-in one."""
    # Version 1 stored no options, so its engine is unknown.
    if tree["kind"] == "Measurement" and "options" in tree:
        options = tree["options"]
        if options.get("engine") == "corrfunc":
            options["engine"] = "builtin"
        if {"wp", "xi_0", "xi_2", "xi_4"} & tree["values"].keys():
            tree["notes"] |= dict.fromkeys(("engine", "dd_engine"), options.get("engine", "builtin"))
    return tree


# In order, starting with the step from version 1.
MIGRATIONS = (from_version_1, from_version_2)


def _take(tree: Tree, *names: str) -> Tree:
    return {name: tree.pop(name) for name in names}


def _centrals_by_class(cylinders: Tree, bins: int) -> Tree:
    """Version 1 listed each neighbouring central's cell."""
    if cylinders["kind"] == "Cylinders":
        cell, starts, *_ = _take(
            cylinders, "central_cells", "central_starts", "typical", "poisson_below"
        ).values()
        cylinders["centrals"] = np.zeros(cylinders["satellite_shares"].shape, np.uint16)
        row = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        np.add.at(cylinders["centrals"], (row, cell // (bins * CELLS_PER_CLASS) * bins + cell % bins), 1)
    return cylinders
