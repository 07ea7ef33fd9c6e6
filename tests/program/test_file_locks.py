import errno
import fcntl

import pytest
from harness import PRELOAD, fit, predict, sample_columns, write_hdf5
from numpy.testing import assert_array_equal


@pytest.fixture(autouse=True)
def data(own_folder, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    write_hdf5("data.h5", sample_columns())


@pytest.mark.skipif(not PRELOAD, reason="needs TAMARACK_PRELOAD")
@pytest.mark.parametrize("error", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_a_file_system_without_locks_is_read_and_written(error):
    fit("data.h5")
    expected = predict("data.h5")["prediction"]
    fit("data.h5", events={"lock_error": error})
    assert_array_equal(predict("data.h5", events={"lock_error": error})["prediction"], expected)


@pytest.mark.skipif(not PRELOAD, reason="needs TAMARACK_PRELOAD")
def test_locks_that_the_environment_demands_are_named(monkeypatch):
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "TRUE")
    assert "cannot be locked" in fit("data.h5", events={"lock_error": errno.ENOLCK}, status=1).stderr


def test_a_file_that_is_being_written_is_refused():
    with open("data.h5") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "another program has it open for writing" in fit("data.h5", status=1).stderr
