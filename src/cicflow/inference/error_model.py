"""What the calibrated likelihood knows of a sample's errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cicflow.catalogs.surveys.fibre_summary import FibreCalibration
from cicflow.errors import InputError
from cicflow.inference.compression import pseudo_whitening
from cicflow.measurement.observed import Observed
from cicflow.storage import Product

# In errors. What a correction misses is about 0.4 of its size, so half an error here; that is added to the
# covariance.
MAX_FIBRE_BIAS = 1.25
# The mean chance of a fibre below which that bias cannot go uncorrected, at errors of SV3's size.
MIN_UNCORRECTED_PROBABILITY = 0.95


@dataclass(frozen=True)
class ErrorModel(Product):
    """What `cicflow.estimate_errors` returns.

    Vectors and matrices hold every block of the measurement, in order.
    """

    source: str  # of the covariance: "mocks", "jackknife" or "supplied"
    expected: np.ndarray  # the data vector about which the covariance holds
    covariance: np.ndarray  # of one survey
    dof: float  # of the covariance's estimate; infinite if it is exact
    inflation: float  # of the variance, for the halo box's own errors and the noise in `bias`
    bias: np.ndarray  # what measuring adds to a prediction, fibres included
    fibre_bias: float = 0.0  # the largest correction of any counts for fibres, in errors
    mocks: int = 0
    mock_errors: np.ndarray | None = None
    pilot: dict[str, float] = field(default_factory=dict)  # the HOD of the mocks
    refusals: dict[str, str] = field(default_factory=dict)  # by block, why fibres leave it unfit
    calibration: FibreCalibration | None = None  # of the mock fibres, if there were any
    doubt: np.ndarray | None = None  # the part of the covariance that no larger survey would lessen


def too_biased(name: str, size: float) -> str:
    """Why counts that fibres shift by ``size`` errors are refused."""
    return (
        f"Inverse fibre weights bias this sample's {name} by {size:.1f} times its errors, and over "
        f"{MAX_FIBRE_BIAS:g} cannot be corrected well enough. Give `survey.parent` and "
        "`survey.parent_randoms`, and fit counts thinned; or leave it out, by `fit.statistics` or "
        "`fit.cic: none`."
    )


def own_errors(observed: Observed, names: Sequence[str], box_volume: float) -> ErrorModel:
    """The jackknife's covariance or a user's, for a fit of the blocks named in a box of so many (Mpc/h)^3.

    Without `realisations`, a singular covariance's rank tells their number.
    """
    blocks = observed.statistics.blocks
    if observed.mean_fibre_probability < MIN_UNCORRECTED_PROBABILITY and any(
        blocks[n].is_fibre_biased for n in names
    ):
        raise InputError(
            f"The galaxies have a mean chance of a fibre of "
            f"{observed.mean_fibre_probability:.2f}, so inverse "
            "weights bias their counts and multipoles. Pass `errors=cicflow.estimate_errors(...)`, "
            "which corrects for that."
        )
    rank, varying = (
        len(pseudo_whitening(np.nan_to_num(observed.covariance))),
        np.count_nonzero(np.diag(observed.covariance)),
    )
    # The bins of a distribution sum to 1, which costs one mode however many realisations there were.
    dof = rank if rank < varying - sum(blocks[name].sums_to_one for name in observed.names) else np.inf
    return ErrorModel(
        source="supplied",
        expected=observed.vector,
        covariance=observed.covariance,
        dof=float(observed.realisations - 1 if observed.realisations else dof),
        inflation=1 + (observed.volume or 0) / box_volume,
        bias=np.zeros_like(observed.vector),
    )
