"""A synthetic survey on real tiles, written as DR1's files are."""

import numpy as np

from cicflow.sky import ra_dec
from cicflow.synthetic.survey_files import FIRST_TARGET_ID, write_fits


def write_dr1_files(folder, tiled, parent):
    def write(name, direction, columns, rows=slice(None)):
        columns = dict(zip(("RA", "DEC"), ra_dec(direction), strict=True)) | columns
        write_fits(folder / f"BGS_BRIGHT_{name}.fits", {"LSS": {k: v[rows] for k, v in columns.items()}})

    (fibred, bitweights), known = parent.observed, parent.galaxies
    spare = (0, len(fibred) - len(known))
    targets = {
        "TARGETID": FIRST_TARGET_ID + np.arange(len(fibred)),
        "BITWEIGHTS": bitweights.view(np.int64),
        "NTILE": parent.ntile,
        "Z": np.pad(known.redshift, spare),
    }
    magnitude = np.pad(known.magnitude, spare)
    write(
        "full_HPmapcut.dat",
        parent.direction,
        targets | {"LOCATION_ASSIGNED": fibred, "ABSMAG01_SDSS_R": magnitude},
    )
    weights = dict.fromkeys(("WEIGHT_SYS", "WEIGHT_ZFAIL"), np.ones(len(fibred)))
    randoms, number = tiled.randoms, np.random.default_rng(0).integers(2, size=len(tiled.randoms))
    write("0_full_HPmapcut.ran", randoms.direction, {"NTILE": tiled.random_ntile}, number == 0)
    for cap, parity in (("NGC", 0), ("SGC", 1)):
        rows = np.flatnonzero(fibred[: len(known)] & (known.region % 2 == parity))
        write(f"{cap}_clustering.dat", parent.direction, targets | weights, rows)
        for k in (0, 1):
            write(
                f"{cap}_{k}_clustering.ran",
                randoms.direction,
                {},
                (number == k) & (randoms.region % 2 == parity),
            )
