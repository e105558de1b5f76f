import numpy as np
import pytest
from scipy import linalg
from support.examples import PAPER

from cicflow import InputError
from cicflow.inference.likelihood import paper_likelihood
from cicflow.measurement.observed import Observed
from cicflow.measurement.supplied import read_data_vector
from cicflow.samples.jackknife import jackknife_covariance

NAMES, CHEAP = PAPER.resolve(), ("n", "wp")


@pytest.fixture
def observed():
    rng = np.random.default_rng(0)
    scale = np.concatenate([[3e-3], np.geomspace(300, 3, 12), np.geomspace(0.3, 1e-6, 25), np.zeros(4)])
    scale[13:] /= scale[13:] @ np.diff(PAPER["cic"].cic_edges)
    return Observed(scale, jackknife_covariance(scale * rng.normal(1, 0.02, (20, 42))), list(NAMES), PAPER)


def test_the_papers_likelihood_is_the_pseudo_inverse_of_the_correlation(observed):
    likelihood = paper_likelihood(observed, NAMES)
    error = np.sqrt(np.diag(observed.covariance))[:38]
    inverse = linalg.pinvh(observed.covariance[:38, :38] / np.outer(error, error), rtol=1e-10)
    residual = np.random.default_rng(1).normal(size=38)
    model = observed.vector + np.append(error * residual, np.ones(4))
    assert likelihood.log_likelihood(model) == pytest.approx(-residual @ inverse @ residual / 2)
    assert (likelihood.rank, paper_likelihood(observed, CHEAP).rank) == (19, 13)


def test_an_undefined_entry_is_refused(observed):
    observed.vector[12] = np.nan
    with pytest.raises(InputError, match=r"Entries \[11\] of wp"):
        paper_likelihood(observed, NAMES)


@pytest.mark.parametrize("delimiter", [" ", ",", ";"])
def test_a_printed_covariance_keeps_its_rank(observed, tmp_path, delimiter):
    np.savetxt(tmp_path / "c.txt", observed.covariance, "%.5e", delimiter, header="published")
    np.save(tmp_path / "v.npy", observed.vector)
    read = read_data_vector(tmp_path / "v.npy", tmp_path / "c.txt", NAMES)
    assert paper_likelihood(read, NAMES).rank == 19
    with pytest.raises(InputError, match="needs cic_moments"):
        paper_likelihood(read, ["cic_moments"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda c: c[:13, :13], r"shape \(13, 13\)"),
        (lambda c: np.eye(42), "not a correlation"),
        (np.triu, "symmetric"),
        (lambda c: np.pad(c[1:, 1:], (1, 0)), "n has entries with no variance"),
        (lambda c: 0 * c, "no variance"),
    ],
)
def test_a_wrong_covariance_is_refused(observed, tmp_path, spoil, message):
    np.savetxt(tmp_path / "c.txt", spoil(observed.covariance))
    np.savetxt(tmp_path / "v.txt", observed.vector)
    with pytest.raises(InputError, match=message):
        read_data_vector(tmp_path / "v.txt", tmp_path / "c.txt", NAMES)


@pytest.mark.parametrize("total", [1, 5000])
def test_p_of_n_must_be_a_density(observed, tmp_path, total):
    observed.vector[13:] *= total * np.diff(PAPER["cic"].cic_edges)
    np.savetxt(tmp_path / "c.txt", observed.covariance)
    np.savetxt(tmp_path / "v.txt", observed.vector)
    with pytest.raises(InputError, match="integrates to"):
        read_data_vector(tmp_path / "v.txt", tmp_path / "c.txt", NAMES)


def test_a_covariance_may_be_printed_a_few_numbers_to_a_line(observed, tmp_path):
    matrix = observed.covariance[:13, :13]
    lines = (" ".join(map(str, matrix.ravel()[start : start + 3])) for start in range(0, 169, 3))
    (tmp_path / "c.dat").write_text("\n".join(lines))
    np.savetxt(tmp_path / "v.txt", observed.vector[:13])
    assert read_data_vector(tmp_path / "v.txt", tmp_path / "c.dat", CHEAP).covariance == pytest.approx(matrix)


def test_a_column_of_a_published_table_with_n_apart(tmp_path):
    wp, errors, bins = np.array([300.0, 90, 20]), np.array([9.0, 4, 2]), {"rp_edges": [0.2, 1, 5, 25]}
    np.savetxt(tmp_path / "table.dat", np.column_stack([[0.4, 2, 11], wp, errors]), header="r_p wp")
    np.savetxt(tmp_path / "c.dat", np.diag(errors**2))
    read = read_data_vector(
        tmp_path / "table.dat", tmp_path / "c.dat", ["wp"], column=2, n={"value": 1e-3, "error": 1e-4}, **bins
    )
    assert read.names == ["n", "wp"] and read.vector.tolist() == [1e-3, *wp]
    assert read.covariance == pytest.approx(np.diag([1e-4, *errors]) ** 2)
    alone = read_data_vector(tmp_path / "table.dat", None, ["wp"], column=2, error_column=3, **bins)
    assert alone.names == ["wp"] and np.array_equal(alone.covariance, read.covariance[1:, 1:])
    for names, column, cause in (
        (["wp"], 3, "holds the errors"),
        (["wp"], 4, "no column 4"),
        (["wp"], None, "data.column"),
        (["wp", "n"], 2, "order"),
    ):
        with pytest.raises(InputError, match=cause):
            read_data_vector(tmp_path / "table.dat", tmp_path / "c.dat", names, column=column, **bins)


def read_table(folder, text):
    (folder / "wp.csv").write_text(text, encoding="utf-8")
    return read_data_vector(folder / "wp.csv", None, ["wp"], column=3, error_column=4, rp_edges=[0.2, 1, 5])


@pytest.mark.parametrize(
    "text",
    [
        "Table 8: w_p in 2 bins\nrp,other,wp,error\nMpc/h,,,\n0.4,7,300.5,9\n2,8,90,4\n",
        "\ufeffrp;other;wp;error;\r\n0.4;;300.5;9;\r\n;;;;\r\n2;8;90;4;\r\n",
        '"0.4", "\u22127", "300.5", "9"\n"2", "--", "90", "4"',
        "r_p -22 -21 err\n0.4\t\t7\t300.5\t9\n 2   8  90  4  # the last\n",
    ],
)
def test_a_table_as_people_save_it(text, tmp_path):
    read = read_table(tmp_path, text)
    assert read.vector.tolist() == [300.5, 90] and np.diag(read.covariance).tolist() == [81, 16]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,4;7,5;300,5;9,1\n2,0;8,5;90,5;4,1", "line 1 has '0,4'"),
        ("0,4 7,5 300,5 9,1\n2,0 8,5 90,5 4,1", "point for decimals"),
        ('0.4,"2,615",300.5,9\n2,"1,189",90,4', "line 1 has '2,615'"),
        ("0.4,7,300.5,9\n2,8,,4", "row 2"),
        ("rp,other,wp,error", "no rows"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path, text)
