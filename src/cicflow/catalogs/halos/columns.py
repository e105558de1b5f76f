"""Which column of a halo file is which."""

from collections.abc import Mapping

from cicflow.catalogs.tables import TableFile
from cicflow.errors import InputError

SECONDARY_ALIASES = {"age": "halfmass_scale"}
# Roles that name a column of three numbers a row, and the roles of its elements.
VECTORS = {"position": ("x", "y", "z"), "velocity": ("vx", "vy", "vz")}


def with_elements(columns: Mapping[str, str | None]) -> dict[str, str | None]:
    """The roles of VECTORS replaced by those of their elements."""
    vectors = {role: name for role, name in columns.items() if role in VECTORS and name}
    elements = {
        part: f"{name}[{i}]" for role, name in vectors.items() for i, part in enumerate(VECTORS[role])
    }
    return elements | {role: name for role, name in columns.items() if role not in VECTORS}


def usual_names(definition: str) -> dict[str, tuple[str, ...]]:
    """By role, for masses of that definition."""
    # Rockstar calls the mean density the background.
    endings = dict.fromkeys([definition, definition.replace("m", "b")])
    return {
        "mass": (*(f"m{ending}" for ending in endings), "mass"),
        "radius": (*(f"r{ending}" for ending in endings), "radius"),
        "scale_radius": ("rs",),
        # halotools' column is the virial one.
        "concentration": ("nfw_conc", "concentration") if definition == "vir" else ("concentration",),
        "parent": ("upid", "pid"),
        **{name: (name,) for name in ("x", "y", "z", "vx", "vy", "vz", "vmax")},
    }


def locate_columns(
    table: TableFile,
    columns: Mapping[str, str | None],
    usual: Mapping[str, tuple[str, ...]],
    secondary: str,
    concentration: str | None,
) -> dict[str, str]:
    """The file's name for each role that is needed; `cicflow.read_halos` describes the arguments."""

    def candidates(role: str) -> list[str]:
        given = columns.get(role)
        return [given] if given else _with_halotools_names(*usual[role])

    sources = ["concentration", "scale_radius"]
    # A column that is named comes before one that is only found.
    known = [role for role in sources if columns.get(role)] or [
        r for r in sources if table.find(*candidates(r))
    ]
    if (
        concentration == "vmax"
        and not columns.get("vmax")
        and not table.find(*candidates("vmax"))
        or not (concentration or known)
    ):
        raise InputError(
            f"{table.path} has no column {'vmax' if concentration else 'rs or concentration'}. Name one "
            "under `columns`; or set `concentration` to vmax, or to a relation such as diemer19."
        )
    skipped = {*sources, "vmax", "parent"} - {concentration or known[0]}
    if columns.get("radius", "") is None:
        skipped.add("radius")
    names = {r: table.require(r, *candidates(r)) for r in usual if r not in skipped}
    if columns.get("parent") or ("parent" not in columns and table.find(*candidates("parent"))):
        names["parent"] = table.require("parent", *candidates("parent"))
    elif "parent" not in columns and (not columns or table.find("DescID")):
        raise InputError(
            f"{table.path} has no column UPID or PID, so hosts cannot be told from subhalos. Run "
            "Rockstar's find_parents on it; or, if all are hosts, set `columns: {parent: null}`."
        )
    if secondary != "concentration":
        alias = SECONDARY_ALIASES.get(secondary.lower(), secondary)
        found = table.find(*_with_halotools_names(secondary, alias))
        if found is None and secondary != "environment":
            raise InputError(
                f"{table.path} has no column {alias} for the secondary property {secondary!r}. "
                f"Choose one of {', '.join(table.names)}."
            )
        names |= {"secondary": found} if found else {}
    if scale := table.find("scale"):
        names["scale"] = scale
    return names


def _with_halotools_names(*names: str) -> list[str]:
    return [prefix + name for name in names for prefix in ("", "halo_")]
