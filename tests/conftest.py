import warnings

import pytest
from support.examples import FIDUCIAL, SMALL_TABLE

import cicflow
from cicflow.synthetic.halos import synthetic_halos


@pytest.fixture(scope="session")
def halos():
    """Synthetic: about 34,000 hosts in 100 Mpc/h."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return synthetic_halos(100, redshift=0.15, seed=1)


@pytest.fixture(scope="session")
def table(halos):
    return cicflow.tabulate(halos, FIDUCIAL, **SMALL_TABLE)
