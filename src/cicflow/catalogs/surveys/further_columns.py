"""Any column of a survey's galaxies, read from its files when a selection asks for it.

A Survey keeps only the columns that every analysis needs, so a new selection reads nothing else again.
"""

from functools import cache
from pathlib import Path

import numpy as np

from cicflow.catalogs.expression import evaluate, unknown_column
from cicflow.catalogs.surveys.columns import USUAL_NAMES, open_catalogues
from cicflow.catalogs.surveys.magnitudes import fastspecfit_column
from cicflow.catalogs.surveys.survey import Survey
from cicflow.errors import InputError


def select_where(survey: Survey, where: str) -> tuple[np.ndarray, np.ndarray]:
    """For each galaxy: whether ``where`` holds, and whether a value that it needs is missing."""
    if not survey.sources:
        raise InputError("`where` needs the survey's own files; read it again with `read_survey`.")
    named, galaxies = survey.sources["columns"], survey.galaxies
    tables = open_catalogues(survey.sources["galaxies"], named)

    @cache
    def own(*names: str) -> np.ndarray:
        values = np.ma.concatenate([table.column(table.require("where", *names)) for table in tables])
        return values.take(np.asarray(galaxies.row), mode="clip")

    def of_role(role: str) -> np.ndarray:
        return own(*([named[role]] if named.get(role) else USUAL_NAMES[role]))

    def read(name: str) -> np.ndarray:
        if all(table.find(name) for table in tables):
            return own(name)
        paths = list(map(Path, survey.sources["fastspecfit"]))
        joined = fastspecfit_column(paths, name, of_role("target_id"), galaxies.redshift) if paths else None
        if joined is None:
            lacking = next(table for table in tables if not table.find(name))
            raise unknown_column(name, f"{lacking.path}{' or of fastspecfit' * bool(paths)}", lacking.names)
        return joined

    if not np.allclose(of_role("z"), galaxies.redshift, rtol=1e-9, atol=0):
        raise InputError(f"{tables[0].path} has changed since the survey was read; read it again.")
    return evaluate(where, read)
