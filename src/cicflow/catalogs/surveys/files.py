"""Galaxy and random files to a Survey."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cicflow.catalogs.paths import Paths, as_paths
from cicflow.catalogs.surveys import checks as survey_checks
from cicflow.catalogs.surveys.columns import USUAL_NAMES, open_catalogues, read_roles, weight_columns
from cicflow.catalogs.surveys.magnitudes import is_plausible, join_fastspecfit, scale_to_unit_h
from cicflow.catalogs.surveys.regions import cut_regions
from cicflow.catalogs.surveys.survey import MAX_MISSING, Galaxies, Randoms, Survey, always_assigned
from cicflow.catalogs.tables import Chunk
from cicflow.cosmology import DEFAULT_COSMOLOGY, MAX_REDSHIFT, Cosmology
from cicflow.errors import Checks, InputError
from cicflow.spatial import space_filling_order

log = logging.getLogger(__name__)

SYNTHETIC_KEYWORD = "SYNTH"
MAX_REGIONS = 1000
# A survey too large for the halo box takes its covariance from its own regions, so it needs many.
REGION_AREA, USUAL_REGIONS = 75.0, (20, 200)  # deg²; the fewest and the most
GALAXY_EXTRAS = ("magnitude", "flux", "region", "target_id", "bitweights", "observable")
# A redshift is a stray if a gap parts it from the rest that is wider than the next 30 span, and than
# a cluster's finger of God.
STRAY_NEIGHBOURS, STRAY_GAP = 30, 0.005


def read_survey(
    galaxies: Paths,
    randoms: Paths,
    random_density: float,
    *,
    regions: int | None = None,
    columns: Mapping[str, Any] | None = None,
    fastspecfit: Paths | None = None,
    magnitude_h: float | None = None,
    z_limits: Sequence[float] | None = None,
    cosmology: Any = DEFAULT_COSMOLOGY,
    skip_checks: Sequence[str] = (),
) -> Survey:
    """Read DESI clustering catalogues, or plain ones with only RA, Dec and z.

    Parameters
    ----------
    galaxies, randoms : path or list of paths
        Tables in any format of docs/own_survey.md.
    random_density : float
        Randoms per deg², all files together.
    regions : int, optional
        Cut this many jackknife regions from the randoms. By default the files' region column is
        used, and without one a region is cut for each 75 deg², but 20 to 200.
    columns : dict, optional
        Column names by role, where they are not the usual ones.
    fastspecfit : path or list of paths, optional
        Catalogues to take the magnitudes from, joined on TARGETID.
    magnitude_h : float, optional
        The h that the magnitudes were made with. By default 1, which is checked.
    z_limits : (float, float), optional
        Where the catalogue ends; by default its lowest and highest redshift, strays aside.
    cosmology : str, dict or astropy cosmology
        For the distance moduli that check h.
    skip_checks : list of str
        Any of "footprint", "repeats" and "random_density".

    Returns
    -------
    Survey
    """
    if not random_density > 0:
        raise InputError(f"random_density must be positive; got {random_density}.")
    checks, columns = Checks("survey", survey_checks.SURVEY_CHECKS, skip_checks), dict(columns or {})
    extras = [role for role in GALAXY_EXTRAS if not (role == "region" and regions)]
    required = ["z", "target_id"] if fastspecfit else ["z"]
    tables = open_catalogues(galaxies, columns)
    data = read_roles(tables, columns, required, [role for role in extras if role not in required], "weights")
    weights = [name.upper() for name in weight_columns(tables[0], columns, "weights")]
    data, dropped = _without_missing(data, failures_are_weighted="WEIGHT_ZFAIL" in weights)
    survey_checks.check_target_ids(data.get("target_id", np.zeros(0, int)))
    survey_checks.check_bitweights(data.setdefault("bitweights", always_assigned(len(data["z"]))))
    checks.refuse("repeats", survey_checks.repeated_galaxies(data["direction"], data["z"]))
    lost, is_h_known = _settle_magnitudes(data, columns, fastspecfit, magnitude_h, Cosmology(cosmology))

    has_regions = ["region"] if "region" in data else []
    tables_of_randoms = open_catalogues(randoms, columns)
    footprint = read_roles(tables_of_randoms, columns, has_regions, ["observable"], "random_weights")
    footprint = _take(footprint, space_filling_order(footprint["direction"], -1, 1))
    checks.refuse("random_density", survey_checks.wrong_density(footprint["direction"], random_density))
    by_area = round(len(footprint["direction"]) / random_density / REGION_AREA)
    labels = _number_regions(data, footprint, regions or int(np.clip(by_area, *USUAL_REGIONS)))
    footprint = _take(footprint, np.argsort(footprint["region"], kind="stable"))
    covered = footprint["direction"][footprint["weight"] > 0]
    checks.refuse("footprint", survey_checks.mismatched_footprint(data["direction"], covered, random_density))
    totals = [
        np.bincount(data["region"], None, len(labels)),
        np.bincount(footprint["region"], footprint["weight"]),
    ]
    checks.refuse("footprint", survey_checks.empty_regions(totals[0], totals[1], labels))

    survey = Survey(
        galaxies=Galaxies(
            direction=data["direction"],
            redshift=data["z"],
            magnitude=data.get("magnitude"),
            bitweights=data["bitweights"],
            weight=data["weight"],
            region=data["region"],
            row=data["row"],
        )[np.lexsort([*data["direction"].T, data["z"]])],
        randoms=Randoms(footprint["direction"], footprint["weight"], footprint["region"]),
        random_density=float(random_density),
        region_labels=labels,
        z_limits=[float(z) for z in (_redshift_limits(data["z"]) if z_limits is None else z_limits)],
        dropped={reason: count for reason, count in (dropped | lost).items() if count},
        synthetic=bool(tables[0].attributes.get(SYNTHETIC_KEYWORD)),
        is_h_known=is_h_known,
        sources={
            "galaxies": [str(table.path.absolute()) for table in tables],
            "fastspecfit": [str(path.absolute()) for path in as_paths(fastspecfit)] if fastspecfit else [],
            "columns": columns,
        },
    )
    log.info(
        "%d galaxies over %.2f deg² in %d regions; missing values: %s",
        *(len(survey.galaxies), survey.area, len(labels), survey.dropped or "none"),
    )
    return survey


def _take(columns: Chunk, rows: np.ndarray) -> Chunk:
    return {role: values[rows] for role, values in columns.items()}


def _without_missing(data: Chunk, failures_are_weighted: bool) -> tuple[Chunk, dict[str, int]]:
    """Drop rows without a redshift or a weight. The rest are weighted up to stand for them."""
    has_z, has_weight = (data["z"] >= -0.01) & (data["z"] <= MAX_REDSHIFT), np.isfinite(data["weight"])
    if has_z.mean() < 1 - MAX_MISSING:
        raise InputError(
            f"The galaxies' column Z has {data['z'][~has_z][0]:g}, and "
            f"{1 - has_z.mean():.0%} of its values are "
            f"missing or outside 0 to {MAX_REDSHIFT:g}. It must be a redshift, not a velocity or a distance."
        )
    kept = has_z & has_weight
    if kept.mean() < 1 - MAX_MISSING:
        raise InputError(
            f"{1 - kept.mean():.0%} of the galaxies lack a weight, bitweights or a redshift; up to "
            f"{MAX_MISSING:.0%} can be made up for. Fill them in, or name other `columns`."
        )
    data["weight"] *= (has_z.sum() if failures_are_weighted else len(kept)) / kept.sum()
    dropped = {"no usable redshift": int(np.sum(~has_z)), "no weight": int(np.sum(has_z & ~has_weight))}
    return _take(data, kept), dropped


def _redshift_limits(redshift: np.ndarray) -> tuple[float, float]:
    """The lowest and highest redshift, leaving out up to 1% of strays at either end."""

    def first(ordered: np.ndarray) -> float:
        rows = np.arange(1, min(max(4, len(ordered) // 100), len(ordered) - STRAY_NEIGHBOURS))
        span = np.maximum(ordered[rows + STRAY_NEIGHBOURS] - ordered[rows], STRAY_GAP)
        return ordered[rows[ordered[rows] - ordered[rows - 1] > span].max(initial=0)]

    return max(first(np.sort(redshift)), 0), -first(np.sort(-redshift))


def _settle_magnitudes(
    data: Chunk,
    columns: Mapping[str, Any],
    fastspecfit: Paths | None,
    magnitude_h: float | None,
    cosmology: Cosmology,
) -> tuple[dict[str, int], bool]:
    """Set ``magnitude`` for h = 1, with NaN where unusable. Returns counts of those, and if h is known."""
    column = columns.get("magnitude") or USUAL_NAMES["magnitude"][0]
    lost: dict[str, int] = {}
    if fastspecfit:
        data["magnitude"], column, lost = join_fastspecfit(
            as_paths(fastspecfit), data["target_id"], data["z"]
        )
    if "magnitude" not in data:
        return lost, False
    usable = is_plausible(data["magnitude"])
    wrong = data["magnitude"][~usable & ~np.isnan(data["magnitude"])]
    if len(wrong) > len(usable) / 2:
        raise InputError(
            f"Column {column} has {wrong[0]:g}, and most of its values are no "
            "absolute magnitudes. Name the right column as `columns.magnitude`, or set that to null."
        )
    data["magnitude"], is_h_known = scale_to_unit_h(
        np.where(usable, data["magnitude"], np.nan),
        column,
        magnitude_h,
        data.get("flux"),
        data["z"],
        cosmology,
    )
    return lost | {"no usable magnitude": int(np.sum(~usable)) - sum(lost.values())}, is_h_known


def _number_regions(data: Chunk, footprint: Chunk, wanted: int) -> list[int]:
    """Set ``region`` in both to 0, 1, ...; return the label that each number stands for."""
    if "region" not in data:
        if not 2 <= wanted <= min(MAX_REGIONS, len(footprint["direction"]) // 10):
            raise InputError(f"regions must be 2 to {MAX_REGIONS}, of 10 randoms each; got {wanted}.")
        footprint["region"], data["region"] = cut_regions(footprint["direction"], data["direction"], wanted)
        return list(range(wanted))
    labels = np.unique(footprint["region"])
    if not 2 <= len(labels) <= MAX_REGIONS or np.any(labels % 1):
        raise InputError(
            f"The randoms' region column has {len(labels)} values, such as {labels[-1]:g}. It needs 2 "
            f"to {MAX_REGIONS} whole numbers; or set `regions` to cut regions from the randoms."
        )
    if len(strays := np.setdiff1d(data["region"], labels)):
        raise InputError(
            f"Regions {strays.astype(int).tolist()} have galaxies but no randoms. List the random "
            "files for every part of the sky (DESI's N and S)."
        )
    for rows in (data, footprint):
        rows["region"] = np.searchsorted(labels, rows["region"]).astype(np.int32)
    return labels.astype(int).tolist()
