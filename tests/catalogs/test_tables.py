import gzip

import h5py
import numpy as np
import pytest
from astropy.table import Table

from cicflow import InputError
from cicflow.catalogs import tables
from cicflow.catalogs.tables import open_table

IDS = [40000000000000001, 40000000000000002, -1]
RA = [1.5, 2.25, 350.0]
ROWS = [f"{ra},{number},0.1" for ra, number in zip(RA, IDS, strict=True)]
CSV = "\n".join(["RA,ID,Z", *ROWS]) + "\n"
TEXTS = {
    "csv": CSV,
    "crlf and a byte-order mark": "\ufeff" + CSV.replace("\n", "\r\n"),
    "lower case, quoted": CSV.replace("RA,ID,Z", '"ra","id","z"'),
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "spaces after commas": CSV.replace(",", ", "),
    "aligned": "  " + CSV.replace(",", "   ").replace("\n", "\n  "),
    "commented header": "# made by hand, in 2024\n# " + CSV.replace(",", " "),
    "comments and blank rows": "# note\n\nRA,ID,Z\n\n" + "\n,,\n# aside\n".join(ROWS) + "\n\n",
    "title above": "My catalogue\n\n" + CSV,
    "a hash, a semicolon and a quoted comma in names": "\n".join(
        ["NAME,RA,ID,Z", *map("{},{}".format, ["NGC 1; UGC 57", "Abell 85 #2", '"a, b"'], ROWS)]
    ),
    "mostly text": "\n".join(["A,B,C,D,E,F,G,RA,ID,Z", *(f"a,b,c,d,e,f,g,{row}" for row in ROWS)]),
    "VizieR": "#Title\n\n" + CSV.replace("Z\n", "Z\ndeg, , \n---,---,---\n").replace(",", "\t"),
    "a row struck out": CSV.replace("\n2.25", "\n#9,9,9\n2.25"),
    "unsigned words": CSV.replace("-1", str(2**64 - 1)),
}


def assert_reads_right(path):
    table = open_table(path, "RA", "ID")
    ra, ids = table.require("ra", "RA"), table.require("id", "ID")
    data = table.read([ra], [ids])
    assert (data[ra].tolist(), data[ids].tolist()) == (RA, IDS)
    assert data[ra].dtype == np.dtype("=f8")


@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(form, tmp_path):
    (tmp_path / "table.txt").write_bytes(TEXTS[form].encode())
    assert_reads_right(tmp_path / "table.txt")


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("name", ["t.fits", "t.hdf5", "t.ecsv", "t.csv"])
def test_every_format_in_chunks(name, order, zipped, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_ROWS", 2)
    path = tmp_path / name
    table = Table({"Ra": np.array(RA, order + "f4"), "id": np.array(IDS, order + "i8")})
    table.write(path, **({"path": "data"} if name.endswith("hdf5") else {}))
    if zipped:
        (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    assert_reads_right(path)


def test_hdf5_with_a_dataset_for_each_column(tmp_path):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        file["LSS/RA"], file["LSS/ID"] = RA, IDS
    assert_reads_right(tmp_path / "t.h5")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("2.25", "oops"), "column RA must hold numbers.*line 3 has 'oops'"),
        (CSV.replace("0.1\n2.25", "0.1,2.25"), "line 2 has 6 values"),
        (CSV.replace(",", " ").replace("2.25", ""), "line 3 has 2 values"),
        (CSV.replace(",", " ").replace("2.25", "#DIV/0!"), "line 3 starts with #DIV/0!"),
        ("NAME,RA,ID\na,1,2\n#2,3,4\n", "line 3 starts with #2"),
        (CSV.replace(str(IDS[0]), "4e16"), "column ID must hold 64-bit integers"),
        ("\n".join(ROWS), "column names"),
        ("RA,ID,Z\n", "no rows"),
        (CSV.replace("RA", "alpha"), "no column RA.*alpha"),
        (CSV.replace(",", ";").replace(".", ","), "column RA must hold numbers.*1,5"),
    ],
)
def test_bad_text_names_the_file_and_the_cause(text, message, tmp_path):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        assert_reads_right(tmp_path / "bad.csv")


@pytest.mark.filterwarnings("ignore:File may have been truncated")
def test_a_fits_file_cut_short_is_refused(tmp_path):
    Table({"RA": np.arange(5000.0)}).write(tmp_path / "t.fits")
    (tmp_path / "t.fits").write_bytes((tmp_path / "t.fits").read_bytes()[: 2880 * 6])
    with pytest.raises(InputError, match="cut short"):
        open_table(tmp_path / "t.fits").read(["RA"])


def test_a_row_of_units_is_passed_over_and_a_spreadsheet_error_is_no_comment(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("RA,DEC,Z\ndeg,deg,-\n1,2,3\n# a note\n4,5,6\n")
    assert next(open_table(path, "RA").chunks(["RA"]))["RA"].tolist() == [1, 4]
    path.write_text("RA,DEC,Z\n#DIV/0!,2,3\n4,5,6\n")
    with pytest.raises(InputError, match="#DIV/0!"):
        list(open_table(path, "RA").chunks(["RA"]))
