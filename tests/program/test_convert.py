from pathlib import Path

import numpy as np
from harness import fitted_values, read_hdf5, run
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS


def test_a_converted_table_fits_as_its_csv_does(sample):
    run("convert", "data.csv", "-o", "data.h5")
    assert_array_equal(read_hdf5("data.h5")["x"], sample["x"])
    assert_allclose(fitted_values("data.h5"), fitted_values("data.csv"), atol=1e-12)
    assert "HDF5 already" in run("convert", "data.h5", "-o", "again.h5", status=1).stderr


@WAYS
def test_each_column_gets_the_type_that_loses_nothing(extra, ranks):
    rows = [f'{i};{i % 28 + 1}.02.2024;{i},5;{i:03};1.{i % 20};"a\n{i}";{2**60 + i}' for i in range(3000)]
    Path("data.csv").write_text("\n".join(["Title", "", ";day;x;code;release;note;id", *rows, "9;;n/a;1;beta;;1"]))
    run("convert", "data.csv", "-o", "data.h5", "--date-format", "%d.%m.%Y", *extra, ranks=ranks)
    table = read_hdf5("data.h5")
    assert_array_equal(table["x"], [*np.arange(3000) + 0.5, np.nan])
    assert [table[name][10] for name in ("column_1", "day", "code", "release", "note", "id")] == [
        10,
        b"2024-02-11T00:00:00",
        b"010",
        b"1.10",
        b"a\n10",
        str(2**60 + 10).encode(),
    ]


@WAYS
def test_an_error_names_its_line_on_any_rank(extra, ranks):
    Path("data.csv").write_text("g,x\n" + '"a\nb",1\n' * 4000 + "c,1,2\n")
    assert (
        "line 8002: the row has 3 fields"
        in run("convert", "data.csv", "-o", "out.h5", *extra, ranks=ranks, status=1).stderr
    )
