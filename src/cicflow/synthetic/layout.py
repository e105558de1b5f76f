"""The names of DESI's EDR files, which the synthetic ones share."""

CAPS = ("N", "S")
REALISATION_DENSITY = 2500.0  # randoms per deg² in one N and S pair of files


def galaxy_file(cap: str) -> str:
    """The clustering catalogue of one imaging region."""
    return f"BGS_BRIGHT_{cap}_clustering.dat.fits"


def random_file(cap: str, number: int) -> str:
    """One realisation of its randoms."""
    return f"BGS_BRIGHT_{cap}_{number}_clustering.ran.fits"
