"""The units that a halo file is stated to be in."""

import re

from astropy import units

from cicflow.errors import InputError


def unit_factor(key: str, stated: str, wanted: str, h: float, redshift: float) -> float:
    """What takes values in the ``stated`` unit to Msun/h, comoving Mpc/h or km/s, as ``wanted`` says.

    A unit is astropy's, such as "1e10 Msun" or "kpc", with "/h" if it has that. Lengths are comoving, unless
    they start with "physical".
    """
    physical, unit, per_h = re.fullmatch(r"\s*(physical )?(.*?)(\s*/\s*h)?\s*", stated).groups()  # type: ignore[union-attr]
    try:
        factor = units.Unit(re.sub(r"\bc(?=[kM]pc)", "", unit)).to(wanted.removesuffix("/h"))
    except ValueError as error:
        raise InputError(
            f"{key} is {stated!r}, which cannot be turned into {wanted}. Write such as 1e10 Msun/h, Msun, "
            "kpc/h, physical kpc or m/s."
        ) from error
    return float(factor * (h if wanted.endswith("/h") and not per_h else 1) * (1 + redshift * bool(physical)))
